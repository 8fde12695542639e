/**
 * Fuses k time steps into one pass, by inlining each step's maps where the next step reads them. A tile then recomputes a
 * halo, and loads and stores its cells once for all k steps. The fused pass runs in iteration 1 of every k, and the rest
 * are skipped. Iterations at the end that fill no group run one by one.
 *
 * This pass takes IR to IR. It is in this folder because it asks the tiler what each k would cost.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isInCell, isScalar, reachable, sameNodes } from "../../ir/nodes.js";
import type { ArrayNode, Kernel, Loop, MapNode, Node, Scalar } from "../../ir/nodes.js";
import { atIndices, rewrite, rewriteKernel, substitute } from "../../ir/rewrite.js";
import { costOf, mayLoop, type Backend, type Settings } from "../../passes/backend.js";
import { arraysRead } from "../../passes/cells.js";
import type { Stage } from "../../plan/plan.js";
import { isLarge } from "./launch.js";
import { timePerCell } from "./tile-shape.js";
import { Tiler } from "./tiles.js";

/** Each further step in a pass must save this fraction of the time. */
const GAIN = 0.1;

/** Whether an iteration is one pass over maps of one shape, and scalars that the host works out alone. */
function isOnePass(
  graph: Graph,
  { host, counter, count, condition, checks, loops, replay, carried, next }: Loop,
  backend: Backend,
): boolean {
  if (!host || count?.known !== "call" || condition !== graph.true || checks.length + loops.length > 0 || replay)
    return false;
  const arrays = next.filter(isArray);
  const isStep = (array: ArrayNode): boolean =>
    array.kind === "map" &&
    array.shape.length > 0 &&
    sameNodes(array.shape, arrays[0].shape) &&
    !mayLoop([array.body], backend) &&
    arraysRead([array.body]).every(
      (it) => it.kind === "slot" || !it.free.some((own) => own === counter || carried.some((other) => other === own)),
    );
  return (
    arrays.length > 0 && arrays.every(isStep) && next.filter(isScalar).every((it) => !reachable([it]).some(isArray))
  );
}

/** The state one iteration after `state`, which is the state `done` iterations into a group. */
function nextState(graph: Graph, loop: Loop, state: Loop["next"], done: number): Loop["next"] {
  const maps: readonly Node[] = state.filter(isArray);
  const next = substitute(
    graph,
    loop.next,
    [loop.counter, ...loop.carried],
    [graph.plus(loop.counter, done), ...state],
  );
  const leave = (node: Node): Node | undefined =>
    node.kind === "read" && node.array.kind === "map" && maps.includes(node.array)
      ? atIndices(graph, [node.array.body], node.indices)[0]
      : undefined;
  return next.map((part) =>
    part.kind === "map"
      ? graph.map(part.shape, rewrite(graph, [part.body], { enter: isInCell, leave })(part.body))
      : part,
  );
}

function timeOfPass(graph: Graph, state: Loop["next"], schedule: Settings): number {
  const maps = state.filter(isArray);
  if (!maps.every((it): it is MapNode => it.kind === "map")) return Infinity;
  const bodies = maps.map(({ body }) => body);
  // The rim takes the whole pass cell by cell.
  if (
    costOf(bodies, schedule.backend) > schedule.tileCost ||
    cellNodes(bodies).filter(isArray).length + maps.length >= schedule.bindings
  )
    return Infinity;
  const [{ shape: domain }] = maps;
  const stores = maps.map((array) => ({
    array,
    indices: graph.indices(domain.length),
    value: array.body,
    when: graph.true,
  }));
  const stage: Stage = { domain, stores };
  return graph.temporarily(() => timePerCell((Tiler.for(graph, stage, schedule) as Tiler).tile(), schedule));
}

function groupLoop(graph: Graph, loop: Loop, schedule: Settings): Loop | undefined {
  const { counter, carried } = loop;
  const { shape } = loop.next.find(isArray) as ArrayNode;
  const large = isLarge(graph, shape, schedule);
  let state = loop.next;
  let size = 1;
  let time = large === graph.false ? Infinity : timeOfPass(graph, loop.next, schedule);
  while (size < Math.min(schedule.steps, loop.count?.range[1] ?? 0) && time < Infinity) {
    const further = nextState(graph, loop, state, size);
    const each = timeOfPass(graph, further, schedule) / (size + 1);
    if (each > (1 - GAIN) * time) break;
    [state, size, time] = [further, size + 1, each];
  }
  if (size === 1) return undefined;

  const choose = (test: Scalar, yes: Loop["next"], no: Loop["next"]): Loop["next"] => {
    const branch = graph.branch(test, yes.filter(isArray), no.filter(isArray));
    return branch.yes.map((_, k) => graph.arrayResult(branch, k));
  };
  const place = graph.apply("rem", counter, graph.int(size));
  const count = loop.count as Scalar;
  const grouped = graph.apply("sub", count, graph.apply("rem", count, graph.int(size)));
  const isGrouped = graph.apply("and", large, graph.apply("lt", counter, grouped));
  const arrays = [...choose(isGrouped, choose(graph.apply("eq", place, graph.int(0)), state, carried), loop.next)];
  return graph.loop({ ...loop, next: loop.next.map((part) => (isArray(part) ? (arrays.shift() as ArrayNode) : part)) });
}

export function groupTimeSteps(graph: Graph, kernel: Kernel, schedule: Settings): Kernel {
  const leave = (node: Node): Node | undefined =>
    schedule.steps > 1 && node.kind === "loop" && isOnePass(graph, node, schedule.backend)
      ? groupLoop(graph, node, schedule)
      : undefined;
  return rewriteKernel(graph, kernel, { leave });
}
