/**
 * Turns a map that copies an array, apart from one position along an axis, into an update of that position. That is how
 * lowering writes `x[k] = …` for an array that is local to a cell.
 */
import { fromLinear } from "../ir/numerics-1/fold.js";
import type { Graph } from "../ir/graph.js";
import { combine, linearAtom, linearOf } from "../ir/numerics-1/linear.js";
import { cellNodes, isInCell, isOp, isScalar, isUniform, sameNodes } from "../ir/nodes.js";
import type { Index, Kernel, MapNode, Node, Scalar } from "../ir/nodes.js";
import { atIndices, rewrite, rewriteKernel } from "../ir/rewrite.js";

/** Tests tried in one map. */
const CANDIDATES = 4;

/** The value of `index` at which an equality holds, if the rest of it is the same all along that axis. */
export function solveForIndex(graph: Graph, test: Scalar, index: Index): Scalar | undefined {
  if (!isOp(test, "eq") || test.args[0].type !== "Int32") return undefined;
  const gap = combine(linearOf(test.args[0]), 1, linearOf(test.args[1]), -1);
  const sign = gap.terms.find(([atom]) => atom === index)?.[1];
  if (sign !== 1 && sign !== -1) return undefined;
  const position = fromLinear(graph, combine(linearAtom(index), 1, gap, -sign));
  return position.free.every((it) => (it.kind === "index" ? it !== index : isUniform(it))) ? position : undefined;
}

function asUpdate(graph: Graph, { shape, body }: MapNode): Node | undefined {
  if (!isOp(body, "select")) return undefined;
  const own = graph.indices(shape.length);
  const tests = cellNodes([body]).filter(isScalar);
  const candidates = tests.flatMap((test) =>
    own.flatMap(({ axis }) => {
      const position = solveForIndex(graph, test, own[axis]);
      return position ? [{ test, axis, position }] : [];
    }),
  );
  for (const { test, axis, position } of candidates.slice(-CANDIDATES)) {
    const leave = (_: Node, original: Node): Node | undefined => (original === test ? graph.false : undefined);
    const elsewhere = rewrite(graph, [body], { enter: isInCell, leave })(body);
    if (elsewhere.kind !== "read" || elsewhere.array.kind === "input") continue;
    if (!sameNodes(elsewhere.indices, own) || !sameNodes(elsewhere.array.shape, shape)) continue;
    const others = own.map((_, k): Scalar => graph.index(k > axis ? k - 1 : k));
    const indices = others.with(axis, atIndices(graph, [position], others)[0]);
    return graph.update(elsewhere.array, shape.toSpliced(axis, 1), indices, atIndices(graph, [body], indices)[0]);
  }
  return undefined;
}

export function narrow(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, { leave: (node) => (node.kind === "map" ? asUpdate(graph, node) : undefined) });
}
