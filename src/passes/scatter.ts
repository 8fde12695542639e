/**
 * Turns each ordered scatter into plain IR: a stable radix sort of its points by target, and then a tree over each
 * target's run. That takes time n log n however the targets fall.
 */
import type { Graph } from "../ir/graph.js";
import { isInside, type ArrayNode, type Kernel, type Scalar, type Sequence, type Update } from "../ir/nodes.js";
import { atIndices, rewriteKernel } from "../ir/rewrite.js";
import { MAX_ELEMENTS } from "../runtime/host/arguments.js";

/** A thread adds this many values or totals. Three levels cover the longest array. */
const RUN = 1024;

function sumOf(graph: Graph, count: Scalar, element: (position: Scalar) => Scalar): Sequence {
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
function pointCount(graph: Graph, { domain }: Update): Scalar {
  const exact = domain.map((size) => graph.converted(size, "Float64")).reduce((a, b) => graph.apply("mul", a, b));
  return graph.apply(
    "max",
    graph.apply("int", graph.apply("min", exact, graph.constant("Float64", MAX_ELEMENTS + 1))),
    graph.int(0),
  );
}

function sortedScatter(graph: Graph, update: Update): ArrayNode {
  const { base, shape, domain, indices } = update;
  const here = graph.index(0);
  const zero = graph.int(0);
  const size = graph.product(shape);
  const count = graph.apply(
    "select",
    graph.apply("eq", graph.product(domain), pointCount(graph, update)),
    graph.product(domain),
    pointCount(graph, update),
  );
  // A point that is out of range sorts last, and belongs to no run.
  const target = graph.apply("select", isInside(graph, shape, indices), graph.offset(shape, indices), size);
  const unsorted = atIndices(graph, [target, update.value], graph.unflatten(domain, here)).map((body) =>
    graph.map([count], body),
  );
  const [keys, values] = radixSort(graph, unsorted, size);

  const key = graph.read(keys, [here]);
  const [starts, ends] = [-1, 1].map((side) => {
    const neighbour = [graph.plus(here, side)];
    const continuesRun = graph.apply(
      "and",
      isInside(graph, [count], neighbour),
      graph.apply("eq", graph.read(keys, neighbour), key),
    );
    return graph.update(
      graph.map([size], zero),
      [count],
      [graph.apply("select", continuesRun, size, key)],
      graph.plus(here, Number(side > 0)),
    );
  });
  const total = (of: ArrayNode, first: Scalar, end: Scalar, stride: number): Scalar => {
    const terms = graph.apply("min", graph.blocks(graph.apply("sub", end, first), stride), graph.int(RUN));
    const term = (k: Scalar): Scalar =>
      graph.read(of, [graph.apply("add", first, graph.apply("mul", graph.int(stride), k))]);
    return graph.result(graph.reduce(sumOf(graph, terms, term)), 0);
  };
  const level = (below: ArrayNode, stride: number): ArrayNode => {
    const rank = graph.apply("sub", here, graph.read(starts, [key]));
    const startsGroup = graph.apply(
      "and",
      graph.apply("lt", key, size),
      graph.apply("eq", graph.apply("and", rank, graph.int(RUN * stride - 1)), zero),
    );
    return graph.map(
      [count],
      total(below, here, graph.apply("select", startsGroup, graph.read(ends, [key]), here), stride),
    );
  };
  const own = graph.indices(shape.length);
  const [first, end] = [starts, ends].map((bounds) => graph.read(bounds, [graph.offset(shape, own)]));
  const old = graph.read(base, own);
  const sum = total([1, RUN].reduce(level, values), first, end, RUN * RUN);
  return graph.map(shape, graph.apply("select", graph.apply("lt", first, end), graph.apply("add", old, sum), old));
}

export function sortScatters(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, {
    leave: (node) => (node.kind === "update" && node.adds ? sortedScatter(graph, node) : undefined),
  });
}
