/** `exactsum` on the CPU. */
import { roundTo, type FloatType } from "./formats.js";
import { fromwords_u32, high_f64 } from "./floats.js";
import { nearest } from "./rounding.js";

/** A fixed-point number that spans all of binary64. */
export class ExactSum {
  /** Digit k is worth 2^(20k − 1074). With 2³¹ terms of under 2²⁰ each, none needs to carry. */
  private readonly digits = new Float64Array(107);
  private lowest = 107;
  private highest = 0;
  /** The sum of the infinities and NaNs. */
  private special = 0;

  add(x: number): void {
    if (!Number.isFinite(x)) this.special += x;
    if (!Number.isFinite(x) || x === 0) return;
    const first = Math.floor((Math.max((high_f64(x) >>> 20) & 0x7ff, 1) - 1) / 20);
    // The unit of that digit may be subnormal, so this divides by 2^52 units.
    let rest = (x / fromwords_u32(0, (20 * first + 1) << 20)) * 0x10000000000000;
    for (let k = first; k < first + 4; k++) {
      const upper = Math.trunc(rest / 0x100000);
      this.digits[k] += rest - upper * 0x100000;
      rest = upper;
    }
    this.lowest = Math.min(this.lowest, first);
    this.highest = Math.max(this.highest, first + 3);
  }

  total(type: FloatType): number {
    if (this.special !== 0) return this.special;
    let sum = 0n;
    for (let k = this.highest; k >= this.lowest; k--) sum = (sum << 20n) + BigInt(this.digits[k]);
    // A sum of narrower floats that is small enough to be subnormal in their type has too few bits to round.
    return roundTo(type, nearest(sum, 20 * this.lowest - 1074, { Float16: 11, Float32: 24, Float64: 53 }[type]));
  }
}
