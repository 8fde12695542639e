/**
 * Computes a loop's writes for all iterations at once. A write that needs none of its own earlier values becomes a map with
 * one more axis. A recurrence becomes a scan along that axis, whose lanes are the other axes.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, constantOf, isCellLoop, isInCell, sameNodes } from "../../ir/nodes.js";
import type { ArrayNode, Node, Read, Scalar, Scan, Shape, Slot, Variable } from "../../ir/nodes.js";
import { atIndices, rewrite, substitute } from "../../ir/rewrite.js";
import type { Dependences } from "./dependences.js";
import { FEW, fitsWithin, longAxes } from "./sizes.js";
import { pointOf, type Write } from "./writes.js";

/** Thrown where running all iterations at once would be slower, or take far more memory. */
export class BetterInTurn {}

/** A loop whose number of iterations is known at the call. */
export interface Iterations {
  readonly counter: Variable;
  readonly count: Scalar;
  /** Whether an iteration runs. */
  readonly active: Scalar;
  readonly isInside: (node: Node) => boolean;
  readonly initial: ReadonlyMap<Slot, ArrayNode>;
}

/** What a write gave at a point, in an iteration. */
type Values = (point: readonly Scalar[], iteration: Scalar) => Scalar;

/** The variables of a recurrence: for each write, its values of 1, 2, … iterations ago. */
type State = Map<Write, Variable[]>;

export class Lifter {
  private readonly graph: Graph;
  private readonly loop: Iterations;
  private readonly dependences: Dependences;
  private readonly values = new Map<Write, Values>();
  private readonly folds = new Map<Write, Scalar>();
  private readonly temporaries = new Map<Node, ArrayNode | Scan>();

  constructor(graph: Graph, loop: Iterations, dependences: Dependences) {
    this.graph = graph;
    this.loop = loop;
    this.dependences = dependences;
  }

  /** Scalars of a cell with `rank` axes, as those of a cell that has the iteration for one more. */
  lifted(roots: readonly Scalar[], rank: number): Scalar[] {
    return this.inIteration(this.resolved(roots), this.graph.index(rank));
  }

  /** What a write gives in each iteration, as the value of a cell with one more axis. */
  everyValue(write: Write, isRead: boolean): Scalar {
    const rank = write.domain.length;
    return isRead
      ? this.valuesOf(write)(this.graph.indices(rank), this.graph.index(rank))
      : this.lifted([write.value], rank)[0];
  }

  /** What a write that stays in place has left. If nothing else reads its earlier values, they are not stored. */
  lastValue(write: Write, isRead: boolean): Scalar {
    const { graph, loop } = this;
    const own = graph.indices(write.domain.length);
    const cycle = this.dependences.cycleOf(write);
    if (!isRead && cycle.length > 0)
      return graph.read(graph.map(write.domain, this.folded(cycle).get(write) as Scalar), own);
    const last = graph.plus(loop.count, -1);
    const value = isRead ? this.valuesOf(write)(own, last) : this.inIteration(this.resolved([write.value]), last)[0];
    return graph.apply("select", graph.apply("lt", graph.int(0), loop.count), value, this.initialOf(write));
  }

  private inIteration(scalars: readonly Scalar[], iteration: Scalar): Scalar[] {
    return substitute(this.graph, scalars, [this.loop.counter], [iteration]);
  }

  private initialOf({ slot, indices }: Write): Scalar {
    return this.graph.read(this.loop.initial.get(slot) as ArrayNode, indices);
  }

  /** An array with an axis for the iterations must be no larger than what the loop writes in all. */
  private requireRoom(shape: Shape): void {
    const moving = [...this.dependences.writes.values()].flat().filter((write) => this.dependences.motionOf(write));
    if (longAxes(shape).length > 0 && !moving.some(({ domain }) => fitsWithin(shape, domain))) throw new BetterInTurn();
  }

  /** The scalars in terms of the counter, with nothing else from inside the loop. */
  private resolved(roots: readonly Scalar[], state?: State): Scalar[] {
    const { graph } = this;
    const { isInside, counter, active } = this.loop;
    const leave = (node: Node, original: Node): Node | undefined => {
      // An iteration that does not run has any data, on which a loop might not end.
      if (node.kind === "loop" && node.count?.known !== "call")
        return graph.loop({ ...node, condition: graph.apply("and", active, node.condition) });
      if (node.kind === "reduce" && node.count.known !== "call")
        return graph.reduce({ ...node, count: graph.apply("select", active, node.count, graph.int(0)) });
      if (node.kind !== "read" || !isInside(node.array)) return undefined;
      if (node.array.kind === "slot") return this.before(node, original as Read, state);
      return graph.read(this.temporary(node.array), [...node.indices, counter]);
    };
    return roots.map(rewrite(graph, roots, { enter: (node) => isInCell(node) && isInside(node), leave }));
  }

  /** An element of a carried array, at the start of the iteration. */
  private before({ array, indices }: Read, original: Read, state?: State): Scalar {
    const { graph, dependences } = this;
    const { counter, initial } = this.loop;
    const slot = array as Slot;
    return (dependences.sourcesOf(slot, original.indices) ?? []).reduce(
      (older, { write, distance }) => {
        const iteration = graph.plus(counter, -distance);
        const region = dependences.regionOf(write);
        const then = { ...region, indices: this.inIteration(region.indices, iteration) };
        const { point, hits } = pointOf(graph, then, dependences.coordinates(slot, indices)) as NonNullable<
          ReturnType<typeof pointOf>
        >;
        const exists = graph.apply("le", graph.int(distance), counter);
        const variables = state?.get(write);
        if (!variables)
          return graph.apply("select", graph.apply("and", exists, hits), this.valuesOf(write)(point, iteration), older);
        if (!dependences.staysInLane(write, distance, indices)) throw new BetterInTurn();
        while (variables.length < distance) variables.push(graph.variable(slot.type, "device", slot.name));
        // A write that stays in place starts from the array's own value. A lane is always inside its own domain.
        const inLane = sameNodes(then.indices, dependences.coordinates(slot, indices)) ? graph.true : hits;
        return graph.apply(
          "select",
          dependences.motionOf(write) ? graph.apply("and", exists, inLane) : inLane,
          variables[distance - 1],
          older,
        );
      },
      graph.read(initial.get(slot) as ArrayNode, indices),
    );
  }

  private temporary(array: ArrayNode): ArrayNode {
    const { graph } = this;
    const node = array.kind === "arrayResult" ? (array.of as Scan) : array;
    if (!this.temporaries.has(node)) {
      this.requireRoom(array.shape);
      const shape = [...array.shape, this.loop.count];
      this.temporaries.set(
        node,
        node.kind === "map"
          ? graph.map(shape, this.lifted([node.body], array.shape.length)[0])
          : this.liftedScan(node as Scan),
      );
    }
    const made = this.temporaries.get(node) as ArrayNode | Scan;
    return made.kind === "scan" && array.kind === "arrayResult"
      ? graph.arrayResult(made, array.position)
      : (made as ArrayNode);
  }

  private liftedScan(scan: Scan): Scan {
    const { graph, loop } = this;
    const lifted = (scalars: readonly Scalar[]): Scalar[] => this.lifted(scalars, scan.lanes.length);
    return graph.scan({
      ...scan,
      shape: [...scan.shape, loop.count],
      lanes: [...scan.lanes, loop.count],
      position: lifted([...scan.position, loop.counter]),
      element: lifted(scan.element),
      combined: lifted(scan.combined),
      seed: scan.seed && { ...scan.seed, values: lifted(scan.seed.values) },
    });
  }

  private valuesOf(write: Write): Values {
    const { graph, loop } = this;
    if (!this.values.has(write)) {
      this.requireRoom(write.domain);
      const cycle = this.dependences.cycleOf(write);
      const stored =
        cycle.length > 0
          ? this.scanned(cycle)
          : new Map([
              [write, graph.map([...write.domain, loop.count], this.lifted([write.value], write.domain.length)[0])],
            ]);
      for (const [own, array] of stored)
        this.values.set(own, (point, iteration) => graph.read(array, [...point, iteration]));
    }
    return this.values.get(write) as Values;
  }

  /** The values of a recurrence, with the temporaries that are part of it written out. */
  private inlined(cycle: readonly Write[]): Scalar[] {
    const { graph, dependences } = this;
    const isPart = (node: Node): boolean =>
      this.loop.isInside(node) && cycle.some((write) => dependences.needsOf(node)?.has(write));
    const leave = (node: Node, original: Node): Node | undefined => {
      if (node.kind !== "read" || node.array.kind === "slot" || !isPart((original as Read).array)) return undefined;
      if (node.array.kind !== "map") throw new BetterInTurn();
      return atIndices(graph, [node.array.body], node.indices)[0];
    };
    const values = cycle.map(({ value }) => value);
    const inlined = values.map(rewrite(graph, values, { enter: this.loop.isInside, leave }));
    // One thread would take every iteration of both loops.
    const isLong = (node: Node): boolean =>
      isCellLoop(node) && (constantOf(node.count ?? this.loop.counter) ?? Infinity) > FEW;
    if (cellNodes(inlined).some(isLong) || !cycle.every(({ domain }) => sameNodes(domain, cycle[0].domain)))
      throw new BetterInTurn();
    return inlined;
  }

  /** One step of a recurrence, in the iteration `at`. `firsts` are the positions of each write's newest value. */
  private step(
    cycle: readonly Write[],
    at: Variable,
  ): { state: Variable[]; seed: Scalar[]; next: Scalar[]; firsts: number[] } {
    const { graph } = this;
    const state: State = new Map(
      cycle.map((write) => [write, [graph.variable(write.slot.type, "device", write.slot.name)]]),
    );
    const values = this.inIteration(this.resolved(this.inlined(cycle), state), at);
    const variables = [...state.values()];
    const seedOf = (write: Write): Scalar =>
      this.dependences.motionOf(write) ? graph.zero(write.slot.type) : this.initialOf(write);
    return {
      state: variables.flat(),
      seed: cycle.flatMap((write, k) => variables[k].map(() => seedOf(write))),
      next: variables.flatMap((own, k) => [values[k], ...own.slice(0, -1)]),
      firsts: variables.map((own) => variables.flat().indexOf(own[0])),
    };
  }

  private scanned(cycle: readonly Write[]): Map<Write, ArrayNode> {
    const { graph } = this;
    const { count } = this.loop;
    const [counter, at] = [graph.counter("device", count), graph.counter("device", count)];
    const { state, seed, next, firsts } = this.step(cycle, at);
    const lanes = cycle[0].domain;
    const scan = graph.scan({
      ...{ order: "left", lanes, shape: [...lanes, count], position: [...graph.indices(lanes.length), counter] },
      ...{ count, counter, element: [counter], left: state, right: [at], combined: next },
      seed: { when: graph.true, values: seed },
    });
    return new Map(cycle.map((write, k) => [write, graph.arrayResult(scan, firsts[k])]));
  }

  /** Each lane as a loop of its own. With many lanes it must be a sum over an array, and not a loop over time. */
  private folded(cycle: readonly Write[]): ReadonlyMap<Write, Scalar> {
    const { graph, folds } = this;
    if (folds.has(cycle[0])) return folds;
    const { count } = this.loop;
    const counter = graph.counter("device", count);
    const { state, seed, next, firsts } = this.step(cycle, counter);
    const runsOverArray = cellNodes(next).some((node) => node.kind === "read" && node.free.includes(counter));
    const lanes = longAxes(cycle[0].domain).length;
    if (lanes > Number(runsOverArray)) throw new BetterInTurn();
    const loop = graph.countedLoop(counter, count, state, seed, next);
    cycle.forEach((write, k) => folds.set(write, graph.result(loop, firsts[k])));
    return folds;
  }
}
