/** Int32 arithmetic as sums of multiples, and the intervals that hold it. */
import { constantOf, type Interval, type Linear, type Scalar } from "../nodes.js";
import type { Op } from "../operations.js";

export const ANY_INT32: Interval = [-(2 ** 31), 2 ** 31 - 1];

/** The longest axis of any array, which bounds every index. */
export const MAX_EXTENT = 2 ** 29;

export function linearConstant(constant: number): Linear {
  return { terms: [], constant };
}

export function linearAtom(atom: Scalar): Linear {
  return { terms: [[atom, 1]], constant: 0 };
}

/** Equal to the node modulo 2³². */
export function linearOf(node: Scalar): Linear {
  if (node.kind === "constant") return linearConstant(Number(node.value));
  return (node.kind === "operation" && node.linear) || linearAtom(node);
}

/** Equal to the node as an integer: a sum that may overflow stays an atom. */
export function exactLinear(node: Scalar): Linear {
  return node.kind === "operation" && node.wraps ? linearAtom(node) : linearOf(node);
}

/** `p·a + q·b + constant`. */
export function combine(a: Linear, p: number, b: Linear, q: number, constant: number = 0): Linear {
  const sums = new Map<Scalar, number>();
  for (const [atom, coefficient] of a.terms) sums.set(atom, p * coefficient);
  for (const [atom, coefficient] of b.terms) sums.set(atom, (sums.get(atom) ?? 0) + q * coefficient);
  const terms = [...sums].filter(([, coefficient]) => coefficient !== 0).sort(([x], [y]) => x.id - y.id);
  return { terms, constant: p * a.constant + q * b.constant + constant };
}

/** `a − b + constant`, as integers. */
export function difference(a: Scalar, b: Scalar, constant: number = 0): Linear {
  return combine(exactLinear(a), 1, exactLinear(b), -1, constant);
}

export function intervalOf({ terms, constant }: Linear): Interval {
  let low = constant;
  let high = constant;
  for (const [{ range }, coefficient] of terms) {
    low += coefficient * range[coefficient > 0 ? 0 : 1];
    high += coefficient * range[coefficient > 0 ? 1 : 0];
  }
  return [low, high];
}

/** Bounds on an Int32 operation before it wraps. */
export function rangeOf(op: Op, args: readonly Scalar[]): Interval {
  const [[a, b], [c, d] = ANY_INT32, [e, f] = ANY_INT32] = args.map((arg) => arg.range);
  const corners = (apply: (x: number, y: number) => number): Interval => {
    const values = [apply(a, c), apply(a, d), apply(b, c), apply(b, d)];
    return [Math.min(...values), Math.max(...values)];
  };
  // A divisor of 0 acts as 1, and leaves a remainder of 0.
  const below = Math.max(d - 1, 0);
  switch (op) {
    case "add":
      return [a + c, b + d];
    case "sub":
      return [a - d, b - c];
    case "mul":
      return corners((x, y) => x * y);
    case "min":
    case "max":
      return corners(Math[op]);
    case "select":
      return [Math.min(c, e), Math.max(d, f)];
    case "div":
    case "fld":
      return c < 0 ? ANY_INT32 : corners((x, y) => Math[op === "div" ? "trunc" : "floor"](x / Math.max(y, 1)));
    case "rem":
      return c < 0 ? ANY_INT32 : [a < 0 ? -below : 0, below];
    case "mod":
      return c < 0 ? ANY_INT32 : [0, below];
    case "mod1":
      return c < 0 ? ANY_INT32 : [Math.min(c, 1), d];
    case "and":
      return a >= 0 ? [0, b] : c >= 0 ? [0, d] : ANY_INT32;
    default:
      return ANY_INT32;
  }
}

/** The n of `max(n, 0)`. */
export function unclamped(node: Scalar): Scalar | undefined {
  return node.kind === "operation" && node.op === "max" && constantOf(node.args[1]) === 0 ? node.args[0] : undefined;
}

/** A size as it is for arrays that are not tiny: without its clamps at zero. */
export function nominal(size: Scalar): Linear {
  const { terms, constant } = linearOf(size);
  return terms.reduce((sum, [atom, coefficient]) => {
    const inner = unclamped(atom);
    return combine(sum, 1, inner ? nominal(inner) : linearAtom(atom), coefficient);
  }, linearConstant(constant));
}
