/** Estimates the operations of one workgroup, by which the host keeps each submission short. */
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, isInCell, reachable, type CellLoop, type Node, type Scalar, type Scan } from "../../ir/nodes.js";
import { costOfNodes, type Settings } from "../../passes/backend.js";
import type { Launch } from "./form.js";

/** The iterations assumed of a loop whose count the host does not know. */
const UNKNOWN_ITERATIONS = 256;

/** What a thread costs before it reaches its cells. */
const THREAD_COST = 8;

/** The most iterations that any of these loops takes, counting those of the loops that repeat inside it. */
function iterationsOf(graph: Graph, loops: readonly (CellLoop | Scan)[]): Scalar {
  const iterations = loops.map(({ count, children, free }) => {
    const most = count && count.range[1] < 2 ** 16 ? count.range[1] : UNKNOWN_ITERATIONS;
    const own = graph.apply("float", count && count.known !== "device" ? count : graph.int(most));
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
  const once = graph.int(Math.min((costOfNodes(nodes, backend) + THREAD_COST) * workgroup * rows, 2 ** 30));
  return loops.length === 0 ? once : graph.apply("mul", graph.apply("float", once), iterationsOf(graph, loops));
}
