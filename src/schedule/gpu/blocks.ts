/**
 * Launches a loop like that of a matrix product, whose loads many cells share. A workgroup takes a block of cells. In each
 * round it loads what some iterations need into workgroup memory, and each thread takes its totals through those
 * iterations, in their own order. With one long axis, as in `A * x`, the threads that have no cell help with the loads.
 */
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, isInCell, reachable, type Loop, type Read, type Scalar, type Variable } from "../../ir/nodes.js";
import { costOf, costOfNodes, type Settings } from "../../passes/backend.js";
import { stageNodes, type Stage } from "../../plan/plan.js";
import { isJammable } from "../jam.js";
import { BlockCode, extentOf, pitchOf, type Blocking, type Load, type SharedLoop } from "./block-code.js";
import { hasManyElements, LINE_WORDS, longAxes, powerOfTwoBelow, roomForBlocks } from "./cooperation.js";
import { SHORTEST_RUN, wordsOf, type Cooperation } from "./cooperation.js";
import type { GpuBackend } from "./form.js";

/** The fewest threads of a workgroup along the first axis. */
const ACROSS = 16;

/** With one long axis most threads only load, so an iteration may cost no more than this. */
const CHEAP_ITERATION = 32;

/** Nothing is shared where a load depends on both axes, or on a total. A sliding window is left to tiles. */
function loadOf(graph: Graph, read: Read, loop: Loop, axes: readonly number[]): Load | undefined {
  const sides = axes.flatMap((axis, side) => (read.free.includes(graph.index(axis)) ? side : []));
  const slides = ({ free }: Scalar): boolean =>
    free.includes(loop.counter) && axes.some((axis) => free.includes(graph.index(axis)));
  if (sides.length > 1 || read.indices.some(slides) || loop.carried.some((it) => read.free.includes(it)))
    return undefined;
  return { read, side: sides[0], isAlongCounter: read.indices[0].free.includes(loop.counter) };
}

function sharedLoopOf(graph: Graph, stage: Stage): SharedLoop | undefined {
  const [loop, ...others] = stageNodes(stage).filter(isCellLoop);
  if (loop?.kind !== "loop" || others.length > 0 || stage.scan || stage.failure) return undefined;
  const { count, counter } = loop;
  const axes = longAxes(stage.domain).slice(0, 2);
  if (!isJammable(graph, loop) || !count || count.known === "device") return undefined;
  if (axes.some((axis) => stage.domain[axis].range[1] < ACROSS)) return undefined;
  const loads = reachable(loop.next, (node) => isInCell(node) && node.kind !== "read")
    .filter((node): node is Read => node.kind === "read" && node.free.includes(counter))
    .map((read) => loadOf(graph, read, loop, axes));
  if (!loads.every((load) => load !== undefined) || loads.every(({ side }) => side === undefined)) return undefined;
  return { stage, loop, count, axes, loads };
}

/** The blocks to choose among, largest first. */
function blockingsOf({ stage, loop, axes, loads }: SharedLoop, settings: Settings<GpuBackend>): Blocking[] {
  const { accumulators, tileCost, backend } = settings;
  const workgroup = powerOfTwoBelow(settings.workgroup);
  if (workgroup < LINE_WORDS) return [];
  const shapes: Omit<Blocking, "depth">[] = [];
  if (axes.length === 1) {
    if (costOf(loop.next, backend) <= CHEAP_ITERATION)
      shapes.push({ part: "blocks", workgroup, threads: [LINE_WORDS], cells: [1] });
  } else {
    const cellCost = costOfNodes(stageNodes(stage), backend) - backend.costs.loop;
    const most = powerOfTwoBelow(Math.min(accumulators / loop.carried.length, tileCost / cellCost));
    const rows = powerOfTwoBelow(Math.sqrt(most));
    const threads = [ACROSS, workgroup / ACROSS];
    if (most > 4)
      shapes.push({
        part: "large_blocks",
        workgroup,
        threads: [LINE_WORDS, workgroup / LINE_WORDS],
        cells: [rows, most / rows],
      });
    if (most >= 4) shapes.push({ part: "medium_blocks", workgroup, threads, cells: [2, 2] });
    shapes.push({ part: "blocks", workgroup, threads, cells: [1, 1] });
  }
  return shapes.flatMap((shape) => {
    const words = loads.reduce((sum, load) => sum + pitchOf(shape, load) * wordsOf(load.read.type), 0);
    const depth = powerOfTwoBelow(Math.min(2 * LINE_WORDS, roomForBlocks(backend) / words));
    return depth >= SHORTEST_RUN ? { ...shape, depth } : [];
  });
}

/** A call takes the largest blocks that it mostly fills, and that leave it at least `small` threads. `stage` has its loops jammed. */
export function inBlocks(
  graph: Graph,
  stage: Stage,
  thread: Variable,
  settings: Settings<GpuBackend>,
): Cooperation | undefined {
  const shared = sharedLoopOf(graph, stage);
  const blockings = shared ? blockingsOf(shared, settings) : [];
  if (!shared || blockings.length === 0) return undefined;
  const { domain } = stage;
  const { count, axes, loads } = shared;
  const atLeast = (least: number, value: Scalar): Scalar => graph.apply("le", graph.int(least), value);
  const atMost = (most: number, value: Scalar): Scalar => graph.apply("le", value, graph.int(most));
  const isFew = atMost(settings.small, graph.product(domain));
  // Many rows that already load side by side need no help.
  const onlyIfFew =
    axes.length === 1 && !loads.some(({ side, isAlongCounter }) => isAlongCounter && side !== undefined);
  let isOpen = graph.all([
    hasManyElements(graph, domain, count, settings),
    atMost(2 ** 30, count),
    axes.length === 1 ? atLeast(SHORTEST_RUN, domain[axes[0]]) : graph.true,
    onlyIfFew ? isFew : graph.true,
  ]);
  const choices = blockings.map((blocking, k) => {
    const code = new BlockCode(graph, shared, blocking, thread);
    const isFilled = graph.all(axes.map((axis, side) => atLeast(extentOf(blocking, side) / 2, domain[axis])));
    const hasThreads = atLeast(Math.ceil(settings.small / blocking.workgroup), code.workgroups);
    // With few cells, the threads that the smallest blocks waste would have been idle.
    const isWorthIt = k < blockings.length - 1 ? graph.all([isFilled, hasThreads]) : graph.apply("or", isFilled, isFew);
    const suits = graph.all([atMost(2 ** 30 / blocking.workgroup, code.workgroups), isWorthIt]);
    const when = graph.all([isOpen, suits]);
    isOpen = graph.all([isOpen, graph.apply("not", suits)]);
    return { launch: code.launch(settings.backend), when };
  });
  return { choices, replacesTiles: !onlyIfFew };
}
