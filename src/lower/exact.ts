/** Exact arithmetic for untyped numbers, where binary64 alone would round twice. */
import { f32 } from "../runtime/scalar.js";

export function bitLength(n: bigint): number {
  return n === 0n ? 0 : (n < 0n ? -n : n).toString(2).length;
}

/** x × 2ⁿ, in steps that cannot overflow on the way. Exact if the result is a binary64. */
function scaled(x: number, n: number): number {
  let result = x;
  for (let left = Math.max(-2200, Math.min(2200, n)); left !== 0;) {
    const step = Math.max(-1000, Math.min(1000, left));
    result = step < 0 ? result / Number(1n << BigInt(-step)) : result * Number(1n << BigInt(step));
    left -= step;
  }
  return result;
}

/** digits × 2^exponent, rounded once to `precision` bits, none of which is worth less than 2^floor. */
function rounded(digits: bigint, exponent: number, precision: number, floor: number): number {
  if (digits < 0n) return -rounded(-digits, exponent, precision, floor);
  const drop = Math.max(bitLength(digits) - precision, floor - exponent, 0);
  if (drop > bitLength(digits)) return 0;
  const kept = digits >> BigInt(drop);
  const twiceRest = (digits - (kept << BigInt(drop))) * 2n;
  const up = twiceRest + (kept & 1n) > 1n << BigInt(drop);
  return scaled(Number(kept + BigInt(up && drop > 0)), exponent + drop);
}

export function toFloat64(digits: bigint, exponent: number): number {
  return rounded(digits, exponent, 53, -1074);
}

export function toFloat32(digits: bigint, exponent: number): number {
  return f32(rounded(digits, exponent, 24, -Infinity));
}

/** A finite binary64 as digits × 2^exponent. */
export function decompose(x: number): [digits: bigint, exponent: number] {
  const [bits] = new BigUint64Array(Float64Array.of(x).buffer);
  const biased = Number((bits >> 52n) & 0x7ffn);
  const digits = BigInt.asUintN(52, bits) + (biased > 0 ? 1n << 52n : 0n);
  return [x < 0 ? -digits : digits, Math.max(biased, 1) - 1075];
}

export function fma64(a: number, b: number, c: number): number {
  if (![a, b].every((x) => Number.isFinite(x) && x !== 0)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  const [[x, p], [y, q], [z, r]] = [a, b, c].map(decompose);
  const exponent = Math.min(p + q, r);
  return toFloat64(((x * y) << BigInt(p + q - exponent)) + (z << BigInt(r - exponent)), exponent);
}

export function ldexp64(x: number, n: number): number {
  if (x === 0 || !Number.isFinite(x)) return x;
  const [digits, exponent] = decompose(x);
  return toFloat64(digits, exponent + Math.max(-5000, Math.min(5000, n)));
}

export interface Literal {
  readonly value: bigint | number;
  /** Written with `f`, as in `1f-3`. */
  readonly single: boolean;
  /** A float too large for its type. */
  readonly overflows: boolean;
}

/** The value of a number as the lexer reads it. */
export function literalValue(written: string): Literal {
  const text = written.replaceAll("_", "");
  const float = (value: number, single: boolean = false): Literal => ({ value, single, overflows: value === Infinity });
  const hex = /^0x([\da-f]+)\.?([\da-f]*)p(.+)$/i.exec(text);
  if (hex) return float(toFloat64(BigInt(`0x${hex[1]}${hex[2]}`), Number(hex[3]) - 4 * hex[2].length));
  if (/^0[xbo]|^\d+$/.test(text)) return { value: BigInt(text), single: false, overflows: false };
  const single = /^(\d*)\.?(\d*)f(.+)$/.exec(text);
  const double = Number(text.replace("f", "e"));
  if (!single || double < 1e-60 || double > 1e60) return float(single ? f32(double) : double, Boolean(single));
  // The decimal as a binary fraction of ample length, whose last bit says whether anything was cut off.
  const power = Number(single[3]) - single[2].length;
  const [top, bottom] = [power, -power].map((n) => 10n ** BigInt(Math.max(n, 0)));
  const numerator = (BigInt(single[1] + single[2]) * top) << 256n;
  return float(toFloat32(((numerator / bottom) << 1n) | BigInt(numerator % bottom !== 0n), -257), true);
}
