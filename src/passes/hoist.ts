/** Gives a one-element array to each scalar that must be computed once and not in every cell, or that the host needs. */
import type { Graph } from "../ir/graph.js";
import { isInCell, isUniform, type Kernel, type Node } from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { rewriteCells } from "./cells.js";

export function hoist(graph: Graph, kernel: Kernel): Kernel {
  return rewriteCells(graph, kernel, ({ roots, owner, onHost }) => {
    const leave = (node: Node, original: Node): Node | undefined => {
      const isBody = owner?.kind === "map" && owner.shape.length === 0 && owner.body === original;
      if (node.kind === "result" && isInCell(node) && isUniform(node) && !isBody)
        return graph.read(graph.map([], node), []);
      return onHost && node.kind === "read" && node.indices.length > 0 && isUniform(node)
        ? graph.read(graph.map([], node), [])
        : undefined;
    };
    return rewrite(graph, roots, { enter: isInCell, leave });
  });
}
