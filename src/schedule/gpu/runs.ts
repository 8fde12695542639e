/**
 * Launches a tree or scan in which each thread takes a run of consecutive elements. Threads that loaded their own runs
 * would each touch another memory line. So neighbouring threads compute the elements of one run, and pass them on in
 * workgroup memory. A scan's results go back the same way. Each thread still combines its own run, in the same order.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isCellLoop, isOp } from "../../ir/nodes.js";
import type { ArrayNode, Reduce, Scalar, Sequence, Variable } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { atIndices, replacingResults, substitute } from "../../ir/rewrite.js";
import { costOf, type Settings } from "../../passes/backend.js";
import { stageNodes, type Stage, type Store } from "../../plan/plan.js";
import { rewriteStage } from "../../plan/rewrite-stage.js";
import {
  hasManyElements,
  LINE_WORDS,
  longAxes,
  powerOfTwoBelow,
  roomForBlocks,
  SHORTEST_RUN,
  split,
  wordsOf,
  type Cooperation,
} from "./cooperation.js";
import type { GpuBackend, Launch } from "./form.js";
import { positionAfter, positionIn } from "./geometry.js";
import type { Phase, Repeat } from "./phases.js";
import { groupTrees, unrolledScan, unrolledTree } from "../trees.js";

/** The most elements that a thread loads before it stores any, and the most code for them. */
const LOADS_AT_ONCE = 8;
const LOADS_COST = 200;

const STORES_AT_ONCE = 4;

/** One element of some thread's run, as a neighbour sees it. */
interface Visit {
  /** Its place in a block. */
  readonly place: Scalar;
  /** Whether its run belongs to a cell. */
  readonly hasCell: Scalar;
  /** Takes scalars in terms of the indices and the counter, and gives them for this element. */
  readonly at: (scalars: readonly Scalar[]) => Scalar[];
}

/** A workgroup's runs, each in one row of a block. */
class Rows {
  readonly length: number;
  readonly threads: number;
  private readonly graph: Graph;
  private readonly stage: Stage;
  private readonly thread: Variable;
  private readonly counter: Variable;

  constructor(graph: Graph, stage: Stage, thread: Variable, counter: Variable, length: number, threads: number) {
    this.graph = graph;
    this.stage = stage;
    this.thread = thread;
    this.counter = counter;
    this.length = length;
    this.threads = threads;
  }

  block({ type }: Scalar): ArrayNode {
    return this.graph.slot(type, [this.graph.int(this.threads * (this.length + 1))], "runs");
  }

  /** The place of the element at the counter, in the thread's own run. */
  ownPlace(): Scalar {
    return this.place(split(this.graph, this.thread, this.threads)[0], this.counter);
  }

  /** A loop that visits all the workgroup's elements, of which each thread takes `together` in an iteration. */
  visits(together: number): { loop: Repeat; visits: Visit[] } {
    const { graph } = this;
    const count = graph.int(this.length / together);
    const counter = graph.counter("device", count, "turn");
    const first = graph.apply("mul", counter, graph.int(together));
    return {
      loop: { counter, count },
      visits: Array.from({ length: together }, (_, k) => this.visit(graph.plus(first, k))),
    };
  }

  /** The element that the thread visits in one of `length` turns. */
  private visit(turn: Scalar): Visit {
    const { graph, stage, thread, counter, length, threads } = this;
    const [own, group] = split(graph, thread, threads);
    const [position, firstRow] = split(graph, own, length);
    const row = graph.apply("add", firstRow, graph.apply("mul", turn, graph.int(threads / length)));
    const first = graph.apply("mul", group, graph.int(threads));
    const indices = positionAfter(graph, stage.domain, positionIn(graph, stage.domain, first), row, threads);
    return {
      place: this.place(row, position),
      hasCell: graph.apply("lt", graph.apply("add", first, row), graph.product(stage.domain)),
      at: (scalars) => substitute(graph, scalars, [...graph.indices(indices.length), counter], [...indices, position]),
    };
  }

  /** Rows are one word longer than a run, so that the threads which read down a column use different banks. */
  private place(row: Scalar, position: Scalar): Scalar {
    return this.graph.apply("add", this.graph.apply("mul", row, this.graph.int(this.length + 1)), position);
  }
}

/** The stage's scan, or its one tree, if it has no other loop and its length does not depend on data. */
function sequenceOf(stage: Stage): Sequence | undefined {
  const loops = stageNodes(stage).filter(isCellLoop);
  const { scan, stores, failure } = stage;
  const tree = loops.length === 1 && loops[0].kind === "reduce" && !scan ? loops[0] : undefined;
  const found = scan && loops.length === 0 && stores.length === 0 ? scan.node : tree;
  return found && !failure && !cellNodes([found.count]).some(isArray) ? found : undefined;
}

/** Whether an access goes along memory with the counter, and is not beside that of the next thread. */
function isStrided(indices: readonly Scalar[], counter: Variable, neighbour: Scalar): boolean {
  if (!indices[0]?.free.includes(counter) || !indices.some(({ free }) => free.some((it) => it === neighbour)))
    return false;
  return !linearOf(indices[0]).terms.some(([atom, times]) => atom === neighbour && Math.abs(times) === 1);
}

/** A bound on a count, which the host knows. */
function upperBound(graph: Graph, count: Scalar): Scalar {
  if (count.known !== "device") return count;
  if (count.range[1] <= LINE_WORDS || !(isOp(count, "select") || isOp(count, "min"))) return graph.int(count.range[1]);
  const [a, b] = count.args.slice(-2).map((arg) => upperBound(graph, arg));
  return graph.apply(count.op === "min" ? "min" : "max", a, b);
}

/** Computes the parts of each element, and stores each in its block. */
function fillPhase(
  graph: Graph,
  rows: Rows,
  parts: readonly Scalar[],
  blocks: readonly ArrayNode[],
  backend: GpuBackend,
): Phase {
  const together = powerOfTwoBelow(Math.max(1, Math.min(LOADS_AT_ONCE, LOADS_COST / costOf(parts, backend))));
  const { loop, visits } = rows.visits(together);
  const stores = visits.flatMap(({ place, at }) =>
    at(parts).map((value, part): Store => ({ array: blocks[part], indices: [place], value, when: graph.true })),
  );
  return { fill: { domain: [], stores }, loop };
}

type Code = Pick<Launch, "stage" | "phases" | "drain">;

/** `parts` are the parts of an element that go through workgroup memory. */
function treeCode(
  graph: Graph,
  stage: Stage,
  rows: Rows,
  parts: readonly Scalar[],
  hasCell: Scalar,
  { tileCost, backend }: Settings<GpuBackend>,
): Code {
  const blocks = parts.map((part) => rows.block(part));
  const fromBlocks = (tree: Reduce): Scalar[] => {
    const element = tree.element.map((part) =>
      parts.includes(part) ? graph.read(blocks[parts.indexOf(part)], [rows.ownPlace()]) : part,
    );
    const staged = graph.reduce({ ...tree, element });
    return rows.length * costOf(tree.combined, backend) <= tileCost
      ? unrolledTree(graph, staged, rows.length)
      : element.map((_, part) => graph.result(staged, part));
  };
  const own = rewriteStage(
    graph,
    stage,
    replacingResults((node) => (node.kind === "reduce" ? fromBlocks(node) : undefined)),
  );
  const stores = own.stores.map((store) => ({ ...store, when: graph.apply("and", hasCell, store.when) }));
  return {
    phases: [fillPhase(graph, rows, parts, blocks, backend)],
    stage: groupTrees(graph, { ...own, stores }, tileCost, backend),
  };
}

/** Each thread replaces its row by the row's prefixes. There is no code for a scan that is too costly to unroll. */
function scanCode(
  graph: Graph,
  stage: Stage,
  rows: Rows,
  { tileCost, backend }: Settings<GpuBackend>,
): Code | undefined {
  const { node, targets } = stage.scan as NonNullable<Stage["scan"]>;
  const blocks = node.element.map((part) => rows.block(part));
  const position = [rows.ownPlace()];
  const inBlocks = graph.scan({ ...node, element: blocks.map((block) => graph.read(block, position)), position });
  const scan = { node: inBlocks, targets: targets.map((target, part) => target && blocks[part]) };
  const prefixes = unrolledScan(graph, { ...stage, scan }, tileCost, backend);
  if (!prefixes) return undefined;
  const { loop, visits } = rows.visits(STORES_AT_ONCE);
  const stores = visits.map(({ place, hasCell, at }) => {
    const [exists, ...indices] = at([graph.apply("lt", node.counter, node.count), ...node.position]);
    const when = graph.apply("and", hasCell, exists);
    return targets.flatMap((array, part) =>
      array ? { array, indices, value: graph.read(blocks[part], [place]), when } : [],
    );
  });
  const fill = { ...prefixes, stores: prefixes.stores.map((store) => ({ ...store, when: graph.true })) };
  return {
    phases: [fillPhase(graph, rows, node.element, blocks, backend), { fill }],
    stage: { domain: stage.domain, stores: stores.flat(), span: stage.span },
    drain: loop,
  };
}

/** `stage` has its trees jammed. */
export function inRuns(
  graph: Graph,
  stage: Stage,
  thread: Variable,
  settings: Settings<GpuBackend>,
): Cooperation | undefined {
  const { domain, scan } = stage;
  const sequence = sequenceOf(stage);
  const [axis] = longAxes(domain);
  if (!sequence || axis === undefined) return undefined;
  const { count, counter, element } = sequence;
  const accesses = cellNodes(element).flatMap((node) => (node.kind === "read" ? [node.indices] : []));
  if (scan) accesses.push(scan.node.position);
  if (!accesses.some((indices) => isStrided(indices, counter, graph.index(axis)))) return undefined;

  const length = Math.min(LINE_WORDS, 2 ** Math.ceil(Math.log2(count.range[1])));
  const parts = scan ? element : [...new Set(element)].filter((part) => cellNodes([part]).some(isArray));
  const rowWords = (length + 1) * parts.reduce((words, { type }) => words + wordsOf(type), 0);
  const workgroup = powerOfTwoBelow(Math.min(settings.workgroup, roomForBlocks(settings.backend) / rowWords));
  if (!(length >= SHORTEST_RUN && workgroup >= length)) return undefined;

  const cells = graph.product(domain);
  const rows = new Rows(graph, stage, thread, counter, length, workgroup);
  const code = scan
    ? scanCode(graph, stage, rows, settings)
    : treeCode(graph, stage, rows, parts, graph.apply("lt", thread, cells), settings);
  if (!code) return undefined;
  const launch: Launch = {
    ...code,
    part: "runs",
    workgroup,
    thread,
    threads: graph.apply("mul", graph.blocks(cells, workgroup), graph.int(workgroup)),
    origin: positionIn(graph, domain, thread),
    cells: domain.map(() => 1),
  };
  const fits = graph.apply("le", upperBound(graph, count), graph.int(length));
  const [firstRun] = atIndices(
    graph,
    [count],
    domain.map(() => graph.int(0)),
  );
  const when = graph.all([fits, hasManyElements(graph, domain, firstRun, settings)]);
  return { choices: [{ launch, when }], replacesTiles: fits === graph.true };
}
