/** Chooses how many cells of a stencil one thread computes. */
import type { Graph } from "../../ir/graph.js";
import { costOfNodes, type Settings } from "../../passes/backend.js";
import { isInPlace, type Stage } from "../../plan/plan.js";
import { countOf, scalarsOf, stageFromCopies, tiled } from "../../plan/rewrite-stage.js";
import { codeCost, timeCost, timeOfNodes } from "../../plan/stage-cost.js";
import { MAX_MARGIN, type Margins } from "../edges.js";
import { carrying, reuseAlong, type Carry, type Reuse } from "../march.js";

/** More would gain nothing, and write to more places at once than a cache keeps apart. */
const MOST_STORES = 64;

/** Sharing seldom makes a tile more than this many times cheaper than its cells apart. */
const MOST_SHARING = 4;

/** The factor by which an estimate of a row's cost may be too high. */
const ESTIMATE_ERROR = 1.25;

/** What a thread computes at once, anywhere within the margins. */
export interface Tile {
  readonly cells: readonly number[];
  readonly margins: Margins;
  readonly stage: Stage;
  readonly marching?: Carry & { readonly axis: number };
}

/** The code of several cells, unrolled into one stage. */
export type Copies = Omit<Tile, "margins">;

export function timePerCell({ cells, stage, marching }: Copies, { march, backend }: Settings): number {
  return (timeCost(stage, marching?.next ?? [], backend) * (1 + (marching?.warmUp ?? 0) / march)) / countOf(cells);
}

/** The slowest axis, if a thread may walk along it. */
export function marchAxis(graph: Graph, stage: Stage, { march, workgroupMemory }: Settings): number | undefined {
  const long = stage.domain.flatMap((size, axis) => (size === graph.int(1) ? [] : axis));
  return long.length < 2 || march < 2 || workgroupMemory || stage.failure || isInPlace(stage) ? undefined : long.at(-1);
}

/** A row that walks along an axis. There is none if it would take too many rows to warm up. */
export function marchingRow(
  graph: Graph,
  { cells, stage }: Copies,
  axis: number,
  reuse: Reuse = reuseAlong(graph, scalarsOf(stage, graph.int(0)), axis),
): Copies | undefined {
  const carry = carrying(graph, reuse);
  if (carry.warmUp > MAX_MARGIN) return undefined;
  return { cells, stage: stageFromCopies(graph, stage, [carry.row]), marching: { ...carry, axis } };
}

/** Halves a tile along one axis. The first axis keeps a multiple of `least`. */
function halved(cells: readonly number[], axis: number, least: number): number[] {
  const unit = axis === 0 ? least : 1;
  return cells.with(axis, unit * Math.ceil(cells[axis] / unit / 2));
}

function remembered<Value>(known: Map<string, Value>, key: readonly number[], make: () => Value): Value {
  if (!known.has(key.join())) known.set(key.join(), make());
  return known.get(key.join()) as Value;
}

/** Searches for the shapes of one cell's tiles. It builds each candidate once, for tiles with vectors and without. */
export class ShapeSearch {
  private readonly graph: Graph;
  private readonly cell: Stage;
  private readonly settings: Settings;
  private readonly cellCost: number;
  private readonly tiles = new Map<string, Stage>();
  private readonly reuses = new Map<string, Reuse>();
  private readonly rows = new Map<string, Copies | undefined>();

  constructor(graph: Graph, cell: Stage, settings: Settings) {
    this.graph = graph;
    this.cell = cell;
    this.settings = settings;
    this.cellCost = codeCost(cell, settings.backend);
  }

  /**
   * A tile of at most `wanted` cells and `tileCost` cost. It is halved along whichever axis loses the least sharing, but
   * keeps `least` cells along the first.
   */
  fittedTile(wanted: readonly number[], least: number): Copies {
    const { cell, cellCost } = this;
    const { tileCost, backend } = this.settings;
    const sharedAlong = (axis: number): number =>
      2 * cellCost - codeCost(this.tile(wanted.map((_, other) => (other === axis ? 2 : 1))), backend);
    for (let cells = wanted; countOf(cells) > 1 && cellCost <= tileCost;) {
      const mayFit =
        countOf(cells) * cellCost <= MOST_SHARING * tileCost && countOf(cells) * cell.stores.length <= MOST_STORES;
      if (mayFit && codeCost(this.tile(cells), backend) <= tileCost) return { cells, stage: this.tile(cells) };
      if (countOf(cells) <= least) break;
      const losses = cells.map((n, axis) => (n > (axis === 0 ? least : 1) ? (1 + sharedAlong(axis)) / n : Infinity));
      cells = halved(cells, losses.lastIndexOf(Math.min(...losses)), least);
    }
    return { cells: wanted.map(() => 1), stage: cell };
  }

  /** The widest marching row within `wanted` whose code is short enough, if it takes less than `time` for each cell. */
  fittedRow(wanted: readonly number[], axis: number, least: number, time: number): Copies | undefined {
    const { graph, settings } = this;
    const most = Math.max(settings.tileCost, 1.2 * this.cellCost);
    let cells = wanted.with(axis, 1);
    while (!this.rowMayFit(cells, axis, most) || this.rowCost(cells, axis) > most) {
      const longest = cells.findLastIndex((n, other) => n > (other === 0 ? least : 1));
      if (longest < 0) return undefined;
      cells = halved(cells, longest, least);
    }
    const stage = this.tile(cells);
    const reuse = this.reuse(cells, axis);
    // Warming up can only add to this time.
    if (timeOfNodes(reuse.computed, stage.stores.length, settings.backend) / countOf(cells) >= time) return undefined;
    const row = remembered(this.rows, [axis, ...cells], () => marchingRow(graph, { cells, stage }, axis, reuse));
    return row && timePerCell(row, settings) < time ? row : undefined;
  }

  private tile(cells: readonly number[]): Stage {
    return countOf(cells) === 1 ? this.cell : remembered(this.tiles, cells, () => tiled(this.graph, this.cell, cells));
  }

  private reuse(cells: readonly number[], axis: number): Reuse {
    const { graph } = this;
    return remembered(this.reuses, [axis, ...cells], () =>
      reuseAlong(graph, scalarsOf(this.tile(cells), graph.int(0)), axis),
    );
  }

  private rowCost(cells: readonly number[], axis: number): number {
    const { backend } = this.settings;
    return (
      costOfNodes(this.reuse(cells, axis).computed, backend) + backend.costs.access * this.tile(cells).stores.length
    );
  }

  /** Rules out a row without building it. Copies of a very costly cell are judged by what one shares with its neighbours. */
  private rowMayFit(cells: readonly number[], axis: number, most: number): boolean {
    const { cellCost } = this;
    if (countOf(cells) * cellCost > MOST_SHARING * most) return false;
    if (cellCost <= this.settings.tileCost || countOf(cells) === 1) return true;
    const ones = cells.map(() => 1);
    const estimate = cells.reduce(
      (cost, n, other) => (n === 1 ? cost : cost * (1 + ((n - 1) * this.rowCost(ones, other)) / cellCost)),
      this.rowCost(ones, axis),
    );
    return estimate <= ESTIMATE_ERROR * most;
  }
}
