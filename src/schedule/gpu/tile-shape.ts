/** Chooses how many cells of a stencil one thread computes. */
import type { Graph } from "../../ir/graph.js";
import { costOf } from "../../ir/nodes.js";
import { cost, countOf, joined, scalarsOf, tiled, timeOf } from "../../plan/copies.js";
import { isInPlace, type Stage } from "../../plan/plan.js";
import type { Schedule } from "../../passes/choices.js";
import { MAX_MARGIN, type Margins } from "../edges.js";
import { carryAlong, type Carry } from "../march.js";

/** More would gain nothing, and write to more places at once than a cache keeps apart. */
const MOST_STORES = 64;

/** What a thread computes at once, anywhere within the margins. */
export interface Tile {
  readonly cells: readonly number[];
  readonly margins: Margins;
  readonly stage: Stage;
  readonly marching?: Carry & { readonly axis: number };
}

/** Some cells, written out together. */
export type Copies = Omit<Tile, "margins">;

export function timePerCell({ cells, stage, marching }: Copies, rows: number): number {
  return (timeOf(stage, marching?.next) * (1 + (marching?.warmUp ?? 0) / rows)) / countOf(cells);
}

/**
 * A tile of at most `wanted` cells and `most` cost. It is halved along whichever axis loses the least sharing, but keeps
 * `least` cells along the first.
 */
export function fittedTile(
  graph: Graph,
  cell: Stage,
  wanted: readonly number[],
  most: number,
  least: number = 1,
): Copies {
  const pairs = wanted.map((_, axis) => wanted.map((n, other) => (other === axis ? Math.min(n, 2) : 1)));
  let shared: number[] | undefined;
  for (let cells = wanted; countOf(cells) > 1;) {
    // Sharing seldom saves more than three quarters, so a tile far too large is not even built.
    const isNear = countOf(cells) * cost(cell) <= 4 * most && countOf(cells) * cell.stores.length <= MOST_STORES;
    const tile = isNear ? tiled(graph, cell, cells) : undefined;
    if (tile && cost(tile) <= most) return { cells, stage: tile };
    if (cost(cell) > most || countOf(cells) <= least) break;
    shared ??= pairs.map((pair) => 2 * cost(cell) - cost(tiled(graph, cell, pair)));
    const losses = cells.map((n, axis) =>
      n > (axis === 0 ? least : 1) ? (1 + (shared as number[])[axis]) / n : Infinity,
    );
    const axis = losses.lastIndexOf(Math.min(...losses));
    const unit = axis === 0 ? least : 1;
    cells = cells.with(axis, unit * Math.ceil(cells[axis] / unit / 2));
  }
  return { cells: wanted.map(() => 1), stage: cell };
}

/** The slowest axis, if a thread may walk along it. */
export function marchAxis(graph: Graph, stage: Stage, { march, workgroupMemory }: Schedule): number | undefined {
  const long = stage.domain.flatMap((size, axis) => (size === graph.int(1) ? [] : axis));
  return long.length < 2 || march < 2 || workgroupMemory || stage.failure || isInPlace(stage) ? undefined : long.at(-1);
}

/** A row that walks along an axis. */
export function marching(graph: Graph, { cells, stage }: Copies, axis: number): Copies | undefined {
  const carry = carryAlong(graph, scalarsOf(stage, graph.int(0)), axis);
  if (carry.warmUp > MAX_MARGIN) return undefined;
  return { cells, stage: joined(graph, stage, [carry.row]), marching: { ...carry, axis } };
}

/** The widest marching row within `wanted` whose code is short enough. */
export function fittedRow(
  graph: Graph,
  cell: Stage,
  wanted: readonly number[],
  axis: number,
  most: number,
  least: number = 1,
): Copies | undefined {
  for (let cells = wanted.with(axis, 1); ;) {
    const row =
      countOf(cells) * cost(cell) <= 4 * most && marching(graph, { cells, stage: tiled(graph, cell, cells) }, axis);
    if (row === undefined) return undefined;
    if (
      row &&
      costOf([...(row.marching?.row ?? []), ...(row.marching?.next ?? [])]) + 4 * row.stage.stores.length <= most
    )
      return row;
    const halved = cells.findLastIndex((n, other) => n > (other === 0 ? least : 1));
    if (halved < 0) return undefined;
    const unit = halved === 0 ? least : 1;
    cells = cells.with(halved, unit * Math.ceil(cells[halved] / unit / 2));
  }
}
