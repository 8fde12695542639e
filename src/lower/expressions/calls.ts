/** Calls. Every call is inlined: a function's body is evaluated anew for each set of arguments. */
import { counted, didYouMean } from "../../diagnostics/diagnostic.js";
import { LIMITS } from "../../limits.js";
import { withOwnRule } from "../builtins/rules.js";
import type { Context } from "../context.js";
import { withReturns } from "../control/branches.js";
import { arityOf } from "../modules.js";
import { borrowArguments, returnUpdates, withUpdates } from "../names/references.js";
import { Scope, type Env } from "../names/scope.js";
import { asConstant } from "../values/arrays.js";
import { constructorsOf, instantiate } from "../values/records.js";
import { conform, construct, toType } from "../values/types.js";
import {
  forced,
  isConstant,
  NOTHING,
  type CallSite,
  type Method,
  type TypeValue,
  type Value,
} from "../values/values.js";
import { checkFoldedCall } from "../warnings/lost-constants.js";
import { refuseLostUpdate } from "../warnings/lost-updates.js";
import { extensionFor, methodFor, mostSpecific } from "./dispatch.js";
import { evaluate, execute } from "./evaluate.js";
import { bindParameters, nameOf } from "./parameters.js";

const PLAIN: CallSite = { keywords: new Map(), contract: false };

function wrongCount(ctx: Context, name: string, arities: readonly (readonly [number, number])[], given: number): never {
  const counts = [...arities]
    .sort(([a], [b]) => a - b)
    .map(([least, most]) =>
      least === most ? `${least}` : most === Infinity ? `${least} or more` : `${least} to ${most}`,
    );
  const distinct = [...new Set(counts)].join(" or ");
  const takes = distinct === "1" ? counted(1, "argument") : `${distinct} arguments`;
  ctx.refuse("call", `${name} takes ${takes}, and is given ${given}`);
}

function checkKeywords(ctx: Context, name: string, known: readonly string[], { keywords }: CallSite): void {
  const unknown = [...keywords.keys()].find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const help = didYouMean(unknown, known) ?? (known.length > 0 ? `its keywords are ${known.join(", ")}` : undefined);
  ctx.refuse("call", `${name} has no keyword \`${unknown}\``, help);
}

/** `f(x)::T` converts the result. */
function declaredResult(ctx: Context, { definition: { returns } }: Method, env: Env, result: Value): Value {
  if (!returns) return result;
  const type = toType(ctx, evaluate(ctx, returns, env));
  if (type.scalar) return construct(ctx, type, [result]);
  return (
    conform(ctx, result, type, true) ??
    ctx.refuse("type", `this function gives ${ctx.describe(result)}, and is declared as ${type.name}`)
  );
}

/** Evaluates a function's body, once its parameters are in scope. */
export function runFunction(ctx: Context, method: Method, env: Env, site: CallSite = PLAIN): Value {
  const { definition } = method;
  refuseLostUpdate(ctx, definition);
  env.scope.declareAssigned(definition.body);
  const ended = withReturns(ctx, (target) => withUpdates(ctx, env, execute(ctx, definition.body, { ...env, target })));
  const result = returnUpdates(ctx, env, ended, site);
  return site.discarded ? NOTHING : declaredResult(ctx, method, env, forced(result));
}

export function functionEnv({ definition, env }: Method): Env {
  return { ...env, scope: new Scope({ body: definition.body }, env.scope), target: undefined };
}

export function callMethod(
  ctx: Context,
  name: string,
  method: Method,
  given: readonly Value[],
  at: CallSite = PLAIN,
): Value {
  const { span } = ctx;
  const { definition } = method;
  checkKeywords(ctx, `\`${name}\``, definition.keywords.map(nameOf), at);
  const { calls, depth, quiet } = ctx.place;
  if (depth >= LIMITS.recursion) {
    const help = "recursion must end at compile time, on constants; use a loop for the rest";
    ctx.refuse("limit", `calls are nested more than ${LIMITS.recursion} deep`, help);
  }
  const env = functionEnv(method);
  const [args, site] = definition.inPlace ? borrowArguments(env, name, given, at) : [given, at];
  const isPrivate = definition.span.source.builtin && (quiet || name.startsWith("_"));
  ctx.place = { ...ctx.place, depth: depth + 1, quiet: isPrivate };
  bindParameters(ctx, name, method, args, site, env);
  if (!definition.span.source.builtin && definition.name)
    ctx.place = { ...ctx.place, calls: [...calls, { name, span }] };
  const result = runFunction(ctx, method, env, site);
  ctx.place = { ...ctx.place, calls, depth, quiet };
  ctx.span = span;
  return args.every(isConstant) && [...site.keywords.values()].every(isConstant) ? asConstant(ctx, result) : result;
}

function callType(ctx: Context, type: TypeValue, args: readonly Value[], site: CallSite): Value {
  const struct = (type.family ?? type).declared && (type.family ?? type);
  const constructor = struct && mostSpecific(ctx, struct.name, constructorsOf(type), args);
  if (constructor) return callMethod(ctx, type.name, constructor, args, site);
  if (struct && site.keywords.size > 0 && !struct.declared?.definition.takesKeywords)
    ctx.refuse("call", `\`${type.name}\` takes no keywords`, `write \`@kwdef struct ${struct.name}\``);
  checkKeywords(ctx, `\`${type.name}\``, [], site);
  if (struct) return instantiate(ctx, type, args);
  const converted = construct(ctx, type, args);
  checkFoldedCall(ctx, type.scalar ?? "", args, converted);
  return converted;
}

export function callValue(ctx: Context, callee: Value, args: readonly Value[], site: CallSite = PLAIN): Value {
  ctx.step();
  if (callee.kind === "type") return callType(ctx, callee, args, site);
  if (callee.kind !== "function" && callee.kind !== "builtin") {
    const help = callee.kind === "array" ? "an index takes square brackets" : "is a `*` missing?";
    ctx.refuse("call", `${ctx.describe(callee)} cannot be called`, help);
  }
  const { name } = callee;
  const isPrelude = callee.kind === "builtin" || callee.methods[0].definition.span.source.builtin;
  const extension = isPrelude ? extensionFor(ctx, name, args) : undefined;
  if (extension) return callMethod(ctx, name, extension, args, site);
  if (callee.kind === "builtin") {
    const [least, most] = callee.arity;
    if (args.length < least || args.length > most) wrongCount(ctx, `\`${name}\``, [callee.arity], args.length);
    checkKeywords(ctx, `\`${name}\``, callee.keywords, site);
    const result = withOwnRule(ctx, callee, args, site) ?? callee.run(ctx, args, site);
    checkFoldedCall(ctx, name, args, result);
    return result;
  }
  const method = methodFor(ctx, name, callee.methods, args);
  if (!method) {
    const arities = callee.methods.map(({ definition }) => arityOf(definition));
    wrongCount(ctx, `\`${name}\``, arities, args.length);
  }
  return withOwnRule(ctx, callee, args, site) ?? callMethod(ctx, name, method, args, site);
}
