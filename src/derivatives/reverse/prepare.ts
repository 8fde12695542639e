/** Rewrites what reverse mode will go through into the forms that it has rules for. No value changes. */
import type { Graph } from "../../ir/graph.js";
import {
  constantOf,
  isFallback,
  isOp,
  reachable,
  replayedParts,
  sameNodes,
  type Compound,
  type Loop,
  type Node,
} from "../../ir/nodes.js";
import type { Reduce, Scalar, Scan, Sequence } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { combination, replacingResults, rewrite, substitute } from "../../ir/rewrite.js";
import { unrolled } from "../../ir/unrolled.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Activity } from "../activity.js";
import { plainlyReachable } from "../fallbacks.js";
import { binderLike, unchecked, type Part } from "../flows.js";

const PLAIN: ReadonlySet<string> = new Set(["add", "sub", "mul", "div", "rem"]);

/** How many iterations a prepared loop takes. */
export function tripsOf(graph: Graph, loop: Loop): Scalar {
  return loop.count && loop.condition === graph.true ? loop.count : graph.result(loop, loop.carried.length - 1);
}

/** Whether the operator adds each float of its left operand to the same float of its right one. */
export function isSum({ left, right, combined }: Sequence): boolean {
  return combined.every(
    (it, k) => !isFloatType(it.type) || (isOp(it, "add") && sameNodes(it.args, [left[k], right[k]])),
  );
}

function isShort(graph: Graph, node: Loop | Reduce): boolean {
  const count = (node.count && constantOf(node.count)) ?? Infinity;
  const isInside = (inner: Node): boolean => inner.free.some((binder) => !node.free.includes(binder));
  const floats = plainlyReachable(node.children, isInside).filter(
    (it) => isInside(it) && "type" in it && isFloatType(it.type) && it.kind !== "variable" && !isFallback(it),
  );
  const most =
    node.kind === "loop" && node.condition !== graph.true
      ? THRESHOLDS.writtenOutIterationsWithExit
      : THRESHOLDS.writtenOutIterations;
  return count <= most && count * floats.length <= THRESHOLDS.writtenOutOperations;
}

/** A short loop's results. Each iteration's operations get its number, so that a report can still name the step. */
function writtenOut(graph: Graph, loop: Loop): Scalar[] {
  const results = unrolled(graph, loop);
  const trips = loop.condition === graph.true ? (constantOf(loop.count as Scalar) as number) : 0;
  const numbered = new Set<Node>();
  const isNew = (node: Node): boolean => node.id > loop.id && !numbered.has(node);
  for (let [step, state] = [1, loop.init]; step <= trips; step++) {
    state = substitute(graph, loop.next, [loop.counter, ...loop.carried], [graph.int(step - 1), ...state]);
    for (const node of reachable(state, isNew).filter(isNew)) {
      const { span } = node;
      numbered.add(node);
      if (span && node.kind === "operation")
        Object.assign(node, { span: { ...span, trips: [{ span: loop.span, step }, ...(span.trips ?? [])] } });
    }
  }
  return results;
}

/** Whether a sum reads active arrays at plain offsets from its counter. It is then gathered better as a whole. */
function isConvolution(activity: Activity, sum: Reduce): boolean {
  const moves = (node: Node): boolean => node.free.includes(sum.counter);
  const reads = plainlyReachable(sum.element, moves).filter(
    (node) => node.kind === "read" && moves(node) && activity.has(node),
  );
  const isPlain = (node: Node): boolean =>
    !moves(node) || node.kind === "variable" || (node.kind === "operation" && PLAIN.has(node.op));
  return (
    isSum(sum) &&
    reads.length > 0 &&
    reachable(
      reads.flatMap(({ children }) => children),
      moves,
    ).every(isPlain)
  );
}

/** The loop, with a last variable that counts its iterations if they are not known before. */
function counted(graph: Graph, loop: Loop, isOriginal: boolean): Loop {
  if (loop.count && loop.condition === graph.true) return isOriginal ? loop : unchecked(graph, loop);
  const trips = graph.variable("Int32", loop.host ? "host" : "device", "trips");
  const init = [...loop.init, graph.int(0)];
  const next = [...loop.next, graph.plus(trips, 1)];
  return unchecked(graph, { ...loop, carried: [...loop.carried, trips], init, next });
}

/** For reverse mode of reverse mode: each iteration reruns the forward loop from its start, in place of a tape. */
function withoutReplay(graph: Graph, loop: Loop): Loop {
  const { replay, count } = loop;
  if (!replay || !count) return loop;
  const [own, other] = replayedParts(loop);
  const trips = graph.apply("sub", graph.plus(count, -1), loop.counter);
  const counter = binderLike(graph, replay.counter) as Loop["counter"];
  const carried = other.carried.map((it) => binderLike(graph, it));
  const step = substitute(graph, other.next, [replay.counter, ...other.carried], [counter, ...carried]);
  const state = graph.resultsOf(graph.countedLoop(counter, trips, carried, other.init, step));
  const next = substitute(graph, own.next, other.carried, state);
  return graph.countedLoop(loop.counter, count, own.carried, own.init, next);
}

/** A tree scan as a loop over its levels: up to the totals of the runs, and down again to the prefixes. */
function byLevels(graph: Graph, scan: Scan): Part[] {
  const shape = [...scan.lanes, scan.count];
  const own = graph.indices(shape.length);
  const lanes = own.slice(0, -1);
  const position = own[scan.lanes.length];
  const levels = graph.plus(graph.bitLength(scan.count), -1);
  const trips = graph.apply("mul", graph.int(2), levels);
  const counter = graph.counter("host", trips, "level");
  const isUp = graph.apply("lt", counter, levels);
  const stride = graph.apply(
    "shl",
    graph.int(1),
    graph.apply("select", isUp, counter, graph.apply("sub", graph.plus(trips, -1), counter)),
  );
  const phase = graph.apply("rem", graph.plus(position, 1), graph.apply("mul", graph.int(2), stride));
  const joins = graph.apply(
    "and",
    graph.apply("le", stride, position),
    graph.apply("eq", phase, graph.apply("select", isUp, graph.int(0), stride)),
  );
  const slots = scan.left.map(({ type }) => graph.slot(type, shape, "runs"));
  const [before, here] = [graph.apply("sub", position, stride), position].map((at) =>
    slots.map((slot) => graph.read(slot, [...lanes, at])),
  );
  const next = combination(graph, scan, before, here).map((value, k) =>
    graph.map(shape, graph.apply("select", joins, value, here[k])),
  );
  const [elements, indices] = [scan.element, scan.position].map((scalars) =>
    substitute(graph, scalars, [scan.counter], [position]),
  );
  const loop = graph.countedLoop(
    counter,
    trips,
    slots,
    elements.map((element) => graph.map(shape, element)),
    next,
  );
  return slots.map(({ type }, k) =>
    graph.update(graph.map(scan.shape, graph.zero(type)), shape, indices, graph.read(graph.arrayResult(loop, k), own)),
  );
}

export function prepared(graph: Graph, activity: Activity, outputs: readonly Part[]): Part[] {
  outputs.forEach((output) => activity.has(output));
  const replace = (node: Compound, original: Compound): readonly Part[] | undefined => {
    if (!activity.has(original)) return undefined;
    if (node.kind === "scan") return node.order === "tree" && !isSum(node) ? byLevels(graph, node) : undefined;
    if (node.kind === "reduce")
      return isShort(graph, node) && !isConvolution(activity, original as Reduce) ? unrolled(graph, node) : undefined;
    if (node.kind !== "loop" || node.rule) return undefined;
    const loop = withoutReplay(graph, node);
    const results =
      !loop.host && isShort(graph, loop)
        ? writtenOut(graph, loop)
        : graph.resultsOf(counted(graph, loop, loop === original));
    return node.carried.map((binder) => results[loop.carried.indexOf(binder)]);
  };
  // A copy of a loop that is held fixed would run beside the original.
  const enter = (node: Node): boolean =>
    !activity.leaves.has(node) && !(node.kind === "operation" && node.op === "held");
  const roots = outputs.map(rewrite(graph, outputs, { enter, leave: replacingResults(replace) }));
  roots.forEach((root) => activity.has(root));
  return roots;
}
