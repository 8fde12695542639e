/**
 * Loop jamming: fuses loops with the same count into one, and trees of the same length into one, so that they share their
 * loads. That is what tiles a matrix product, and what takes several reductions in one pass. Each keeps its own order.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isCellLoop, isInCell } from "../ir/nodes.js";
import type { CellLoop, Loop, Node, Reduce, Scalar, Variable } from "../ir/nodes.js";
import { rewrite, substitute } from "../ir/rewrite.js";

/** The most values that one loop carries. */
const WIDEST = 128;

export function isJammable(graph: Graph, loop: CellLoop): loop is Loop | Reduce {
  return loop.kind === "reduce" || (loop.kind === "loop" && loop.count !== undefined && loop.condition === graph.true);
}

export function widthOf(loop: CellLoop): number {
  return loop.kind === "loop" ? loop.carried.length : loop.kind === "reduce" ? loop.left.length : 1;
}

/** Copies of one loop share their variables, so each member gets new ones. */
function fuseLoops(graph: Graph, members: readonly (Loop | Reduce)[]): Loop | Reduce {
  const [first] = members;
  const count = first.count as Scalar;
  const counter = graph.counter("device", count);
  const fresh = (variables: readonly Node[]): Variable[] =>
    (variables as Variable[]).map(({ type, name }) => graph.variable(type, "device", name));
  if (first.kind === "loop") {
    const parts = (members as Loop[]).map((loop) => {
      const carried = fresh(loop.carried);
      return {
        ...loop,
        carried,
        next: substitute(graph, loop.next, [loop.counter, ...loop.carried], [counter, ...carried]),
      };
    });
    const [carried, init, next] = (["carried", "init", "next"] as const).map((key) => parts.flatMap((it) => it[key]));
    const anchors = [...new Set(parts.flatMap((it) => it.anchors))];
    return graph.loop({ ...first, counter, carried: carried as Variable[], init, next, anchors });
  }
  const parts = (members as Reduce[]).map((tree) => {
    const left = fresh(tree.left);
    const right = fresh(tree.right);
    const element = substitute(graph, tree.element, [tree.counter], [counter]);
    return {
      left,
      right,
      element,
      combined: substitute(graph, tree.combined, [...tree.left, ...tree.right], [...left, ...right]),
    };
  });
  return graph.reduce({
    count,
    counter,
    element: parts.flatMap((it) => it.element),
    left: parts.flatMap((it) => it.left),
    right: parts.flatMap((it) => it.right),
    combined: parts.flatMap((it) => it.combined),
  });
}

/** For each loop, the longest chain of loops that ends in it. Loops of one depth cannot need each other. */
function depths(nodes: readonly Node[]): Map<Node, number> {
  const found = new Map<Node, number>();
  for (const node of nodes) {
    const below = isInCell(node) ? node.children.reduce((most, it) => Math.max(most, found.get(it) ?? 0), 0) : 0;
    found.set(node, below + Number(isCellLoop(node)));
  }
  return found;
}

function jamDepth(graph: Graph, roots: readonly Scalar[], depth: number): Scalar[] {
  const nodes = cellNodes(roots);
  const loops = nodes.filter(isCellLoop);
  const depthOf = depths(nodes);
  const places = new Map<Node, string>();
  for (const loop of loops) {
    for (const it of [loop.counter, ...(loop.kind === "loop" ? loop.carried : [])]) places.set(it, `in ${loop.id}`);
    for (const it of loop.kind === "reduce" ? [...loop.left, ...loop.right] : []) places.set(it, `joining ${loop.id}`);
  }
  const groups = new Map<string, (Loop | Reduce)[][]>();
  for (const loop of loops) {
    if (depthOf.get(loop) !== depth || !isJammable(graph, loop)) continue;
    const key = [
      loop.kind,
      loop.count?.id,
      ...[...new Set(loop.free.flatMap((it) => places.get(it) ?? []))].sort(),
    ].join();
    const alike = groups.get(key) ?? [];
    const open = alike.find((group) => group.reduce((width, it) => width + widthOf(it), widthOf(loop)) <= WIDEST);
    if (open) open.push(loop);
    else groups.set(key, [...alike, [loop]]);
  }
  const moved = new Map<Node, [Loop | Reduce, number]>();
  for (const members of [...groups.values()].flat().filter(({ length }) => length > 1)) {
    const one = fuseLoops(graph, members);
    members.reduce((first, member) => (moved.set(member, [one, first]), first + widthOf(member)), 0);
  }
  const leave = (_: Node, node: Node): Node | undefined => {
    const [to, first = 0] = (node.kind === "result" && moved.get(node.of)) || [];
    return to && graph.result(to, first + (node as { position: number }).position);
  };
  return moved.size > 0 ? roots.map(rewrite(graph, roots, { enter: isInCell, leave })) : [...roots];
}

/** The outermost go first, which brings the loops inside them side by side. */
export function jam(graph: Graph, roots: readonly Scalar[]): Scalar[] {
  const depthOf = depths(cellNodes(roots));
  let jammed = [...roots];
  for (let depth = Math.max(0, ...roots.map((root) => depthOf.get(root) ?? 0)); depth > 0; depth--)
    jammed = jamDepth(graph, jammed, depth);
  return jammed;
}
