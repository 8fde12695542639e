/** Chooses a stage's tiles: one for any sizes, and perhaps a faster one for sizes that allow vectors. */
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, type Scalar } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import type { Settings } from "../../passes/backend.js";
import { withChosenLoads } from "../../plan/cheapen.js";
import { readsIn, stageNodes, type Stage } from "../../plan/plan.js";
import { countOf, simplifiedBy, tiled } from "../../plan/rewrite-stage.js";
import { codeCost } from "../../plan/stage-cost.js";
import { interiorFacts, withoutEdges, type Interior, type Margins } from "../edges.js";
import { loopTile } from "./loop-tiles.js";
import { marchAxis, marchingRow, ShapeSearch, timePerCell, type Copies, type Tile } from "./tile-shape.js";
import { groupTrees, unrolledScan } from "../trees.js";
import { LANES, mayBeVectors, vectorised, type Vectors } from "./vectors.js";

export interface VectorTile extends Tile {
  readonly vectors: Vectors;
  readonly when: Scalar;
}

/** A tile keeps the boundary logic along an axis if that makes it no more than this much slower. */
const EDGE_PRICE = 1.12;

/** A thread marches only if that takes at most this fraction of a tile's time. */
const MARCH_TIME = 0.85;

export function hasCellLoops(stage: Stage): boolean {
  return stageNodes(stage).some(isCellLoop);
}

export class Tiler {
  private readonly graph: Graph;
  private readonly schedule: Settings;
  /** The stage for any cell, and for one within the margins. */
  private readonly cell: Stage;
  private readonly inner: Stage;
  private readonly margins: Margins;
  private readonly search: ShapeSearch;
  private readonly kind: "stencil" | "loops" | "scan";

  /** There is none for a scan that stays a loop. `interior` saves working out `withoutEdges` again. */
  static for(graph: Graph, stage: Stage, schedule: Settings, interior?: Interior): Tiler | undefined {
    const cell = stage.scan ? unrolledScan(graph, stage, schedule.tileCost, schedule.backend) : stage;
    return cell && new Tiler(graph, cell, schedule, stage.scan !== undefined, stage.scan ? undefined : interior);
  }

  private constructor(graph: Graph, cell: Stage, schedule: Settings, isScan: boolean, interior?: Interior) {
    this.graph = graph;
    this.schedule = schedule;
    this.cell = cell;
    this.kind = isScan ? "scan" : hasCellLoops(cell) ? "loops" : "stencil";
    [this.inner, this.margins] = schedule.interior
      ? (interior ?? withoutEdges(graph, cell))
      : [cell, cell.domain.map(() => [0, 0])];
    this.search = new ShapeSearch(graph, this.inner, schedule);
  }

  tile(): Tile {
    const tile = { ...this.copies(1), margins: this.margins };
    return this.schedule.edges && !this.schedule.workgroupMemory ? this.withEdges(tile) : tile;
  }

  vectorTile(): VectorTile | undefined {
    const { graph, schedule, inner } = this;
    const arrays = [...readsIn(inner), ...inner.stores];
    if (schedule.vectors === "none" || !arrays.some(({ array }) => mayBeVectors(array))) return undefined;
    // A thread of a tree or scan may have neighbours of its own, without a tile.
    for (const least of this.kind === "stencil" ? [LANES] : [LANES, 1]) {
      if (least > 1 && (inner.domain[0].range[1] < LANES || !this.stridesByOne(arrays))) continue;
      const copies = this.copies(least);
      // A march through several steps moves so little that vectors would only add a long shader.
      const isDeep = schedule.vectors === "some" && (copies.marching?.warmUp ?? 0) > 2;
      if (copies.cells[0] % least !== 0 || isDeep) continue;
      const tile =
        least > 1
          ? this.aligned(this.withEdges({ ...copies, margins: this.margins }))
          : { ...copies, margins: this.margins };
      const found = vectorised(
        graph,
        tile.stage,
        tile.marching?.next ?? [],
        least > 1 ? tile.margins[0][0] % LANES : undefined,
      );
      if (found && (found.isComplete || schedule.vectors === "some")) return { ...tile, ...found };
    }
    return undefined;
  }

  private stridesByOne(accesses: readonly { indices: readonly Scalar[] }[]): boolean {
    const isNext = ([atom, times]: readonly [Scalar, number]): boolean => atom === this.graph.index(0) && times === 1;
    const all = accesses.filter(({ indices }) => indices[0]?.free.includes(this.graph.index(0)));
    return 2 * all.filter(({ indices }) => linearOf(indices[0]).terms.some(isNext)).length > all.length;
  }

  /** With a multiple of `least` cells along the first axis, if that fits. */
  private copies(least: number): Copies {
    const { graph, schedule, inner } = this;
    if (this.kind === "loops") {
      const { cells, stage } = loopTile(graph, inner, schedule, least);
      return { cells, stage: groupTrees(graph, stage, schedule.tileCost, schedule.backend) };
    }
    const queue = this.kind === "scan" ? [] : [...schedule.cells];
    const asked = inner.domain.map((size) => Math.min(size.range[1], size === graph.int(1) ? 1 : (queue.shift() ?? 1)));
    const wanted = asked.with(0, least * Math.ceil(asked[0] / least));
    const fitted = this.search.fittedTile(wanted, least);
    const tile = { ...fitted, stage: withChosenLoads(graph, fitted.stage) };
    const axis = this.kind === "stencil" ? marchAxis(graph, inner, schedule) : undefined;
    if (axis === undefined || (countOf(tile.cells) === countOf(wanted) && !schedule.preferMarch)) return tile;
    return this.search.fittedRow(wanted, axis, least, MARCH_TIME * timePerCell(tile, schedule)) ?? tile;
  }

  /** In a tile, only the outermost loads keep a clamp or wrap. Where that is cheap, no rim is needed. */
  private withEdges(tile: Tile): Tile {
    const { graph, cell, schedule } = this;
    const { cells, marching: march } = tile;
    if (this.kind !== "stencil") return tile;
    const axesWithMargins = cells.flatMap((_, axis) =>
      axis !== march?.axis && tile.margins[axis].some(Boolean) ? axis : [],
    );
    for (let count = axesWithMargins.length; count > 0; count--) {
      const margins = tile.margins.map((own, axis): Margins[number] =>
        axesWithMargins.slice(0, count).includes(axis) ? [0, 0] : own,
      );
      const inside = simplifiedBy(graph, cell, interiorFacts(graph, cell.domain, margins));
      if (countOf(cells) * codeCost(inside, schedule.backend) > 8 * schedule.tileCost) continue;
      const stage = simplifiedBy(graph, tiled(graph, inside, cells), interiorFacts(graph, cell.domain, margins, cells));
      const copies = march
        ? marchingRow(graph, { cells, stage }, march.axis)
        : { cells, stage: withChosenLoads(graph, stage) };
      if (copies && timePerCell(copies, schedule) <= EDGE_PRICE * timePerCell(tile, schedule))
        return { ...copies, margins };
    }
    return tile;
  }

  /** Widens the first margin until the first store starts a vector. */
  private aligned(tile: Tile): Tile {
    const { indices = [] } = tile.stage.stores.find(({ array }) => mayBeVectors(array)) ?? {};
    const [before, after] = tile.margins[0];
    const shift = indices.length > 0 ? linearOf(indices[0]).constant : 0;
    return { ...tile, margins: tile.margins.with(0, [before + (-(before + shift) & (LANES - 1)), after]) };
  }
}
