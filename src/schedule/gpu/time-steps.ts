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
import { isVisible } from "../../ir/watches.js";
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
  { host, counter, count, condition, checks, loops, replay, carried, next }: Loop,
  backend: Backend,
): boolean {
  if (!host || count?.known !== "call" || replay) return false;
  if (condition.known === "device" || condition.free.some((it) => it === counter || carried.some((own) => own === it)))
    return false;
  if (checks.some(({ failure }) => failure.free.some(isArray))) return false;
  if (!loops.every((it) => it.watch && it.condition.known !== "device")) return false;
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

/** The arrays of `yes` or of `no`, with the scalars of `no`. */
function chosen(graph: Graph, test: Scalar, yes: Loop["next"], no: Loop["next"]): Loop["next"] {
  const branch = graph.branch(test, yes.filter(isArray), no.filter(isArray));
  let position = 0;
  return no.map((part) => (isArray(part) ? graph.arrayResult(branch, position++) : part));
}

interface Group {
  /** The state after `size` iterations. */
  readonly state: Loop["next"];
  readonly size: number;
  /** Whether the grid is large enough to gain. */
  readonly large: Scalar;
}

/**
 * Within a group, the arrays are right only before its first iteration and after its last. So a group starts wherever no
 * watch would see them in between, and a new variable counts the iterations that are already done.
 */
function groupedBetweenWatches(graph: Graph, loop: Loop, { state, size, large }: Group): Loop {
  const { counter, carried } = loop;
  const ahead = graph.variable("Int32", "host", "ahead");
  const isAhead = graph.apply("lt", graph.int(0), ahead);
  const made = new Set<Node>(loop.next.filter(isArray));
  const reads = (watch: Loop): { old: boolean; made: boolean } => {
    const nodes = reachable(watch.init, (node) => !made.has(node));
    return {
      old: nodes.some((node) => isArray(node) && carried.some((it) => it === node)),
      made: nodes.some((node) => made.has(node)),
    };
  };
  const variables = carried.filter((it) => it.kind === "variable");
  let starts = graph.apply(
    "and",
    large,
    graph.apply("le", graph.int(size), graph.apply("sub", loop.count as Scalar, counter)),
  );
  let values: readonly Scalar[] = variables;
  for (let k = 0; k < size; k++) {
    const there = (scalars: readonly Scalar[]): Scalar[] =>
      substitute(graph, scalars, [counter, ...variables], [graph.plus(counter, k), ...values]);
    const blocking = loop.loops.filter(
      (it) => isVisible(it) && (reads(it).old ? k > 0 : reads(it).made && k < size - 1),
    );
    starts = graph.all([starts, ...there(blocking.map(({ condition }) => graph.apply("not", condition)))]);
    values = there(loop.next.filter(isScalar));
  }
  const next = chosen(graph, isAhead, carried, chosen(graph, starts, state, loop.next));
  const loops = loop.loops.map((watch) => {
    if (!isVisible(watch))
      return graph.loop({ ...watch, condition: graph.apply("and", watch.condition, graph.apply("not", isAhead)) });
    const leave = (_: Node, original: Node): Node | undefined =>
      made.has(original) ? next[loop.next.indexOf(original as ArrayNode)] : undefined;
    return reads(watch).old ? watch : rewrite(graph, [watch], { enter: (node) => !made.has(node), leave })(watch);
  });
  const left = graph.apply(
    "select",
    isAhead,
    graph.plus(ahead, -1),
    graph.apply("select", starts, graph.int(size - 1), graph.int(0)),
  );
  return graph.loop({
    ...loop,
    carried: [...carried, ahead],
    init: [...loop.init, graph.int(0)],
    next: [...next, left],
    loops,
  });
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

  if (loop.loops.length > 0) return groupedBetweenWatches(graph, loop, { state, size, large });
  const place = graph.apply("rem", counter, graph.int(size));
  const count = loop.count as Scalar;
  const grouped = graph.apply("sub", count, graph.apply("rem", count, graph.int(size)));
  const isGrouped = graph.apply("and", large, graph.apply("lt", counter, grouped));
  const inGroup = chosen(graph, graph.apply("eq", place, graph.int(0)), state, carried);
  return graph.loop({ ...loop, next: chosen(graph, isGrouped, inGroup, loop.next) });
}

export function groupTimeSteps(graph: Graph, kernel: Kernel, schedule: Settings): Kernel {
  const leave = (node: Node): Node | undefined =>
    schedule.steps > 1 && node.kind === "loop" && isOnePass(node, schedule.backend)
      ? groupLoop(graph, node, schedule)
      : undefined;
  return rewriteKernel(graph, kernel, { leave });
}
