/** Writes out short loops and reductions of constant length, so that sharing and tiling see through them. */
import type { Graph } from "../ir/graph.js";
import { constantOf, costOf, isCellLoop, type Compound, type Kernel, type Scalar } from "../ir/nodes.js";
import { replacingResults, rewriteKernel } from "../ir/rewrite.js";
import { unrolled } from "../ir/unrolled.js";

const MAX_TRIPS = 128;
const MAX_COST = 2000;

export function unroll(graph: Graph, kernel: Kernel): Kernel {
  const replace = (node: Compound): Scalar[] | undefined => {
    if (!isCellLoop(node) || node.kind === "tally") return undefined;
    const count = node.count && constantOf(node.count);
    // A loop that ends early is left alone: written out, it would always take every trip.
    const endsEarly = node.kind === "loop" && node.condition !== graph.true;
    if (count === undefined || count > (endsEarly ? 8 : MAX_TRIPS) || count * costOf(node.children) > MAX_COST)
      return undefined;
    return unrolled(graph, node);
  };
  return rewriteKernel(graph, kernel, { leave: replacingResults(replace) });
}
