/** Places: a variable, or a field of one. They are what an assignment or an `@inplace` function can update. */
import { excerpt } from "../../diagnostics/source.js";
import type { Call, Expr, Name } from "../../parser/ast.js";
import type { Context } from "../context.js";
import { currentValue, isReference, keepReference, referenceIn } from "../names/references.js";
import type { Env, Variable } from "../names/scope.js";
import { invalidateSharers, keepView, sharedBy } from "../names/views.js";
import { named } from "../values/arrays.js";
import { toConstantInt } from "../values/promote.js";
import { fieldPosition } from "../values/records.js";
import {
  mapParts,
  partAt,
  pathsIn,
  withPart,
  type ArrayValue,
  type UpdatedArgument,
  type Value,
} from "../values/values.js";
import { noteUpdatedByCall } from "../warnings/lost-updates.js";
import { evaluate, evaluateIndices } from "./evaluate.js";

export interface Place {
  readonly name: Name;
  /** The positions of the fields that lead from the variable's value to the place. */
  readonly path: readonly number[];
}

export function ownVariable(ctx: Context, env: Env, { name, span }: Name): Variable {
  const variable = env.scope.find(name);
  if (variable?.frame === env.scope.frame) return variable;
  if (!variable) ctx.refuse("name", `\`${name}\` cannot be assigned here`, undefined, span);
  const help = "a function or comprehension cannot change what is around it; return the new value, or use another name";
  return ctx.refuse("name", `this assigns to the captured variable \`${name}\``, help, span);
}

/** The value as a variable holds it. A view or a reference stays one. */
function held(value: Value, { name, span }: Name): Value {
  if (span.source.builtin) return value;
  return mapParts(value, (part) => {
    const own = named(part, name);
    keepReference(part, own);
    keepView(part, own);
    return own;
  });
}

export function setVariable(ctx: Context, env: Env, name: Name, value: Value): void {
  ownVariable(ctx, env, name).value = held(ctx.observe(name.span, value), name);
}

/** Undefined if the expression is not a name with fields, or with constant indices into tuples. */
export function placeOf(ctx: Context, env: Env, expr: Expr): Place | undefined {
  if (expr.kind === "name") return { name: expr, path: [] };
  if (expr.kind !== "field" && expr.kind !== "index") return undefined;
  const outer = placeOf(ctx, env, expr.target);
  const target = outer && evaluate(ctx, expr.target, env);
  if (!outer || !target || (expr.kind === "index" && target.kind !== "tuple")) return undefined;
  const position =
    expr.kind === "field"
      ? fieldPosition(ctx, target, expr.field)
      : toConstantInt(ctx, evaluateIndices(ctx, expr, target, env).flat()[0], "the index of a tuple that is updated") -
        1;
  return { ...outer, path: [...outer.path, position] };
}

/** Puts the new contents of an array in its place. `site` is the assignment or call that does it. */
export function updatePlace(ctx: Context, env: Env, { name, path }: Place, array: ArrayValue, site: Expr): void {
  const variable = ownVariable(ctx, env, name);
  const { frame } = variable;
  const whole = currentValue(variable) as Value;
  const old = partAt(whole, path);
  const reference = referenceIn(frame, old);
  if (reference && !reference.home) {
    const message = `\`${name.name}\` may be one of the caller's arrays or another, depending on a condition or a loop`;
    ctx.refuse("unsupported", message, "write each array's contents with `.=`, or work on a `copy`", name.span);
  }
  invalidateSharers(ctx, env, variable, old);
  const changed = reference?.home ?? variable;
  const showsInSource = site.kind !== "call" && !isReference(whole, frame);
  if (!showsInSource || ctx.hasViews) ctx.discoveries.noteUpdate(site, frame, changed.name);
  const value = name.span.source.builtin ? { ...array } : named({ ...array, range: undefined }, name.name);
  keepView(old, value);
  changed.value = reference ? value : withPart(whole, path, value);
}

/** The expression that a call gives for a position or a keyword. */
function argumentExpr({ args, keywords }: Call, argument: number | string): Expr | undefined {
  if (typeof argument === "number")
    return args.slice(0, argument).some(({ kind }) => kind === "splat") ? undefined : args[argument];
  const pairs = keywords.map((it) =>
    it.kind === "assignment" ? [it.target, it.value] : [it.kind === "field" ? it.field : it, it],
  );
  return pairs.find(([key]) => key.kind === "name" && key.name === argument)?.[1];
}

/** Writes back what an `@inplace` function has updated. `given` has every argument, by position or keyword. */
export function writeBack(
  ctx: Context,
  env: Env,
  call: Call,
  given: ReadonlyMap<number | string, Value>,
  updates: readonly UpdatedArgument[],
): void {
  const callee = `\`${excerpt(call.callee.span)}\``;
  const arrays = [...given].flatMap(([argument, value]) => pathsIn(value).map((it) => ({ ...it, argument })));
  const places = updates.map(({ argument, path }) => {
    const expr = argumentExpr(call, argument);
    const place = expr && placeOf(ctx, env, expr);
    if (!place) {
      const help = "give the array a name first; to change a slice, assign to it, as in `A[:, j] .= …`";
      ctx.refuse(
        "call",
        `${callee} updates this argument, so it must be a variable or a field of one`,
        help,
        (expr ?? call).span,
      );
    }
    const own = partAt(given.get(argument) as Value, path);
    const isOther = (it: (typeof arrays)[number]): boolean =>
      it.argument !== argument || it.path.join() !== path.join();
    if (arrays.some((it) => isOther(it) && (it.part === own || sharedBy(it.part, own)))) {
      const message = `${callee} updates this array, and is given it twice`;
      ctx.refuse("call", message, "pass `copy(…)` for the argument that it only reads", (expr as Expr).span);
    }
    return { name: place.name, path: [...place.path, ...path] };
  });
  places.forEach((place, k) => {
    updatePlace(ctx, env, place, updates[k].value, call);
    noteUpdatedByCall(env, place.name);
  });
  ctx.span = call.span;
}
