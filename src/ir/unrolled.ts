/** Unrolls a loop or reduction of constant length. */
import type { Graph } from "./graph.js";
import { constantOf, type Loop, type Reduce, type Scalar } from "./nodes.js";
import { combination, elementAt, substitute, tree } from "./rewrite.js";

function unrolledLoop(graph: Graph, loop: Loop, count: number): Scalar[] {
  let state = loop.init as Scalar[];
  let running: Scalar = graph.true;
  for (let iteration = 0; iteration < count; iteration++) {
    const [holds, ...next] = substitute(
      graph,
      [loop.condition, ...(loop.next as Scalar[])],
      [loop.counter, ...loop.carried],
      [graph.int(iteration), ...state],
    );
    running = graph.apply("and", running, holds);
    state = state.map((old, k) => graph.apply("select", running, next[k], old));
  }
  return state;
}

function unrolledTree(graph: Graph, reduce: Reduce, count: number): Scalar[] {
  const items = Array.from({ length: count }, (_, k) => elementAt(graph, reduce, graph.int(k)));
  return (
    tree(items, (left, right) => combination(graph, reduce, left, right)) ??
    reduce.left.map(({ type }) => graph.zero(type))
  );
}

/** The results of the loop or reduction, as plain scalars. */
export function unrolled(graph: Graph, node: Loop | Reduce): Scalar[] {
  const count = constantOf(node.count as Scalar) as number;
  return node.kind === "reduce" ? unrolledTree(graph, node, count) : unrolledLoop(graph, node, count);
}
