/** Turns each sum that is flagged for contraction, with its flagged product, into one `fma`. */
import type { Graph } from "../ir/graph.js";
import type { Kernel, Node, Operation, Scalar } from "../ir/nodes.js";
import { rewriteKernel } from "../ir/rewrite.js";

function isFlaggedProduct(node: Scalar): node is Operation {
  return node.kind === "operation" && node.contract && node.op === "mul";
}

export function contract(graph: Graph, kernel: Kernel): Kernel {
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "operation" || !node.contract || node.op === "mul") return undefined;
    const [left, right] = node.args;
    const signed = (term: Scalar): Scalar => (node.op === "sub" ? graph.apply("neg", term) : term);
    if (isFlaggedProduct(right)) return graph.apply("fma", signed(right.args[0]), right.args[1], left);
    return isFlaggedProduct(left) ? graph.apply("fma", ...left.args, signed(right)) : undefined;
  };
  return rewriteKernel(graph, kernel, { leave });
}
