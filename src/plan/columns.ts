/**
 * Unrolls each short axis of constant length, such as the directions of a lattice, so that one thread computes a whole
 * column along it. Every test of that index and every table lookup by it then folds to a constant.
 */
import type { Graph } from "../ir/graph.js";
import { constantOf, isCellLoop, type CellLoop, type Node } from "../ir/nodes.js";
import { atIndices } from "../ir/rewrite.js";
import type { Backend, Settings } from "../passes/backend.js";
import { BINS } from "../passes/exact-sums.js";
import { isTableEntry } from "../passes/fuse.js";
import { stageNodes, type Stage } from "./plan.js";
import { rewriteStage, tiled } from "./rewrite-stage.js";
import { codeCost } from "./stage-cost.js";

/** An axis up to this long is always unrolled. */
const VERY_SHORT_AXIS = 9;

/** An axis up to this long is unrolled if most of its work then folds away. */
const SHORT_AXIS = 32;

const MOST_WORDS = 2 * BINS.Float64;

/** Whether knowing the index along an axis removes most of the work. */
function foldsAway(graph: Graph, stage: Stage, axis: number, length: number, backend: Backend): boolean {
  const isIt = stage.domain.map((_, other) => other === axis);
  const cells = isIt.map((it) => (it ? length : 1));
  return 3 * codeCost(tiled(graph, stage, cells, isIt), backend) <= length * codeCost(stage, backend);
}

/** An entry of a constant table is a constant, once its index is. */
function withTableEntries(graph: Graph, stage: Stage, backend: Backend): Stage {
  const leave = (node: Node): Node | undefined =>
    node.kind === "read" && node.array.kind === "map" && isTableEntry(node, node.array, backend)
      ? atIndices(graph, [node.array.body], node.indices)[0]
      : undefined;
  return rewriteStage(graph, stage, leave);
}

/** The axes that are unrolled have size 1 in the new stage's domain. */
export function inColumns(graph: Graph, stage: Stage, schedule: Settings): Stage {
  if (stage.scan || stage.domain.includes(graph.int(0))) return stage;
  const { backend } = schedule;
  const loops = stageNodes(stage).filter(isCellLoop);
  let room =
    loops.length > 0 || schedule.cells.every((n) => n === 1) ? 1 : (4 * schedule.tileCost) / codeCost(stage, backend);
  const lengths = stage.domain.map((size, axis) => {
    const length = constantOf(size) ?? Infinity;
    const isForBins = (loop: CellLoop): boolean => loop.kind === "tally" && !loop.free.includes(graph.index(axis));
    // One thread writes all the words of a tally.
    if (axis === 0 && length <= MOST_WORDS && loops.length > 0 && loops.every(isForBins)) return length;
    const isWorthIt =
      length <= Math.min(SHORT_AXIS, room) &&
      (length <= VERY_SHORT_AXIS || foldsAway(graph, stage, axis, length, backend));
    return isWorthIt ? ((room /= length), length) : 1;
  });
  const whole = lengths.map((length) => length > 1);
  if (!whole.includes(true)) return stage;
  const domain = stage.domain.map((size, axis) => (whole[axis] ? graph.int(1) : size));
  return { ...withTableEntries(graph, tiled(graph, stage, lengths, whole), backend), domain };
}
