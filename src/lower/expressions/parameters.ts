/** Gives a function's parameters their values, and checks their types and sizes. */
import { counted } from "../../diagnostics/diagnostic.js";
import type { FunctionExpr, Parameter } from "../../parser/ast.js";
import type { Context } from "../context.js";
import { hasEffects, type Env } from "../names/scope.js";
import { toInt } from "../values/promote.js";
import { agreeShapes } from "../values/sizes.js";
import { ARRAY, isSubtype, TYPES } from "../values/subtypes.js";
import { conform, missingDot, toType } from "../values/types.js";
import {
  tuple,
  typed,
  type ArrayValue,
  type CallSite,
  type Method,
  type TypeValue,
  type Value,
} from "../values/values.js";
import { destructure } from "./assign.js";
import { annotatedType, declareTypeParameters } from "./dispatch.js";
import { evaluate } from "./evaluate.js";
import { arrayAnnotation, defaultEnv, ownSizeSources } from "./signature.js";

export function nameOf({ pattern }: Parameter): string {
  return pattern.kind === "name" ? pattern.name : "(…)";
}

/** A type on a parameter is a check. */
function checked(ctx: Context, callee: string, parameter: Parameter, value: Value, env: Env): Value {
  const type = annotatedType(ctx, parameter, env);
  const fits = conform(ctx, value, type, false);
  if (fits) return fits;
  if (value.kind === "array" && isSubtype(type, TYPES.get("Number") as TypeValue)) missingDot(ctx, callee, value);
  const rank = arrayAnnotation(parameter)?.indices.length;
  const element = (): string => toType(ctx, type.parameters?.()[0] ?? type).name;
  const wanted = rank
    ? `an array of ${element()} with ${counted(rank, "axis", "axes")}`
    : type === ARRAY
      ? "an array"
      : type.name;
  return ctx.refuse(
    "type",
    `\`${callee}\` takes ${wanted} for \`${nameOf(parameter)}\`, and this is ${ctx.describe(value)}`,
  );
}

/** Gives the size names of `A::Float[nx, ny]` their values. */
export function declareSizes(
  ctx: Context,
  definition: FunctionExpr,
  given: ReadonlyMap<Parameter, Value>,
  env: Env,
): void {
  for (const { name, parameter, axis, offset } of ownSizeSources(ctx, definition, env)) {
    const { shape } = given.get(parameter) as ArrayValue;
    env.scope.declare(name, typed(ctx.graph.plus(shape[axis], -offset), true));
  }
}

export function checkSizes(ctx: Context, given: ReadonlyMap<Parameter, Value>, env: Env): void {
  const { span } = ctx;
  for (const [parameter, value] of given) {
    const declared = arrayAnnotation(parameter)?.indices.map((size) => toInt(ctx, evaluate(ctx, size, env), "a size"));
    if (!declared || value.kind !== "array") continue;
    ctx.span = span;
    agreeShapes(ctx, value.shape, declared, `the second is what \`${nameOf(parameter)}\` is declared with`);
  }
}

export function bindParameters(
  ctx: Context,
  name: string,
  method: Method,
  args: readonly Value[],
  site: CallSite,
  env: Env,
): void {
  const { span } = ctx;
  const { parameters, keywords } = method.definition;
  const supplied = new Map<Parameter, Value | undefined>([
    ...parameters.map((it, k) => [it, it.rest ? tuple(args.slice(k)) : args[k]] as const),
    ...keywords.map((it) => [it, site.keywords.get(nameOf(it))] as const),
  ]);
  declareTypeParameters(
    ctx,
    method,
    new Map([...supplied].flatMap(([it, value]) => (value ? [[it, value]] : []))),
    env,
  );
  const given = new Map<Parameter, Value>();
  const bind = (parameter: Parameter, raw: Value): void => {
    ctx.span = span;
    const check = (value: Value): Value => checked(ctx, name, parameter, value, env);
    const value = parameter.rest && raw.kind === "tuple" ? tuple(raw.items.map(check)) : check(raw);
    if (!parameter.rest) given.set(parameter, value);
    destructure(ctx, parameter.pattern, value, (variable, part) => env.scope.declare(variable.name, part));
  };
  for (const [parameter, value] of supplied) if (value) bind(parameter, value);
  // Defaults may use the sizes, and declared sizes may use the defaults.
  const hasSizes = [...supplied.keys()].some(arrayAnnotation);
  const sized = [...supplied].every(([parameter, value]) => value || !arrayAnnotation(parameter));
  if (hasSizes && sized) declareSizes(ctx, method.definition, given, env);
  for (const [parameter, value] of supplied) {
    if (value) continue;
    if (!parameter.fallback)
      ctx.refuse("call", `\`${name}\` needs the keyword \`${nameOf(parameter)}\``, undefined, span);
    const own = defaultEnv(ctx, method, parameter, env);
    const seen = own.scope.own().filter((variable) => variable.value);
    const fallback = evaluate(ctx, parameter.fallback, own);
    // In Julia, what a keyword's default assigns to an earlier parameter lasts.
    if (keywords.includes(parameter) && hasEffects(ctx, parameter.fallback))
      for (const variable of seen) env.scope.declare(variable.name, variable.value);
    bind(parameter, fallback);
  }
  ctx.span = span;
  if (hasSizes && !sized) declareSizes(ctx, method.definition, given, env);
  if (hasSizes) checkSizes(ctx, given, env);
}
