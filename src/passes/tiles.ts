/**
 * Spreads a stage over threads. The interior is cut into tiles: a thread computes several cells, sharing their loads and
 * subexpressions, with every clamp, wrap and edge test proved away. The rim is what is left, one cell a thread.
 */
import { Facts, simplify } from "../ir/facts.js";
import type { Graph } from "../ir/graph.js";
import {
  cellNodes,
  constantOf,
  costOf,
  isCellLoop,
  type CellLoop,
  type Linear,
  type Scalar,
  type Shape,
  type Variable,
} from "../ir/nodes.js";
import { atIndices } from "../ir/rewrite.js";
import { BINS } from "./exact-sums.js";
import { stageRoots, type Stage } from "./plan.js";
import type { Schedule } from "./schedule.js";

/** The widest rim. A test further from the edge stays in the interior. */
const MAX_MARGIN = 16;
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
}

/** Cells left out before and after the interior, along each axis. */
type Margins = [before: number, after: number][];

function interiorFacts(graph: Graph, domain: Shape, margins: Margins): Facts {
  return domain.reduce(
    (facts, extent, axis) => facts.withPosition(graph.index(axis), extent, ...margins[axis]),
    new Facts(),
  );
}

function scalarsOf({ stores, failure }: Stage, zero: Scalar): Scalar[] {
  return [failure ?? zero, ...stores.flatMap(({ value, when, indices }) => [value, when, ...indices])];
}

/** A stage that does the work of several copies of `stage`, each given as its scalars. */
function joined(graph: Graph, stage: Stage, copies: readonly (readonly Scalar[])[]): Stage {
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
function tiled(graph: Graph, stage: Stage, cells: readonly number[], whole: readonly boolean[] = []): Stage {
  const scalars = scalarsOf(stage, graph.int(0));
  const copies = Array.from({ length: cells.reduce((a, b) => a * b, 1) }, (_, k) => {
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

function cost(stage: Stage): number {
  return costOf(stageRoots(stage)) + 4 * stage.stores.length;
}

/** Whether knowing the index along an axis removes most of the work, as it does for the directions of a lattice. */
function foldsAway(graph: Graph, stage: Stage, axis: number, length: number): boolean {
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
function fittedTile(graph: Graph, cell: Stage, wanted: readonly number[], most: number): [readonly number[], Stage] {
  const countOf = (cells: readonly number[]): number => cells.reduce((a, b) => a * b, 1);
  const pairs = wanted.map((_, axis) => wanted.map((n, other) => (other === axis ? Math.min(n, 2) : 1)));
  let shared: number[] | undefined;
  for (let cells = wanted; countOf(cells) > 1;) {
    // Sharing seldom saves more than three quarters, so a tile far too large is not even built.
    const tile = countOf(cells) * cost(cell) <= 4 * most ? tiled(graph, cell, cells) : undefined;
    if (tile && cost(tile) <= most) return [cells, tile];
    if (cost(cell) > most) break;
    shared ??= pairs.map((pair) => 2 * cost(cell) - cost(tiled(graph, cell, pair)));
    const losses = cells.map((n, axis) => (n > 1 ? (1 + (shared as number[])[axis]) / n : Infinity));
    const axis = losses.lastIndexOf(Math.min(...losses));
    cells = cells.with(axis, Math.ceil(cells[axis] / 2));
  }
  return [wanted.map(() => 1), cell];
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
  // Beside a cell this costly the boundary logic is nothing, and a second shader would double the time to compile.
  const [inner, margins] =
    schedule.interior && cost(stage) <= tileCost
      ? withoutEdges(graph, column)
      : [column, domain.map((): Margins[number] => [0, 0])];

  const wanted = hasLoop ? [] : [...schedule.cells];
  const [long, tile] = fittedTile(
    graph,
    inner,
    domain.map((_, axis) => (whole[axis] ? 1 : (wanted.shift() ?? 1))),
    tileCost,
  );
  const cells = long.map((n, axis) => short[axis] ?? n);
  const tiles = domain.map((size, axis) => {
    const inside = graph.apply("max", graph.plus(size, -margins[axis][0] - margins[axis][1]), graph.int(0));
    return graph.apply("div", inside, graph.int(cells[axis]));
  });
  const start = margins.map(([before]) => graph.int(before));
  const origin = graph
    .unflatten(tiles, thread)
    .map((k, axis) => graph.apply("add", start[axis], graph.apply("mul", k, graph.int(cells[axis]))));
  const facts = interiorFacts(
    graph,
    domain,
    margins.map(([before, after], axis) => [before, after + cells[axis] - 1]),
  );
  const interior: Launch = {
    part: "interior",
    stage: tile,
    thread,
    threads: graph.product(tiles),
    origin,
    facts,
    cells,
  };
  if (margins.flat().every((n) => n === 0) && long.every((n) => n === 1)) return [{ ...interior, part: "cells" }];
  const box = tiles.map((count, axis) => graph.apply("mul", count, graph.int(cells[axis])));
  const outside = graph.apply("sub", graph.product(domain), graph.product(box));
  return [
    interior,
    { ...everywhere, part: "rim", threads: outside, origin: rimCell(graph, domain, start, box, thread) },
  ];
}
