/** The values of literals, where binary64 alone would round twice. */
import { roundTo, type FloatType } from "../../runtime/numerics/formats.js";
import { nearest } from "../../runtime/numerics/rounding.js";
import { f32 } from "../../runtime/numerics/scalar.js";

/** Bits of precision, and the exponents of the least and greatest normal numbers. */
export const FORMATS = {
  Float16: { precision: 11, least: -14, greatest: 15 },
  Float32: { precision: 24, least: -126, greatest: 127 },
  Float64: { precision: 53, least: -1022, greatest: 1023 },
} as const;

/** An untyped number, rounded once. */
export function toFloat(type: FloatType, value: bigint | number): number {
  return roundTo(type, typeof value === "bigint" ? nearest(value, 0, FORMATS[type].precision) : value);
}

export interface Literal {
  readonly value: bigint | number;
  /** Written with `f`, as in `1f-3`. */
  readonly single: boolean;
  /** A float too large for its type. */
  readonly overflows: boolean;
  /** A float that is not written as zero, and rounds to it. */
  readonly underflows?: boolean;
}

/** The value of a number as the lexer reads it. */
export function literalValue(written: string): Literal {
  const text = written.replaceAll("_", "");
  const isZero = /^(0x)?[0.]*(p|$)|^[0.]*[ef]/i.test(text);
  const float = (value: number, single: boolean = false): Literal => ({
    value,
    single,
    overflows: value === Infinity,
    underflows: value === 0 && !isZero,
  });
  const hex = /^0x([\da-f]+)\.?([\da-f]*)p(.+)$/i.exec(text);
  if (hex) return float(nearest(BigInt(`0x${hex[1]}${hex[2]}`), Number(hex[3]) - 4 * hex[2].length));
  if (/^0[xbo]|^\d+$/.test(text)) return { value: BigInt(text), single: false, overflows: false };
  const single = /^(\d*)\.?(\d*)f(.+)$/.exec(text);
  const double = Number(text.replace("f", "e"));
  if (!single || double < 1e-60 || double > 1e60) return float(single ? f32(double) : double, Boolean(single));
  // The decimal as a binary fraction of ample length, whose last bit says whether anything was cut off.
  const power = Number(single[3]) - single[2].length;
  const [top, bottom] = [power, -power].map((n) => 10n ** BigInt(Math.max(n, 0)));
  const numerator = (BigInt(single[1] + single[2]) * top) << 256n;
  return float(f32(nearest(((numerator / bottom) << 1n) | BigInt(numerator % bottom !== 0n), -257, 24)), true);
}

/** A numerator and a denominator, both small, whose quotient rounds to x. They come from x's continued fraction. */
export function simpleFraction(x: number, type: FloatType): readonly [number, number] | undefined {
  const most = type === "Float64" ? 2 ** 24 : 2 ** 11;
  let [top, bottom, earlierTop, earlierBottom] = [1, 0, 0, 1];
  for (let rest = x; ; rest = 1 / (rest % 1)) {
    const whole = Math.trunc(rest);
    [top, bottom, earlierTop, earlierBottom] = [whole * top + earlierTop, whole * bottom + earlierBottom, top, bottom];
    if (!(Math.max(Math.abs(top), Math.abs(bottom)) <= most)) return undefined;
    if (roundTo(type, top / bottom) === x) return [top * Math.sign(bottom), Math.abs(bottom)];
  }
}
