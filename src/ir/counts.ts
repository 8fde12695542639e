/** Counts of elements that may not fit an Int32. They are computed in Float64, which holds every count exactly. */
import type { Span } from "../diagnostics/source.js";
import type { Graph } from "./graph.js";
import { isOp, isScalar, reachable, type Node, type Operation, type Scalar, type Shape } from "./nodes.js";
import { unclamped } from "./numerics-1/linear.js";

export const MAX_INT32 = 2 ** 31 - 1;

export const MAX_ELEMENTS_ON_RANKS = 2 ** 40;

export const showLimit = (most: number): string => (most === MAX_INT32 ? "2^31 - 1" : `2^${Math.log2(most)}`);

/** A product of sizes that no check holds to the limit on elements. Only on MPI ranks can it be past that limit. */
export interface UncheckedCount {
  readonly shape: Shape;
  /** The product as an Int32, which may have wrapped. */
  readonly count: Scalar;
  /** Set where the code that uses it is right only up to this many elements. */
  readonly most?: number;
  readonly span: Span;
}

export function exactProduct(graph: Graph, shape: Shape): Scalar {
  const sizes = shape.map((size) => graph.converted(size, "Float64"));
  return sizes.length > 0 ? sizes.reduce((a, b) => graph.apply("mul", a, b)) : graph.constant("Float64", 1);
}

/** Whether it is an operation that gives the same integer in Float64, clamps included. */
export function isSumOrProduct(node: Node): node is Operation {
  return node.kind === "operation" && ["add", "sub", "mul", "min", "max"].includes(node.op);
}

/** The value that Int32 arithmetic would have if it did not wrap, as a Float64. */
export function withoutWrapping(graph: Graph, node: Scalar): Scalar {
  const counted = graph.uncheckedCounts.find(({ count }) => count === node);
  if (counted) return exactProduct(graph, counted.shape);
  if (!isSumOrProduct(node)) return graph.converted(node, "Float64");
  return graph.apply(node.op, ...node.args.map((arg) => withoutWrapping(graph, arg)));
}

/** The shape whose elements a tree runs over, if their count is unchecked. */
export function uncheckedShape(graph: Graph, treeCount: Scalar): Shape | undefined {
  return graph.uncheckedCounts.find(({ count }) => count === treeCount || count === unclamped(treeCount))?.shape;
}

/** ⌊a / b⌋ of a count and a size. A size of 0 acts as 1. */
export function wholeQuotient(graph: Graph, a: Scalar, b: Scalar): Scalar {
  return graph.apply("floor", graph.apply("div", a, graph.converted(graph.apply("max", b, graph.int(1)), "Float64")));
}

/** The Int32 that a Float64 was made from, or the whole number that it is. */
export function integerIn(node: Scalar): Scalar | number | undefined {
  if (node.kind === "constant") return node.value === (Number(node.value) | 0) ? Number(node.value) : undefined;
  return isOp(node, "double") && node.args[0].type === "Int32" ? node.args[0] : undefined;
}

/** The parts of a Float64 over an integer. Folding makes a division by a power of two a product. */
export function asQuotient(node: Scalar): { dividend: Scalar; divisor: Scalar | number } | undefined {
  if (isOp(node, "div")) {
    const divisor = integerIn(node.args[1]);
    return divisor === undefined ? undefined : { dividend: node.args[0], divisor };
  }
  if (!isOp(node, "mul")) return undefined;
  const [factor, dividend] = node.args[0].kind === "constant" ? node.args : node.args.toReversed();
  const bits = factor.kind === "constant" ? -Math.log2(Number(factor.value)) : NaN;
  return Number.isInteger(bits) && bits > 0 && bits < 31 ? { dividend, divisor: 2 ** bits } : undefined;
}

/** Those of a cell's Float64 nodes that are computed from integers as above, and so are never subnormal. */
export function madeOfIntegers(nodes: readonly Node[]): Set<Node> {
  const wholes = new Set<Node>();
  const others = new Set<Node>();
  for (const node of reachable(nodes, ({ kind }) => kind === "operation")) {
    if (!isScalar(node) || node.type !== "Float64") continue;
    const isWhole = isOp(node, "floor")
      ? wholes.has(node.args[0]) || others.has(node.args[0])
      : integerIn(node) !== undefined || (isSumOrProduct(node) && node.args.every((arg) => wholes.has(arg)));
    const dividend = asQuotient(node)?.dividend;
    if (isWhole) wholes.add(node);
    else if (node.kind === "constant" ? Math.abs(Number(node.value)) > 2 ** -31 : dividend && wholes.has(dividend))
      others.add(node);
  }
  return new Set([...wholes, ...others]);
}
