/** Unrolls short loops and reductions of constant length, so that sharing and tiling see through them. */
import type { Graph } from "../ir/graph.js";
import { constantOf, isCellLoop, type Compound, type Kernel, type Scalar } from "../ir/nodes.js";
import { replacingResults, rewriteKernel } from "../ir/rewrite.js";
import { unrolled } from "../ir/unrolled.js";
import { costOf, type Settings } from "./backend.js";

const MAX_ITERATIONS = 128;
const MAX_ITERATIONS_WITH_EXIT = 8;

export function unroll(graph: Graph, kernel: Kernel, { backend }: Settings): Kernel {
  const replace = (node: Compound): Scalar[] | undefined => {
    if (!isCellLoop(node) || node.kind === "tally") return undefined;
    const count = node.count && constantOf(node.count);
    // A loop that ends early must be shorter, since unrolled it runs every iteration.
    const endsEarly = node.kind === "loop" && node.condition !== graph.true;
    if (count === undefined || count > (endsEarly ? MAX_ITERATIONS_WITH_EXIT : MAX_ITERATIONS)) return undefined;
    if (count * costOf(node.children, backend) > backend.limits.unrolledCost) return undefined;
    return unrolled(graph, node);
  };
  return rewriteKernel(graph, kernel, { leave: replacingResults(replace) });
}
