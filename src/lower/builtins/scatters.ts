/** `scatter(op, A, K, v)`. Sums, maxima and minima of whole arrays have forms of their own, and the prelude does the rest. */
import type { Scalar } from "../../ir/nodes.js";
import type { Context } from "../context.js";
import { mergeValues } from "../control/merge.js";
import { elementForm, tabulate, toArray } from "../values/arrays.js";
import { plain } from "../values/broadcast.js";
import { access } from "../values/gathers.js";
import { positionsIn, replacement } from "../values/indexing.js";
import { areWhole, bodiesOf, scattered } from "../values/scatters.js";
import { agreeShapes, countOf } from "../values/sizes.js";
import { isBool, isNumeric, typed, type ArrayValue, type Builtin, type Value } from "../values/values.js";
import { builtin } from "./define.js";
import { isKnownOperator } from "./reductions.js";

/** No order changes a maximum, so each element finds the first point that has it, and derivatives follow that one. */
function extremes(ctx: Context, op: Builtin, array: ArrayValue, positions: ArrayValue, values: ArrayValue): Value {
  const { graph } = ctx;
  const { shape: domain } = positions;
  const own = graph.indices(domain.length);
  const [body] = bodiesOf(ctx, values);
  const stored = graph.map(domain, body);
  const valueOf = (point: Scalar): Scalar => graph.read(stored, graph.unflatten(domain, point));
  const previous = graph.variable("Int32", "device", "winner");
  const held = valueOf(previous);
  const best = graph.words(graph.apply(op.name as "min" | "max", held, graph.read(stored, own)));
  const stays = graph.all([
    graph.apply("le", graph.int(0), previous),
    ...graph.words(held).map((word, k) => graph.apply("eq", word, best[k])),
  ]);
  const point = graph.apply("select", stays, previous, graph.offset(domain, own));
  const winners = graph.update(graph.map(array.shape, graph.int(-1)), domain, bodiesOf(ctx, positions), point, {
    previous,
  });
  return tabulate(ctx, array.shape, (indices) => {
    const winner = graph.read(winners, indices);
    const joined = ctx.call(op, [array.at(indices), typed(valueOf(graph.apply("max", winner, graph.int(0))))]);
    return mergeValues(ctx, graph.apply("le", graph.int(0), winner), joined, array.at(indices));
  });
}

function scatter(ctx: Context, [op, target, at, given]: readonly Value[]): Value {
  const array = toArray(ctx, target, "`scatter`");
  const table = toArray(ctx, at, "the third argument of `scatter`");
  if (isBool(elementForm(ctx, table)))
    ctx.refuse("type", "`scatter` takes integers as indices, or tuples of them, and these are Bools");
  const positions = access(ctx, array, [{ ...table, range: undefined }], "the array").read(
    positionsIn(array),
  ) as ArrayValue;
  const source = given.kind === "generator" ? toArray(ctx, given, "`scatter`") : given;
  if (source.kind === "array")
    agreeShapes(ctx, positions.shape, source.shape, "`scatter` needs one value for each index");
  const values = replacement(ctx, array, positions.shape, plain(source), true);
  countOf(ctx, positions.shape);
  const form = elementForm(ctx, array);
  if (
    op.kind === "builtin" &&
    isKnownOperator(op) &&
    isNumeric(form) &&
    !isBool(form) &&
    areWhole(ctx, [array, positions, values])
  ) {
    if (op.name === "+") return scattered(ctx, array, positions, values, () => ({ adds: true }));
    if (op.name === "min" || op.name === "max") return extremes(ctx, op, array, positions, values);
  }
  return ctx.invoke("_scatter", op, array, positions, values);
}

export const SCATTERS: readonly Builtin[] = [builtin("scatter", 4, scatter)];
