/** Finds the loops that can write past the cache when their arrays are far larger than it, and what they should fetch ahead. */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, sameNodes, type Read, type Scalar } from "../../ir/nodes.js";
import { isInPlace } from "../../plan/plan.js";
import { shiftIn } from "../../plan/rewrite-stage.js";
import { loopRoots, type RowCode, type Streaming } from "./form.js";

/** A processor combines the writes of only a few lines at a time. */
const MOST_STORES = 9;

export function streamingOf(graph: Graph, code: RowCode, axes: readonly number[], rows: number): Streaming | undefined {
  const { stage } = code;
  const index = graph.index(0);
  const isInRow = ({ indices }: { readonly indices: readonly Scalar[] }): boolean =>
    shiftIn(graph, indices, 0) !== undefined && !indices.slice(1).some(({ free }) => free.includes(index));
  const storesWholeRows = stage.stores.every((it) => it.when === graph.true && isInRow(it) && it.indices[0] === index);
  if (
    axes[0] !== 0 ||
    axes.length < 2 ||
    stage.failure ||
    stage.isSerial ||
    cellNodes(loopRoots(code)).some(isCellLoop) ||
    isInPlace(stage)
  )
    return undefined;
  const areDistinct =
    new Set(stage.stores.map(({ array, indices }) => [array, ...indices].map(({ id }) => id).join())).size ===
    stage.stores.length;
  if (!storesWholeRows || !areDistinct || stage.stores.length > MOST_STORES) return undefined;
  const reads = cellNodes(loopRoots(code))
    .filter((node) => node.kind === "read")
    .filter((read) => isInRow(read) && shiftIn(graph, read.indices, 1) !== undefined);
  const isOfRow = (read: Read, { array, indices }: Read, ahead: number): boolean =>
    read.array === array && sameNodes(read.indices.slice(1), [graph.plus(indices[1], ahead), ...indices.slice(2)]);
  const oneOfEachRow = reads.filter((read) => reads.find((other) => isOfRow(other, read, 0)) === read);
  return { ahead: oneOfEachRow.filter((read) => !reads.some((other) => isOfRow(other, read, rows))) };
}
