/** Turns each scatter that adds into plain IR: a stable sort of its points by target, and a tree over each target's run. */
import type { Graph } from "../../ir/graph.js";
import { isInside, type ArrayNode, type Kernel, type Scalar, type Shape, type Update } from "../../ir/nodes.js";
import { rewriteKernel } from "../../ir/rewrite.js";
import { MAX_ELEMENTS } from "../../runtime/host/arguments.js";
import type { Settings } from "../backend.js";
import { byNumber, pointCount, sortedRuns, stableSort, sumOf, targetsOf } from "./radix-sort.js";

/** A thread of a GPU adds this many values or totals. Three levels cover the longest array. */
const RUN = 1024;

/** The base, plus each target's sum where its run is not empty. */
function withSums(
  graph: Graph,
  { base, shape }: Update,
  bounds: (target: Scalar) => Scalar[],
  sum: (first: Scalar, end: Scalar) => Scalar,
): ArrayNode {
  const own = graph.indices(shape.length);
  const [first, end] = bounds(graph.offset(shape, own));
  const old = graph.read(base, own);
  return graph.map(
    shape,
    graph.apply("select", graph.apply("lt", first, end), graph.apply("add", old, sum(first, end)), old),
  );
}

function onGpu(graph: Graph, update: Update): ArrayNode {
  const here = graph.index(0);
  const { keys, values, starts, ends } = sortedRuns(graph, update, byNumber(graph, update, [update.value])[0]);
  const key = graph.read(keys, [here]);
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
      graph.apply("lt", key, graph.product(update.shape)),
      graph.apply("eq", graph.apply("and", rank, graph.int(RUN * stride - 1)), graph.int(0)),
    );
    return graph.map(
      keys.shape,
      total(below, here, graph.apply("select", startsGroup, graph.read(ends, [key]), here), stride),
    );
  };
  const bounds = (target: Scalar): Scalar[] => [starts, ends].map((it) => graph.read(it, [target]));
  return withSums(graph, update, bounds, (first, end) => total([1, RUN].reduce(level, values), first, end, RUN * RUN));
}

/** A counting sort. One serial pass counts each target's points, and gives each point its rank among them. */
function onCpu(graph: Graph, update: Update): ArrayNode {
  const here = graph.index(0);
  const count = pointCount(graph, update);
  const targets = graph.plus(graph.product(update.shape), 1);
  const key = graph.read(targetsOf(graph, update), [here]);
  const previous = graph.variable("Int32", "device", "rank");
  const history = [graph.apply("add", targets, here)];
  const zeros = graph.map([graph.apply("add", targets, count)], graph.int(0));
  const counted = graph.update(zeros, [count], [key], graph.plus(previous, 1), { previous, history });
  const before = sumOf(graph, targets, (k) =>
    graph.apply("select", graph.apply("lt", graph.int(0), k), graph.read(counted, [graph.plus(k, -1)]), graph.int(0)),
  );
  const starts = graph.arrayResult(
    graph.scan({ ...before, order: "left", shape: [targets], lanes: [], position: [before.counter] }),
    0,
  );
  const place = graph.apply("add", graph.read(starts, [key]), graph.read(counted, history));
  const sorted = graph.update(
    graph.map([count], graph.zero(update.type)),
    [count],
    [place],
    byNumber(graph, update, [update.value])[0],
  );
  const bounds = (target: Scalar): Scalar[] => [0, 1].map((k) => graph.read(starts, [graph.plus(target, k)]));
  const sum = (first: Scalar, end: Scalar): Scalar => {
    const run = sumOf(graph, graph.apply("sub", end, first), (k) => graph.read(sorted, [graph.apply("add", first, k)]));
    return graph.result(graph.reduce(run), 0);
  };

  // Where the points are fewer than the elements, the first point of each target adds its run, and the rest is not touched.
  const size = graph.product(update.shape);
  const isFirst = graph.apply(
    "and",
    graph.apply("eq", graph.read(counted, history), graph.int(0)),
    graph.apply("lt", key, size),
  );
  const target = graph.unflatten(update.shape, key);
  const [first, end] = bounds(key);
  const total = graph.apply(
    "add",
    graph.read(update.base, target),
    sum(first, graph.apply("select", isFirst, end, first)),
  );
  const indices = target.with(0, graph.apply("select", isFirst, target[0], graph.int(-1)));
  const byPoints = graph.update(update.base, [count], indices, graph.read(graph.map([count], total), [here]));
  const chosen = graph.branch(graph.apply("lt", count, size), [byPoints], [withSums(graph, update, bounds, sum)]);
  return graph.arrayResult(chosen, 0);
}

/**
 * The points' numbers in the order of their targets, and each one's target. A position in a field on ranks may not fit an
 * Int32, so it is two keys: the positions within the later and the earlier half of the axes.
 */
function sortedByHalves(graph: Graph, update: Update): { points: ArrayNode; halves: Shape[]; keys: ArrayNode[] } {
  const { shape, indices } = update;
  const count = pointCount(graph, update);
  const inHalves = (all: readonly Scalar[]): Scalar[][] =>
    [all.slice(0, shape.length >> 1), all.slice(shape.length >> 1)].filter((half) => half.length > 0);
  const halves = inHalves(shape);
  const sizes = halves.map((half) => graph.uncheckedCount(half, MAX_ELEMENTS));
  const unsorted = inHalves(indices).map((half, k) => {
    const key = graph.apply("select", isInside(graph, shape, indices), graph.offset(halves[k], half), sizes[k]);
    return graph.map([count], byNumber(graph, update, [key])[0]);
  });
  let [points, keys] = [graph.map([count], graph.index(0)), unsorted];
  // Each sort moves its key to the end, so the keys end in the order that they began in.
  for (const size of sizes) {
    const [key, ...others] = stableSort(graph, [...keys, points], size);
    [points, keys] = [others.pop() as ArrayNode, [...others, key]];
  }
  return { points, halves, keys };
}

/** It makes no array as large as the base, which no rank could hold. The first point of each target adds its run. */
function withoutFields(graph: Graph, update: Update): ArrayNode {
  const here = graph.index(0);
  const count = pointCount(graph, update);
  const { points, halves, keys } = sortedByHalves(graph, update);
  const own = keys.map((it) => graph.read(it, [here]));
  const isSameAt = (position: Scalar): Scalar =>
    graph.all([
      isInside(graph, [count], [position]),
      ...keys.map((it, k) => graph.apply("eq", graph.read(it, [position]), own[k])),
    ]);
  const isFirst = graph.apply(
    "and",
    graph.apply("not", isSameAt(graph.plus(here, -1))),
    graph.apply("lt", own[0], graph.product(halves[0])),
  );

  // A binary search finds how many later points have the same target.
  const bits = graph.bitLength(count);
  const [bit, later] = [graph.counter("device", bits), graph.variable("Int32", "device", "later")];
  const further = graph.apply(
    "add",
    later,
    graph.apply("shl", graph.int(1), graph.apply("sub", graph.plus(bits, -1), bit)),
  );
  const search = graph.countedLoop(
    bit,
    bits,
    [later],
    [graph.int(0)],
    [graph.apply("select", isSameAt(graph.apply("add", here, further)), further, later)],
  );
  const lengths = graph.map(
    [count],
    graph.apply("select", isFirst, graph.plus(graph.result(search, 0), 1), graph.int(0)),
  );

  const values = graph.map([count], byNumber(graph, update, [update.value])[0]);
  const run = sumOf(graph, graph.read(lengths, [here]), (k) =>
    graph.read(values, [graph.read(points, [graph.apply("add", here, k)])]),
  );
  const sums = graph.map([count], graph.result(graph.reduce(run), 0));
  const [first, ...others] = halves.flatMap((half, k) => graph.unflatten(half, own[k]));
  const previous = graph.variable(update.type, "device");
  const indices = [graph.apply("select", isFirst, first, graph.int(-1)), ...others];
  return graph.update(update.base, [count], indices, graph.apply("add", previous, graph.read(sums, [here])), {
    previous,
  });
}

export function sortScatters(graph: Graph, kernel: Kernel, { backend, onRanks }: Settings): Kernel {
  const sorted = backend.name === "gpu" ? onGpu : onRanks ? withoutFields : onCpu;
  return rewriteKernel(graph, kernel, {
    leave: (node) => (node.kind === "update" && node.adds ? sorted(graph, node) : undefined),
  });
}
