/** Writes a stage out for several cells at once, and chooses how many. */
import type { Graph } from "../ir/graph.js";
import { costOf, type Scalar } from "../ir/nodes.js";
import { atIndices } from "../ir/rewrite.js";
import { carryAlong, type Carry } from "./march.js";
import { stageRoots, type Stage } from "./plan.js";
import type { Schedule } from "./schedule.js";

/** The widest rim. A test further from the edge stays in the interior. */
export const MAX_MARGIN = 16;

export function scalarsOf({ stores, failure }: Stage, zero: Scalar): Scalar[] {
  return [failure ?? zero, ...stores.flatMap(({ value, when, indices }) => [value, when, ...indices])];
}

/** A stage that does the work of several copies of `stage`, each given as its scalars. */
export function joined(graph: Graph, stage: Stage, copies: readonly (readonly Scalar[])[]): Stage {
  const failures = [...new Set(copies.map(([failure]) => failure))].filter((failure) => failure !== graph.int(0));
  const stores = copies.flatMap(([, ...rest]) =>
    stage.stores.map(({ array, indices }) => {
      const [value, when, ...at] = rest.splice(0, 2 + indices.length);
      return { array, value, when, indices: at };
    }),
  );
  return {
    ...stage,
    stores,
    failure: failures.length > 0 ? failures.reduce((a, b) => graph.apply("max", a, b)) : undefined,
  };
}

/** The stage at every offset of a tile. Along the axes in `whole`, the offset is the index. */
export function tiled(graph: Graph, stage: Stage, cells: readonly number[], whole: readonly boolean[] = []): Stage {
  const scalars = scalarsOf(stage, graph.int(0));
  const copies = Array.from({ length: countOf(cells) }, (_, k) => {
    const offsets = graph.unflatten(
      cells.map((n) => graph.int(n)),
      graph.int(k),
    );
    return atIndices(
      graph,
      scalars,
      offsets.map((offset, axis) => (whole[axis] ? offset : graph.apply("add", graph.index(axis), offset))),
    );
  });
  return joined(graph, stage, copies);
}

/** What a thread computes at once: `long` cells along the axes that are not whole. */
export interface Tile {
  readonly long: readonly number[];
  readonly stage: Stage;
  readonly marching?: Carry & { readonly axis: number };
}

export function countOf(cells: readonly number[]): number {
  return cells.reduce((a, b) => a * b, 1);
}

export function cost(stage: Stage): number {
  return costOf(stageRoots(stage)) + 4 * stage.stores.length;
}

/** Whether knowing the index along an axis removes most of the work, as it does for the directions of a lattice. */
export function foldsAway(graph: Graph, stage: Stage, axis: number, length: number): boolean {
  const isIt = stage.domain.map((_, other) => other === axis);
  return (
    3 *
      cost(
        tiled(
          graph,
          stage,
          isIt.map((it) => (it ? length : 1)),
          isIt,
        ),
      ) <=
    length * cost(stage)
  );
}

/** A tile of at most `wanted` cells and `most` cost. It is halved along whichever axis loses the least sharing. */
export function fittedTile(graph: Graph, cell: Stage, wanted: readonly number[], most: number): Tile {
  const pairs = wanted.map((_, axis) => wanted.map((n, other) => (other === axis ? Math.min(n, 2) : 1)));
  let shared: number[] | undefined;
  for (let cells = wanted; countOf(cells) > 1;) {
    // Sharing seldom saves more than three quarters, so a tile far too large is not even built.
    const tile = countOf(cells) * cost(cell) <= 4 * most ? tiled(graph, cell, cells) : undefined;
    if (tile && cost(tile) <= most) return { long: cells, stage: tile };
    if (cost(cell) > most) break;
    shared ??= pairs.map((pair) => 2 * cost(cell) - cost(tiled(graph, cell, pair)));
    const losses = cells.map((n, axis) => (n > 1 ? (1 + (shared as number[])[axis]) / n : Infinity));
    const axis = losses.lastIndexOf(Math.min(...losses));
    cells = cells.with(axis, Math.ceil(cells[axis] / 2));
  }
  return { long: wanted.map(() => 1), stage: cell };
}

/** A row that marches along the slowest axis, if a cell of it is clearly cheaper than one of `tile`. */
export function marchedRow(
  graph: Graph,
  cell: Stage,
  whole: readonly boolean[],
  wanted: readonly number[],
  tile: Tile,
  schedule: Schedule,
): Tile | undefined {
  const [across, axis] = [whole.indexOf(false), whole.lastIndexOf(false)];
  const inPlace = cell.stores.some(({ array }) => array.kind === "update");
  if (axis === across || schedule.march < 2 || cell.failure || inPlace) return undefined;
  const most = Math.max(schedule.tileCost, 1.2 * cost(cell));
  for (let width = wanted[across]; width >= 1; width >>= 1) {
    const long = wanted.map((_, other) => (other === across ? width : 1));
    if (width * cost(cell) > 4 * most) continue;
    const row = tiled(graph, cell, long);
    const carry = carryAlong(graph, scalarsOf(row, graph.int(0)), axis);
    const total = costOf([...carry.row, ...carry.next]) + 4 * row.stores.length;
    if (total > most) continue;
    const each = (total * (1 + carry.warmUp / schedule.march)) / width;
    const gains = carry.warmUp <= MAX_MARGIN && each < (0.85 * cost(tile.stage)) / countOf(tile.long);
    return gains ? { long, stage: joined(graph, row, [carry.row]), marching: { ...carry, axis } } : undefined;
  }
  return undefined;
}
