/**
 * Spreads a stage over threads. The interior is cut into tiles: a thread computes several cells, sharing their loads and
 * subexpressions. The rim is what is left, one cell a thread. A launch that does not suit a call's sizes has no threads.
 */
import type { Graph } from "../../ir/graph.js";
import type { Scalar, Shape, Variable } from "../../ir/nodes.js";
import { label } from "../../ir/rewrite.js";
import type { Settings } from "../../passes/backend.js";
import { Facts } from "../../passes/facts.js";
import type { Stage } from "../../plan/plan.js";
import { countOf } from "../../plan/rewrite-stage.js";
import { codeCost } from "../../plan/stage-cost.js";
import { MAX_ELEMENTS } from "../../runtime/host/arguments.js";
import { interiorFacts, type Interior } from "../edges.js";
import { inBlocks } from "./blocks.js";
import type { GpuBackend, Launch } from "./form.js";
import { placeThread, positionIn, rimCell } from "./geometry.js";
import { jamLoops } from "./loop-tiles.js";
import { inRuns } from "./runs.js";
import { throughWorkgroupMemory } from "./staging.js";
import type { Tile } from "./tile-shape.js";
import { hasCellLoops, Tiler } from "./tiles.js";
import { groupTrees } from "../trees.js";
import type { Vectors } from "./vectors.js";

/** The most code for the unrolled groups of a tree in the shader that takes one cell a thread. */
const RIM_GROUP_COST = 600;

/** A launch, with what the tiler has shown about its accesses. */
export interface ProvedLaunch extends Launch {
  /** What holds of the indices in every thread. */
  readonly facts: Facts;
  readonly vectors?: Vectors;
}

/** The tiles cover `box` cells from `start`. */
interface TiledBox {
  readonly launch: ProvedLaunch;
  readonly start: Shape;
  readonly box: Shape;
  readonly fits: Scalar;
}

/** Makes each thread compute `rows` rows. It starts `warmUp` rows early to fill the carried values, and stores nothing there. */
function withMarch(
  graph: Graph,
  launch: ProvedLaunch,
  { axis, carried, next, warmUp }: NonNullable<Tile["marching"]>,
  rows: Scalar,
): ProvedLaunch {
  const count = graph.plus(rows, warmUp);
  const counter = graph.counter("device", count);
  const isWarm = graph.apply("le", graph.int(warmUp), counter);
  const stores = launch.stage.stores.map((store) => ({ ...store, when: graph.apply("and", isWarm, store.when) }));
  const origin = launch.origin.with(axis, graph.apply("add", graph.plus(launch.origin[axis], -warmUp), counter));
  return { ...launch, stage: { ...launch.stage, stores }, origin, march: { axis, counter, count, carried, next } };
}

function tiledBox(
  graph: Graph,
  tile: Tile & { vectors?: Vectors },
  thread: Variable,
  schedule: Settings<GpuBackend>,
): TiledBox {
  const { stage, cells, margins, marching, vectors } = tile;
  const { domain } = stage;
  const first = margins.map(([before], axis) => before + (axis === marching?.axis ? marching.warmUp : 0));
  const tiles = domain.map((size, axis) => {
    const inside = graph.apply("max", graph.plus(size, -margins[axis][1] - first[axis]), graph.int(0));
    return graph.apply("div", inside, graph.int(cells[axis]));
  });
  const box = tiles.map((count, axis) => graph.apply("mul", count, graph.int(cells[axis])));
  const strides = cells.map((n, axis) => (axis === marching?.axis ? schedule.march : n));
  const grid = tiles.map((count, axis) => (axis === marching?.axis ? graph.blocks(count, schedule.march) : count));
  const mayStage = schedule.workgroupMemory && !marching && !vectors && !hasCellLoops(stage);
  const { threads, position, block } = placeThread(graph, grid, thread, schedule, mayStage);
  for (const count of grid) label(count, "tiles");
  const offsets = position.map((k, axis) => graph.apply("mul", k, graph.int(strides[axis])));
  let launch: ProvedLaunch = {
    part: vectors ? "vectors" : "interior",
    stage,
    ...(mayStage && block && throughWorkgroupMemory(graph, tile, first, block, schedule.backend.limits.workgroupWords)),
    thread,
    threads,
    origin: offsets.map((offset, axis) => graph.plus(offset, first[axis])),
    facts: interiorFacts(graph, domain, margins, cells),
    cells: strides,
    margins: margins.map(([, after], axis) => [first[axis], after]),
    isActive: block?.isInside,
    vectors,
  };
  if (marching) {
    const left = graph.apply("sub", box[marching.axis], offsets[marching.axis]);
    launch = withMarch(graph, launch, marching, graph.apply("min", left, graph.int(schedule.march)));
  }
  return { launch, start: first.map((n) => graph.int(n)), box, fits: block?.fits ?? graph.true };
}

/** Whether a call has enough cells to be worth compiling the tiles' shaders. */
export function isLarge(graph: Graph, domain: Shape, { small }: Settings): Scalar {
  if (small === 0) return graph.true;
  const most = domain.reduce((cells, { range }) => cells * range[1], 1);
  const mayBe = Math.min(most, MAX_ELEMENTS) > small;
  return mayBe ? graph.apply("lt", graph.int(small), graph.product(domain)) : graph.false;
}

/** The tiles, if there are any, and then `plain` for the cells that they leave. */
function withTiles(
  graph: Graph,
  stage: Stage,
  interior: Interior,
  plain: ProvedLaunch,
  schedule: Settings<GpuBackend>,
): ProvedLaunch[] {
  const { domain } = stage;
  const { thread } = plain;
  const large = isLarge(graph, domain, schedule);
  const isTiny = large === graph.false || plain.threads === graph.int(0) || plain.threads === graph.int(1);
  const tiler = isTiny ? undefined : Tiler.for(graph, stage, schedule, interior);
  if (!tiler) return [plain];

  const tile = tiler.tile();
  const vectorTile = tiler.vectorTile();
  const isOneCell = countOf(tile.cells) === 1 && !tile.marching && !stage.scan;
  // Beside a cell this costly the boundary logic is nothing, and a second shader would double the time to compile.
  const addsNothing =
    isOneCell &&
    (codeCost(stage, schedule.backend) > schedule.tileCost ||
      (!tile.margins.flat().some(Boolean) && !schedule.workgroupMemory));
  const choices = [
    ...(vectorTile ? [{ tile: vectorTile, suits: vectorTile.when }] : []),
    ...(addsNothing ? [] : [{ tile, suits: graph.apply("not", vectorTile?.when ?? graph.false) }]),
  ].map(({ tile, suits }) => {
    const made = tiledBox(graph, tile, thread, schedule);
    // A tile of loops takes many cells, and would leave a card with too few threads.
    const hasThreads =
      schedule.cooperate && hasCellLoops(stage)
        ? graph.apply("le", graph.int(schedule.small), made.launch.threads)
        : graph.true;
    return { ...made, when: graph.all([large, suits, made.fits, hasThreads]) };
  });
  if (choices.length === 0) return [plain];

  const chosen = (part: (it: TiledBox) => Scalar): Scalar =>
    choices.reduceRight<Scalar>((other, it) => graph.apply("select", it.when, part(it), other), graph.int(0));
  const [start, box] = (["start", "box"] as const).map((key) => domain.map((_, axis) => chosen((it) => it[key][axis])));
  const threads = graph.apply("sub", graph.product(domain), graph.product(box));
  return [
    ...choices.map(({ launch, when }) => ({
      ...launch,
      threads: graph.apply("select", when, launch.threads, graph.int(0)),
    })),
    { ...plain, part: "rim", threads, origin: rimCell(graph, domain, start, box, thread) },
  ];
}

export function launchesOf(
  graph: Graph,
  stage: Stage,
  interior: Interior,
  schedule: Settings<GpuBackend>,
): ProvedLaunch[] {
  const { domain } = stage;
  const thread = graph.variable("Int32", "device", "thread", [0, 2 ** 30]);
  const jammed = stage.scan ? stage : jamLoops(graph, stage);
  const plain: ProvedLaunch = {
    part: "cells",
    stage: stage.scan ? stage : groupTrees(graph, jammed, RIM_GROUP_COST, schedule.backend),
    thread,
    threads: graph.product(domain),
    origin: positionIn(graph, domain, thread),
    facts: new Facts().withDomain(graph, domain),
    cells: domain.map(() => 1),
  };
  const shared = schedule.cooperate
    ? (inRuns(graph, jammed, thread, schedule) ?? inBlocks(graph, jammed, thread, schedule))
    : undefined;
  const choices = shared?.choices.filter(({ when }) => when !== graph.false) ?? [];
  if (choices.length === 0) return withTiles(graph, stage, interior, plain, schedule);

  const only = (when: Scalar, launch: ProvedLaunch): ProvedLaunch => ({
    ...launch,
    part: launch.part === "cells" ? "rim" : launch.part,
    threads: graph.apply("select", when, launch.threads, graph.int(0)),
  });
  const isLeft = graph.all(choices.map(({ when }) => graph.apply("not", when)));
  const others = shared?.replacesTiles ? [plain] : withTiles(graph, stage, interior, plain, schedule);
  return [
    // Threads without a cell take part in the phases, so nothing is known of their indices.
    ...choices.map(({ launch, when }) => only(when, { ...launch, facts: new Facts() })),
    ...others.map((launch) => only(isLeft, launch)),
  ];
}
