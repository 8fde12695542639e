/** Sorts the points of a scatter by their targets on a GPU, in time n log n however the targets fall. */
import { exactProduct } from "../../ir/counts.js";
import type { Graph } from "../../ir/graph.js";
import { isInside, type ArrayNode, type Scalar, type Sequence, type Update } from "../../ir/nodes.js";
import { atIndices } from "../../ir/rewrite.js";
import { MAX_ELEMENTS } from "../../runtime/host/arguments.js";

/** Up to this many points, each counts those that come before it. That is one dispatch in place of several for each bit. */
const FEW_POINTS = 256;

export function sumOf(graph: Graph, count: Scalar, element: (position: Scalar) => Scalar): Sequence {
  const counter = graph.counter("device", count);
  const item = element(counter);
  const [left, right] = ["left", "right"].map((name) => graph.variable(item.type, "device", name));
  return { count, counter, element: [item], left: [left], right: [right], combined: [graph.apply("add", left, right)] };
}

/** Both arrays in the order of the keys, which run from 0 to `largest`. Each iteration splits them by one bit. */
function radixSort(graph: Graph, arrays: readonly ArrayNode[], largest: Scalar): ArrayNode[] {
  const { shape } = arrays[0];
  const here = graph.index(0);
  const one = graph.int(1);
  const bits = graph.bitLength(largest);
  const bit = graph.counter("host", bits, "bit");
  const slots = arrays.map(({ type }, k) => graph.slot(type, shape, k === 0 ? "keys" : "values"));
  const isSet = (position: Scalar): Scalar =>
    graph.apply("and", graph.apply("shr", graph.read(slots[0], [position]), bit), one);
  const ones = sumOf(graph, shape[0], isSet);
  const running = graph.arrayResult(
    graph.scan({ ...ones, order: "tree", shape, lanes: [], position: [ones.counter] }),
    0,
  );
  const [upTo, all] = [here, graph.plus(shape[0], -1)].map((position) => graph.read(running, [position]));
  const amongOnes = graph.plus(graph.apply("add", graph.apply("sub", shape[0], all), upTo), -1);
  const place = graph.apply("select", graph.apply("eq", isSet(here), one), amongOnes, graph.apply("sub", here, upTo));
  const next = slots.map((slot) =>
    graph.update(graph.map(shape, graph.zero(slot.type)), shape, [place], graph.read(slot, [here])),
  );
  const loop = graph.countedLoop(bit, bits, slots, arrays, next);
  return slots.map((_, k) => graph.arrayResult(loop, k));
}

/** The number of points. If it would overflow, it becomes a length that no array may have, which fails the call. */
function exactCount(graph: Graph, { domain }: Update): Scalar {
  const exact = exactProduct(graph, domain);
  return graph.apply(
    "max",
    graph.apply("int", graph.apply("min", exact, graph.constant("Float64", MAX_ELEMENTS + 1))),
    graph.int(0),
  );
}

export function pointCount(graph: Graph, update: Update): Scalar {
  const [product, exact] = [graph.product(update.domain), exactCount(graph, update)];
  return update.domain.length < 2 ? product : graph.apply("select", graph.apply("eq", product, exact), product, exact);
}

/** Scalars of an update's point, as functions of its number in the first index. */
export function byNumber(graph: Graph, { domain }: Update, scalars: readonly Scalar[]): Scalar[] {
  return atIndices(graph, scalars, graph.unflatten(domain, graph.index(0)));
}

/** Each point's target, as a position in memory. A point that is out of range gets the one after the last. */
export function targetsOf(graph: Graph, update: Update): ArrayNode {
  const { shape, indices } = update;
  const target = graph.apply(
    "select",
    isInside(graph, shape, indices),
    graph.offset(shape, indices),
    graph.product(shape),
  );
  return graph.map([pointCount(graph, update)], byNumber(graph, update, [target])[0]);
}

function countingSort(graph: Graph, arrays: readonly ArrayNode[]): ArrayNode[] {
  const [keys] = arrays;
  const here = graph.index(0);
  const comesFirst = (other: Scalar): Scalar => {
    const [a, b] = [other, here].map((point) => graph.read(keys, [point]));
    const holds = graph.apply(
      "select",
      graph.apply("lt", other, here),
      graph.apply("le", a, b),
      graph.apply("lt", a, b),
    );
    return graph.apply("select", holds, graph.int(1), graph.int(0));
  };
  const few = graph.apply("min", keys.shape[0], graph.int(FEW_POINTS));
  const places = graph.map(keys.shape, graph.result(graph.reduce(sumOf(graph, few, comesFirst)), 0));
  return arrays.map((it) =>
    graph.update(
      graph.map(it.shape, graph.zero(it.type)),
      it.shape,
      [graph.read(places, [here])],
      graph.read(it, [here]),
    ),
  );
}

/** The arrays in the order of the first, whose keys run from 0 to `largest`. Equal keys keep their order. */
export function stableSort(graph: Graph, arrays: readonly ArrayNode[], largest: Scalar): ArrayNode[] {
  const isFew = graph.apply("le", arrays[0].shape[0], graph.int(FEW_POINTS));
  const [few, many] = [countingSort(graph, arrays), radixSort(graph, arrays, largest)];
  if (isFew.kind === "constant") return isFew === graph.true ? few : many;
  const either = graph.branch(isFew, few, many);
  return arrays.map((_, k) => graph.arrayResult(either, k));
}

/** The points in the order of their targets. Those of target k run from `starts[k]` up to `ends[k]`. */
export interface Runs {
  readonly keys: ArrayNode;
  readonly values: ArrayNode;
  readonly starts: ArrayNode;
  readonly ends: ArrayNode;
}

/** `value` is a function of the point's number. */
export function sortedRuns(graph: Graph, update: Update, value: Scalar): Runs {
  const here = graph.index(0);
  const size = graph.product(update.shape);
  const count = pointCount(graph, update);
  const [keys, values] = stableSort(graph, [targetsOf(graph, update), graph.map([count], value)], size);
  const key = graph.read(keys, [here]);
  const [starts, ends] = [-1, 1].map((side) => {
    const neighbour = [graph.plus(here, side)];
    const continuesRun = graph.apply(
      "and",
      isInside(graph, [count], neighbour),
      graph.apply("eq", graph.read(keys, neighbour), key),
    );
    const target = graph.apply("select", continuesRun, size, key);
    return graph.update(graph.map([size], graph.int(0)), [count], [target], graph.plus(here, Number(side > 0)));
  });
  return { keys, values, starts, ends };
}
