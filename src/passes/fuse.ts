/**
 * Decides which maps get no buffer, and puts their bodies where they are read. Producers are decided first, each by its
 * cost once its own producers are fused, which keeps a chain of stencils from growing exponentially.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isArray, isCellLoop, reachable, rootsOf, sameNodes } from "../ir/nodes.js";
import type { ArrayNode, Kernel, MapNode, Node, Read } from "../ir/nodes.js";
import { atIndices, label, rewriteKernel } from "../ir/rewrite.js";
import { costOf, type Backend, type Settings } from "./backend.js";
import { arraysRead, cellsOf, type Cell } from "./cells.js";

/** A read that repeats an unknown number of times counts as this many. */
const REPEATED = 16;

/** The cost below which an entry of a constant table is worked out at compile time. */
const TABLE_ENTRY_COST = 200;

/** Loading this many arrays again costs more than one that holds the result. */
const SEVERAL = 3;

/** Whether a read meets the same element again and again: under a broadcast, in a product, or in each iteration of a loop. */
function repeats({ free, indices, array }: Read, { domain, owner }: Cell): boolean {
  const axes = domain.filter((size) => size.kind !== "constant" || Number(size.value) > 1).length;
  const inCell = free.filter((binder) => binder.kind !== "slot" && binder.known === "device");
  const loopVariables = (owner ?? { free }).free.filter((binder) => binder.kind === "slot" || binder.known === "host");
  return (
    inCell.filter((binder) => binder.kind === "index").length < axes ||
    inCell.length > indices.length ||
    (loopVariables.length > 0 && array.free.length === 0)
  );
}

/** Whether only the cells at one edge need a read, as in `i == 1 ? A[2, j] : …`. */
function isAtEdge({ indices, array }: Read, inCell: readonly Node[]): boolean {
  const isTested = (axis: number): boolean =>
    inCell.some(
      (node) =>
        node.kind === "operation" &&
        node.op === "eq" &&
        node.args.some((it) => it.kind === "index" && it.axis === axis),
    );
  return indices.some(
    (index, axis) => index.known === "call" && array.shape[axis].kind !== "constant" && isTested(axis),
  );
}

/**
 * Maps that are stored together share their work. Inlined at different offsets they cannot, although a tile wins most
 * of that back along the first axis. This is the extra use that each read counts for.
 */
function lostSharing(reads: readonly Read[]): number {
  const ofMaps = reads.filter(
    ({ array, indices }) => array.kind === "map" && indices.every(({ known }) => known === "device"),
  );
  const differ = (axis: number): boolean =>
    ofMaps.some((a) =>
      ofMaps.some(
        (b) => a.array !== b.array && a.indices[axis] !== b.indices[axis] && sameNodes(a.array.shape, b.array.shape),
      ),
    );
  return ofMaps.length > 64 || [1, 2, 3].some(differ) ? 1 : differ(0) ? 0.25 : 0;
}

/** The arrays that need a buffer in any case, and how often each array's elements are used. Filling a buffer is one use. */
function countUses(kernel: Kernel): [Set<Node>, Map<Node, number>] {
  const reads = new Map<Node, number>();
  const stored = new Set<Node>(kernel.outputs.map(({ array }) => array));
  const nodes = reachable(rootsOf(kernel));
  for (const node of nodes)
    if (node.kind !== "read") for (const child of node.children) if (isArray(child)) stored.add(child);
  for (const cell of [kernel, ...nodes].flatMap(cellsOf)) {
    const inCell = cellNodes(cell.roots);
    const own = inCell.filter((node) => node.kind === "read").filter((read) => !isAtEdge(read, inCell));
    const once = 1 + lostSharing(own);
    for (const node of own) reads.set(node, repeats(node, cell) ? REPEATED : (reads.get(node) ?? 0) + once);
  }
  const totals = new Map<Node, number>([...stored].map((array) => [array, 1]));
  for (const [read, count] of reads) totals.set((read as Read).array, (totals.get((read as Read).array) ?? 0) + count);
  // A watch reads what the program has stored, and does not compute it again.
  for (const node of nodes) {
    if (node.kind !== "loop" || !node.watch) continue;
    const isOwn = (it: Node): boolean => !stored.has(it) || node.children.includes(it);
    for (const it of reachable(node.init, isOwn)) if (!isOwn(it)) totals.set(it, Infinity);
  }
  return [stored, totals];
}

/** Whether a read is of one fixed element of a constant map that is cheap to work out. */
export function isTableEntry({ fixed, free }: Read, { body }: MapNode, backend: Backend): boolean {
  return fixed && free.length === 0 && costOf([body], backend) < TABLE_ENTRY_COST;
}

function fieldsRead({ body }: MapNode): ArrayNode[] {
  return arraysRead([body]).filter((array) => array.shape.length > 0);
}

/**
 * Whether a map could be stored by the pass of one that it reads, which loads all its other arrays anyway: the stresses
 * beside the pressure, say. Its readers then load one array instead of several.
 */
function canShareProducersPass(graph: Graph, map: MapNode): boolean {
  const { shape, body } = map;
  const arrays = fieldsRead(map);
  const reads = cellNodes([body]).filter((node) => node.kind === "read");
  const couldStoreIt = (other: ArrayNode): boolean =>
    other.kind === "map" &&
    sameNodes(other.shape, shape) &&
    reads.every(({ array, indices }) => array !== other || sameNodes(indices, graph.indices(shape.length))) &&
    arrays.every((array) => array === other || arraysRead([other.body]).includes(array));
  return arrays.length >= SEVERAL && arrays.some(couldStoreIt);
}

export function fuse(graph: Graph, kernel: Kernel, { recompute, backend }: Settings): Kernel {
  if (recompute < 0) return kernel;
  const [stored, wanted] = countUses(kernel);
  const inlined = new Set<Node>();
  const isWorthInlining = (map: MapNode, original: Node): boolean => {
    const uses = wanted.get(original) ?? 0;
    if (stored.has(original) && fieldsRead(map).length >= SEVERAL) return false;
    const hasLoop = (): boolean => cellNodes([map.body]).some(isCellLoop);
    // A loop stays where lowering put it if that makes it parallel later: alone in a scalar, or along `dims`.
    if (map.shape.length === 0 || map.shape.includes(graph.int(1))) if (hasLoop()) return false;
    if (uses <= 1 || uses === Infinity) return uses <= 1;
    // Reading the stored array would pay for one load as well.
    const recomputed = (uses - 1) * (costOf([map.body], backend) - backend.costs.access);
    return recomputed <= recompute && !canShareProducersPass(graph, map);
  };
  const leave = (node: Node, original: Node): Node | undefined => {
    if (original.kind === "map" && node.kind === "map" && isWorthInlining(node, original)) inlined.add(original);
    if (node.kind !== "read" || node.array.kind !== "map") return undefined;
    if (!isTableEntry(node, node.array, backend) && !inlined.has((original as Read).array)) return undefined;
    const [element] = atIndices(graph, [node.array.body], node.indices);
    if (element.kind !== "read") label(element, node.array.name);
    return element;
  };
  return rewriteKernel(graph, kernel, { leave });
}
