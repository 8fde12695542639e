/** The operations of Float16 and Float64, named as in scalar.ts. A Float16 is held as the number that it is worth. */
import { decompose, nearest } from "./rounding.js";
import { abs_f32, ceil_f32, copysign_f32, eq_f32, f32, floor_f32, int_f32, ldexp_f32, le_f32 } from "./scalar.js";
import { lt_f32, max_f32, min_f32, neg_f32, oddSum, powerBy, quot_f32, round_f32, scratch } from "./scalar.js";
import { trunc_f32, uint_f32 } from "./scalar.js";

/** Rounds to Float16. */
export function f16(x: number): number {
  const size = Math.abs(x);
  if (!(size < 65520)) return x * Infinity;
  // A power of two whose last place in binary64 is that of x in Float16.
  const magic = (1 << (31 - Math.clz32((size * 0x4000) | 1))) * 0x10000000;
  return Math.sign(x) * (size + magic - magic);
}

export const add_f16 = (a: number, b: number): number => f16(a + b);
export const sub_f16 = (a: number, b: number): number => f16(a - b);
export const mul_f16 = (a: number, b: number): number => f16(a * b);
export const div_f16 = (a: number, b: number): number => f16(a / b);
export const chain_f16 = (a: number, b: number): number => f16(chain_f64(a, b));
export const over_f16 = (a: number, b: number): number => f16(over_f64(a, b));
export const sqrt_f16 = (a: number): number => f16(Math.sqrt(a));
export const quot_f16 = (a: number, b: number, away: boolean): number => f16(quot_f32(a, b, away));
export const ldexp_f16 = (a: number, n: number): number => f16(ldexp_f32(a, n));
export const pow_f16 = (a: number, n: number): number => powerBy(mul_f16, a, n);

/** binary64 drops bits only of a product that is too small to matter beside c. */
export const fma_f16 = (a: number, b: number, c: number): number => f16(a * b + c);

export function bits_f16(a: number): number {
  const size = Math.abs(a);
  const sign = a < 0 || 1 / a < 0 ? 0x8000 : 0;
  if (!(size < 65520)) return Number.isNaN(a) ? 0x7e00 : sign | 0x7c00;
  const shift = 31 - Math.clz32((size * 0x4000) | 1);
  return sign | ((shift << 10) + (size * 0x1000000) / (1 << shift));
}

/** Takes the low 16 bits. */
export function fromhalfbits_u32(a: number): number {
  const exponent = (a >> 10) & 31;
  const digits = a & 1023;
  const finite = ((exponent ? 1024 + digits : 2 * digits) * (1 << exponent)) / 0x2000000;
  const size = exponent < 31 ? finite : digits ? NaN : Infinity;
  return a & 0x8000 ? -size : size;
}

export const add_f64 = (a: number, b: number): number => a + b;
export const sub_f64 = (a: number, b: number): number => a - b;
export const mul_f64 = (a: number, b: number): number => a * b;
export const div_f64 = (a: number, b: number): number => a / b;
export const rem_f64 = (a: number, b: number): number => a % b;
export const chain_f64 = (a: number, b: number): number => (a === 0 || b === 0 ? 0 : a * b);
export const over_f64 = (a: number, b: number): number => (a === 0 || Math.abs(b) === Infinity ? 0 : a / b);
export const sqrt_f64 = (a: number): number => Math.sqrt(a);
export const pow_f64 = (a: number, n: number): number => powerBy(mul_f64, a, n);
export const neg_f64 = neg_f32;
export const abs_f64 = abs_f32;
export const min_f64 = min_f32;
export const max_f64 = max_f32;
export const floor_f64 = floor_f32;
export const ceil_f64 = ceil_f32;
export const trunc_f64 = trunc_f32;
export const round_f64 = round_f32;
export const eq_f64 = eq_f32;
export const lt_f64 = lt_f32;
export const le_f64 = le_f32;
export const int_f64 = int_f32;
export const uint_f64 = uint_f32;
export const copysign_f64 = copysign_f32;

/** In integers, for operands whose partial products could overflow or underflow. */
export function extremeFma(a: number, b: number, c: number): number {
  if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  const [[x, p], [y, q], [z, r]] = [a, b, c].map(decompose);
  const exponent = Math.min(p + q, r);
  return nearest(((x * y) << BigInt(p + q - exponent)) + (z << BigInt(r - exponent)), exponent);
}

/** The product is split into two exact parts, and all that lies below the sum's last place is rounded to odd. */
export function fma_f64(a: number, b: number, c: number): number {
  const product = a * b;
  const largest = Math.max(Math.abs(a), Math.abs(b), Math.abs(c), Math.abs(product));
  if (!(Math.abs(product) > 1e-240 && largest < 1e290)) return extremeFma(a, b, c);
  const x = a * 0x8000001 - (a * 0x8000001 - a);
  const y = b * 0x8000001 - (b * 0x8000001 - b);
  const tail = x * y - product + x * (b - y) + (a - x) * y + (a - x) * (b - y);
  const sum = product + c;
  const part = sum - product;
  return sum + oddSum(product - (sum - part) + (c - part), tail);
}

export function low_f64(a: number): number {
  scratch.setFloat64(0, a);
  return Number.isNaN(a) ? 0 : scratch.getUint32(4);
}

export function high_f64(a: number): number {
  scratch.setFloat64(0, a);
  return Number.isNaN(a) ? 0x7ff80000 : scratch.getUint32(0);
}

export function fromwords_u32(low: number, high: number): number {
  scratch.setUint32(0, high);
  scratch.setUint32(4, low);
  return scratch.getFloat64(0);
}

/** −1075 for a zero, and 1024 for an infinity or NaN. */
export function exponent_f64(a: number): number {
  const biased = (high_f64(a) >>> 20) & 0x7ff;
  return biased > 0 ? biased - 1023 : a === 0 ? -1075 : exponent_f64(a * 0x10000000000000) - 52;
}

export function ldexp_f64(a: number, n: number): number {
  if (Math.abs(n) <= 1022) return a * fromwords_u32(0, (1023 + n) << 20);
  if (a === 0 || !Number.isFinite(a)) return a;
  const [digits, exponent] = decompose(a);
  return nearest(digits, exponent + Math.max(-5000, Math.min(5000, n)));
}

export const float_f16 = (a: number): number => a;
export const float_f64 = (a: number): number => f32(a);
export const half_f32 = f16;
export const half_f64 = f16;
export const half_i32 = (a: number): number => f16(a | 0);
export const half_u32 = f16;
export const double_f32 = (a: number): number => a;
export const double_i32 = (a: number): number => a | 0;
export const double_u32 = (a: number): number => a;
