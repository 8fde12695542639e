/**
 * Spares the adjoint of a loop over elements its checkpoints, each of which is a copy of a whole array. Where the backward
 * loop reads only single elements of the forward state, one forward run logs those, and the backward loop reads the log.
 */
import type { Graph } from "../../ir/graph.js";
import { isArray, reachable, replayedParts } from "../../ir/nodes.js";
import type { ArrayNode, Compound, Kernel, LoopState, Node, Scalar } from "../../ir/nodes.js";
import { replacingResults, rewrite, rewriteKernel, substitute } from "../../ir/rewrite.js";
import { longAxes } from "./sizes.js";

const MOST_LOGS = 64;

/** Whether the loop has a long array, and changes only a few elements of each. */
function updatesElements({ carried, next }: LoopState): boolean {
  const isFewUpdates = (array: ArrayNode, slot: Node): boolean =>
    array === slot ||
    (array.kind === "update" && longAxes(array.domain).length === 0 && isFewUpdates(array.base, slot));
  const long = [...carried.keys()].filter((k) => isArray(carried[k]) && longAxes(carried[k].shape).length > 0);
  return long.length > 0 && long.every((k) => isFewUpdates(next[k] as ArrayNode, carried[k]));
}

function logged(graph: Graph, loop: Compound): (Scalar | ArrayNode)[] | undefined {
  if (loop.kind !== "loop" || !loop.host || !loop.replay || loop.count?.known !== "call") return undefined;
  const { count, counter, replay } = loop;
  const [own, forward] = replayedParts(loop);
  if (loop.condition !== graph.true || !updatesElements(forward)) return undefined;
  const uses = (state: LoopState, { free }: Node): boolean => state.carried.some((it) => free.includes(it));
  const given = new Set<Node>([counter, ...forward.carried, ...loop.free]);
  const isLogged = (node: Node): node is Scalar =>
    (node.kind === "read" || node.kind === "variable") && uses(forward, node) && node.free.every((it) => given.has(it));
  const enter = (node: Node): boolean => uses(forward, node) && !isLogged(node);
  const nodes = reachable(own.next, enter);
  const values = nodes.filter(isLogged);
  const needsMore = nodes.some((node) => (node.kind === "slot" || node.kind === "variable") && enter(node));
  // A log is not known to the host, which may need a variable of its own for a bound or a condition.
  if (needsMore || values.length > MOST_LOGS || values.some(({ known }) => known !== "device")) return undefined;

  const opposite = (k: Scalar): Scalar => graph.apply("sub", graph.plus(count, -1), k);
  const slots = values.map(({ type }) => graph.slot(type, [count], "log"));
  const entries = substitute(graph, values, [counter], [opposite(replay.counter)]);
  const run = graph.countedLoop(
    replay.counter,
    count,
    [...slots, ...forward.carried],
    [...slots.map(({ type, shape }) => graph.map(shape, graph.zero(type))), ...forward.init],
    [...slots.map((slot, k) => graph.update(slot, [], [replay.counter], entries[k])), ...forward.next],
  );
  const leave = (_: Node, original: Node): Node | undefined =>
    isLogged(original) ? graph.read(graph.arrayResult(run, values.indexOf(original)), [opposite(counter)]) : undefined;
  const next = own.next.map(rewrite(graph, own.next, { enter, leave }));
  const results = graph.resultsOf(graph.countedLoop(counter, count, own.carried, own.init, next));
  return loop.carried.map((binder) => results[own.carried.indexOf(binder)]);
}

export function logElements(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, { leave: replacingResults((node) => logged(graph, node)) });
}
