/** Spreads a long exact sum over threads. Each fills bins of its own, and integer trees add those up. */
import type { Graph } from "../ir/graph.js";
import type { Scalar, Sequence, Shape, Tally } from "../ir/nodes.js";
import { atIndices, substitute } from "../ir/rewrite.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import type { Settings } from "./backend.js";

/** The bins of every-float.wgsl, of two words each. */
export const BINS: Readonly<Record<FloatType, number>> = { Float16: 10, Float32: 10, Float64: 67 };

const MOST_THREADS = 2 ** 15;

/** Threads for a sum whose length is not known at the call. */
const FIXED_THREADS = 1024;

/** Adds 64-bit integers, each given as two words. */
function wideSum(graph: Graph, count: Scalar, word: (part: number, position: Scalar) => Scalar): Sequence {
  const counter = graph.counter("device", count);
  const [left, right] = [0, 1].map(() => [0, 1].map(() => graph.variable("UInt32", "device")));
  const [low, high] = [0, 1].map((part) => graph.apply("add", left[part], right[part]));
  const [carry] = graph.words(graph.apply("lt", low, left[0]));
  const element = [0, 1].map((part) => word(part, counter));
  return { count, counter, element, left, right, combined: [low, graph.apply("add", high, carry)] };
}

/** `of` is in terms of the first indices, and so is the result. `total` reduces a tree in each point of a domain. */
export function splitTally(
  graph: Graph,
  of: Tally,
  lanes: Shape,
  { block }: Settings,
  total: (tree: Sequence, over: Shape) => Scalar[],
): Scalar {
  const bins = BINS[of.element.type as FloatType];
  const words = Array.from({ length: 2 * bins }, (_, k) => k);
  const threads =
    of.count.known === "call"
      ? graph.apply("min", graph.apply("div", of.count, graph.int(4 * block)), graph.int(MOST_THREADS))
      : graph.int(FIXED_THREADS);
  // Both maps below have the lanes as their indices from the second on.
  const inner = graph.indices(lanes.length, 1);
  const thread = graph.index(lanes.length + 1);
  const count = graph.blocks(graph.apply("sub", of.count, thread), threads);
  const counter = graph.counter("device", count);
  const position = graph.apply("add", thread, graph.apply("mul", threads, counter));
  const [element] = substitute(graph, atIndices(graph, [of.element], inner), [of.counter], [position]);
  const own = graph.tally({ count, counter, element, seed: [] });
  const partials = graph.map(
    [graph.int(words.length), ...lanes, threads],
    graph.pick(
      graph.index(0),
      words.map((k) => graph.result(own, 1 + k)),
    ),
  );

  // A short sum has no threads, and so no bins in memory: the last tally takes its elements instead.
  const isSplit = graph.apply("lt", graph.int(0), threads);
  const shape = [graph.int(bins), ...lanes, graph.apply("min", threads, graph.int(1))];
  const word = (part: number, k: Scalar): Scalar =>
    graph.read(partials, [graph.plus(graph.apply("mul", graph.int(2), graph.index(0)), part), ...inner, k]);
  const sums = total(wideSum(graph, threads, word), shape).map((sum) => graph.map(shape, sum));
  const last = graph.variable("Int32", "device", "k", [0, Math.max(bins, of.counter.range[1])]);
  const seed = sums.map((sum) => {
    const stored = graph.read(sum, [last, ...graph.indices(lanes.length), graph.int(0)]);
    return graph.apply("select", isSplit, stored, graph.zero("UInt32"));
  });
  const [rest] = substitute(graph, [of.element], [of.counter], [last]);
  const left = graph.apply("select", isSplit, graph.int(0), of.count);
  return graph.result(graph.tally({ count: left, counter: last, element: rest, seed }), 0);
}
