/**
 * Lets a loop's small updates happen in place. In `f = u[i+1] - u[i]; u[i] += f; u[i+1] -= f`, the second update reads the
 * array as it was before the first, which would cost a copy of all of it. Here such reads are stored beforehand.
 */
import type { Graph } from "../ir/graph.js";
import {
  cellNodes,
  isArray,
  isUniform,
  reachable,
  rootsOf,
  type Kernel,
  type Node,
  type Read,
  type Scalar,
} from "../ir/nodes.js";
import { rewriteKernel, withChildren, replaceInCell, type Mapping } from "../ir/rewrite.js";
import { cellsOf } from "./cells.js";
import { longAxes } from "./loops/sizes.js";

export function readBeforeUpdates(graph: Graph, kernel: Kernel): Kernel {
  const nodes = reachable(rootsOf(kernel));
  // For each array in a loop, the work that takes over its buffer.
  const takers = new Map<Node, Node[]>();
  for (const node of nodes) {
    const taken = node.kind === "update" ? [node.base] : node.kind === "loop" ? node.init.filter(isArray) : [];
    for (const array of taken) if (array.free.length > 0) takers.set(array, [...(takers.get(array) ?? []), node]);
  }
  const needs = (work: Node, other: Node): boolean => reachable([work], ({ id }) => id > other.id).includes(other);
  const leave = (node: Node, original: Node, get: Mapping): Node | undefined => {
    if (takers.size === 0 || (original.kind !== "map" && original.kind !== "update") || node.kind !== original.kind)
      return undefined;
    const [{ domain, roots }] = cellsOf(original);
    // A map runs as soon as it can, and an update in no particular order.
    const mayFollow = (taker: Node): boolean =>
      original.kind === "map" ? needs(original, taker) : !needs(taker, original);
    const isLate = (read: Node): read is Read =>
      read.kind === "read" &&
      longAxes(domain).length < longAxes(read.array.shape).length &&
      read.free.every((it) => it.kind === "index" || isUniform(it)) &&
      (takers.get(read.array) ?? []).some(mayFollow);
    const late = cellNodes(roots).filter(isLate).map(get);
    if (late.length === 0) return undefined;
    const own = graph.indices(domain.length);
    const scalars = roots.map(get);
    const replaced = replaceInCell(
      graph,
      scalars,
      new Map(late.map((read) => [read, graph.read(graph.map(domain, read), own)])),
    );
    return withChildren(graph, node, ((child: Node) => replaced[scalars.indexOf(child as Scalar)] ?? child) as Mapping);
  };
  return rewriteKernel(graph, kernel, { leave });
}
