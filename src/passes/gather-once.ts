/**
 * Stores what is gathered at indices from data and is the same in every row, such as `u[source]` for each shot. In the
 * row's own loop it would be gathered again for each row, and would keep that loop from using plain vector loads.
 */
import type { Graph } from "../ir/graph.js";
import {
  cellNodes,
  isInCell,
  isScalar,
  isUniform,
  reachable,
  type Kernel,
  type Node,
  type Scalar,
} from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { rewriteCells, UNCHANGED } from "./cells.js";
import { longAxes } from "./loops/sizes.js";

const isGather = (node: Node): boolean =>
  node.kind === "read" && cellNodes(node.indices).some((it) => it.kind === "read" && !isUniform(it));

export function gatherOnce(graph: Graph, kernel: Kernel): Kernel {
  const along = graph.index(0);
  const isSameInEachRow = (node: Node): node is Scalar =>
    isScalar(node) && node.free.every((it) => it === along || (it.kind !== "index" && isUniform(it)));
  return rewriteCells(graph, kernel, ({ domain, roots, owner }) => {
    if (owner?.kind !== "map" || longAxes(domain.slice(1)).length === 0) return UNCHANGED;
    const enter = (node: Node): boolean => isInCell(node) && !isSameInEachRow(node);
    const stored = new Set(
      reachable(roots, enter).filter((it) => isSameInEachRow(it) && cellNodes([it]).some(isGather)),
    );
    const leave = (node: Node): Node | undefined =>
      stored.has(node) ? graph.read(graph.map([domain[0]], node as Scalar), [along]) : undefined;
    return stored.size > 0 ? rewrite(graph, roots, { enter, leave }) : UNCHANGED;
  });
}
