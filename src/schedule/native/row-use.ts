/** Finds whether a stage's cells stay near their own rows, edges included, so that it can share a pass with other stages. */
import type { Graph } from "../../ir/graph.js";
import { isOp, type ArrayNode, type Scalar } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { Facts } from "../../passes/facts.js";
import { readsIn, stageTargets, type Stage } from "../../plan/plan.js";
import { elementsStored, type RowUse } from "./form.js";

const REACHES = [0, 1, 2, 3, 4, 6, 8];

/** How far an index along an axis of this size may be from `own`, going round the ends if it wraps. */
function reachOf(graph: Graph, facts: Facts, index: Scalar, own: Scalar, size: Scalar): number {
  const isWithin = (reach: number): boolean =>
    facts.proves(graph, graph.apply("le", graph.plus(own, -reach), index)) &&
    facts.proves(graph, graph.apply("le", index, graph.plus(own, reach)));
  const near = index.free.includes(own as Scalar & { kind: "index" }) ? REACHES.find(isWithin) : undefined;
  if (near !== undefined) return near;
  const { terms, constant } = linearOf(index);
  const [[atom, times] = []] = terms;
  if (!atom || terms.length !== 1 || times !== 1) return Infinity;
  const inner = (part: Scalar): number => Math.abs(constant) + reachOf(graph, facts, part, own, size);
  if (isOp(atom, "select")) return Math.max(inner(atom.args[1]), inner(atom.args[2]));
  return (isOp(atom, "mod") || isOp(atom, "mod1")) && atom.args[1] === size ? 1 + inner(atom.args[0]) : Infinity;
}

export function rowUseOf(graph: Graph, stage: Stage, divided: number): RowUse | undefined {
  const own = graph.index(divided);
  const facts = new Facts().withDomain(graph, stage.domain);
  const accesses = [...readsIn(stage), ...elementsStored(stage)];
  const axes = new Map<ArrayNode, number>();
  let reach = 0;
  for (const array of new Set(accesses.map((access) => access.array))) {
    const all = accesses.filter((access) => access.array === array).map(({ indices }) => indices);
    const axis = all[0].findLastIndex(({ free }) => free.includes(own));
    const indices = axis < 0 ? [] : [...new Set(all.map((each) => each[axis]))];
    const farthest = Math.max(...indices.map((index) => reachOf(graph, facts, index, own, array.shape[axis])));
    if (Number.isFinite(farthest)) {
      axes.set(array, axis);
      reach = Math.max(reach, farthest);
    } else if (stageTargets(stage).includes(array)) return undefined;
  }
  return { reach, axes };
}
