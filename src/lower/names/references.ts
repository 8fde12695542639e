/**
 * The caller's arrays inside an `@inplace` function. Each lives in a hidden variable, its home, and the function's own
 * variables hold references to it. So after `(; P) = s`, an update of `P` is one of `s.P`, as in Julia. The homes'
 * last values go back to the caller.
 */
import type { Context } from "../context.js";
import { forced, mapParts, NOTHING, partsOf, pathsIn, tuple, withPart } from "../values/values.js";
import type { ArrayValue, CallSite, Tuple, UpdatedArgument, Value } from "../values/values.js";
import type { Env, Frame, Variable } from "./scope.js";

export interface Borrowed {
  /** The function's name. */
  readonly name: string;
  readonly discarded: boolean;
  /** `value` is what the caller gave. */
  readonly homes: readonly (UpdatedArgument & { readonly home: Variable })[];
}

/** Without a home, it may be one of the caller's arrays or another: a condition or a loop has chosen it. */
interface Reference {
  readonly frame: Frame;
  readonly home?: Variable;
}

const references = new WeakMap<Value, Reference>();

/** By the home's contents, so that a reference stays one object until the next update. */
const made = new WeakMap<Value, ArrayValue>();

function referenceTo(home: Variable): ArrayValue {
  const contents = home.value as ArrayValue;
  if (!made.has(contents) || references.get(made.get(contents) as Value)?.home !== home) {
    const reference = { ...contents };
    references.set(reference, { frame: home.frame, home });
    made.set(contents, reference);
  }
  return made.get(contents) as ArrayValue;
}

/** What an array refers to in this frame, if anything. */
export function referenceIn(frame: Frame, array: Value): Reference | undefined {
  const reference = references.get(array);
  return reference?.frame === frame ? reference : undefined;
}

export function isReference(value: Value, frame: Frame): boolean {
  return frame.borrowed !== undefined && partsOf(value).some((part) => referenceIn(frame, part));
}

/** The variable's value, with what its references hold now. */
export function currentValue({ value, frame }: Variable): Value | undefined {
  if (!value || !frame.borrowed) return value;
  return mapParts(value, (part) => {
    const home = referenceIn(frame, part)?.home;
    return home ? referenceTo(home) : part;
  });
}

export function keepReference(from: Value, to: Value): void {
  const reference = references.get(from);
  if (reference) references.set(to, reference);
}

/** `chosen`, which is one of `options`. If any of those is a reference, its arrays can no longer be updated. */
export function oneOf(options: readonly Value[], chosen: Value): Value {
  const [first, ...others] = options.flatMap(partsOf).map((part) => references.get(part));
  const frame = [first, ...others].find(Boolean)?.frame;
  if (!frame) return chosen;
  const home = others.every((it) => it?.home === first?.home) && chosen.kind === "array" ? first?.home : undefined;
  return mapParts(chosen, (part) => {
    const copy = { ...part };
    references.set(copy, { frame, home });
    return part.kind === "array" ? copy : part;
  });
}

/** The arguments, with a reference in place of each array. */
export function borrowArguments(
  { scope }: Env,
  name: string,
  args: readonly Value[],
  site: CallSite,
): [Value[], CallSite] {
  const homes: Borrowed["homes"][number][] = [];
  const borrow = (whole: Value, argument: number | string): Value =>
    pathsIn(whole).reduce((result, { part, path }) => {
      if (part.kind !== "array" || part.range) return result;
      const hidden = `${argument} ${path.join()}`;
      const value = { ...part };
      scope.declare(hidden, value);
      homes.push({ argument, path, value, home: scope.find(hidden) as Variable });
      return withPart(result, path, referenceTo(homes[homes.length - 1].home));
    }, whole);
  const keywords = new Map([...site.keywords].map(([key, value]) => [key, borrow(value, key)]));
  scope.frame.borrowed = { name, discarded: site.discarded ?? false, homes };
  return [args.map(borrow), { ...site, keywords }];
}

function updatedHomes(ctx: Context, frame: Frame): Borrowed["homes"] {
  const names = frame.body ? ctx.discoveries.updatedIn(frame.body, frame) : [];
  return frame.borrowed?.homes.filter(({ home }) => names.includes(home.name)) ?? [];
}

/** What a function returns from here. In an `@inplace` one that includes the homes, so that each way out has its own. */
export function withUpdates(ctx: Context, { scope: { frame } }: Env, result: Value): Value {
  if (!frame.borrowed) return result;
  return tuple([
    frame.borrowed.discarded ? NOTHING : result,
    ...updatedHomes(ctx, frame).map(({ home }) => home.value as Value),
  ]);
}

/** Takes apart what `withUpdates` made, and hands the updated arrays to the call site. */
export function returnUpdates(ctx: Context, { scope: { frame } }: Env, ended: Value, site: CallSite): Value {
  if (!frame.borrowed) return ended;
  const [result, ...values] = (forced(ended) as Tuple).items;
  updatedHomes(ctx, frame).forEach(({ argument, path, value: given }, k) => {
    const value = values[k] ?? given;
    if (value === given) return;
    if (!site.updated) {
      const message = `\`${frame.borrowed?.name}\` updates its argument, so it must be called directly, on a variable`;
      ctx.refuse("call", message, "wrap it in a function that returns the array, as in `x -> (f!(x); x)`");
    }
    site.updated.push({ argument, path, value: value as ArrayValue });
  });
  return result;
}
