/** Visits the code of each cell in a kernel, with the domain that it runs over. */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isArray, isScalar } from "../ir/nodes.js";
import type { ArrayNode, Effects, Kernel, Node, Scalar, Shape } from "../ir/nodes.js";
import { mapEffects, rewriteKernel, withChildren, type Mapping } from "../ir/rewrite.js";

export interface Cell {
  readonly domain: Shape;
  readonly roots: readonly Scalar[];
  /** The map, update or scan that it belongs to. A check has none. */
  readonly owner?: Node;
  /** Set for what the host needs: the conditions, counts and scalars of its loops and branches. */
  readonly onHost?: boolean;
}

export const UNCHANGED = ((node: Node) => node) as Mapping;

function checkCells({ checks }: Effects): Cell[] {
  return checks.map(({ domain, failure }) => ({ domain, roots: [failure] }));
}

/** The cell that a node itself evaluates, apart from any checks in it. */
function ownCell(node: Node): Cell | undefined {
  const roots = node.children.filter(isScalar);
  if (node.kind === "map") return { domain: node.shape, roots, owner: node };
  if (node.kind === "update") return { domain: node.domain, roots, owner: node };
  if (node.kind === "scan") return { domain: node.lanes, roots, owner: node };
  if (node.kind === "branch") return { domain: [], roots, onHost: true };
  if (node.kind !== "loop" || !node.host) return undefined;
  const scalars = [...(node.count ? [node.count] : []), node.condition, ...node.init, ...node.next].filter(isScalar);
  return { domain: [], roots: scalars, onHost: true };
}

export function cellsOf(node: Node | Kernel): Cell[] {
  if (!("kind" in node)) return checkCells(node);
  const own = ownCell(node);
  return [...(own ? [own] : []), ...(node.kind === "loop" ? checkCells(node) : [])];
}

/** Rewrites each cell, producers first. */
export function rewriteCells(graph: Graph, kernel: Kernel, change: (cell: Cell) => Mapping): Kernel {
  const changeChecks = (effects: Effects): Effects["checks"] =>
    checkCells(effects).flatMap(
      (cell, k) => mapEffects({ checks: [effects.checks[k]], loops: [] }, change(cell)).checks,
    );
  const leave = (node: Node): Node | undefined => {
    const cell = ownCell(node);
    if (!cell) return undefined;
    if (node.kind !== "loop") return withChildren(graph, node, change(cell));
    const changed = withChildren(graph, node, change(cell)) as typeof node;
    return graph.loop({ ...changed, checks: changeChecks(node) });
  };
  const rewritten = rewriteKernel(graph, kernel, { leave });
  return { ...rewritten, checks: changeChecks(rewritten) };
}

export function arraysRead(roots: Iterable<Node>): ArrayNode[] {
  return cellNodes(roots).filter(isArray);
}
