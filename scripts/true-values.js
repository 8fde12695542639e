// The elementary functions to far more bits than Float64 has, from plain series. They share no method with the prelude.
// A value is [m, e], worth m × 2^e. Arguments are finite, not zero, and inside the function's domain.
import { abs, digitsOf, fixed, growth, lengthOf, ln10, ln2, oddSeries, pi, root, scaledErf } from "./fixed-point.js";

const BITS = 256n;

/** Enough bits to hold x whole, and its product with a constant. */
const bitsFor = (x) => BITS + BigInt(Math.abs(digitsOf(x)[1]));

const value = (m, bits) => [m, -Number(bits)];

/** The sum of first × tᵏ / ((n + 1) … (n + k)), in steps of one or two. */
function taylor(first, t, n, step, bits) {
  let sum = 0n;
  for (let [term, k] = [first, n]; abs(term) > 1n; k += step)
    [sum, term] = [sum + term, ((term * t) >> bits) / (step === 1n ? k + 1n : (k + 1n) * (k + 2n))];
  return sum;
}

function exp(x, bits) {
  const k = x / ln2(bits);
  return [taylor(1n << bits, x - k * ln2(bits), 0n, 1n, bits), Number(k - bits)];
}

function expm1(x, bits) {
  const [m, e] = exp(x, bits);
  return (m << (BigInt(e) + bits)) - (1n << bits);
}

function log([m, e], bits) {
  const k = lengthOf(3n * m) - 2;
  const one = 1n << BigInt(k);
  return 2n * oddSeries(((m - one) << bits) / (m + one), 1n, bits) + BigInt(k + e) * ln2(bits);
}

/** The sine of x + quarters π/2, for x in units of `quarter`, which is worth π/2. */
function sine(x, quarter, quarters, bits) {
  const k = ((2n * abs(x) + quarter) / (2n * quarter)) * (x < 0n ? -1n : 1n);
  const r = ((x - k * quarter) * pi(bits)) / (2n * quarter);
  const turn = (k + quarters) & 3n;
  const size =
    turn & 1n ? taylor(1n << bits, -((r * r) >> bits), 0n, 2n, bits) : taylor(r, -((r * r) >> bits), 1n, 2n, bits);
  return turn & 2n ? -size : size;
}

/** The bits of a result that is as small as x. */
const resultBits = (x) => (Math.abs(x) < 1 ? bitsFor(x) : BITS);
const radians = (x, quarters) => sine(fixed(x, bitsFor(x)), pi(bitsFor(x)) / 2n, quarters, resultBits(x));
const halfTurns = (x, quarters) => sine(fixed(x, bitsFor(x)), 1n << (bitsFor(x) - 1n), quarters, resultBits(x));

function angle(y, x) {
  const bits = BITS + BigInt(Math.min(1200, Math.abs(digitsOf(x)[1] - digitsOf(y)[1])));
  return fixedAngle(fixed(y, 1074n), fixed(x, 1074n), bits);
}

function fixedAngle(y, x, bits) {
  const [a, b] = [y, x].map(abs);
  const [small, large] = a < b ? [a, b] : [b, a];
  const octant =
    5n * small < 2n * large
      ? oddSeries((small << bits) / large, -1n, bits)
      : pi(bits) / 4n - oddSeries(((large - small) << bits) / (large + small), -1n, bits);
  const quadrant = a < b ? octant : pi(bits) / 2n - octant;
  return value((x < 0 ? pi(bits) - quadrant : quadrant) * (y < 0 ? -1n : 1n), bits);
}

const signed = ([m, e], negative) => [negative ? -m : m, e];

const degrees = (x, quarters) => sine(fixed(x, bitsFor(x)), 90n << bitsFor(x), quarters, resultBits(x));

/** √(sign x² + one), where `one` is 1 or −1. */
const leg = (x, sign, one, bits) => root(sign * fixed(x, bits) ** 2n + (one << (2n * bits)));

/** e^x ± e^−x, halved. */
function hyperbolic(x, sign, bits = resultBits(x)) {
  const grown = expm1(abs(fixed(x, bits)), bits) + (1n << bits);
  return value(grown + (sign << (2n * bits)) / grown, bits + 1n);
}

/** erf of |x|, with enough bits to take it from 1. */
function erfOfSize(x) {
  const bits = resultBits(x) + BigInt(Math.ceil(1.5 * x * x));
  const size = abs(fixed(x, bits));
  return [(scaledErf(size, bits) << bits) / growth((size * size) >> bits, bits), bits];
}

function erfc(x) {
  const [size, bits] = erfOfSize(x);
  return value((1n << bits) + (x < 0 ? size : -size), bits);
}

export const TRUE_VALUES = {
  exp: (x) => exp(fixed(x, BITS), BITS),
  exp2: (x) => exp((fixed(x, BITS) * ln2(BITS)) >> BITS, BITS),
  expm1: (x) => value(expm1(fixed(x, resultBits(x)), resultBits(x)), resultBits(x)),
  log: (x) => value(log(digitsOf(x), BITS), BITS),
  log2: (x) => value((log(digitsOf(x), BITS) << BITS) / ln2(BITS), BITS),
  log10: (x) => value((log(digitsOf(x), BITS) << BITS) / ln10(BITS), BITS),
  log1p: (x, bits = resultBits(x)) => value(log(value(fixed(x, bits) + (1n << bits), bits), bits), bits),
  sin: (x) => value(radians(x, 0n), resultBits(x)),
  cos: (x) => value(radians(x, 1n), resultBits(x)),
  tan: (x) => value((radians(x, 0n) << resultBits(x)) / radians(x, 1n), resultBits(x)),
  sinpi: (x) => value(halfTurns(x, 0n), resultBits(x)),
  cospi: (x) => value(halfTurns(x, 1n), resultBits(x)),
  atan: (x) => angle(x, 1),
  tanh: (x, bits = resultBits(x), u = expm1(2n * fixed(x, bits), bits)) =>
    value((u << bits) / (u + (2n << bits)), bits),
  cbrt: (x) => signed(exp(log(digitsOf(Math.abs(x)), BITS) / 3n, BITS), x < 0),
  asin: (x, bits = resultBits(x)) => fixedAngle(fixed(x, bits), leg(x, -1n, 1n, bits), bits),
  acos: (x, bits = resultBits(x)) => fixedAngle(leg(x, -1n, 1n, bits), fixed(x, bits), BITS),
  sinh: (x) => signed(hyperbolic(x, -1n), x < 0),
  cosh: (x) => hyperbolic(x, 1n),
  asinh: (x, bits = resultBits(x)) =>
    signed(value(log(value(abs(fixed(x, bits)) + leg(x, 1n, 1n, bits), bits), bits), bits), x < 0),
  acosh: (x) => value(log(value(fixed(x, BITS) + leg(x, 1n, -1n, BITS), BITS), BITS), BITS),
  atanh: (x, bits = resultBits(x), one = 1n << bits) =>
    value(log(value(((one + fixed(x, bits)) << bits) / (one - fixed(x, bits)), bits), bits), bits + 1n),
  erf: (x) => signed(value(...erfOfSize(x)), x < 0),
  erfc,
  sind: (x) => value(degrees(x, 0n), resultBits(x)),
  cosd: (x) => value(degrees(x, 1n), resultBits(x)),
  // At a pole it is past the largest float, with the sign of the sine.
  tand: (x, [s, c] = [0n, 1n].map((quarters) => degrees(x, quarters))) =>
    c === 0n ? [s, 2000] : value((s << resultBits(x)) / c, resultBits(x)),
  deg2rad: (x, [m, e] = digitsOf(x)) => [(m * pi(BITS)) / 180n, e - Number(BITS)],
  rad2deg: (x, [m, e] = digitsOf(x)) => [((180n * m) << (2n * BITS)) / pi(BITS), e - Number(BITS)],
  angle,
  hypot: (x, y, bits = BigInt(160 - Math.max(digitsOf(x)[1], digitsOf(y)[1]))) =>
    value(root(fixed(x, bits) ** 2n + fixed(y, bits) ** 2n), bits),
  power: (x, y) => exp((log(digitsOf(x), BITS) * fixed(y, BITS)) >> BITS, BITS),
};
