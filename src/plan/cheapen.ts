/** Strength reductions for the GPU. Each is exact for every input. */
import type { Graph } from "../ir/graph.js";
import { cellNodes, constantOf, isInCell, isOp, type Node, type Scalar } from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { isFloatType, roundTo } from "../runtime/numerics/formats.js";
import type { Stage } from "./plan.js";
import { mapScalars, rewriteStage } from "./rewrite-stage.js";

function cheaperScaling(graph: Graph, node: Node): Scalar | undefined {
  if (node.kind !== "operation" || !isFloatType(node.type)) return undefined;
  const [a, b] = node.args;
  const times = (x: Scalar, factor: number | undefined): Scalar | undefined =>
    factor === 1 ? x : factor === -1 ? graph.apply("neg", x) : undefined;
  if (node.op === "add" && isOp(b, "neg")) return graph.apply("sub", a, b.args[0]);
  if (node.op === "add" && isOp(a, "neg")) return graph.apply("sub", b, a.args[0]);
  if (node.op === "mul") return times(a, constantOf(b)) ?? times(b, constantOf(a));
  const divisor = (node.op === "div" && constantOf(b)) || NaN;
  const isPowerOfTwo =
    2 ** Math.round(Math.log2(Math.abs(divisor))) === Math.abs(divisor) && Math.abs(divisor) < Infinity;
  if (!isPowerOfTwo || !Number.isFinite(1 / divisor) || roundTo(node.type, 1 / divisor) !== 1 / divisor)
    return undefined;
  return times(a, divisor) ?? graph.apply("mul", a, graph.constant(node.type, 1 / divisor));
}

/** Drops products with ±1, as a lattice's tables leave them, and multiplies where it divided by a power of two. */
export function withCheapScaling(graph: Graph, stage: Stage): Stage {
  const leave = (node: Node): Node | undefined => cheaperScaling(graph, node);
  return rewriteStage(graph, stage, leave);
}

/** Where two elements of one array are loaded only to choose between them, it chooses the index and loads one. */
export function withChosenLoads(graph: Graph, stage: Stage): Stage {
  return mapScalars(graph, stage, (scalars) => {
    const uses = new Map<Node, number>();
    for (const used of [
      ...scalars,
      ...cellNodes(scalars)
        .filter(isInCell)
        .flatMap((node) => node.children),
    ])
      uses.set(used, (uses.get(used) ?? 0) + 1);
    const leave = (node: Node, original: Node): Node | undefined => {
      if (node.kind !== "operation" || !isOp(node, "select")) return undefined;
      const [test, yes, no] = node.args;
      if (yes.kind !== "read" || no.kind !== "read" || yes.array !== no.array) return undefined;
      if (original.children.slice(1).some((arm) => arm.kind !== "read" || uses.get(arm) !== 1)) return undefined;
      return graph.read(
        yes.array,
        yes.indices.map((index, axis) => graph.apply("select", test, index, no.indices[axis])),
      );
    };
    return scalars.map(rewrite(graph, scalars, { enter: isInCell, leave }));
  });
}
