/** Lower bounds on Float32 values, and how they pass through each operation. Zeros, infinities and NaNs meet every bound. */
import { constantOf, isOp, type Node, type Operation, type Scalar } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import { bits_f32 } from "../../runtime/numerics/scalar.js";

/** A value is at least 2^`least` in magnitude, and is a multiple of 2^`step`. */
export interface Bound {
  readonly least: number;
  readonly step: number;
}

type Known = (node: Node) => Bound;

type Needs = readonly (readonly [Scalar, Bound])[];

const FRACTION_BITS = 23;

/** Below this, the remainder in a fused root could underflow. */
const LEAST_RADICAND = -78;

const atLeast = (least: number): Bound => ({ least, step: least - FRACTION_BITS });

const multipleOf = (step: number): Bound => ({ least: step, step });

/** What holds of every Float32. */
export const NORMAL = atLeast(-126);

/** These give one of their float operands, perhaps with another sign. */
const CHOOSES: readonly Op[] = ["neg", "abs", "min", "max", "select", "mark", "stamp"];

const WHOLE: readonly Op[] = ["floor", "ceil", "trunc", "round"];

export function stricter(a: Bound, b: Bound): Bound {
  return { least: Math.max(a.least, b.least), step: Math.max(a.step, b.step) };
}

export function isSatisfied(wanted: Bound, known: Bound): boolean {
  return known.least >= wanted.least && known.step >= wanted.step;
}

/** The power of two from which every float meets a bound. */
export function leastExponent({ least, step }: Bound): number {
  return Math.min(127, Math.max(least, step + FRACTION_BITS));
}

/** Undefined unless the node is a finite constant other than zero. */
function constantBound(node: Scalar): Bound | undefined {
  const value = constantOf(node);
  if (!value || !Number.isFinite(value)) return undefined;
  const bits = bits_f32(value);
  const least = ((bits >>> FRACTION_BITS) & 255) - 127;
  const digits = bits | (1 << FRACTION_BITS);
  return { least, step: least - FRACTION_BITS + 31 - Math.clz32(digits & -digits) };
}

/** For a sum with a constant term. To cancel that term the other must be about as large, so its last bit is not far below. */
function boundByConstant({ op, args }: Operation): Bound | undefined {
  const term = op === "fma" ? constantBound(args[2]) : (constantBound(args[0]) ?? constantBound(args[1]));
  const step = term && term.least - (op === "fma" ? 48 : 24);
  return step !== undefined && step >= NORMAL.least ? multipleOf(step) : undefined;
}

function floatOperands({ args }: Operation): Scalar[] {
  return args.filter(({ type }) => type === "Float32");
}

/** What holds of a value with no check at all. */
export function boundOf(node: Scalar, known: Known): Bound {
  if (node.kind === "constant") return constantBound(node) ?? multipleOf(128);
  if (node.kind !== "operation") return NORMAL;
  const { op, args } = node;
  if (op === "add" || op === "sub" || op === "fma") return boundByConstant(node) ?? NORMAL;
  if (op === "mul" || op === "chain") return stricter(NORMAL, atLeast(known(args[0]).least + known(args[1]).least));
  if (op === "sqrt") return atLeast(Math.floor(known(args[0]).least / 2));
  if (op === "float" && args[0].type !== "Float64") return multipleOf(args[0].type === "Float16" ? -24 : 0);
  if (WHOLE.includes(op)) return multipleOf(0);
  if (!CHOOSES.includes(op)) return NORMAL;
  const bounds = floatOperands(node).map(known);
  return { least: Math.min(...bounds.map((it) => it.least)), step: Math.min(...bounds.map((it) => it.step)) };
}

/** Splits a bound on a product's magnitude. A factor with a good bound of its own leaves more room for the other. */
function factorBounds([a, b]: readonly Scalar[], least: number, known: Known): Needs {
  const [better, other] = known(a).least >= known(b).least ? [a, b] : [b, a];
  if (better.kind === "constant" || known(better).least >= least / 2)
    return [[other, atLeast(least - known(better).least)]];
  // In a cube, the square takes two thirds. Then one check of the base serves for both.
  const isSquareOf = (square: Scalar, base: Scalar): boolean =>
    isOp(square, "mul") && square.args.every((arg) => arg === base);
  const share = isSquareOf(a, b) ? 2 / 3 : isSquareOf(b, a) ? 1 / 3 : 1 / 2;
  return [
    [a, atLeast(Math.ceil(least * share))],
    [b, atLeast(Math.ceil(least * (1 - share)))],
  ];
}

function productBounds({ args }: Operation, wanted: Bound, known: Known): Needs {
  const at = args.findIndex((arg) => constantBound(arg));
  if (at < 0) return factorBounds(args, leastExponent(wanted), known);
  const factor = known(args[at]);
  const byDigits = { least: wanted.least - factor.least, step: wanted.step - factor.step };
  const byMagnitude = atLeast(leastExponent(wanted) - factor.least);
  // A factor with few digits, such as 4 or 0.75, keeps a sum's step, which is easier to show than its magnitude.
  const keepsStep = wanted.step > wanted.least - FRACTION_BITS && factor.least - factor.step <= 4;
  return [[args[1 - at], keepsStep ? byDigits : byMagnitude]];
}

function isNonNegative(node: Scalar): boolean {
  return (isOp(node, "mul") && node.args[0] === node.args[1]) || isOp(node, "abs");
}

/**
 * The bounds on operands from which it follows that an operation does not underflow, and that its result meets `wanted`.
 * Undefined if there are none.
 */
export function operandBounds(node: Operation, wanted: Bound, known: Known): Needs | undefined {
  const { op, args } = node;
  if (op === "mul" || op === "chain") return productBounds(node, wanted, known);
  if (op === "sqrt") return [[args[0], atLeast(Math.max(LEAST_RADICAND, 2 * leastExponent(wanted)))]];
  if (CHOOSES.includes(op)) return floatOperands(node).map((arg) => [arg, wanted]);
  // Terms of one sign cannot cancel. A bound on their sum takes one check, where bounds on them would take two.
  if (op === "add" && args.every(isNonNegative)) return isSatisfied(wanted, NORMAL) ? [] : undefined;
  if (op !== "add" && op !== "sub" && op !== "fma") return undefined;
  const bound = boundByConstant(node);
  if (bound && isSatisfied(wanted, bound)) return [];
  const term = { least: NORMAL.least, step: Math.max(wanted.least, wanted.step) };
  if (op !== "fma") return args.map((arg) => [arg, term]);
  // The product is not rounded, so it has the fraction bits of both factors.
  return [...factorBounds(args, term.step + 2 * FRACTION_BITS, known), [args[2], term]];
}
