/** `foldl`, and the matrix product that is defined by it. */
import type { Scalar } from "../../ir/nodes.js";
import { tabulate, toArray } from "../values/arrays.js";
import type { Context } from "../context.js";
import { contractedSum, floatFactors } from "../expressions/contraction.js";
import { iterate } from "../control/iterate.js";
import { settle } from "../values/promote.js";
import { agree, atLeastZero, showNominal } from "../values/sizes.js";
import {
  isMasked,
  isSequence,
  tuple,
  type ArrayValue,
  type Builtin,
  type CallSite,
  type GeneratorValue,
  type Term,
  type Tuple,
  type Value,
} from "../values/values.js";
import { eachLine, option, type Line, type Operator } from "./combine.js";
import { foldArrays, orArrayTerms } from "./array-terms.js";
import { reduceMasked } from "./masked.js";
import { builtin } from "./define.js";
import { closedUnder, operatorOf, orEmpty } from "./reductions.js";

/** Where there is no `init`, `first` turns the first element into the starting state. */
function foldLine(
  ctx: Context,
  op: Value,
  step: Operator,
  { count, at }: Line,
  init: Value | undefined,
  first: (element: Value) => Value,
): Value {
  const { graph } = ctx;
  const skipped = init ? 0 : 1;
  const start = init ?? first(at(graph.int(0)));
  const [result] = iterate(ctx, {
    count: atLeastZero(graph, graph.plus(count, -skipped)),
    carried: [{ name: "the total", init: start }],
    trip: (counter, [state]) => ({
      condition: graph.true,
      next: [step(state as Value, at(graph.plus(counter, skipped)))],
    }),
  });
  return init ? (result as Value) : orEmpty(ctx, op, count, start, undefined, () => result as Value);
}

/** Adds terms from the left. Each is a pair of factors to fuse with, or a single value. */
function fusedFold(ctx: Context, line: Line, init?: Value): Value {
  const termOf = (element: Value): Term => {
    const [a, b] = (element as Tuple).items;
    return b ? { value: ctx.invoke("*", a, b), factors: [a, b] } : { value: a };
  };
  const step: Operator = (state, element) => contractedSum(ctx, "+", { value: state }, termOf(element));
  return foldLine(ctx, ctx.builtin("+"), step, line, init, (element) => counting(ctx, termOf(element).value));
}

/** A Bool as the Int32 that a sum makes of it. */
function counting(ctx: Context, value: Value): Value {
  return value.kind === "scalar" ? ctx.invoke("+", value) : value;
}

function factorPairs(ctx: Context, { shape, term, constant }: GeneratorValue): ArrayValue {
  const pair = (indices: readonly Scalar[]): Value => {
    const made = term(indices);
    return tuple(floatFactors(ctx, made) ?? [made.value]);
  };
  return tabulate(ctx, shape, pair, { constant, anySize: true });
}

function foldl(ctx: Context, [op, source]: readonly Value[], site: CallSite): Value {
  const init = option(site, "init");
  const step = operatorOf(ctx, op);
  if (isSequence(source) && (source.items.length > 0 || init))
    return (init ? [init, ...source.items] : source.items).reduce((a, b) => step(a, b));
  if (isMasked(source)) return reduceMasked(ctx, "foldl", op, source, site);
  if (source.kind !== "generator" || option(site, "dims")) return foldNumbers(ctx, op, source, site);
  return orArrayTerms(
    ctx,
    () => foldNumbers(ctx, op, source, site),
    () => foldArrays(ctx, op, source, init),
  );
}

function foldNumbers(ctx: Context, op: Value, source: Value, site: CallSite): Value {
  const init = option(site, "init");
  const step = operatorOf(ctx, op);
  if (site.contract && op === ctx.builtin("+") && source.kind === "generator") {
    return eachLine(ctx, factorPairs(ctx, source), site, (line) => fusedFold(ctx, line, init));
  }
  const array = toArray(ctx, source, "`foldl`");
  return eachLine(ctx, init ? array : closedUnder(ctx, step, array), site, (line) =>
    foldLine(ctx, op, step, line, init, (element) => settle(ctx, element)),
  );
}

export function matrixProduct(ctx: Context, a: ArrayValue, b: ArrayValue, contract: boolean): Value {
  const { graph } = ctx;
  const zero = graph.int(0);
  const one = graph.int(1);
  const help = "`*` of two arrays is the matrix product; for one element by element, a dot is missing: `.*`";
  if (a.shape.length > 2 || b.shape.length > 2 || (a.shape.length === 1 && b.shape.length === 1)) {
    ctx.refuse(
      "shape",
      `there is no matrix product of the shapes ${showNominal(graph, a.shape)} and ${showNominal(graph, b.shape)}`,
      help,
    );
  }
  const [rows, inner = one] = a.shape;
  agree(ctx, inner, b.shape[0], [a.shape, b.shape], help);
  const cell = ([i, j = zero]: readonly Scalar[]): Value => {
    const at = (k: Scalar): Value => {
      const factors = [a.at([i, k].slice(0, a.shape.length)), b.at([k, j].slice(0, b.shape.length))];
      return tuple(contract ? factors : [ctx.invoke("*", ...factors)]);
    };
    return fusedFold(ctx, { shape: [inner], count: inner, at });
  };
  return tabulate(ctx, [rows, ...b.shape.slice(1)], cell, { constant: a.constant && b.constant });
}

export const FOLDS: readonly Builtin[] = [builtin("foldl", 2, foldl, ["dims", "init"])];
