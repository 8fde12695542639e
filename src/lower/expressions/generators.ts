/** Generators. As in Julia, the body sees the variables around it as they are when an element is asked for. */
import type { Scalar } from "../../ir/nodes.js";
import type { Comprehension } from "../../parser/ast.js";
import { keptAt, underMask } from "../values/masks.js";
import { tabulate, toArray } from "../values/arrays.js";
import { destructure } from "./assign.js";
import { force } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { evaluate } from "./evaluate.js";
import { lazy } from "./operators.js";
import { settle, toCondition } from "../values/promote.js";
import { Scope, type Env, type Variable } from "../names/scope.js";
import {
  isConstant,
  isMasked,
  mapParts,
  notConstant,
  typed,
  type ArrayValue,
  type GeneratorValue,
  type Term,
  type Value,
} from "../values/values.js";

/** The elements of a generator, each evaluated anew when it is asked for. */
export function onDemand(ctx: Context, { shape, term }: GeneratorValue): ArrayValue {
  return { kind: "array", shape, at: (indices) => settle(ctx, term(indices).value), constant: false };
}

/** Whether a generator's body, or a function that it calls, reads any of `variables`. */
export function readsAny(ctx: Context, source: GeneratorValue, variables: readonly Variable[]): boolean {
  if (variables.length === 0) return false;
  const effects = { checks: [], loops: [] };
  const [, reads] = ctx.within({ effects }, () => ctx.trackingReads(() => toArray(ctx, source, "`for`")));
  return variables.some((variable) => reads.has(variable));
}

/** What a generator runs over. An inner generator is tabulated now, and evaluated again if its variables change. */
function sourceOf(ctx: Context, collection: Value): ArrayValue {
  if (collection.kind !== "generator") return toArray(ctx, collection, "`for`");
  if (collection.mask) return onDemand(ctx, collection);
  const [table, reads] = ctx.trackingReads(() => toArray(ctx, collection, "`for`"));
  const values = new Map([...reads].map((variable) => [variable, variable.value] as const));
  const at = (indices: readonly Scalar[]): Value => {
    for (const variable of reads) ctx.reads?.add(variable);
    const changed = [...values].some(([variable, value]) => variable.value !== value);
    return (changed ? onDemand(ctx, collection) : table).at(indices);
  };
  return { ...table, at };
}

export function generator(ctx: Context, { body, iterations, filter, span }: Comprehension, env: Env): GeneratorValue {
  const collections: Value[] = [];
  const sources = iterations.map(({ source }, k) => sourceOf(ctx, (collections[k] = evaluate(ctx, source, env))));
  const shape = sources.flatMap((source) => source.shape);
  const { quiet } = ctx.place;
  ctx.span = span;
  const split = (indices: readonly Scalar[]): Scalar[][] => {
    const rest = [...indices];
    return sources.map((source) => rest.splice(0, source.shape.length));
  };
  const scopeAt = (indices: readonly Scalar[]): Env => {
    const inner = { ...env, scope: new Scope({ body }, env.scope), target: undefined };
    split(indices).forEach((own, k) => {
      const variable = mapParts(sources[k].at(own), notConstant);
      destructure(ctx, iterations[k].pattern, variable, ({ name }, value) => inner.scope.declare(name, value));
    });
    return inner;
  };
  const keeps = (indices: readonly Scalar[]): Value => {
    const inSources = ctx.graph.all(
      split(indices).flatMap((own, k) => (isMasked(collections[k]) ? keptAt(collections[k].mask, own) : [])),
    );
    const passes = filter && ctx.under(inSources, () => toCondition(ctx, evaluate(ctx, filter, scopeAt(indices))).node);
    return typed(ctx.graph.apply("and", inSources, passes ?? ctx.graph.true));
  };
  const term = (indices: readonly Scalar[]): Term => {
    const inner = scopeAt(indices);
    inner.scope.declareAssigned(body);
    // The prelude may be what asks for an element, but the arithmetic is still that of the generator's author.
    const asker = ctx.place.quiet;
    ctx.place = { ...ctx.place, quiet };
    const result = lazy(ctx, body, inner);
    ctx.span = body.span;
    const value = force(ctx, result);
    const factors: Term["factors"] = result.factors && [force(ctx, result.factors[0]), force(ctx, result.factors[1])];
    ctx.place = { ...ctx.place, quiet: asker };
    return { value, factors };
  };
  const all: GeneratorValue = { kind: "generator", shape, term, constant: sources.every(isConstant) };
  if (!filter && !collections.some(isMasked)) return all;
  const mask = tabulate(ctx, shape, keeps, { anySize: true });
  return underMask(ctx, { ...all, mask, constant: false }, (indices) => term(indices).value);
}
