/** Writes the phase and the stores of a loop that runs in blocks. `blocks.ts` chooses the loops and the blocks' sizes. */
import type { Graph } from "../../ir/graph.js";
import { type ArrayNode, type Loop, type Node, type Read, type Scalar, type Variable } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { replaceInCell, substitute } from "../../ir/rewrite.js";
import { costOf } from "../../passes/backend.js";
import { stageNodes, type Stage, type Store } from "../../plan/plan.js";
import { countOf, scalarsOf, stageFromCopies } from "../../plan/rewrite-stage.js";
import { powerOfTwoBelow, split, wordsOf } from "./cooperation.js";
import type { GpuBackend, Launch } from "./form.js";
import { positionIn } from "./geometry.js";
import { LANES, type Vectors } from "./vectors.js";

/** The most iterations that are written out in a row, and the most code for them. */
const UNROLLED_ITERATIONS = 8;
const UNROLLED_COST = 400;

/** A load in the loop. */
export interface Load {
  readonly read: Read;
  /** Which of the long axes it depends on, if any. */
  readonly side?: number;
  /** Whether the counter goes along memory. */
  readonly isAlongCounter: boolean;
}

/** A stage whose one loop can run in blocks, over one or two long axes. */
export interface SharedLoop {
  readonly stage: Stage;
  readonly loop: Loop;
  readonly count: Scalar;
  readonly axes: readonly number[];
  readonly loads: readonly Load[];
}

/** A workgroup's block of cells. Each list has one number for each long axis. */
export interface Blocking {
  readonly part: Launch["part"];
  readonly workgroup: number;
  readonly threads: readonly number[];
  /** The cells of one thread. */
  readonly cells: readonly number[];
  /** The iterations of one round. */
  readonly depth: number;
}

export function extentOf({ threads, cells }: Omit<Blocking, "depth">, side: number | undefined): number {
  return side === undefined ? 1 : threads[side] * cells[side];
}

/** The elements that a thread reads at once from a load's block: a vector of them, or one. */
function lanesOf({ cells }: Omit<Blocking, "depth">, { side, read }: Load): number {
  return side !== undefined && cells[side] >= LANES && wordsOf(read.type) === 1 ? LANES : 1;
}

/** The elements from one iteration to the next in a load's block. Padding spreads the stores of a column over the banks. */
export function pitchOf(blocking: Omit<Blocking, "depth">, load: Load): number {
  const padding = load.isAlongCounter && load.side !== undefined ? lanesOf(blocking, load) : 0;
  return extentOf(blocking, load.side) + padding;
}

/** A thread's cells are apart, so that its neighbours store beside it. */
export class BlockCode {
  private readonly graph: Graph;
  private readonly shared: SharedLoop;
  private readonly blocking: Blocking;
  private readonly thread: Variable;
  /** The workgroups along each axis of the domain, and the first cell of this one. */
  private readonly grid: readonly Scalar[];
  private readonly corner: readonly Scalar[];
  /** The thread's number in its workgroup, and its position there along each long axis. */
  private readonly own: Scalar;
  private readonly local: readonly Scalar[];
  /** Each of the thread's cells, by its number along each long axis. */
  private readonly cells: readonly (readonly number[])[];
  private readonly blocks: readonly ArrayNode[];

  constructor(graph: Graph, shared: SharedLoop, blocking: Blocking, thread: Variable) {
    this.graph = graph;
    this.shared = shared;
    this.blocking = blocking;
    this.thread = thread;
    const { workgroup, threads, cells, depth } = blocking;
    const extents = this.alongAxes((side) => extentOf(blocking, side), 1);
    this.grid = shared.stage.domain.map((size, axis) => graph.blocks(size, extents[axis]));
    const group = positionIn(graph, this.grid, graph.apply("div", thread, graph.int(workgroup)));
    this.corner = group.map((position, axis) => this.scaled(position, extents[axis]));
    [this.own] = split(graph, thread, workgroup);
    this.local = split(graph, this.own, threads[0]).slice(0, threads.length);
    this.cells = Array.from({ length: countOf(cells) }, (_, k) => [k % cells[0], Math.floor(k / cells[0])]);
    this.blocks = shared.loads.map((load) => {
      const { type, name = "temporary" } = load.read.array;
      return graph.slot(type, [graph.int(depth * pitchOf(blocking, load))], `${name}_block`);
    });
  }

  get workgroups(): Scalar {
    return this.graph.product(this.grid);
  }

  launch(backend: GpuBackend): Launch & { vectors: Vectors } {
    const { graph, shared, blocking, thread } = this;
    const { part, workgroup, cells, depth } = blocking;
    // A product starts from its first term, so its loop loads from the second. Shifting the rounds puts each on one line.
    const aligned = shared.loads.find(({ side, isAlongCounter }) => isAlongCounter && side !== undefined);
    const shift = aligned ? linearOf(aligned.read.indices[0]).constant & (depth - 1) : 0;
    const count = graph.blocks(graph.plus(shared.count, shift), depth);
    const counter = graph.counter("device", count, "round");
    const start = graph.plus(this.scaled(counter, depth), -shift);
    const carried = this.newTotals();
    const init = this.cells.flatMap((cell) => this.inCell(cell, shared.loop.init as Scalar[]));
    const totals = { carried, init, next: this.afterRound(carried, start, backend) };
    const fill = { domain: [], stores: shared.loads.flatMap((load, k) => this.loadInto(this.blocks[k], load, start)) };
    const offsets = this.alongAxes((side) => this.local[side], graph.int(0));
    return {
      part,
      workgroup,
      thread,
      threads: this.scaled(this.workgroups, workgroup),
      origin: this.corner.map((first, axis) => graph.apply("add", first, offsets[axis])),
      cells: this.alongAxes((side) => cells[side], 1),
      phases: [{ fill, loop: { counter, count, totals } }],
      stage: this.finalStage(carried),
      vectors: {
        arrays: new Set(this.blocks.filter((_, k) => lanesOf(blocking, shared.loads[k]) === LANES)),
        laneOf: (_, [place]) => linearOf(place).constant % LANES,
      },
    };
  }

  private get hasCells(): Scalar {
    return this.graph.apply("lt", this.own, this.graph.int(countOf(this.blocking.threads)));
  }

  private alongAxes<T>(ofSide: (side: number) => T, other: T): T[] {
    const { stage, axes } = this.shared;
    return stage.domain.map((_, axis) => (axes.includes(axis) ? ofSide(axes.indexOf(axis)) : other));
  }

  private scaled(value: Scalar, factor: number): Scalar {
    return this.graph.apply("mul", value, this.graph.int(factor));
  }

  private newTotals(): Variable[] {
    return this.cells.flatMap(() =>
      this.shared.loop.carried.map(({ type, name }) => this.graph.variable(type, "device", name)),
    );
  }

  /** Scalars for one of the thread's cells. `replaced` has the values of other nodes there. */
  private inCell(
    cell: readonly number[],
    scalars: readonly Scalar[],
    replaced: Iterable<readonly [Node, Scalar]> = [],
  ): Scalar[] {
    const { graph } = this;
    const values = new Map(replaced);
    this.shared.axes.forEach((axis, side) => {
      const offset = cell[side] * this.blocking.threads[side];
      values.set(graph.index(axis), graph.plus(graph.index(axis), offset));
    });
    return replaceInCell(graph, scalars, values);
  }

  /** Neighbouring threads load neighbouring elements. In the block, each thread's cells lie side by side. */
  private loadInto(block: ArrayNode, load: Load, start: Scalar): Store[] {
    const { graph, shared, blocking } = this;
    const { read, side, isAlongCounter } = load;
    const { workgroup, depth } = blocking;
    const [threads, cells] = side === undefined ? [1, 1] : [blocking.threads[side], blocking.cells[side]];
    const axes = side === undefined ? [] : [shared.axes[side]];
    const valueAt = (step: Scalar, offset: Scalar): Scalar => {
      const indices = axes.map((axis) => graph.apply("add", this.corner[axis], offset));
      const binders = [shared.loop.counter, ...axes.map((axis) => graph.index(axis))];
      return substitute(graph, [read], binders, [graph.apply("add", start, step), ...indices])[0];
    };
    const lanes = lanesOf(blocking, load);
    const stores = (threads * cells) / lanes;
    const [width, height] = isAlongCounter ? [depth, stores] : [stores, depth];
    const [column, row] = split(graph, this.own, width);
    return Array.from({ length: Math.ceil((width * height) / workgroup) }, (_, turn) => {
      const fast = graph.plus(column, (turn * workgroup) % width);
      const slow = graph.plus(row, Math.floor((turn * workgroup) / width));
      const [step, store] = isAlongCounter ? [fast, slow] : [slow, fast];
      const [owner, part] = split(graph, store, threads);
      const first = this.scaled(part, lanes);
      const [value, ...others] = Array.from({ length: lanes }, (_, lane) =>
        valueAt(step, graph.apply("add", owner, this.scaled(graph.plus(first, lane), threads))),
      );
      const across = graph.apply("add", this.scaled(owner, cells), first);
      const place = graph.apply("add", this.scaled(step, pitchOf(blocking, load)), across);
      const when = graph.apply("lt", slow, graph.int(height));
      return { array: block, indices: [place], value, when, lanes: lanes > 1 ? others : undefined };
    });
  }

  /** The totals after the iteration `start + step`. */
  private afterIteration(totals: readonly Scalar[], start: Scalar, step: Scalar): Scalar[] {
    const { graph, blocking } = this;
    const { loop, loads } = this.shared;
    return this.cells.flatMap((cell, k) => {
      const loaded = loads.map((load, which): [Node, Scalar] => {
        const { read, side } = load;
        const across =
          side === undefined
            ? graph.int(0)
            : graph.plus(this.scaled(this.local[side], blocking.cells[side]), cell[side]);
        return [
          read,
          graph.read(this.blocks[which], [graph.apply("add", this.scaled(step, pitchOf(blocking, load)), across)]),
        ];
      });
      const before = loop.carried.map((variable, part): [Node, Scalar] => [
        variable,
        totals[k * loop.carried.length + part],
      ]);
      return this.inCell(cell, loop.next as Scalar[], [
        ...loaded,
        ...before,
        [loop.counter, graph.apply("add", start, step)],
      ]);
    });
  }

  /** A loop that takes `totals` through `count` groups of `size` iterations, from `start + from`. */
  private afterGroups(totals: readonly Scalar[], start: Scalar, from: Scalar, count: Scalar, size: number): Scalar[] {
    const { graph } = this;
    const counter = graph.counter("device", count);
    const carried = this.newTotals();
    let next: readonly Scalar[] = carried;
    for (let k = 0; k < size; k++)
      next = this.afterIteration(next, start, graph.plus(graph.apply("add", from, this.scaled(counter, size)), k));
    const loop = graph.countedLoop(counter, count, carried, totals, next);
    return carried.map((_, part) => graph.result(loop, part));
  }

  /** The first and last rounds may be short, so the iterations that fill no group have a loop of their own. */
  private afterRound(totals: readonly Scalar[], start: Scalar, backend: GpuBackend): Scalar[] {
    const { graph, shared } = this;
    const depth = graph.int(this.blocking.depth);
    const from = graph.apply("max", graph.apply("sub", graph.int(0), start), graph.int(0));
    const to = graph.apply("min", graph.apply("sub", shared.count, start), depth);
    const length = graph.apply("min", graph.apply("max", graph.apply("sub", to, from), graph.int(0)), depth);
    const ownLength = graph.apply("select", this.hasCells, length, graph.int(0));
    const cost = costOf(this.afterIteration(totals, start, from), backend);
    const size = powerOfTwoBelow(Math.max(1, Math.min(UNROLLED_ITERATIONS, UNROLLED_COST / cost)));
    const [rest, groups] = split(graph, ownLength, size);
    const grouped = this.afterGroups(totals, start, from, groups, size);
    return size === 1
      ? grouped
      : this.afterGroups(grouped, start, graph.apply("add", from, this.scaled(groups, size)), rest, 1);
  }

  /** The stores of each cell that lies in the domain. */
  private finalStage(totals: readonly Scalar[]): Stage {
    const { graph } = this;
    const { stage, loop, axes } = this.shared;
    const isInside = graph.all([
      this.hasCells,
      ...axes.map((axis) => graph.apply("lt", graph.index(axis), stage.domain[axis])),
    ]);
    const stores = stage.stores.map((store) => ({ ...store, when: graph.apply("and", isInside, store.when) }));
    const scalars = scalarsOf({ ...stage, stores }, graph.int(0));
    const results = stageNodes(stage)
      .filter((node) => node.kind === "result")
      .filter(({ of }) => of === loop);
    const copies = this.cells.map((cell, k) =>
      this.inCell(
        cell,
        scalars,
        results.map((result) => [result, totals[k * loop.carried.length + result.position]]),
      ),
    );
    return stageFromCopies(graph, stage, copies);
  }
}
