/** The self-test's operands. Each list is the bits of triples, after a first word that is 0 and a second that is `u`. */
import { bits_f32, f32, frombits_u32 } from "../numerics/scalar.js";

/**
 * One or two whole numbers whose roots are as near to halfway between two floats as `gap` allows, which is 1 more than a
 * multiple of 8. A halfway point m has 25 bits, and is found bit by bit so that m² ends in the bits of `gap`.
 */
export function hardRadicands(gap: number): number[] {
  let m = 1;
  for (let bit = 3; bit < 26; bit++) if (((Math.imul(m, m) - gap) >> bit) & 1) m += 1 << (bit - 1);
  const low = Math.min(m, 2 ** 25 - m);
  return [(2 ** 25 - low) ** 2, (2 ** 24 + low) ** 2].filter((square) => square - f32(square) === gap).map(f32);
}

/** The same for a quotient by an odd divisor of 24 bits: divisor × m ends in the 25 bits of ±`gap`, which is odd. */
export function hardDividend(divisor: number, gap: number): number {
  let inverse = divisor;
  for (let step = 0; step < 4; step++) inverse = Math.imul(inverse, 2 - Math.imul(inverse, divisor));
  const m = Math.imul(inverse, gap) & 0x1ffffff;
  return f32(divisor * Math.max(m, 2 ** 25 - m));
}

export function selfTestOperands(): Uint32Array {
  let seed = 1;
  const word = (): number => (seed = (Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0);
  const near = (exponent: number, spread: number): number =>
    frombits_u32(((word() & 0x807fffff) | ((127 + exponent + ((word() >>> 8) % spread)) << 23)) >>> 0);
  const nudged = (x: number): number => frombits_u32(bits_f32(f32(x)) + ((word() >>> 8) % 3) - 1);
  const special = [0, -0, 1, -1, Infinity, -Infinity, NaN, f32(3.4028234e38), 2 ** -126, -(2 ** -126), 2 ** 127];
  const operands = special.flatMap((a) => special.flatMap((b) => special.flatMap((c) => [a, b, c])));
  for (let k = 0; k < 512; k++) {
    const [x, y, small, large] = [near(-4, 8), near(-4, 8), near(-66, 6), near(60, 6)];
    operands.push(x, y, near(-4, 8));
    operands.push(near(-126, 254), near(-126, 254), near(-126, 254));
    // Sums, products and quotients on either side of the smallest normal number.
    operands.push(near(-126, 3), near(-126, 3), near(-126, 3));
    operands.push(small, nudged(2 ** -126 / small), k % 2 ? 0 : near(-126, 2));
    operands.push(nudged(2 ** -126 * large), large, near(120, 8));
    // Quotients, roots and fused sums that are nearly halfway between two floats.
    const radicands = hardRadicands(8 * (k - 256) + 1).map((it) => it * 2 ** -48);
    // Divisors just below a power of two have the hardest reciprocals.
    const [any, high] = [(word() >>> 8) | 0x800001, 2 ** 24 - 1 - 2 * (k >> 2)];
    operands.push(hardDividend(any, 1) * 2 ** -47, any * 2 ** -23, radicands[0]);
    operands.push(hardDividend(high, 1 + 2 * (k & 3)) * 2 ** -47, high * 2 ** -23, radicands[1] ?? 4 * radicands[0]);
    operands.push(f32(1 + (k + 1) * 2 ** -12), f32(1 + 2 ** -12), near(-90, 60));
  }
  return new Uint32Array([0, bits_f32(3), ...operands.map(bits_f32)]);
}

/** Each triple has a subnormal. */
export function subnormalOperands(): Uint32Array {
  const tiny = [1, 0x400000, 0x7fffff, 0x80000001, 0x807fffff];
  const others = [...tiny, ...[0, -0, 1, -3, 2 ** -126, -(2 ** -125), 2 ** 100, Infinity, NaN].map(bits_f32)];
  const triples = tiny.flatMap((a) => others.flatMap((b) => [a, b, b, b, a, a]));
  return new Uint32Array([0, bits_f32(2 ** 100), ...triples]);
}
