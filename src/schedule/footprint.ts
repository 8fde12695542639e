/** Works out how far from its own cell a stage reads each array. */
import type { Graph } from "../ir/graph.js";
import type { ArrayNode, Scalar } from "../ir/nodes.js";
import { combine, intervalOf, linearAtom, linearOf } from "../ir/numerics-1/linear.js";
import { readsIn } from "../plan/plan.js";
import type { Interior } from "./edges.js";
import type { Footprint, Reach } from "./form.js";

/** An offset that may be larger is as good as any index. */
const FARTHEST = 2 ** 16;

function reachOf(graph: Graph, index: Scalar): Reach {
  const cellIndices = index.free.filter((binder) => binder.kind === "index");
  if (index.known !== "device") return { kind: "fixed" };
  if (cellIndices.length !== 1) return { kind: "any" };
  const [{ axis }] = cellIndices;
  const [low, high] = intervalOf(combine(linearOf(index), 1, linearAtom(graph.index(axis)), -1));
  return Math.max(-low, high) <= FARTHEST ? { kind: "near", axis, low, high } : { kind: "any" };
}

function union(a: Reach, b: Reach): Reach {
  if (a.kind === "fixed" && b.kind === "fixed") return a;
  if (a.kind !== "near" || b.kind !== "near" || a.axis !== b.axis) return { kind: "any" };
  return { ...a, low: Math.min(a.low, b.low), high: Math.max(a.high, b.high) };
}

export function footprintOf(graph: Graph, [stage, margins]: Interior): Footprint {
  const reads = new Map<ArrayNode, Reach[]>();
  for (const { array, indices } of readsIn(stage)) {
    const own = indices.map((index) => reachOf(graph, index));
    reads.set(array, reads.get(array)?.map((reach, axis) => union(reach, own[axis])) ?? own);
  }
  return { margins, reads };
}
