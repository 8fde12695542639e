/**
 * The slope in x of `y = a / x^n`, and so of `x^-n`. The chain rule goes through `a / x^2n`, and that leaves the type's
 * range long before the slope does. Where it has, the slope is `-n * y / x`.
 */
import type { Graph } from "../../ir/graph.js";
import { constantOf, isOp, type Operation, type Scalar } from "../../ir/nodes.js";
import { roundTo, type FloatType } from "../../runtime/numerics/formats.js";
import { minus } from "../flows.js";

/** At or below these, a number has been flushed to zero, or is a subnormal that has lost three bits. */
const UNDERFLOWED = { Float16: 2 ** -17, Float32: 0, Float64: 2 ** -1025 } as const;

/** The deepest product that is searched for one base. Squaring reaches any exponent within it. */
const DEEPEST = 128;

export interface NegativePower {
  readonly base: Scalar;
  /** A tangent of the base, or a cotangent of the power, times the slope. */
  readonly direct: (x: Scalar) => Scalar;
  /** Whether to keep the chain rule's result, given that of `direct` and the values that the chain rule went through. */
  readonly keepsChainRule: (direct: Scalar, intermediates: readonly Scalar[]) => Scalar;
}

/** A product as one factor and how often it occurs. */
function asPower(product: Scalar): readonly [base: Scalar, exponent: number] {
  const known = new Map<Scalar, readonly [Scalar, number]>();
  const visit = (node: Scalar, depth: number): readonly [Scalar, number] => {
    if (!isOp(node, "mul") || depth > DEEPEST) return [node, 1];
    if (!known.has(node)) {
      const [[a, m], [b, n]] = node.args.map((factor) => visit(factor, depth + 1));
      known.set(node, a === b ? [a, m + n] : [node, 1]);
    }
    return known.get(node) as readonly [Scalar, number];
  };
  return visit(product, 0);
}

/**
 * The parts of `y`, if it is a quotient whose divisor is a power. A square counts only under 1, which is `x^-2`: other
 * quotients by a square are common in inner loops, and their chain rule has three quarters of the slope's own range.
 */
export function negativePower(graph: Graph, y: Operation): NegativePower | undefined {
  if (y.op !== "div") return undefined;
  const type = y.type as FloatType;
  const divisor = y.args[1];
  const [factor, count] = asPower(divisor);
  if (count < (constantOf(y.args[0]) === 1 ? 2 : 3) && !isOp(divisor, "pow")) return undefined;
  const [base, exponent] = isOp(divisor, "pow")
    ? [divisor.args[0], graph.converted(divisor.args[1], type)]
    : [factor, graph.constant(type, roundTo(type, count))];
  const isInRange = (x: Scalar): Scalar => {
    const size = graph.apply("abs", x);
    const above = graph.apply("lt", graph.constant(type, UNDERFLOWED[type]), size);
    return graph.apply("and", above, graph.apply("lt", size, graph.constant(type, Infinity)));
  };
  // With an exponent of 1, the chain rule goes through nothing but the slope itself.
  const isReciprocal = graph.apply("le", exponent, graph.constant(type, 1));
  return {
    base,
    direct: (x) => minus(graph, graph.apply("chain", x, graph.apply("over", graph.apply("mul", exponent, y), base))),
    keepsChainRule: (direct, intermediates) => {
      const holds = graph.all([graph.apply("over", y, divisor), ...intermediates].map(isInRange));
      return graph.apply("or", isReciprocal, graph.apply("or", holds, graph.apply("not", isInRange(direct))));
    },
  };
}
