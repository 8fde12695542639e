/** Finds that a size does not depend on a loop's variable, where it takes multiplying out: `b*i - b*(i-1)` is `b`. */
import type { Graph } from "../../ir/graph.js";
import { isInCell, isOp, type Node, type Scalar, type Shape } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { rewrite } from "../../ir/rewrite.js";

const MOST_TERMS = 64;

interface Monomial {
  readonly coefficient: number;
  /** In the order of their ids. */
  readonly factors: readonly Scalar[];
}

function expanded(node: Scalar): Monomial[] {
  const { terms, constant } = linearOf(node);
  const products = terms.flatMap(([atom, weight]) => {
    const [left, right] = isOp(atom, "mul") ? atom.args.map(expanded) : [];
    if (!left || left.length * right.length > MOST_TERMS) return [{ coefficient: weight, factors: [atom] }];
    return left.flatMap((a) =>
      right.map((b) => ({
        coefficient: Math.imul(weight, Math.imul(a.coefficient, b.coefficient)),
        factors: [...a.factors, ...b.factors].sort((x, y) => x.id - y.id),
      })),
    );
  });
  return [{ coefficient: constant, factors: [] }, ...products];
}

/** Sizes that are known at the call are left as they are, and so are those that remain unknown. */
export function withFixedExtents(graph: Graph, shape: Shape): Shape {
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "operation" || !node.linear || node.known === "call") return undefined;
    const sums = new Map<Scalar, number>();
    for (const { coefficient, factors } of expanded(node)) {
      const product = graph.product(factors);
      sums.set(product, (sums.get(product) ?? 0) + coefficient);
    }
    const terms = [...sums].map(([product, coefficient]) => graph.apply("mul", graph.int(coefficient), product));
    const sum = terms.reduce((a, b) => graph.apply("add", a, b));
    return sum.known === "call" ? sum : undefined;
  };
  if (shape.every((size) => size.known === "call")) return shape;
  return shape.map(rewrite(graph, shape, { enter: (node) => isInCell(node) && node.known !== "call", leave }));
}
