/** Estimates the operations of one workgroup, by which the host keeps each submission short. */
import type { Graph } from "../../ir/graph.js";
import {
  isCellLoop,
  isInCell,
  reachable,
  type CellLoop,
  type Loop,
  type Node,
  type Scalar,
  type Scan,
} from "../../ir/nodes.js";
import { costOfNodes, type Settings } from "../../passes/backend.js";
import type { Launch } from "./form.js";

/** The iterations assumed of a loop for which the host knows no bound. */
const UNKNOWN_ITERATIONS = 256;

/** What a thread costs before it reaches its cells. */
const THREAD_COST = 8;

/** What each iteration of a plain loop costs apart from its body. The back end's own figure is for the whole loop. */
const ITERATION_COST = 4;

/** The constant by which a loop's variable changes in each iteration, and the value that it starts from, if it has them. */
function inductionOf(graph: Graph, loop: Loop, variable: Scalar): { start: Scalar; step: number } | undefined {
  if (variable === loop.counter) return { start: graph.int(0), step: 1 };
  const position = loop.carried.findIndex((it) => it === variable);
  if (position < 0 || variable.type !== "Int32") return undefined;
  const start = loop.init[position] as Scalar;
  const step = graph.apply("sub", loop.next[position] as Scalar, variable);
  return step.kind === "constant" && start.known !== "device" ? { start, step: Number(step.value) } : undefined;
}

/** Bounds on a loop's iterations from the parts of its condition that compare a count with a host value, as `k < limit` does. */
function boundsFrom(graph: Graph, loop: Loop, condition: Scalar): Scalar[] {
  if (condition.kind !== "operation") return [];
  if (condition.op === "and") return condition.args.flatMap((part) => boundsFrom(graph, loop, part));
  if (condition.op !== "lt" && condition.op !== "le") return [];
  return condition.args.flatMap((variable, side) => {
    const limit = condition.args[1 - side];
    const induction = limit.known !== "device" && inductionOf(graph, loop, variable);
    if (!induction || Math.sign(induction.step) !== (side === 0 ? 1 : -1)) return [];
    const distance = graph.apply("sub", graph.apply("float", limit), graph.apply("float", induction.start));
    return graph.apply("div", distance, graph.constant("Float32", induction.step));
  });
}

/** As a Float32 that the host can compute. */
function ownIterations(graph: Graph, loop: CellLoop | Scan): Scalar {
  const { count } = loop;
  if (count && count.known !== "device") return graph.apply("float", count);
  const bounds = loop.kind === "loop" ? boundsFrom(graph, loop, loop.condition) : [];
  if (bounds.length > 0) return bounds.reduce((a, b) => graph.apply("min", a, b));
  return graph.constant("Float32", count && count.range[1] < 2 ** 16 ? count.range[1] : UNKNOWN_ITERATIONS);
}

/** The most iterations that any of these loops takes, counting those of the loops that repeat inside it. */
function iterationsOf(graph: Graph, loops: readonly (CellLoop | Scan)[]): Scalar {
  const iterations = loops.map((loop) => {
    const { children, free } = loop;
    const own = ownIterations(graph, loop);
    const repeats = (inner: Node): boolean => inner.free.some((it) => it.kind === "variable" && !free.includes(it));
    const inner = reachable(children, (node) => isInCell(node) && !isCellLoop(node)).filter(isCellLoop);
    return graph.apply("mul", own, iterationsOf(graph, inner.filter(repeats)));
  });
  return iterations.reduce((a, b) => graph.apply("max", a, b), graph.constant("Float32", 1));
}

/** `nodes` are those of the launch's code. */
export function workOf(graph: Graph, launch: Launch, nodes: readonly Node[], { workgroup, backend }: Settings): Scalar {
  const { stage, march, cells } = launch;
  const loops = [...nodes.filter(isCellLoop), ...(stage.scan ? [stage.scan.node] : [])];
  const rows = march ? cells[march.axis] : 1;
  const others = nodes.filter(({ kind }) => kind !== "loop");
  const cost = costOfNodes(others, backend) + ITERATION_COST * (nodes.length - others.length) + THREAD_COST;
  const once = graph.int(Math.min(cost * workgroup * rows, 2 ** 30));
  return loops.length === 0 ? once : graph.apply("mul", graph.apply("float", once), iterationsOf(graph, loops));
}
