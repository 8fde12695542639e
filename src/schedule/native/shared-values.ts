/** Finds the costly values that neighbours in a row have in common, and gives each a buffer. */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isInCell, type Node, type Scalar } from "../../ir/nodes.js";
import { rewrite } from "../../ir/rewrite.js";
import { costOfNodes } from "../../passes/backend.js";
import type { Stage } from "../../plan/plan.js";
import { mapScalars, scalarsOf } from "../../plan/rewrite-stage.js";
import { reuseAlong } from "../march.js";
import type { NativeBackend, RowLoop, SharedValue } from "./form.js";

/** The most buffers of one loop. They lie on the stack, and should stay in the first cache. */
const MOST_BUFFERS = 24;

export function withSharedValues(
  graph: Graph,
  stage: Stage,
  axis: number,
  backend: NativeBackend,
): Pick<RowLoop, "stage" | "shared"> {
  const { kept } = reuseAlong(graph, scalarsOf(stage, graph.int(0)), axis);
  const later = new Set(kept.values());
  const isCostly = (value: Scalar): boolean =>
    costOfNodes(
      cellNodes([value]).filter(({ kind }) => kind === "operation"),
      backend,
    ) >= backend.limits.sharedCost;
  const firsts = [...kept.keys()].filter((value) => !later.has(value) && value.type !== "Bool" && isCostly(value));
  const reads = new Map<Node, Scalar>();
  const shared = firsts.slice(0, MOST_BUFFERS).map((value): SharedValue => {
    const chain = [value];
    for (let next = kept.get(value); next; next = kept.get(next)) chain.push(next);
    const extra = chain.length - 1;
    const buffer = graph.slot(
      value.type,
      [graph.int(backend.limits.rowChunk + extra)],
      `${value.name ?? "shared"}_row`,
    );
    chain.forEach((member, shift) => reads.set(member, graph.read(buffer, [graph.plus(graph.index(axis), shift)])));
    return { buffer, value, extra };
  });
  if (shared.length === 0) return { stage, shared };
  const enter = (node: Node): boolean => isInCell(node) && !reads.has(node);
  const fromBuffers = (scalars: readonly Scalar[]): Scalar[] =>
    scalars.map(rewrite(graph, scalars, { enter, leave: (_, node) => reads.get(node) }));
  return { stage: mapScalars(graph, stage, fromBuffers), shared };
}
