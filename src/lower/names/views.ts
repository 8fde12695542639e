/**
 * `@views` and `@view` have no effect, since a slice is never copied. In Julia a view shares its parent's memory, and here
 * it does not. So once either is updated, reading the other is an error.
 */
import { placeOf } from "../../diagnostics/diagnostic.js";
import type { Span } from "../../diagnostics/source.js";
import type { Context } from "../context.js";
import { partsOf, type ArrayValue, type Value } from "../values/values.js";
import { currentValue, referenceIn } from "./references.js";
import type { Env, Variable } from "./scope.js";

const parents = new WeakMap<Value, { readonly parent: Value; readonly span: Span }>();

const HELP = "arrays are values here; index the parent itself, or take the slice without a view to keep a copy";

/** Notes that `slice` was made as a view of `of`. */
export function asView(ctx: Context, slice: Value, of: ArrayValue): Value {
  if (slice.kind !== "array" || of.range) return slice;
  const view = { ...slice };
  parents.set(view, { parent: parents.get(of)?.parent ?? of, span: ctx.span });
  ctx.hasViews = true;
  return view;
}

export function keepView(from: Value, to: Value): void {
  const view = parents.get(from);
  if (view) parents.set(to, view);
}

/** Where the view was made, if Julia would keep these two different arrays in the same memory. */
export function sharedBy(a: Value, b: Value): Span | undefined {
  const [first, second] = [a, b].map((array) => parents.get(array));
  return a !== b && (first?.parent ?? a) === (second?.parent ?? b) ? (first ?? second)?.span : undefined;
}

/** Comes before an update of `array`, which `owner` holds. It makes it an error to read what shares its memory. */
export function invalidateSharers(ctx: Context, { scope }: Env, owner: Variable, array: Value): void {
  if (!ctx.hasViews) return;
  const parent = parents.get(array)?.parent;
  if (parent && referenceIn(scope.frame, parent))
    ctx.refuse("unsupported", `an update of the view \`${owner.name}\` would not reach the caller's array`, HELP);
  for (const variable of scope.inFrame()) {
    const value = currentValue(variable);
    const span =
      value &&
      partsOf(value)
        .map((part) => sharedBy(part, array))
        .find(Boolean);
    if (!span || variable === owner) continue;
    const message = `\`${variable.name}\` shares memory with an updated array, through the view at ${placeOf(span)}`;
    variable.value = { kind: "deferred", force: () => ctx.refuse("unsupported", message, HELP) };
  }
}

/** A loop's later iterations come after its updates, so those count from its start. */
export function invalidateBeforeLoop(ctx: Context, env: Env, updated: readonly string[]): void {
  if (!ctx.hasViews) return;
  const { frame } = env.scope;
  const arrays = env.scope.inFrame().flatMap((owner) => {
    const isUpdated = (part: Value): boolean => updated.includes(referenceIn(frame, part)?.home?.name ?? owner.name);
    const value = currentValue(owner);
    return (value ? partsOf(value) : []).filter(isUpdated).map((array) => ({ owner, array }));
  });
  for (const { owner, array } of arrays) invalidateSharers(ctx, env, owner, array);
}
