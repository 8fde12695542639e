/** Which elements an update writes. */
import type { Graph } from "./graph.js";
import { isInside, isUniform, type Scalar, type Update } from "./nodes.js";
import { fromLinear } from "./numerics-1/fold.js";
import { combine, exactLinear, linearAtom } from "./numerics-1/linear.js";

/** Whether an update writes the element at the first indices, if what it writes is a box. */
export function coverOf(graph: Graph, { domain, indices }: Update): Scalar | undefined {
  let next = 0;
  const tests = indices.map((index, axis) => {
    if (isUniform(index)) return graph.apply("eq", index, graph.index(axis));
    const first = fromLinear(graph, combine(exactLinear(index), 1, linearAtom(graph.index(next)), -1));
    return isUniform(first) && isInside(graph, [domain[next++]], [graph.apply("sub", graph.index(axis), first)]);
  });
  return next === domain.length && tests.every((test) => test !== false) ? graph.all(tests) : undefined;
}
