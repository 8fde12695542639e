/** Calls. Every call is inlined: a function's body is evaluated anew for each set of arguments. */
import { counted, didYouMean } from "../../diagnostics/diagnostic.js";
import { LIMITS } from "../../limits.js";
import type { Parameter } from "../../parser/ast.js";
import { asConstant, elementForm } from "../values/arrays.js";
import { destructure } from "./assign.js";
import type { Context } from "../context.js";
import { withReturns } from "../control/branches.js";
import { evaluate, execute } from "./evaluate.js";
import { checkFoldedCall } from "../warnings/lost-constants.js";
import { arityOf, methodFor } from "../modules.js";
import { toInt } from "../values/promote.js";
import { hasEffects, Scope, type Env } from "../names/scope.js";
import { arrayAnnotation, defaultEnv, sizeSources } from "./signature.js";
import { agreeShapes } from "../values/sizes.js";
import { conform, construct, isInstance, missingDot, toType } from "../values/types.js";
import { refuseLostUpdate } from "../warnings/lost-updates.js";
import {
  forced,
  isConstant,
  NOTHING,
  tuple,
  typed,
  type ArrayValue,
  type CallSite,
  type Method,
  type Value,
} from "../values/values.js";

const PLAIN: CallSite = { keywords: new Map(), contract: false };

function wrongCount(ctx: Context, name: string, arities: readonly (readonly [number, number])[], given: number): never {
  const counts = [...arities]
    .sort(([a], [b]) => a - b)
    .map(([least, most]) =>
      least === most ? `${least}` : most === Infinity ? `${least} or more` : `${least} to ${most}`,
    );
  const takes = counts.join() === "1" ? counted(1, "argument") : `${counts.join(" or ")} arguments`;
  ctx.refuse("call", `${name} takes ${takes}, and is given ${given}`);
}

function checkKeywords(ctx: Context, name: string, known: readonly string[], { keywords }: CallSite): void {
  const unknown = [...keywords.keys()].find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const help = didYouMean(unknown, known) ?? (known.length > 0 ? `its keywords are ${known.join(", ")}` : undefined);
  ctx.refuse("call", `${name} has no keyword \`${unknown}\``, help);
}

function nameOf({ pattern }: Parameter): string {
  return pattern.kind === "name" ? pattern.name : "(…)";
}

/** A type on a parameter is a check. */
function checked(ctx: Context, callee: string, parameter: Parameter, value: Value, env: Env): Value {
  const { span } = ctx;
  const array = arrayAnnotation(parameter);
  if (!parameter.type) return value;
  const type = toType(ctx, evaluate(ctx, array?.target ?? parameter.type, env));
  ctx.span = span;
  const fits = array
    ? value.kind === "array" &&
      value.shape.length === array.indices.length &&
      isInstance(ctx, elementForm(ctx, value), type) &&
      value
    : conform(ctx, value, type, false);
  if (fits) return fits;
  if (value.kind === "array" && (type.scalar || type.name === "Number") && !array) missingDot(ctx, callee, value);
  const wanted = array
    ? `an array of ${type.name} with ${counted(array.indices.length, "axis", "axes")}`
    : type.name === "AbstractArray"
      ? "an array"
      : type.name;
  return ctx.refuse(
    "type",
    `\`${callee}\` takes ${wanted} for \`${nameOf(parameter)}\`, and this is ${ctx.describe(value)}`,
  );
}

/** Gives the size names of `A::Float[nx, ny]` their values. */
function declareSizes(ctx: Context, { definition }: Method, given: ReadonlyMap<Parameter, Value>, env: Env): void {
  for (const { name, parameter, axis, offset } of sizeSources(ctx, definition, env)) {
    const { shape } = given.get(parameter) as ArrayValue;
    env.scope.declare(name, typed(ctx.graph.plus(shape[axis], -offset), true));
  }
}

function checkSizes(ctx: Context, given: ReadonlyMap<Parameter, Value>, env: Env): void {
  const { span } = ctx;
  for (const [parameter, value] of given) {
    const declared = arrayAnnotation(parameter)?.indices.map((size) => toInt(ctx, evaluate(ctx, size, env), "a size"));
    if (!declared || value.kind !== "array") continue;
    ctx.span = span;
    agreeShapes(ctx, value.shape, declared, `the second is what \`${nameOf(parameter)}\` is declared with`);
  }
}

function bindParameters(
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
  if (hasSizes && sized) declareSizes(ctx, method, given, env);
  for (const [parameter, value] of supplied) {
    if (value) continue;
    if (!parameter.fallback)
      ctx.refuse("call", `\`${name}\` needs the keyword \`${nameOf(parameter)}\``, undefined, span);
    const own = defaultEnv(ctx, method, parameter, env);
    const seen = own.scope.own().filter((variable) => variable.value);
    const fallback = evaluate(ctx, parameter.fallback, own);
    // In Julia, what a keyword's default assigns to an earlier parameter lasts.
    if (keywords.includes(parameter) && hasEffects(parameter.fallback))
      for (const variable of seen) env.scope.declare(variable.name, variable.value);
    bind(parameter, fallback);
  }
  ctx.span = span;
  if (hasSizes && !sized) declareSizes(ctx, method, given, env);
  if (hasSizes) checkSizes(ctx, given, env);
}

/** Evaluates a function's body, once its parameters are in scope. */
export function runFunction(ctx: Context, { definition }: Method, env: Env, discarded: boolean = false): Value {
  refuseLostUpdate(ctx, definition);
  env.scope.declareAssigned(definition.body);
  const result = withReturns(ctx, (target) => execute(ctx, definition.body, { ...env, target }));
  return discarded ? NOTHING : forced(result);
}

export function functionEnv({ definition, env }: Method): Env {
  return { ...env, scope: new Scope({ body: definition.body }, env.scope), target: undefined };
}

export function callValue(ctx: Context, callee: Value, args: readonly Value[], site: CallSite = PLAIN): Value {
  const { span } = ctx;
  ctx.step();
  if (callee.kind === "type") {
    checkKeywords(ctx, `\`${callee.name}\``, [], site);
    const converted = construct(ctx, callee, args);
    checkFoldedCall(ctx, callee.scalar ?? "", args, converted);
    return converted;
  }
  if (callee.kind === "builtin") {
    const [least, most] = callee.arity;
    if (args.length < least || args.length > most) wrongCount(ctx, `\`${callee.name}\``, [callee.arity], args.length);
    checkKeywords(ctx, `\`${callee.name}\``, callee.keywords, site);
    const result = callee.run(ctx, args, site);
    checkFoldedCall(ctx, callee.name, args, result);
    return result;
  }
  if (callee.kind !== "function") {
    const help = callee.kind === "array" ? "an index takes square brackets" : "is a `*` missing?";
    ctx.refuse("call", `${ctx.describe(callee)} cannot be called`, help);
  }
  const method = methodFor(callee.methods, args.length);
  if (!method) {
    const arities = callee.methods.map(({ definition }) => arityOf(definition));
    wrongCount(ctx, `\`${callee.name}\``, arities, args.length);
  }
  checkKeywords(ctx, `\`${callee.name}\``, method.definition.keywords.map(nameOf), site);

  const { calls, depth, quiet } = ctx.place;
  if (depth >= LIMITS.recursion) {
    const help = "recursion must end at compile time, on constants; use a loop for the rest";
    ctx.refuse("limit", `calls are nested more than ${LIMITS.recursion} deep`, help);
  }
  const env = functionEnv(method);
  const isPrivate = method.definition.span.source.builtin && (quiet || callee.name.startsWith("_"));
  ctx.place = { ...ctx.place, depth: depth + 1, quiet: isPrivate };
  bindParameters(ctx, callee.name, method, args, site, env);
  if (!method.definition.span.source.builtin && method.definition.name) {
    ctx.place = { ...ctx.place, calls: [...calls, { name: callee.name, span }] };
  }
  const result = runFunction(ctx, method, env, site.discarded);
  ctx.place = { ...ctx.place, calls, depth, quiet };
  ctx.span = span;
  return args.every(isConstant) && [...site.keywords.values()].every(isConstant) ? asConstant(ctx, result) : result;
}
