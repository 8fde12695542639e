/**
 * Loop interchange. Where neighbouring cells run the same fold, tree or scan over neighbouring elements, as in a matrix product,
 * a whole chunk of the row takes each step together. Vector lanes then hold different cells, and each keeps its own order.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, isInCell, isUniform } from "../../ir/nodes.js";
import type { ArrayNode, CellLoop, Loop, Node, Read, Reduce, Scalar, Scan } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { rewrite } from "../../ir/rewrite.js";
import { stageNodes, type Stage } from "../../plan/plan.js";
import { mapScalars } from "../../plan/rewrite-stage.js";
import { isJammable, jam, widthOf } from "../jam.js";
import type { NativeBackend, RowFold, RowLoop, RowScan } from "./form.js";

/** The most chunks of a row that the folds of one loop keep on the stack. */
const MOST_CHUNKS = 48;

/** A chunk must hold whole vectors. */
const LEAST_CHUNK = 32;

const readsOf = (node: CellLoop | Scan): Read[] =>
  cellNodes(node.children as Scalar[]).filter((it): it is Read => it.kind === "read" && it.free.includes(node.counter));

/** Whether the next cell in a row reads the next element, or nearly so. */
function isAlongRow({ indices: [first, ...others] }: Pick<Read, "indices">, index: Node): boolean {
  const uses = ({ free }: Scalar): boolean => free.some((binder) => binder === index);
  return (
    !others.some(uses) &&
    (!first || linearOf(first).terms.every(([atom, times]) => !uses(atom) || Math.abs(times) <= 2))
  );
}

function suitsRow(graph: Graph, node: CellLoop, axis: number): node is Loop | Reduce {
  const index = graph.index(axis);
  return (
    isJammable(graph, node) &&
    node.free.includes(index) &&
    node.free.every((binder) => binder.kind === "index" || isUniform(binder)) &&
    !node.count?.free.includes(index) &&
    !cellNodes(node.children as Scalar[]).some(isCellLoop) &&
    readsOf(node).every((read) => isAlongRow(read, index))
  );
}

/** A tree keeps one partial total for each bit of its count. */
const levelsOf = (node: Loop | Reduce | Scan): number =>
  node.kind === "loop" || (node.kind === "scan" && node.order === "left")
    ? 1
    : 2 + Math.floor(Math.log2(Math.max(1, node.count.range[1])));

export function withRowFolds(
  graph: Graph,
  stage: Stage,
  axis: number,
  { limits }: NativeBackend,
): Pick<RowLoop, "stage" | "folds"> {
  const suitable = (it: Stage): (Loop | Reduce)[] =>
    stageNodes(it)
      .filter(isCellLoop)
      .filter((node) => suitsRow(graph, node, axis));
  if (suitable(stage).length === 0) return { stage, folds: [] };
  const areAllSuitable = suitable(stage).length === stageNodes(stage).filter(isCellLoop).length;
  const jammed = areAllSuitable ? mapScalars(graph, stage, (scalars) => jam(graph, scalars)) : stage;
  let chunks = 0;
  const folds = suitable(jammed)
    .filter((node) => (chunks += widthOf(node) * levelsOf(node)) <= MOST_CHUNKS)
    .map((node): RowFold => {
      const length = graph.int(limits.rowChunk * levelsOf(node));
      const parts = node.kind === "loop" ? node.carried : node.left;
      return { node, buffers: parts.map(({ type, name }) => graph.slot(type, [length], `${name ?? "total"}_row`)) };
    });
  if (folds.length === 0) return { stage, folds };
  const bufferOf = (node: Node): RowFold["buffers"][number] | undefined =>
    node.kind === "result" ? folds.find((fold) => fold.node === node.of)?.buffers[node.position] : undefined;
  const leave = (original: Node): Scalar | undefined => {
    const buffer = bufferOf(original);
    return buffer && graph.read(buffer, [graph.index(axis)]);
  };
  const enter = (node: Node): boolean => isInCell(node) && !bufferOf(node);
  return {
    stage: mapScalars(graph, jammed, (scalars) => scalars.map(rewrite(graph, scalars, { enter, leave }))),
    folds,
  };
}

/** Set if the stage scans across rows, as along `dims = 2`. */
export function rowScanOf(graph: Graph, stage: Stage, axis: number, { limits }: NativeBackend): RowScan | undefined {
  const node = stage.scan?.node;
  const index = graph.index(axis);
  if (!node || node.count.free.includes(index) || stageNodes(stage).some(isCellLoop)) return undefined;
  if (![{ indices: node.position }, ...readsOf(node)].every((it) => isAlongRow(it, index))) return undefined;
  const isTree = node.order === "tree";
  const levels = node.left.length * levelsOf(node) * (isTree ? 2 : 1);
  const chunk = Math.min(limits.rowChunk, 2 ** Math.floor(Math.log2((MOST_CHUNKS * limits.rowChunk) / levels)));
  const buffers = (name: string): ArrayNode[] =>
    node.left.map(({ type }) => graph.slot(type, [graph.int(chunk * levelsOf(node))], name));
  return chunk < LEAST_CHUNK
    ? undefined
    : { chunk, prefixes: buffers("prefix_row"), runs: isTree ? buffers("run_row") : [] };
}

/** Whether a fold loads something for each cell of a row that the next row along `axis` loads too. */
export function sharesLoadsBetweenRows(graph: Graph, { node }: RowFold, inner: number, axis: number): boolean {
  const isShared = ({ free }: Read): boolean => free.includes(graph.index(inner)) && !free.includes(graph.index(axis));
  return node.kind === "loop" && node.free.includes(graph.index(axis)) && readsOf(node).some(isShared);
}
