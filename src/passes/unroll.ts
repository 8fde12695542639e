/** Writes out short loops and reductions of constant length, so that sharing and tiling see through them. */
import type { Graph } from "../ir/graph.js";
import {
  constantOf,
  costOf,
  isCellLoop,
  type Compound,
  type Kernel,
  type Loop,
  type Reduce,
  type Scalar,
} from "../ir/nodes.js";
import { combination, elementAt, replacingResults, rewriteKernel, substitute, tree } from "../ir/rewrite.js";

const MAX_TRIPS = 128;
const MAX_COST = 2000;

function unrolledLoop(graph: Graph, loop: Loop, count: number): Scalar[] {
  let state = loop.init as Scalar[];
  let running: Scalar = graph.true;
  for (let trip = 0; trip < count; trip++) {
    const [holds, ...next] = substitute(
      graph,
      [loop.condition, ...(loop.next as Scalar[])],
      [loop.counter, ...loop.carried],
      [graph.int(trip), ...state],
    );
    running = graph.apply("and", running, holds);
    state = state.map((old, k) => graph.apply("select", running, next[k], old));
  }
  return state;
}

function unrolledTree(graph: Graph, reduce: Reduce, count: number): Scalar[] {
  const items = Array.from({ length: count }, (_, k) => elementAt(graph, reduce, graph.int(k)));
  return (
    tree(items, (left, right) => combination(graph, reduce, left, right)) ??
    reduce.left.map(({ type }) => graph.zero(type))
  );
}

export function unroll(graph: Graph, kernel: Kernel): Kernel {
  const replace = (node: Compound): Scalar[] | undefined => {
    if (!isCellLoop(node) || node.kind === "tally") return undefined;
    const count = node.count && constantOf(node.count);
    // A loop that ends early is left alone: written out, it would always take every trip.
    const endsEarly = node.kind === "loop" && node.condition !== graph.true;
    if (count === undefined || count > (endsEarly ? 8 : MAX_TRIPS) || count * costOf(node.children) > MAX_COST)
      return undefined;
    return node.kind === "reduce" ? unrolledTree(graph, node, count) : unrolledLoop(graph, node, count);
  };
  return rewriteKernel(graph, kernel, { leave: replacingResults(replace) });
}
