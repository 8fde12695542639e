/**
 * Spreads a stage over threads. The interior is cut into tiles: a thread computes several cells, sharing their loads and
 * subexpressions, with every clamp, wrap and edge test proved away. The rim is what is left, one cell a thread.
 */
import { Facts, simplify } from "../ir/facts.js";
import type { Graph } from "../ir/graph.js";
import {
  cellNodes,
  constantOf,
  isCellLoop,
  type CellLoop,
  type Linear,
  type Scalar,
  type Shape,
  type Variable,
} from "../ir/nodes.js";
import { BINS } from "./exact-sums.js";
import type { Carry } from "./march.js";
import { stageRoots, type Stage } from "./plan.js";
import type { Schedule } from "./schedule.js";
import {
  cost,
  countOf,
  fittedTile,
  foldsAway,
  joined,
  marchedRow,
  MAX_MARGIN,
  scalarsOf,
  tiled,
  type Tile,
} from "./tile-shape.js";

/** A constant axis that goes whole into each tile decides every choice along it. The longer kind must gain from that. */
const [VERY_SHORT_AXIS, SHORT_AXIS] = [9, 32];
const MOST_WORDS = 2 * BINS.Float64;

export interface Launch {
  readonly part: "cells" | "interior" | "rim";
  /** The work of one thread, in terms of the indices. */
  readonly stage: Stage;
  readonly threads: Scalar;
  /** The thread's number, and the indices that it starts from. */
  readonly thread: Variable;
  readonly origin: readonly Scalar[];
  /** What holds of the indices in every thread. */
  readonly facts: Facts;
  readonly cells: readonly number[];
  /** Set where a thread repeats its stage along an axis. That index of `origin` then depends on the counter. */
  readonly march?: Pick<Carry, "carried" | "next"> & {
    readonly axis: number;
    readonly counter: Variable;
    readonly count: Scalar;
  };
}

/** Cells left out before and after the interior, along each axis. */
type Margins = [before: number, after: number][];

function interiorFacts(graph: Graph, domain: Shape, margins: Margins): Facts {
  return domain.reduce(
    (facts, extent, axis) => facts.withPosition(graph.index(axis), extent, ...margins[axis]),
    new Facts(),
  );
}

/** The stage for cells away from the edges, and the least margins that make it right. */
function withoutEdges(graph: Graph, stage: Stage): [Stage, Margins] {
  const { domain } = stage;
  const margins: Margins = domain.map(() => [0, 0]);
  const widest = (axis: number): number =>
    Math.min(MAX_MARGIN, Math.floor(((constantOf(domain[axis]) ?? Infinity) - 1) / 4));
  const holdsWith = (trial: Margins, sum: Linear): boolean => interiorFacts(graph, domain, trial).nonNegative(sum);
  const holds = (sum: Linear): boolean => {
    if (holdsWith(margins, sum)) return true;
    const trial: Margins = domain.map((_, axis) => [Math.max(0, widest(axis)), Math.max(0, widest(axis))]);
    if (!holdsWith(trial, sum)) return false;
    trial.forEach((sides, axis) =>
      sides.forEach((most, side) => {
        for (sides[side] = margins[axis][side]; sides[side] < most && !holdsWith(trial, sum);) sides[side]++;
      }),
    );
    margins.splice(0, margins.length, ...trial);
    return true;
  };
  return [joined(graph, stage, [simplify(graph, scalarsOf(stage, graph.int(0)), holds)]), margins];
}

/** The indices of the `thread`th cell outside a box. They come in slabs: outside along one axis, inside along all later ones. */
function rimCell(graph: Graph, domain: Shape, start: readonly Scalar[], box: Shape, thread: Scalar): Scalar[] {
  let rest = thread;
  const slabs = domain.map((_, outside) => {
    const shape = domain.map((size, axis) =>
      axis < outside ? size : axis > outside ? box[axis] : graph.apply("sub", size, box[axis]),
    );
    const indices = graph.unflatten(shape, rest).map((index, axis) => {
      if (axis !== outside) return axis < outside ? index : graph.apply("add", index, start[axis]);
      return graph.apply("select", graph.apply("lt", index, start[axis]), index, graph.apply("add", index, box[axis]));
    });
    const isHere = graph.apply("lt", rest, graph.product(shape));
    rest = graph.apply("sub", rest, graph.product(shape));
    return { isHere, indices };
  });
  return slabs.reduceRight((later, { isHere, indices }) => ({
    isHere,
    indices: indices.map((index, axis) => graph.apply("select", isHere, index, later.indices[axis])),
  })).indices;
}

/** The launch with each thread taking `rows` rows from its origin, after those that it only warms up on. */
function marched(
  graph: Graph,
  launch: Launch,
  { axis, carried, next, warmUp }: NonNullable<Tile["marching"]>,
  rows: Scalar,
): Launch {
  const count = graph.plus(rows, warmUp);
  const counter = graph.counter("device", count);
  const isWarm = graph.apply("le", graph.int(warmUp), counter);
  const stores = launch.stage.stores.map((store) => ({ ...store, when: graph.apply("and", isWarm, store.when) }));
  const origin = launch.origin.with(axis, graph.apply("add", graph.plus(launch.origin[axis], -warmUp), counter));
  return { ...launch, stage: { ...launch.stage, stores }, origin, march: { axis, counter, count, carried, next } };
}

export function launchesOf(graph: Graph, stage: Stage, schedule: Schedule): Launch[] {
  const [{ domain }, { tileCost }] = [stage, schedule];
  const thread = graph.variable("Int32", "device", "thread", [0, 2 ** 30]);
  const ones = domain.map(() => 1);
  const everywhere = { stage, thread, facts: new Facts().withDomain(graph, domain), cells: ones };
  const plain: Launch = {
    ...everywhere,
    part: "cells",
    threads: graph.product(domain),
    origin: graph.unflatten(domain, thread),
  };
  if (stage.scan || domain.length === 0 || domain.includes(graph.int(0))) return [plain];

  const loops = cellNodes(stageRoots(stage)).filter(isCellLoop);
  const hasLoop = loops.length > 0;
  let room = hasLoop || schedule.cells.every((n) => n === 1) ? 1 : (4 * tileCost) / cost(stage);
  const short = domain.map((size, axis) => {
    const length = constantOf(size) ?? Infinity;
    const isForBins = (loop: CellLoop): boolean => loop.kind === "tally" && !loop.free.includes(graph.index(axis));
    // One thread writes all the words of a tally.
    if (axis === 0 && length <= MOST_WORDS && hasLoop && loops.every(isForBins)) return length;
    const isWorthIt =
      length <= Math.min(SHORT_AXIS, room) && (length <= VERY_SHORT_AXIS || foldsAway(graph, stage, axis, length));
    return isWorthIt ? ((room /= length), length) : undefined;
  });
  const whole = short.map((length) => length !== undefined);
  const column = tiled(
    graph,
    stage,
    short.map((length) => length ?? 1),
    whole,
  );
  const [inner, margins] = schedule.interior
    ? withoutEdges(graph, column)
    : [column, domain.map((): Margins[number] => [0, 0])];
  const queue = hasLoop ? [] : [...schedule.cells];
  const wanted = domain.map((_, axis) => (whole[axis] ? 1 : (queue.shift() ?? 1)));
  const tile = fittedTile(graph, inner, wanted, tileCost);
  const {
    long,
    stage: body,
    marching,
  } = (countOf(tile.long) < countOf(wanted) && marchedRow(graph, inner, whole, wanted, tile, schedule)) || tile;
  const cells = long.map((n, axis) => short[axis] ?? n);
  // Beside a cell this costly the boundary logic is nothing, and a second shader would double the time to compile.
  if (countOf(cells) === 1 && !marching && cost(stage) > tileCost) return [plain];

  const start = margins.map(([before], axis) => graph.int(before + (axis === marching?.axis ? marching.warmUp : 0)));
  const tiles = domain.map((size, axis) => {
    const inside = graph.apply(
      "max",
      graph.apply("sub", graph.plus(size, -margins[axis][1]), start[axis]),
      graph.int(0),
    );
    return graph.apply("div", inside, graph.int(cells[axis]));
  });
  const box = tiles.map((count, axis) => graph.apply("mul", count, graph.int(cells[axis])));
  const strides = cells.map((n, axis) => (axis === marching?.axis ? schedule.march : n));
  const grid = tiles.map((count, axis) => (axis === marching?.axis ? graph.blocks(count, schedule.march) : count));
  const offsets = graph.unflatten(grid, thread).map((k, axis) => graph.apply("mul", k, graph.int(strides[axis])));
  const facts = interiorFacts(
    graph,
    domain,
    margins.map(([before, after], axis) => [before, after + cells[axis] - 1]),
  );
  const origin = offsets.map((offset, axis) => graph.apply("add", start[axis], offset));
  let interior: Launch = {
    part: "interior",
    stage: body,
    thread,
    threads: graph.product(grid),
    origin,
    facts,
    cells: strides,
  };
  if (marching) {
    const rows = graph.apply(
      "min",
      graph.apply("sub", box[marching.axis], offsets[marching.axis]),
      graph.int(schedule.march),
    );
    interior = marched(graph, interior, marching, rows);
  } else if (margins.flat().every((n) => n === 0) && countOf(long) === 1) return [{ ...interior, part: "cells" }];
  const outside = graph.apply("sub", graph.product(domain), graph.product(box));
  return [
    interior,
    { ...everywhere, part: "rim", threads: outside, origin: rimCell(graph, domain, start, box, thread) },
  ];
}
