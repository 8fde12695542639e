/** What a signature declares and sees: the size names in `A::Float[nx + 1, ny]`, and the scope of a default. */
import {
  namesIn,
  walk,
  type Expr,
  type FunctionExpr,
  type Index,
  type Name,
  type Parameter,
} from "../../parser/ast.js";
import type { Context } from "../context.js";
import { evaluate } from "./evaluate.js";
import { isConstantName, isDefinedName, preludeValue } from "../names/look-up.js";
import { toConstantInt } from "../values/promote.js";
import { Scope, type Env } from "../names/scope.js";
import type { Method } from "../values/values.js";

/** `name` is the size of `parameter` along `axis`, less `offset`. */
export interface SizeSource {
  readonly name: string;
  readonly parameter: Parameter;
  readonly axis: number;
  readonly offset: number;
}

export function arrayAnnotation({ type }: Parameter): Index | undefined {
  return type?.kind === "index" ? type : undefined;
}

/** The names in an expression, apart from those that it calls. */
export function namesUsed(size: Expr): Name[] {
  const names = new Array<Name>();
  const callees = new Set<Expr>();
  walk(size, (expr) => {
    if (expr.kind === "call") callees.add(expr.callee);
    if (expr.kind === "name" && !callees.has(expr)) names.push(expr);
    return true;
  });
  return names;
}

/** The signed terms of a sum. */
function termsOf(size: Expr): (readonly [sign: number, term: Expr])[] {
  if (size.kind !== "chain" || !size.links.every(({ operator }) => ["+", "-"].includes(operator.name)))
    return [[1, size]];
  return [
    [1, size.first],
    ...size.links.map(({ operator, operand }) => [operator.name === "+" ? 1 : -1, operand] as const),
  ];
}

/** A parameter or a record's field, with the scope of its sizes and the parameters that those may name. */
export interface Sized {
  readonly parameter: Parameter;
  readonly env: Env;
  readonly neighbours: readonly Parameter[];
}

/** For each new name among a function's sizes, an axis that fixes it. */
export function ownSizeSources(ctx: Context, { parameters, keywords }: FunctionExpr, env: Env): SizeSource[] {
  const neighbours = [...parameters, ...keywords];
  return sizeSources(
    ctx,
    neighbours.map((parameter) => ({ parameter, env, neighbours })),
  );
}

export function sizeSources(ctx: Context, all: readonly Sized[]): SizeSource[] {
  const { span } = ctx;
  const sizes = all.flatMap(({ parameter, env, neighbours }) => {
    const isParameter = ({ name }: Name): boolean =>
      neighbours.some(({ pattern }) => pattern.kind === "name" && pattern.name === name);
    const isNew = (name: Name): boolean =>
      !isParameter(name) && !env.scope.find(name.name) && !isConstantName(env.module, name.name);
    return (
      arrayAnnotation(parameter)?.indices.map((size, axis) => ({ parameter, env, axis, size, isParameter, isNew })) ??
      []
    );
  });
  const sources = new Map<string, SizeSource>();
  for (const { parameter, env, axis, size, isParameter, isNew } of sizes) {
    const [name, ...others] = namesUsed(size).filter((used) => isNew(used) || isParameter(used));
    const terms = termsOf(size);
    if (!name || others.length > 0 || !isNew(name) || !terms.some(([sign, term]) => term === name && sign > 0))
      continue;
    const constants = terms.filter(([, term]) => term !== name);
    const offset = constants.reduce(
      (sum, [sign, term]) => sum + sign * toConstantInt(ctx, evaluate(ctx, term, env), "a size's offset"),
      0,
    );
    const known = sources.get(name.name);
    if (!known || (known.offset !== 0 && offset === 0))
      sources.set(name.name, { name: name.name, parameter, axis, offset });
  }
  const unfixed = sizes
    .flatMap(({ size, isNew }) => namesUsed(size).filter(isNew))
    .find(({ name }) => !sources.has(name));
  if (unfixed) {
    const help = `it must appear somewhere as \`${unfixed.name}\` or \`${unfixed.name} ± constant\`, or be an Int32 parameter`;
    ctx.refuse("kernel", `no argument fixes the size \`${unfixed.name}\``, help, unfixed.span);
  }
  ctx.span = span;
  return [...sources.values()];
}

/**
 * Where a parameter's default is evaluated. As in Julia, it sees the parameters before it, and in place of the others
 * whatever their names mean around the function. A later parameter is seen only if its name means nothing there, or
 * only a prelude function that the default does not call. `env` holds the parameters and sizes that have values.
 */
export function defaultEnv(ctx: Context, method: Method, parameter: Parameter, env: Env): Env {
  const { definition, env: around } = method;
  const fallback = parameter.fallback as Expr;
  const all = [...definition.parameters, ...definition.keywords];
  const later = all.slice(all.indexOf(parameter)).flatMap(({ pattern }) => namesIn(pattern));
  const isHidden = (name: string): boolean => {
    if (!later.some((it) => it.name === name)) return false;
    if (around.scope.find(name) || isDefinedName(around.module, name)) return true;
    const kind = preludeValue(ctx, name)?.kind;
    return kind === "builtin" || kind === "function" ? !namesUsed(fallback).some((it) => it.name === name) : !!kind;
  };
  const scope = new Scope({ body: fallback }, around.scope);
  for (const { name, value } of env.scope.own()) if (!isHidden(name)) scope.declare(name, value);
  scope.declareAssigned(fallback);
  return { ...env, scope };
}
