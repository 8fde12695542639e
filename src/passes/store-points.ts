/**
 * Stores the indices of reads at points from data, such as `u[receivers[k]]`, in an array for each axis. The ranks can
 * then ask the owners for just those elements, where they would otherwise gather the whole array.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, constantCount, isCellLoop, isInCell, isUniform, reachable, sameNodes } from "../ir/nodes.js";
import type { Binder, Kernel, Node, Read, Scalar } from "../ir/nodes.js";
import { rewrite, substitute } from "../ir/rewrite.js";
import { rewriteCells } from "./cells.js";
import { FEW, longAxes } from "./loops/sizes.js";

const isCellBinder = (node: Node): node is Binder =>
  node.kind === "index" || (node.kind === "variable" && !isUniform(node));

/** Whether the indices come from other arrays, and follow the cell in no other way. */
function isAtPoints({ array, indices }: Read): boolean {
  const outer = reachable(indices, (node) => isInCell(node) && node.kind !== "read");
  return (
    (constantCount(array.shape) ?? Infinity) > FEW ** 2 &&
    outer.some(({ kind }) => kind === "read") &&
    !outer.some(isCellBinder)
  );
}

export function storePoints(graph: Graph, kernel: Kernel): Kernel {
  return rewriteCells(graph, kernel, ({ domain, roots, owner }) => {
    const loops = cellNodes(roots).filter(isCellLoop);
    const extentOf = (binder: Binder): Scalar | undefined => {
      if (binder.kind === "index") return domain[binder.axis];
      const [count, ...others] = new Set(loops.filter(({ counter }) => counter === binder).map((loop) => loop.count));
      return count?.known === "call" && others.length === 0 ? count : undefined;
    };
    const leave = (node: Node, original: Node): Node | undefined => {
      if (node.kind !== "read" || original.kind !== "read" || !isAtPoints(original)) return undefined;
      // The owner of an element updates it without help.
      if (owner?.kind === "update" && node.array === owner.base && sameNodes(original.indices, owner.indices))
        return undefined;
      const binders = node.free.filter(isCellBinder);
      const shape = binders.map(extentOf);
      if (!shape.every((size) => size !== undefined) || longAxes(shape).length > 1) return undefined;
      const bodies = substitute(graph, node.indices, binders, graph.indices(binders.length));
      const stored = (index: Scalar, axis: number): Scalar =>
        index.known === "device" ? graph.read(graph.map(shape, bodies[axis]), binders as Scalar[]) : index;
      return graph.read(node.array, node.indices.map(stored));
    };
    return rewrite(graph, roots, { enter: isInCell, leave });
  });
}
