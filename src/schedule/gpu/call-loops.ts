/**
 * Makes a shader call an elementary function from one place. Drivers inline every call, so ten calls of a Float64 `sin`
 * would take ten times as long to compile. Independent calls become one loop over a queue: each iteration takes the
 * argument at the front, and puts its result at the back. At the end the queue holds the results, in order.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isInCell, type Node, type Operation, type Scalar } from "../../ir/nodes.js";
import type { Definition } from "../../ir/operations.js";
import { rewrite, type Mapping } from "../../ir/rewrite.js";
import { operationCost } from "../../passes/backend.js";
import { stageNodes } from "../../plan/plan.js";
import { launchRoots, type GpuBackend, type Launch } from "./form.js";

/** Moving the queue along may add this fraction to the time of a call. That limits the queue's length. */
const QUEUE_SHARE = 1 / 6;

const LONGEST_QUEUE = 64;

/** The calls that depend on no loop in the cell, by depth. A call's depth is the longest chain of calls before it. */
function callsByDepth({ march, thread }: Launch, roots: readonly Node[]): Operation[][] {
  const outside = new Set<Node>([thread, ...(march ? [march.counter, ...march.carried] : [])]);
  const isOutsideLoops = ({ free }: Node): boolean =>
    free.every((it) => it.kind !== "variable" || it.known !== "device" || outside.has(it));
  const chains = new Map<Node, number>();
  const calls: Operation[][] = [];
  for (const node of cellNodes(roots)) {
    const depth = isInCell(node) ? node.children.reduce((most, it) => Math.max(most, chains.get(it) ?? 0), 0) : 0;
    const isCall =
      node.kind === "operation" && node.definition.routine && node.known === "device" && isOutsideLoops(node);
    if (isCall) (calls[depth] ??= []).push(node);
    chains.set(node, isCall ? depth + 1 : depth);
  }
  return calls;
}

/** The results of calls of one function, from one loop. */
function inOneLoop(graph: Graph, { op, operands }: Definition, calls: readonly (readonly Scalar[])[]): Scalar[] {
  const count = graph.int(calls.length);
  const queues = operands.map((type) => calls.map(() => graph.variable(type, "device", `${op}_queue`)));
  const result = graph.apply(op, ...queues.map(([front]) => front));
  const init = queues.flatMap((_, operand) => calls.map((args) => args[operand]));
  const next = queues.flatMap((queue) => [...queue.slice(1), result]);
  const loop = graph.countedLoop(graph.counter("device", count), count, queues.flat(), init, next);
  return calls.map((_, position) => graph.result(loop, position));
}

/** Splits independent calls into the queues that are worth a loop. */
function queuesOf(calls: readonly Operation[], backend: GpuBackend): Operation[][] {
  return [...new Set(calls.map(({ definition }) => definition))].flatMap((definition) => {
    const alike = calls.filter((call) => call.definition === definition);
    const cost = operationCost(definition, backend);
    if ((alike.length - 1) * cost < backend.limits.repeatedCallCost) return [];
    const longest = Math.max(2, Math.min(LONGEST_QUEUE, (QUEUE_SHARE * cost) / definition.operands.length));
    const length = Math.ceil(alike.length / Math.ceil(alike.length / longest));
    const queues = Array.from({ length: Math.ceil(alike.length / length) }, (_, k) =>
      alike.slice(k * length, (k + 1) * length),
    );
    return queues.filter((queue) => queue.length > 1);
  });
}

function mapLaunch<Own extends Launch>(launch: Own, get: Mapping): Own {
  const { stage, march } = launch;
  const stores = stage.stores.map(({ array, indices, value, when, lanes }) => ({
    array,
    indices: indices.map(get),
    value: get(value),
    when: get(when),
    lanes: lanes?.map(get),
  }));
  return {
    ...launch,
    stage: { ...stage, stores, failure: stage.failure && get(stage.failure) },
    march: march && { ...march, next: march.next.map(get) },
  };
}

/** A driver that cuts long loops off counts these iterations too, so there are never enough of them for that. */
export function withCallsInLoops<Own extends Launch>(graph: Graph, launch: Own, backend: GpuBackend): Own {
  const { stage, march } = launch;
  if (
    stage.scan ||
    launch.phases ||
    !stageNodes(stage).some((node) => node.kind === "operation" && node.definition.routine)
  )
    return launch;
  const calls = callsByDepth(launch, launchRoots(launch));
  if (calls.flat().length * (march?.count.range[1] ?? 1) > backend.limits.safeIterations) return launch;
  // The deepest go first. Rewriting them leaves the shallower calls the objects that they were.
  return calls.reduceRight((before, independent) => {
    const results = new Map<Node, Scalar>();
    for (const queue of queuesOf(independent, backend)) {
      const looped = inOneLoop(
        graph,
        queue[0].definition,
        queue.map(({ args }) => args),
      );
      queue.forEach((call, k) => results.set(call, looped[k]));
    }
    if (results.size === 0) return before;
    return mapLaunch(
      before,
      rewrite(graph, launchRoots(before), { enter: isInCell, leave: (_, node) => results.get(node) }),
    );
  }, launch);
}
