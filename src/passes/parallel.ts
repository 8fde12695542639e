/**
 * Spreads long trees over many threads, and long folds over many dispatches, as IR. Both trees of numerics.md can be
 * cut into blocks of any power of two, so none of this changes a bit.
 */
import { uncheckedShape } from "../ir/counts.js";
import type { Graph } from "../ir/graph.js";
import { cellNodes, isCellLoop, isInCell, isUniform } from "../ir/nodes.js";
import type {
  ArrayNode,
  CellLoop,
  Compound,
  Index,
  Kernel,
  Loop,
  Node,
  Scalar,
  Scan,
  Sequence,
  Shape,
} from "../ir/nodes.js";
import { atIndices, elementAt, replacingResults, rewrite, rewriteKernel, substitute } from "../ir/rewrite.js";
import { costOf, type Backend, type Settings } from "./backend.js";
import { rewriteCells, type Cell } from "./cells.js";
import { splitTally } from "./exact-sums.js";
import { blockIn, blocksIn } from "./long-trees.js";

/** Enough levels of blocks for about 2^24 elements. One thread combines what is left after them. */
function levelsFor(block: number): number {
  return Math.min(4, Math.max(2, Math.ceil(24 / Math.log2(block)) - 1));
}

const MOST_TOTALS = 2 ** 22;

/** Partial results of a tree whose length is not known at the call. */
const PARTIALS = 4096;

/** The same operator over the elements of one block. */
export function blockOf(graph: Graph, of: Sequence, block: Scalar, size: Scalar): Sequence {
  const first = graph.apply("mul", block, size);
  // The first form cannot overflow, so away from the last block it can be proved constant.
  const count =
    of.count.known === "call"
      ? graph.apply(
          "select",
          graph.apply("lt", block, graph.apply("fld", of.count, size)),
          size,
          graph.apply("rem", of.count, size),
        )
      : graph.apply("min", graph.apply("sub", of.count, first), size);
  const counter = graph.counter("device", count);
  return { ...of, count, counter, element: elementAt(graph, of, graph.apply("add", first, counter)) };
}

/** The same operator over other elements. */
export function withElements(
  graph: Graph,
  of: Sequence,
  count: Scalar,
  element: (position: Scalar) => Scalar[],
): Sequence {
  const counter = graph.counter("device", count);
  return { ...of, count, counter, element: element(counter) };
}

export function totals(graph: Graph, sequence: Sequence): Scalar[] {
  const reduce = graph.reduce(sequence);
  return sequence.element.map((_, part) => graph.result(reduce, part));
}

/** The order of the axes in a domain of lanes and blocks. Neighbouring threads differ along the first. */
interface Layout {
  readonly axes: <T>(lanes: readonly T[], block: T) => T[];
  /** Takes scalars whose indices are those of the lanes and then the block, and gives them in this layout. */
  readonly moved: (scalars: readonly Scalar[]) => Scalar[];
}

const LANES_FIRST: Layout = { axes: (lanes, block) => [...lanes, block], moved: (scalars) => [...scalars] };

/** Blocks go first where most loads run down columns, so that the blocks of a workgroup follow each other in memory. */
function layoutFor(graph: Graph, { element, counter }: Sequence, rank: number, { cooperate }: Settings): Layout {
  const hasLane = ({ free }: Scalar): boolean => free.some(({ kind }) => kind === "index");
  const reads = cellNodes(element)
    .filter((node) => node.kind === "read")
    .filter((read) => read.free.includes(counter) && hasLane(read));
  const down = reads.filter(({ indices: [first, ...others] }) => first.free.includes(counter) && others.some(hasLane));
  if (!cooperate || 2 * down.length <= reads.length) return LANES_FIRST;
  return {
    axes: (lanes, block) => [block, ...lanes],
    moved: (scalars) => atIndices(graph, scalars, [...graph.indices(rank, 1), graph.index(0)]),
  };
}

/** An array of the total of each block, in each lane. In `of`, the lanes are the first indices. */
function blockTotals(
  graph: Graph,
  of: Sequence,
  lanes: Shape,
  blocks: Scalar,
  size: Scalar,
  layout: Layout,
  field?: Shape,
): ArrayNode[] {
  const position = graph.index(lanes.length);
  const block = field ? blockIn(graph, of, field, position, size) : blockOf(graph, of, position, size);
  return layout.moved(totals(graph, block)).map((total) => graph.map(layout.axes(lanes, blocks), total));
}

function readAll(graph: Graph, arrays: readonly ArrayNode[], indices: readonly Scalar[]): Scalar[] {
  return arrays.map((array) => graph.read(array, indices));
}

/** Blocks grow where there are so many lanes that their totals would make a large array, as in a sum over all pairs. */
function blockSize(graph: Graph, count: Scalar, lanes: Shape, block: number): Scalar {
  if (lanes.length === 0) return graph.int(block);
  const fits = (size: number): Scalar =>
    graph.apply("le", graph.product(lanes), graph.apply("div", graph.int(MOST_TOTALS), graph.blocks(count, size)));
  return [block, 4096].reduceRight<Scalar>(
    (larger, size) => graph.apply("select", fits(size), graph.int(size), larger),
    graph.int(65536),
  );
}

/** `of` is in terms of the first indices, and so is the result. */
function splitTree(graph: Graph, of: Sequence, lanes: Shape, schedule: Settings): Scalar[] {
  const { block } = schedule;
  const own = graph.indices(lanes.length);
  let sequence = of;
  if (of.count.known !== "call") {
    let size: Scalar = graph.int(2 ** 19);
    for (let n = 2 ** 18; n >= 1; n /= 2)
      size = graph.apply("select", graph.apply("le", of.count, graph.int(n * PARTIALS)), graph.int(n), size);
    const partials = blockTotals(graph, of, lanes, graph.int(PARTIALS), size, LANES_FIRST);
    const used = graph.blocks(of.count, size);
    return totals(
      graph,
      withElements(graph, of, used, (k) => readAll(graph, partials, [...own, k])),
    );
  }
  const layout = layoutFor(graph, of, lanes.length, schedule);
  for (let level = 0; level < levelsFor(block) && sequence.count.range[1] > block; level++) {
    const field = schedule.onRanks ? uncheckedShape(graph, sequence.count) : undefined;
    const size = field ? graph.int(block) : blockSize(graph, sequence.count, lanes, block);
    const blocks = field ? blocksIn(graph, field, size) : graph.blocks(sequence.count, size);
    const partials = blockTotals(graph, sequence, lanes, blocks, size, layout, field);
    sequence = withElements(graph, sequence, blocks, (k) => readAll(graph, partials, layout.axes<Scalar>(own, k)));
  }
  return totals(graph, sequence);
}

/** A host loop around a loop of at most `chunk` iterations, with the state in arrays between them. */
function splitLoop(graph: Graph, loop: Loop, lanes: Shape, { chunk }: Settings): Scalar[] {
  const own = graph.indices(lanes.length);
  const chunks = loop.count && graph.blocks(loop.count, chunk);
  const round = graph.counter("host", chunks, "chunk");
  const slots = loop.carried.map(({ type, name }) => graph.slot(type, lanes, name));
  const state = readAll(graph, slots, own);
  const first = graph.apply("mul", round, graph.int(chunk));
  const count = loop.count
    ? graph.apply("min", graph.apply("sub", loop.count, first), graph.int(chunk))
    : graph.int(chunk);
  const counter = graph.counter("device", count);
  const [condition, ...next] = substitute(
    graph,
    [loop.condition, ...(loop.next as Scalar[])],
    [loop.counter],
    [graph.apply("add", first, counter)],
  );
  const inner = graph.loop({ ...loop, counter, count, condition, init: state, next });
  const [continues] = substitute(graph, [loop.condition], [loop.counter, ...loop.carried], [first, ...state]);
  const outer = graph.loop({
    ...loop,
    host: true,
    counter: round,
    count: chunks,
    // A lane that has ended runs no iterations in the later chunks.
    condition: lanes.length > 0 ? graph.true : continues,
    carried: slots,
    init: loop.init.map((value) => graph.map(lanes, value as Scalar)),
    next: slots.map((_, part) => graph.map(lanes, graph.result(inner, part))),
  });
  return slots.map((_, part) => graph.read(graph.arrayResult(outer, part), own));
}

/** The indices that a loop depends on, if it is long and they are few. Such a loop is split, to use more threads. */
function lanesOf(graph: Graph, node: CellLoop, { domain }: Cell, longest: number): Index[] | undefined {
  const lanes = node.free.filter((binder) => binder.kind === "index").sort((a, b) => a.axis - b.axis);
  if (!node.free.every((binder) => binder.kind === "index" || isUniform(binder))) return undefined;
  if (node.count && (node.count.range[1] <= longest || !isUniform(node.count))) return undefined;
  if (node.kind === "loop" && lanes.length > 0 && (!node.count || node.condition.free.includes(node.counter)))
    return undefined;
  return lanes.length <= 1 || domain.includes(graph.int(1)) ? lanes : undefined;
}

function splitInCells(graph: Graph, kernel: Kernel, schedule: Settings): Kernel {
  const done = new Map<Node, Scalar[]>();
  return rewriteCells(graph, kernel, (cell) => {
    const replace = (node: Compound): Scalar[] | undefined => {
      // Only a GPU must keep each thread short. Elsewhere, trees alone gain from a split.
      if (!isCellLoop(node) || (node.kind !== "reduce" && schedule.backend.name !== "gpu")) return undefined;
      const lanes = lanesOf(graph, node, cell, node.kind === "loop" ? schedule.chunk : schedule.block);
      if (!lanes) return undefined;
      const sizes = lanes.map(({ axis }) => cell.domain[axis]);
      const first = graph.indices(lanes.length);
      const [{ of: closed }] = substitute(graph, [graph.result(node, 0)], lanes, first) as ReturnType<
        Graph["result"]
      >[];
      // The results of one loop are often in several maps, which must share its split.
      const key = graph.map(sizes, graph.result(closed, 0));
      if (!done.has(key)) {
        done.set(
          key,
          closed.kind === "reduce"
            ? splitTree(graph, closed, sizes, schedule)
            : closed.kind === "loop"
              ? splitLoop(graph, closed, sizes, schedule)
              : [splitTally(graph, closed, sizes, schedule, (tree, over) => splitTree(graph, tree, over, schedule))],
        );
      }
      return substitute(graph, done.get(key) ?? [], first, lanes);
    };
    return rewrite(graph, cell.roots, { enter: isInCell, leave: replacingResults(replace) });
  });
}

const UNROLLED_SCAN_LENGTHS = [32, 16];

/** The longest block of a scan whose unrolled code costs at most `most`. */
export function unrolledScanLength(
  { element, combined }: Sequence,
  most: number,
  backend: Backend,
): number | undefined {
  const each = costOf(element, backend) + 2 * costOf(combined, backend) + backend.costs.access * element.length;
  return UNROLLED_SCAN_LENGTHS.find((length) => length * each <= most);
}

/** Each block scans on its own, seeded by the scan of the blocks' totals. */
function splitScan(graph: Graph, scan: Scan, size: number, levels: number, layout: Layout): ArrayNode[] {
  const results = (node: Scan): ArrayNode[] => node.left.map((_, part) => graph.arrayResult(node, part));
  if (levels === 0 || scan.count.range[1] <= size) return results(scan);
  const { lanes } = scan;
  const own = graph.indices(lanes.length);
  const block = graph.index(lanes.length);
  const length = graph.int(size);
  const whole = graph.apply("fld", scan.count, length);
  const partials = blockTotals(graph, scan, lanes, whole, length, layout);
  const inLane = (position: Scalar): Scalar[] => layout.axes<Scalar>(own, position);
  const upper = withElements(graph, scan, whole, (k) => readAll(graph, partials, inLane(k)));
  const above = graph.scan({
    ...upper,
    order: "tree",
    lanes,
    shape: layout.axes(lanes, whole),
    position: inLane(upper.counter),
  });
  const prefixes = splitScan(graph, above, size, levels - 1, layout);
  const first = graph.apply("mul", block, length);
  const local = blockOf(graph, scan, block, length);
  const { moved } = layout;
  return results(
    graph.scan({
      ...scan,
      count: moved([local.count])[0],
      counter: local.counter,
      element: moved(local.element),
      combined: moved(local.combined),
      lanes: layout.axes(lanes, graph.blocks(scan.count, size)),
      position: moved(substitute(graph, scan.position, [scan.counter], [graph.apply("add", first, local.counter)])),
      seed: {
        when: moved([graph.apply("lt", graph.int(0), block)])[0],
        values: moved(readAll(graph, prefixes, inLane(graph.plus(block, -1)))),
      },
      // A prefix that ends with its block may merge with earlier runs, as only the scan above knows.
      instead: {
        when: graph.apply("eq", local.counter, graph.int(size - 1)),
        values: moved(readAll(graph, prefixes, inLane(block))),
      },
    }),
  );
}

export function parallelise(graph: Graph, kernel: Kernel, schedule: Settings): Kernel {
  const replace = (node: Compound): ArrayNode[] | undefined => {
    if (node.kind !== "scan" || node.order !== "tree" || schedule.backend.name !== "gpu") return undefined;
    const size = Math.min(schedule.block, unrolledScanLength(node, schedule.tileCost, schedule.backend) ?? Infinity);
    return splitScan(graph, node, size, levelsFor(size), layoutFor(graph, node, node.lanes.length, schedule));
  };
  return rewriteKernel(graph, splitInCells(graph, kernel, schedule), { leave: replacingResults(replace) });
}
