/** Reductions and folds whose terms are arrays, as in `sum(w[k] .* A[:, k] for k in 1:n)`. */
import { constantCount, type Index, type Scalar } from "../../ir/nodes.js";
import { substitute, tree } from "../../ir/rewrite.js";
import type { Context } from "../context.js";
import { iterate } from "../control/iterate.js";
import { ElementIsNotData, freshIndices, pointsOf, tabulate, toArray } from "../values/arrays.js";
import { countOf } from "../values/sizes.js";
import {
  leavesOf,
  NOTHING,
  tuple,
  typed,
  withLeaves,
  type ArrayValue,
  type GeneratorValue,
  type Value,
} from "../values/values.js";
import type { Line } from "./combine.js";
import { builtin } from "./define.js";

/** A constant number of terms up to this is written out, so that each term's slices have constant offsets. */
const WRITTEN_OUT = 64;

/** `plain()`, unless that finds a term which is not a number or a tuple of numbers. */
export function orArrayTerms(ctx: Context, plain: () => Value, ofArrays: () => Value): Value {
  const { place, span } = ctx;
  const [checks, loops] = [place.effects.checks.length, place.effects.loops.length];
  try {
    return plain();
  } catch (error) {
    if (!(error instanceof ElementIsNotData)) throw error;
    [ctx.place, ctx.span, place.effects.checks.length, place.effects.loops.length] = [place, span, checks, loops];
    return ofArrays();
  }
}

function writtenOut(ctx: Context, { shape, term }: GeneratorValue): Value[] | undefined {
  const count = constantCount(shape) ?? 0;
  return count > 0 && count <= WRITTEN_OUT ? pointsOf(ctx, shape).map((point) => term(point).value) : undefined;
}

const termAt = (ctx: Context, { shape, term }: GeneratorValue, position: Scalar): Value =>
  term(ctx.graph.unflatten(shape, position)).value;

export function foldArrays(ctx: Context, op: Value, terms: GeneratorValue, init?: Value): Value {
  const { graph } = ctx;
  const step = (a: Value, b: Value): Value => ctx.call(op, [a, b]);
  const items = writtenOut(ctx, terms);
  if (items) return (init ? [init, ...items] : items).reduce((a, b) => step(a, b));
  const count = countOf(ctx, terms.shape);
  const skipped = Number(!init);
  if (!init) ctx.check(graph.apply("lt", graph.int(0), count), "there are no elements to combine, and no `init`");
  const [result] = iterate(ctx, {
    count: graph.apply("max", graph.plus(count, -skipped), graph.int(0)),
    carried: [{ name: "the total", init: init ?? termAt(ctx, terms, graph.int(0)) }],
    trip: (counter, [total]) => ({
      condition: graph.true,
      next: [step(total as Value, termAt(ctx, terms, graph.plus(counter, skipped)))],
    }),
  });
  return result as Value;
}

/** For each element of the terms, the line of its values through all of them. */
function elementwise(ctx: Context, terms: GeneratorValue, combine: (line: Line) => Value): Value {
  const { graph } = ctx;
  const count = countOf(ctx, terms.shape);
  const [position] = freshIndices(ctx, 1);
  let term: ArrayValue | undefined;
  let own: Index[] = [];
  let element: Value = tuple([]);
  const evaluateTerm = (): Value => {
    term = toArray(ctx, termAt(ctx, terms, position), "a sum whose length is not a constant");
    own = freshIndices(ctx, term.shape.length);
    element = term.at(own);
    return tuple([]);
  };
  tabulate(ctx, [count], evaluateTerm, { anySize: true });
  const at = (indices: readonly Scalar[], k: Scalar): Value =>
    withLeaves(element, substitute(graph, leavesOf(element), [position, ...own], [k, ...indices]));
  return tabulate(ctx, (term as ArrayValue).shape, (indices) =>
    combine({ shape: [count], count, at: (k) => at(indices, k) }),
  );
}

/** `combine` reduces numbers by the same operator. It serves `+`, which adds arrays element by element. */
export function reduceArrays(
  ctx: Context,
  op: Value,
  terms: GeneratorValue,
  init: Value | undefined,
  combine: (line: Line) => Value,
): Value {
  const join = (a: Value, b: Value): Value => ctx.call(op, [a, b]);
  const items = writtenOut(ctx, terms);
  const inStack = (): Value => {
    const term = builtin("term", 1, (_, [k]) => termAt(ctx, terms, ctx.graph.plus(leavesOf(k)[0], -1)));
    return ctx.invoke("_reduce_arrays", op, term, typed(countOf(ctx, terms.shape)), init ?? NOTHING);
  };
  if (!items && op !== ctx.builtin("+")) return inStack();
  const total = items ? tree(items, join) : elementwise(ctx, terms, combine);
  return init ? join(init, total) : total;
}
