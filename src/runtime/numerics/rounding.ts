/** Floats as exact integers and back, for results that binary64 alone would round twice. */

export function bitLength(n: bigint): number {
  return n === 0n ? 0 : (n < 0n ? -n : n).toString(2).length;
}

/** x × 2ⁿ, in steps that cannot overflow on the way. Exact if the result is a binary64. */
export function scaled(x: number, n: number): number {
  let result = x;
  for (let left = Math.max(-2200, Math.min(2200, n)); left !== 0;) {
    const step = Math.max(-1000, Math.min(1000, left));
    result = step < 0 ? result / Number(1n << BigInt(-step)) : result * Number(1n << BigInt(step));
    left -= step;
  }
  return result;
}

/** digits × 2^exponent, rounded once to `precision` bits, none of which is worth less than 2^floor. */
export function nearest(digits: bigint, exponent: number, precision: number = 53, floor: number = -1074): number {
  if (digits < 0n) return -nearest(-digits, exponent, precision, floor);
  const length = bitLength(digits);
  const drop = Math.max(length - precision, floor - exponent, 0);
  if (drop > length) return 0;
  const kept = digits >> BigInt(drop);
  const twiceRest = (digits - (kept << BigInt(drop))) * 2n;
  const up = twiceRest + (kept & 1n) > 1n << BigInt(drop);
  return scaled(Number(kept + BigInt(up && drop > 0)), exponent + drop);
}

/** A finite binary64 as digits × 2^exponent. */
export function decompose(x: number): [digits: bigint, exponent: number] {
  const [bits] = new BigUint64Array(Float64Array.of(x).buffer);
  const biased = Number((bits >> 52n) & 0x7ffn);
  const digits = BigInt.asUintN(52, bits) + (biased > 0 ? 1n << 52n : 0n);
  return [x < 0 ? -digits : digits, Math.max(biased, 1) - 1075];
}
