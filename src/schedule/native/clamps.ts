/** Proves a row loop's indices to be in range, so that they need no clamp. */
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, type Node, type Scalar } from "../../ir/nodes.js";
import { NodeTable } from "../../ir/table.js";
import type { Facts } from "../../passes/facts.js";
import type { Stage } from "../../plan/plan.js";
import { elementsStored, flatOffset } from "./form.js";

/** Adds the accesses among `nodes` and `stored` to `clamps`. `facts` hold wherever they are made. */
export function proveInRange(
  graph: Graph,
  facts: Facts,
  nodes: readonly Node[],
  stage: Stage | undefined,
  clamps: NodeTable<readonly boolean[]>,
): void {
  const counts = new Map<Node, Scalar | undefined>();
  for (const { counter, count } of [...nodes.filter(isCellLoop), ...(stage?.scan ? [stage.scan.node] : [])])
    counts.set(counter, counts.has(counter) && counts.get(counter) !== count ? undefined : count);
  const proved = new NodeTable<boolean>();
  const isWithin = (index: Scalar, size: Scalar): boolean => {
    if (proved.find("", [index, size]) === undefined) {
      const known = index.free.reduce<Facts>((outer, binder) => {
        const count = counts.get(binder);
        return count ? outer.withPosition(binder as Scalar, count) : outer;
      }, facts);
      const tests = [graph.apply("le", graph.int(0), index), graph.apply("lt", index, size)];
      proved.add(
        "",
        [index, size],
        tests.every((test) => known.proves(graph, test)),
      );
    }
    return proved.find("", [index, size]) as boolean;
  };
  for (const { array, indices } of [
    ...nodes.filter((node) => node.kind === "read"),
    ...(stage ? elementsStored(stage) : []),
  ]) {
    if (clamps.find("", [array, ...indices])) continue;
    const offset = flatOffset(graph, array, indices);
    const inRange = offset
      ? [isWithin(offset, graph.product(array.shape))]
      : indices.map((index, axis) => isWithin(index, array.shape[axis]));
    clamps.add(
      "",
      [array, ...indices],
      inRange.map((holds) => !holds),
    );
  }
}
