/** The shadow's numbers: two binary64 words, which hold about 30 digits, and an exponent that does not run out. */
import { exponent_f64, ldexp_f64 } from "../../runtime/numerics/floats.js";

/** (hi + lo) × 2^scale. The scale is 0 between 2⁻⁴⁰⁰ and 2⁴⁰⁰, where products of words are exact, and else hi is 1 to 2. */
export class Wide {
  declare readonly hi: number;
  declare readonly lo: number;
  declare readonly scale: number;

  constructor(hi: number, lo: number, scale: number) {
    this.hi = hi;
    this.lo = lo;
    this.scale = scale;
  }
}

const [SMALL, LARGE] = [2 ** -400, 2 ** 400];
const LARGEST_SCALE = 2 ** 29;

/**
 * A word this far below the low words that it came from is only their rounding. Dropping it makes `x / 3 * 3` equal x,
 * and a sum that cancels exactly 0.
 */
const NOISE = 2 ** -36;

export function wide(hi: number, lo: number = 0, scale: number = 0): Wide {
  const size = Math.abs(hi);
  return scale === 0 && size > SMALL && size < LARGE ? new Wide(hi, lo, 0) : rescaled(hi, lo, scale);
}

function rescaled(hi: number, lo: number, scale: number): Wide {
  if (hi === 0 || !Number.isFinite(hi)) return new Wide(hi, 0, 0);
  const exponent = exponent_f64(hi) + scale;
  if (Math.abs(exponent) > LARGEST_SCALE) return new Wide(exponent > 0 ? hi * Infinity : hi * 0, 0, 0);
  const kept = Math.abs(exponent) < 400 ? 0 : exponent;
  return new Wide(ldexp_f64(hi, scale - kept), ldexp_f64(lo, scale - kept), kept);
}

export const [ZERO, ONE, TWO] = [0, 1, 2].map((x) => wide(x));

/** The nearest binary64, give or take a subnormal's last place. */
export function toNumber({ hi, scale }: Wide): number {
  return scale === 0 ? hi : ldexp_f64(hi, scale);
}

/** `high + low`, where `low` was added up from words as large as `parts`. */
function joined(high: number, low: number, parts: number, scale: number): Wide {
  const hi = high + low;
  const part = hi - high;
  const lo = high - (hi - part) + (low - part);
  const floor = parts * NOISE;
  return Math.abs(hi) < floor ? ZERO : wide(hi, Math.abs(lo) < floor ? 0 : lo, scale);
}

function sum(a: number, aLow: number, b: number, bLow: number, scale: number): Wide {
  const high = a + b;
  if (!Number.isFinite(high) || (a === 0 && b === 0)) return new Wide(high, 0, 0);
  const part = high - a;
  return joined(high, a - (high - part) + (b - part) + (aLow + bLow), Math.abs(aLow) + Math.abs(bLow), scale);
}

function alignedSum(a: Wide, b: Wide): Wide {
  if (a.hi === 0 || b.hi === 0) return a.hi === 0 ? b : a;
  const scale = Math.max(a.scale, b.scale);
  const [p, q] = [a.scale - scale, b.scale - scale];
  return sum(ldexp_f64(a.hi, p), ldexp_f64(a.lo, p), ldexp_f64(b.hi, q), ldexp_f64(b.lo, q), scale);
}

export function add(a: Wide, b: Wide): Wide {
  return a.scale === b.scale ? sum(a.hi, a.lo, b.hi, b.lo, a.scale) : alignedSum(a, b);
}

export function sub(a: Wide, b: Wide): Wide {
  return a.scale === b.scale ? sum(a.hi, a.lo, -b.hi, -b.lo, a.scale) : alignedSum(a, neg(b));
}

export function neg({ hi, lo, scale }: Wide): Wide {
  return new Wide(-hi, -lo, scale);
}

export function isNegative({ hi }: Wide): boolean {
  return hi < 0 || 1 / hi < 0;
}

export function abs(a: Wide): Wide {
  return isNegative(a) ? neg(a) : a;
}

/** What rounding took from `product`, which is a × b. */
function productTail(a: number, b: number, product: number): number {
  const x = a * 0x8000001 - (a * 0x8000001 - a);
  const y = b * 0x8000001 - (b * 0x8000001 - b);
  return x * y - product + x * (b - y) + (a - x) * y + (a - x) * (b - y);
}

export function mul(a: Wide, b: Wide): Wide {
  const high = a.hi * b.hi;
  if (high === 0 || !Number.isFinite(high)) return new Wide(high, 0, 0);
  const left = a.hi * b.lo;
  const right = a.lo * b.hi;
  const low = productTail(a.hi, b.hi, high) + (left + right);
  return joined(high, low, Math.abs(left) + Math.abs(right), a.scale + b.scale);
}

export function div(a: Wide, b: Wide): Wide {
  const high = a.hi / b.hi;
  if (high === 0 || !Number.isFinite(high)) return new Wide(high, 0, 0);
  const back = high * b.hi;
  const rest = a.hi - back - productTail(high, b.hi, back) + (a.lo - high * b.lo);
  return joined(high, rest / b.hi, (Math.abs(a.lo) + Math.abs(high * b.lo)) / Math.abs(b.hi), a.scale - b.scale);
}

export function sqrt(a: Wide): Wide {
  if (!(a.hi > 0 && a.hi < Infinity)) return new Wide(Math.sqrt(a.hi), 0, 0);
  const odd = 1 + (a.scale & 1);
  const high = Math.sqrt(a.hi * odd);
  const back = high * high;
  const rest = a.hi * odd - back - productTail(high, high, back) + a.lo * odd;
  return joined(high, rest / (2 * high), Math.abs(a.lo) / high, a.scale >> 1);
}

/** a × 2ⁿ */
export function scaledBy({ hi, lo, scale }: Wide, n: number): Wide {
  return wide(hi, lo, scale + n);
}

/** Below 0, 0 or above 0 as a is to b, and NaN if either is one. */
export function compare(a: Wide, b: Wide): number {
  return a.hi === b.hi && !Number.isFinite(a.hi) ? 0 : sub(a, b).hi;
}

export function floor(a: Wide): Wide {
  if (a.scale !== 0) return a.scale > 0 ? a : wide(a.hi < 0 ? -1 : 0);
  const high = Math.floor(a.hi);
  return high !== a.hi || a.lo === 0 ? wide(high) : joined(high, Math.floor(a.lo), 0, 0);
}

export const ceil = (a: Wide): Wide => neg(floor(neg(a)));

export const trunc = (a: Wide): Wide => (isNegative(a) ? ceil(a) : floor(a));

/** Of a whole number. */
export function isOdd({ hi, lo, scale }: Wide): boolean {
  return scale === 0 && Math.abs((hi % 2) + (lo % 2)) === 1;
}

/** Ties go to the even neighbour. */
export function round(a: Wide): Wide {
  const below = floor(a);
  const side = compare(sub(a, below), wide(0.5));
  return side > 0 || (side === 0 && isOdd(below)) ? ceil(a) : below;
}

/** |a − x| as a share of the larger of the two: 0 to 2. A NaN equals a NaN. */
export function relativeError(x: number, a: Wide): number {
  if (a.scale !== 0) return relativeError(ldexp_f64(x, -a.scale), new Wide(a.hi, a.lo, 0));
  const gap = Math.abs(a.hi - x + a.lo);
  if (gap === 0) return 0;
  const error = gap / Math.max(Math.abs(x), Math.abs(a.hi));
  return error === error ? error : Number(!Object.is(x, a.hi));
}
