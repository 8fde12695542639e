// Real numbers to any precision: a BigInt that counts units of 2^-bits.

export const abs = (n) => (n < 0n ? -n : n);

export const lengthOf = (n) => (n === 0n ? 0 : abs(n).toString(2).length);

/** A finite binary64 as digits × 2^exponent. */
export function digitsOf(x) {
  const [bits] = new BigUint64Array(Float64Array.of(x).buffer);
  const field = Number((bits >> 52n) & 0x7ffn);
  const digits = BigInt.asUintN(52, bits) | (field > 0 ? 1n << 52n : 0n);
  return [x < 0 ? -digits : digits, Math.max(field, 1) - 1075];
}

export function fixed(x, bits) {
  const [digits, exponent] = digitsOf(x);
  return digits << (bits + BigInt(exponent));
}

/** ⌊√n⌋ */
export function root(n) {
  if (n === 0n) return 0n;
  let x = 1n << BigInt((lengthOf(n) + 1) >> 1);
  for (let next = (x + n / x) >> 1n; next < x; next = (x + n / x) >> 1n) x = next;
  return x;
}

/** t + sign t³/3 + t⁵/5 + …: atanh for a sign of 1, and atan for −1. */
export function oddSeries(t, sign, bits) {
  const square = sign * ((t * t) >> bits);
  let sum = 0n;
  for (let [power, n] = [t, 1n]; abs(power) > 1n; n += 2n) [sum, power] = [sum + power / n, (power * square) >> bits];
  return sum;
}

const MOST = 2600n;
const inverse = (n, sign) => oddSeries((1n << MOST) / n, sign, MOST);
const PI = 16n * inverse(5n, -1n) - 4n * inverse(239n, -1n);
const LN2 = 2n * inverse(3n, 1n);
const LN10 = 3n * LN2 + 2n * inverse(9n, 1n);

export const [pi, ln2, ln10] = [PI, LN2, LN10].map((constant) => (bits) => constant >> (MOST - bits));

/** e^(x²) erf(x) = 2/√π (x + 2x³/3 + 4x⁵/15 + …), for an x that is not negative. All its terms are positive. */
export function scaledErf(x, bits) {
  let sum = 0n;
  for (let [term, n] = [x, 3n]; term > 0n; n += 2n)
    [sum, term] = [sum + term, ((2n * term * x * x) >> (2n * bits)) / n];
  return (sum << (bits + 1n)) / root(pi(bits) << bits);
}

/** e^x for an x that is not negative, by its series alone. */
export function growth(x, bits) {
  let sum = 0n;
  for (let [term, n] = [1n << bits, 1n]; term > 0n; n++) [sum, term] = [sum + term, ((term * x) >> bits) / n];
  return sum;
}
