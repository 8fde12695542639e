/** Chooses the cells whose loops one thread runs together, as in a matrix product or a convolution. */
import type { Graph } from "../../ir/graph.js";
import { constantOf, isCellLoop, stackLength, type CellLoop, type Node } from "../../ir/nodes.js";
import type { Settings } from "../../passes/backend.js";
import { readsIn, stageNodes, type Stage } from "../../plan/plan.js";
import { countOf, mapScalars, tiled } from "../../plan/rewrite-stage.js";
import { codeCost } from "../../plan/stage-cost.js";
import { isJammable, jam, widthOf } from "../jam.js";
import type { Copies } from "./tile-shape.js";

/** A constant axis up to this long goes whole into a tile, or not at all. */
const SHORT_AXIS = 9;

/** Each value of a tree has a stack in memory, and several elements an iteration. So it counts as this many. */
const TREE_WEIGHT = 2;

/** A card keeps the stacks in registers. There, a long tree counts as one total for this many entries of its stack. */
const STACK_ENTRIES_PER_TOTAL = 4;

function weightOf(loop: CellLoop, { cooperate }: Settings): number {
  if (loop.kind !== "reduce") return 1;
  return cooperate ? Math.max(TREE_WEIGHT, Math.floor(stackLength(loop) / STACK_ENTRIES_PER_TOTAL)) : TREE_WEIGHT;
}

export function jamLoops(graph: Graph, stage: Stage): Stage {
  return mapScalars(graph, stage, (scalars) => jam(graph, scalars));
}

function loadsInLoops(stage: Stage): number {
  const repeats = ({ free }: Node): boolean => free.some((it) => it.kind === "variable" && it.known === "device");
  return readsIn(stage).filter(repeats).length;
}

/** Grows from `least` cells along the first axis, each time along the axis that saves the most loads. */
export function loopTile(graph: Graph, cell: Stage, settings: Settings, least: number = 1): Copies {
  const { accumulators, tileCost, backend } = settings;
  const loops = stageNodes(cell).filter(isCellLoop);
  const lengths = cell.domain.map((size, axis) => {
    const allows = loops.every((loop) => isJammable(graph, loop) && !loop.count?.free.includes(graph.index(axis)));
    return allows ? (constantOf(size) ?? Infinity) : 1;
  });
  const width = Math.max(...loops.map((loop) => widthOf(loop) * weightOf(loop, settings)));
  const build = (cells: readonly number[]): (Copies & { loads: number }) | undefined => {
    if (cells.some((n, axis) => n > lengths[axis]) || countOf(cells) * width > accumulators) return undefined;
    const stage = jamLoops(
      graph,
      tiled(
        graph,
        cell,
        cells,
        cells.map((n, axis) => n > 1 && n === lengths[axis]),
      ),
    );
    return codeCost(stage, backend) <= tileCost
      ? { cells, stage, loads: loadsInLoops(stage) / countOf(cells) }
      : undefined;
  };
  const ones = lengths.map(() => 1);
  let best = build(ones.with(0, least));
  while (best) {
    const { cells, loads } = best;
    const [grown] = cells
      .flatMap(
        (n, axis) =>
          build(cells.with(axis, lengths[axis] <= SHORT_AXIS ? Math.max(lengths[axis], n + 1) : 2 * n)) ?? [],
      )
      .sort((a, b) => a.loads - b.loads);
    if (!grown || !(grown.loads < 0.9 * loads)) return best;
    best = grown;
  }
  return { cells: ones, stage: jamLoops(graph, cell) };
}
