/** Lets a workgroup load its block of an array once, halo and all, into workgroup memory. */
import type { Graph } from "../../ir/graph.js";
import type { ArrayNode, Node, Read, Scalar } from "../../ir/nodes.js";
import { readsIn, stageTargets, type Stage, type Store } from "../../plan/plan.js";
import { countOf, rewriteStage, shiftIn } from "../../plan/rewrite-stage.js";
import { wordsOf } from "./cooperation.js";
import type { Placement } from "./geometry.js";
import type { Tile } from "./tile-shape.js";

/** A block must save at least this fraction of the loads. */
const GAIN = 0.2;

export interface Staged {
  /** What each thread does before the barrier. Its targets are in workgroup memory. */
  readonly fill: Stage;
  readonly stage: Stage;
}

/** How far a read is from the thread's first cell, if that is a constant. */
function offsetsOf(graph: Graph, { indices }: Read): number[] | undefined {
  const shifts = indices.map((_, axis) => shiftIn(graph, indices, axis));
  return shifts.every((shift) => shift !== undefined) ? shifts : undefined;
}

/** `start` is the first cell of the first tile. */
export function throughWorkgroupMemory(
  graph: Graph,
  { stage, cells }: Tile,
  start: readonly number[],
  { shape, corner, local }: NonNullable<Placement["block"]>,
  workgroupWords: number,
): Staged | undefined {
  const reads = readsIn(stage);
  const stores: Store[] = [];
  const replaced = new Map<Node, Scalar>();
  const threads = countOf(shape);
  const ints = (numbers: readonly number[]): Scalar[] => numbers.map((n) => graph.int(n));
  const scaled = (position: readonly Scalar[], shifts: readonly number[]): Scalar[] =>
    position.map((k, axis) => graph.plus(graph.apply("mul", k, graph.int(cells[axis])), shifts[axis]));
  let room = workgroupWords;
  for (const array of new Set<ArrayNode>(reads.map((read) => read.array))) {
    const own = reads.flatMap((read) => {
      const offsets = read.array === array && read.indices.length === cells.length && offsetsOf(graph, read);
      return offsets ? { read, offsets } : [];
    });
    if (own.length === 0 || stageTargets(stage).includes(array)) continue;
    const [low, high] = [Math.min, Math.max].map((end) =>
      cells.map((_, axis) => end(...own.map((it) => it.offsets[axis]))),
    );
    const box = cells.map((n, axis) => (shape[axis] - 1) * n + high[axis] - low[axis] + 1);
    const words = countOf(box) * wordsOf(array.type);
    if (words > room || countOf(box) > (1 - GAIN) * threads * own.length) continue;
    room -= words + 4;
    const block = graph.slot(array.type, ints([countOf(box)]), `${array.name ?? "temporary"}_block`);
    const first = scaled(
      corner,
      low.map((offset, axis) => start[axis] + offset),
    );
    for (let loaded = 0; loaded < countOf(box); loaded += threads) {
      const at = graph.plus(graph.offset(ints(shape), local), loaded);
      const indices = graph.unflatten(ints(box), at).map((k, axis) => graph.apply("add", first[axis], k));
      stores.push({
        array: block,
        indices: [at],
        value: graph.read(array, indices),
        when: graph.apply("lt", at, block.shape[0]),
      });
    }
    for (const { read, offsets } of own) {
      const at = scaled(
        local,
        offsets.map((offset, axis) => offset - low[axis]),
      );
      replaced.set(read, graph.read(block, [graph.offset(ints(box), at)]));
    }
  }
  if (stores.length === 0) return undefined;
  const leave = (_: Node, original: Node): Node | undefined => replaced.get(original);
  return {
    fill: { domain: [], stores },
    stage: rewriteStage(graph, stage, leave),
  };
}
