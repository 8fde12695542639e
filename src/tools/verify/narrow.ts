/**
 * Follows a mismatch between the back ends back to the first operation whose operands agree and whose results do not.
 * It bisects the iterations of a loop, the halves of a tree, and the operations of a cell.
 */
import type { Part } from "../../derivatives/flows.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isInCell, isOp, isScalar, reachable, replayedParts } from "../../ir/nodes.js";
import type {
  ArrayNode,
  ArrayResult,
  Kernel,
  Loop,
  Node,
  Reduce,
  Result,
  Scalar,
  ScalarType,
  Scan,
  Shape,
  Tally,
  Update,
} from "../../ir/nodes.js";
import { atIndices, combination, elementAt, substitute } from "../../ir/rewrite.js";
import { ArgumentError, KernelError } from "../../runtime/host/arguments.js";
import { valuesOf } from "../../runtime/numerics/formats.js";
import { differsAt, firstDifference, OutOfTime, type Probes } from "./probes.js";
import { countOf, indicesAt, type Iteration } from "../show.js";

export interface Culprit {
  /** An operation or a read, or else the smallest thing that was seen to differ. */
  readonly node: Node;
  readonly type: ScalarType;
  /** Absent if it was not narrowed down to one operation. */
  readonly operands?: readonly { readonly type: ScalarType; readonly value: number }[];
  readonly cpu: number;
  readonly gpu: number;
  /** From 1, in the array or the update that it computes. */
  readonly cell: readonly number[];
  /** The iteration that each loop around it is in. */
  readonly iterations: readonly Iteration[];
}

/** One point of a domain. */
interface Point {
  readonly domain: Shape;
  readonly sizes: readonly number[];
  readonly offset: number;
}

const NO_CELL: Point = { domain: [], sizes: [], offset: 0 };

const resultsOf = (graph: Graph, loop: Loop): Part[] =>
  loop.carried.map((it, k) => (isArray(it) ? graph.arrayResult(loop, k) : graph.result(loop, k)));

/** The least n from 1 for which something holds, given that it goes on holding. */
async function leastWhere(holds: (n: number) => Promise<boolean>): Promise<number | undefined> {
  let [low, high] = [0, 1];
  for (; !(await holds(high)); [low, high] = [high, 2 * high]) if (high >= 2 ** 30) return undefined;
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (await holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}

class Search {
  /** The best answer so far. */
  found?: Culprit;
  private readonly probes: Probes;
  private readonly graph: Graph;
  private iterations: Culprit["iterations"] = [];

  constructor(probes: Probes) {
    this.probes = probes;
    this.graph = probes.graph;
  }

  /** Searches an array if it differs, at `offset` or else at its first difference. Says whether it does. */
  async searchArray(node: ArrayNode, offset?: number): Promise<boolean> {
    const observed = await this.probes.observe(node);
    const at = offset !== undefined && differsAt(observed, offset) ? offset : firstDifference(observed);
    if (at < 0) return false;
    const point = { domain: node.shape, sizes: observed.shape, offset: at };
    this.recordCulprit(
      node.kind === "map" && node.body.children.length > 0 ? node.body : node,
      observed.cpu[at],
      observed.gpu[at],
      point,
    );
    if (node.kind === "map") await this.searchCell(node.body, point);
    else if (node.kind === "update") await this.searchUpdate(node, at);
    else if (node.kind === "arrayResult") await this.searchCompound(node, point);
    return true;
  }

  private recordCulprit(node: Part, cpu: number, gpu: number, { sizes, offset }: Point): Culprit {
    return (this.found = {
      node,
      type: node.type,
      cpu,
      gpu,
      cell: indicesAt(sizes, offset),
      iterations: this.iterations,
    });
  }

  private async searchAny(parts: readonly Part[], point: Point): Promise<boolean> {
    for (const part of parts)
      if (await (isArray(part) ? this.searchArray(part) : this.searchScalar(part, point))) return true;
    return false;
  }

  private async searchUpdate({ base, domain, indices, value, previous }: Update, offset: number): Promise<unknown> {
    if (differsAt(await this.probes.observe(base), offset)) return this.searchArray(base, offset);
    // Each point of a deposit is tried as if it were the first to reach its element.
    const first = previous ? substitute(this.graph, [value], [previous], [this.graph.read(base, indices)]) : [value];
    const maps = [...indices, ...first].filter(({ known }) => known !== "call").map((it) => this.graph.map(domain, it));
    return this.searchAny([...maps, base], NO_CELL);
  }

  private async searchCompound({ of, position }: ArrayResult, point: Point): Promise<unknown> {
    if (of.kind === "loop") return this.searchLoop(of, NO_CELL);
    if (of.kind === "scan") return this.searchScan(of, position, point);
    if (await this.searchScalar(of.condition, NO_CELL)) return true;
    const [holds] = await this.valuesOnCpu([of.condition], NO_CELL);
    return this.searchArray((holds ? of.yes : of.no)[position], point.offset);
  }

  /** What the reference gives at a point. */
  private async valuesOnCpu(nodes: readonly Scalar[], { sizes, offset }: Point): Promise<number[]> {
    const { graph } = this;
    if (nodes.length === 0) return [];
    const there = atIndices(
      graph,
      nodes,
      indicesAt(sizes, offset).map((index) => graph.int(index - 1)),
    );
    return (await this.probes.onCpu(there.map((node) => graph.map([], node)))).map(({ data }) => valuesOf(data)[0]);
  }

  private async differs(node: Scalar, point: Point): Promise<boolean> {
    if (node.kind !== "operation" && node.kind !== "read" && node.kind !== "result") return false;
    const observed = await this.probes.observe(this.graph.map(point.domain, node));
    if (!differsAt(observed, point.offset)) return false;
    this.recordCulprit(node, observed.cpu[point.offset], observed.gpu[point.offset], point);
    return true;
  }

  /** Searches a scalar if it differs at a point. Says whether it does. */
  private async searchScalar(node: Scalar, point: Point): Promise<boolean> {
    if (!(await this.differs(node, point))) return false;
    await this.searchCell(node, point);
    return true;
  }

  /** The operands that affect the result at a point. An arm that is not taken may hold anything, and not the same everywhere. */
  private async liveOperands(root: Scalar, point: Point): Promise<(node: Node) => readonly Scalar[]> {
    const nodes = reachable([root], ({ kind }) => kind === "operation" || kind === "read").filter(isScalar);
    const isLazy = (node: Scalar): boolean =>
      isOp(node, "select") || (node.type === "Bool" && (isOp(node, "and") || isOp(node, "or")));
    const own = new Set(nodes.filter((node) => node.free.every((it) => root.free.includes(it))));
    const conditions = [...new Set([...own].filter(isLazy).map((node) => node.children[0] as Scalar))];
    const truths = await this.valuesOnCpu(conditions, point);
    return (node) => {
      if (node.kind !== "operation") return node.kind === "read" ? node.indices : [];
      if (!isLazy(node)) return node.args;
      const [condition, yes, no] = node.args;
      const holds = truths[conditions.indexOf(condition)] !== 0;
      return node.op === "select"
        ? [condition, holds ? yes : no]
        : holds === (node.op === "and")
          ? node.args
          : [condition];
    };
  }

  /** Bisects the operations of a scalar that differs at a point. */
  private async searchCell(root: Scalar, point: Point): Promise<unknown> {
    const operandsOf = await this.liveOperands(root, point);
    const dependenciesOf = (top: Scalar): Scalar[] => {
      const dependencies = new Set([top]);
      for (const node of dependencies) for (const operand of operandsOf(node)) dependencies.add(operand);
      return [...dependencies].sort((a, b) => a.id - b.id);
    };
    // Integer arithmetic on indices is tested only where it is an operand of the last suspect.
    const isLikely = (node: Scalar): boolean =>
      node.children.length > 0 &&
      cellNodes([node]).some((it) => !isInCell(it) || ("type" in it && it.type.startsWith("Float")));
    const cleared = new Set(dependenciesOf(root).filter((node) => !isLikely(node)));
    let suspect = root;
    for (;;) {
      const open = dependenciesOf(suspect).filter((node) => node !== suspect && !cleared.has(node));
      let earlier: Scalar | undefined;
      for (const node of open.length > 0 ? [open[open.length >> 1]] : operandsOf(suspect)) {
        if (await this.differs(node, point)) earlier ??= node;
        else for (const it of dependenciesOf(node)) cleared.add(it);
        if (earlier) break;
      }
      if (!earlier && open.length === 0) break;
      suspect = earlier ?? suspect;
    }
    return this.searchLeaf(suspect, point);
  }

  /** Searches a scalar that differs although its operands do not. */
  private async searchLeaf(node: Scalar, point: Point): Promise<unknown> {
    if (node.kind === "result") return this.searchResult(node, point);
    const operands = node.kind === "operation" ? node.args : [];
    if (node.kind === "read" && node.array.kind !== "input") {
      const [offset] = await this.valuesOnCpu([this.graph.offset(node.array.shape, node.indices)], point);
      return this.searchArray(node.array, offset);
    }
    const values = await this.valuesOnCpu(operands, point);
    const found = this.found as Culprit;
    return (this.found = { ...found, node, operands: operands.map(({ type }, k) => ({ type, value: values[k] })) });
  }

  private searchResult({ of, position }: Result, point: Point): Promise<unknown> {
    if (of.kind === "loop") return this.searchLoop(of, point);
    return of.kind === "reduce" ? this.searchTree(of, position, point) : this.searchTally(of, point);
  }

  /** The least limit at which one of the parts differs. */
  private async firstLimit(parts: readonly Part[], point: Point): Promise<number | undefined> {
    const run = await this.probes.compile(
      parts.map((part) => (isArray(part) ? part : this.graph.map(point.domain, part))),
    );
    const holds = async (limit: number): Promise<boolean> =>
      (await run(limit)).some((it, k) => (isArray(parts[k]) ? firstDifference(it) >= 0 : differsAt(it, point.offset)));
    return (await holds(0)) ? 0 : leastWhere(holds);
  }

  /** Finds the first iteration after which the state differs, and searches that iteration's own work. */
  private async searchLoop(loop: Loop, point: Point): Promise<unknown> {
    const { graph } = this;
    const { counter, count, condition, carried, replay } = loop;
    const [own, other] = replayedParts(loop);
    const stateAfter = (iterations: Scalar): Part[] => {
      const cut =
        count && !replay
          ? { count: graph.apply("min", count, iterations) }
          : { condition: graph.apply("and", condition, graph.apply("lt", counter, iterations)) };
      const results = resultsOf(graph, graph.loop({ ...loop, ...cut }));
      return own.carried.map((binder) => results[carried.indexOf(binder)]);
    };
    const iterations = await this.firstLimit(stateAfter(this.probes.limit), point);
    if (!iterations) return iterations === 0 && this.searchAny(own.init, point);
    const done = graph.int(iterations - 1);
    const forward = replay && graph.apply("sub", graph.plus(count as Scalar, -1), done);
    const replayed = forward
      ? resultsOf(graph, graph.countedLoop(replay.counter, forward, other.carried, other.init, other.next))
      : [];
    // The forward pass that a derivative runs again may itself be where the difference starts.
    if (await this.searchAny(replayed, point)) return true;
    const state = [done, ...(await this.probes.asArguments([...stateAfter(done), ...replayed], point.domain))];
    const parts = substitute(graph, [condition, ...own.next], [counter, ...own.carried, ...other.carried], state);
    if (count && (await this.searchScalar(count, point))) return true;
    const backward = counter.role === "reverseIteration";
    const step = backward ? (await this.valuesOnCpu([count as Scalar], point))[0] + 1 - iterations : iterations;
    if (!loop.host || backward || counter.role === "iteration")
      this.iterations = [...this.iterations, { span: counter.span, step, backward }];
    return this.searchAny(parts, point);
  }

  /** The tree over some of the elements. */
  private subtree(of: Reduce | Scan, first: number, length: number): Scalar[] {
    const { graph } = this;
    if (length === 1) return elementAt(graph, of, graph.int(first));
    const counter = graph.counter("device", graph.int(length));
    const tree = graph.reduce({
      ...of,
      count: graph.int(length),
      counter,
      element: elementAt(graph, of, graph.plus(counter, first)),
    });
    return of.left.map((_, k) => graph.result(tree, k));
  }

  /** Searches the first element of a sequence that differs, if an array can hold them all. */
  private async searchElements(of: Reduce | Scan, { domain, sizes, offset }: Point): Promise<boolean> {
    const { graph } = this;
    if (of.count.known !== "call" || domain.length >= 4) return false;
    for (const element of elementAt(graph, of, graph.index(domain.length))) {
      const array = graph.map([...domain, graph.apply("max", of.count, graph.int(0))], element);
      const observed = await this.probes.observe(array);
      for (let at = offset; at < observed.cpu.length; at += countOf(sizes))
        if (differsAt(observed, at)) return this.searchArray(array, at);
    }
    return false;
  }

  private async searchTree(of: Reduce, position: number, point: Point): Promise<unknown> {
    if (await this.searchScalar(of.count, point)) return true;
    if (await this.searchElements(of, point)) return true;
    const [count] = await this.valuesOnCpu([of.count], point);
    if (count <= 1) return this.searchScalar(this.subtree(of, 0, 1)[position], point);
    const half = 2 ** (31 - Math.clz32(count - 1));
    const joined = combination(this.graph, of, this.subtree(of, 0, half), this.subtree(of, half, count - half));
    return this.searchScalar(joined[position], point);
  }

  private async searchTally(of: Tally, point: Point): Promise<unknown> {
    const { graph } = this;
    const some = graph.tally({ ...of, count: graph.apply("min", of.count, this.probes.limit) });
    const terms = await this.firstLimit([graph.result(some, 0)], point);
    return terms && this.searchAny(substitute(graph, [of.element], [of.counter], [graph.int(terms - 1)]), point);
  }

  /** Writes the prefix that differs as a loop, or as trees, in its own lane. */
  private async searchScan(of: Scan, position: number, { offset }: Point): Promise<unknown> {
    const { graph } = this;
    const domain = [...of.lanes, of.count];
    const along = graph.index(of.lanes.length);
    const [target] = substitute(graph, [graph.offset(of.shape, of.position)], [of.counter], [along]);
    const targets = await this.probes.observe(graph.map(domain, target));
    const sizes = targets.shape.slice(0, -1);
    const at = targets.cpu.indexOf(offset);
    const lanes = countOf(sizes);
    const point = { domain: of.lanes, sizes, offset: at % lanes };
    const length = Math.floor(at / lanes) + 1;
    const seed = of.seed && (await this.valuesOnCpu([of.seed.when], point))[0] ? of.seed.values : undefined;
    if (of.order === "left") {
      graph.span = of.span;
      const iterations = graph.int(length - Number(!seed));
      const counter = graph.counter("device", iterations);
      const next = combination(graph, of, of.left, elementAt(graph, of, graph.plus(counter, Number(!seed))));
      return this.searchLoop(
        graph.countedLoop(counter, iterations, of.left, seed ?? this.subtree(of, 0, 1), next),
        point,
      );
    }
    let prefix = seed;
    for (let first = 0, run; first < length; first += run) {
      run = 2 ** (31 - Math.clz32(length - first));
      prefix = prefix ? combination(graph, of, prefix, this.subtree(of, first, run)) : this.subtree(of, first, run);
    }
    return this.searchScalar((prefix as Scalar[])[position], point);
  }
}

/** Undefined if no piece of the kernel differs on its own. Out of time, it gives what it has found so far. */
export async function narrow(
  probes: Probes,
  { checks, outputs }: Kernel,
  differing: readonly string[],
): Promise<Culprit | undefined> {
  const search = new Search(probes);
  const wanted = outputs.filter(({ name }) => differing.includes(name));
  const roots =
    wanted.length > 0
      ? wanted.map(({ array }) => array)
      : checks.map(({ domain, failure }) => probes.graph.map(domain, failure));
  try {
    for (const root of roots) if (await search.searchArray(root)) break;
  } catch (error) {
    if (![OutOfTime, KernelError, ArgumentError].some((kind) => error instanceof kind)) throw error;
  }
  return search.found;
}
