/** Changes a stage's code: rewrites it, or copies it for several cells at once. */
import type { Graph } from "../ir/graph.js";
import { isInCell, reachable, type Node, type Scalar } from "../ir/nodes.js";
import { combine, linearAtom, linearOf } from "../ir/numerics-1/linear.js";
import { rewrite, rewriteInOrder, type Rule } from "../ir/rewrite.js";
import { Facts, simplify } from "../passes/facts.js";
import type { Stage } from "./plan.js";

/** The failure, and then the value, condition and indices of each store. */
export function scalarsOf({ stores, failure }: Stage, zero: Scalar): Scalar[] {
  return [failure ?? zero, ...stores.flatMap(({ value, when, indices }) => [value, when, ...indices])];
}

/** A stage that does the work of several copies of `stage`, each given as its scalars. */
export function stageFromCopies(graph: Graph, stage: Stage, copies: readonly (readonly Scalar[])[]): Stage {
  const failures = [...new Set(copies.map(([failure]) => failure))].filter((failure) => failure !== graph.int(0));
  const stores = copies.flatMap(([, ...rest]) =>
    stage.stores.map(({ array, indices }) => {
      const [value, when, ...at] = rest.splice(0, 2 + indices.length);
      return { array, value, when, indices: at };
    }),
  );
  return {
    ...stage,
    stores,
    failure: failures.length > 0 ? failures.reduce((a, b) => graph.apply("max", a, b)) : undefined,
  };
}

/** The stage at every offset of a tile. Along the axes in `whole`, the offset is the index. */
export function tiled(graph: Graph, stage: Stage, cells: readonly number[], whole: readonly boolean[] = []): Stage {
  const scalars = scalarsOf(stage, graph.int(0));
  const hasIndex = ({ free }: Node): boolean => free.some(({ kind }) => kind === "index");
  const varying = reachable(scalars, hasIndex);
  const shape = cells.map((n) => graph.int(n));
  const copies = Array.from({ length: countOf(cells) }, (_, k) => {
    const offsets = graph.unflatten(shape, graph.int(k));
    const at = offsets.map((offset, axis) => (whole[axis] ? offset : graph.apply("add", graph.index(axis), offset)));
    const leave = (_: Node, node: Node): Node | undefined => (node.kind === "index" ? at[node.axis] : undefined);
    return scalars.map(rewriteInOrder(graph, varying, { enter: hasIndex, leave }));
  });
  return stageFromCopies(graph, stage, copies);
}

/** The stage with its scalars changed all at once. */
export function mapScalars(graph: Graph, stage: Stage, change: (scalars: Scalar[]) => Scalar[]): Stage {
  const { stores, ...rest } = stageFromCopies(graph, stage, [change(scalarsOf(stage, graph.int(0)))]);
  return { ...rest, stores: stores.filter(({ when }) => when !== graph.false) };
}

/** The stage with a rule applied to each node of its cell, operands first. */
export function rewriteStage(graph: Graph, stage: Stage, leave: Rule["leave"]): Stage {
  return mapScalars(graph, stage, (scalars) => scalars.map(rewrite(graph, scalars, { enter: isInCell, leave })));
}

export function countOf(cells: readonly number[]): number {
  return cells.reduce((a, b) => a * b, 1);
}

/** The stage without the comparisons, clamps and wraps that the facts decide. */
export function simplifiedBy(graph: Graph, stage: Stage, facts: Facts): Stage {
  return mapScalars(graph, stage, (scalars) => simplify(graph, scalars, (sum) => facts.nonNegative(sum)));
}

/** How far an element is from its cell along an axis, if that is a constant. */
export function shiftIn(graph: Graph, indices: readonly Scalar[], axis: number): number | undefined {
  const gap = indices[axis] && combine(linearOf(indices[axis]), 1, linearAtom(graph.index(axis)), -1);
  return gap?.terms.length === 0 ? gap.constant : undefined;
}
