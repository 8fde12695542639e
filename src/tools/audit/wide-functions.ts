/** The elementary functions of the shadow, to about 28 digits. They share no method with the prelude's. */
import type { Elementary } from "../../ir/operations.js";
import { exponent_f64 } from "../../runtime/numerics/floats.js";
import { decompose, nearest } from "../../runtime/numerics/rounding.js";
import { abs, add, compare, div, floor, isNegative, isOdd, mul, neg, ONE, round, scaledBy } from "./wide.js";
import { sqrt, sub, toNumber, TWO, wide, ZERO, type Wide } from "./wide.js";

/** Fixed-point bits that reduce the largest binary64 by π/2 and leave plenty over. */
const BITS = 1300;

/** atan(1/n) for a sign of −1 and atanh(1/n) for 1, in fixed point. */
function inverseSeries(n: bigint, sign: bigint): bigint {
  let total = 0n;
  for (let [power, k] = [(1n << BigInt(BITS)) / n, 1n]; power !== 0n; k += 2n) {
    total += power / k;
    power = (sign * power) / (n * n);
  }
  return total;
}

function toFixed(x: number, scale: number = 0): bigint {
  const [digits, exponent] = decompose(x);
  return digits << BigInt(exponent + scale + BITS);
}

function fromFixed(n: bigint): Wide {
  const hi = nearest(n, -BITS);
  return wide(hi, nearest(n - toFixed(hi), -BITS));
}

const FIXED_QUARTER = 8n * inverseSeries(5n, -1n) - 2n * inverseSeries(239n, -1n);
const QUARTER = fromFixed(FIXED_QUARTER);
const PI = scaledBy(QUARTER, 1);
const LN2 = fromFixed(2n * inverseSeries(3n, 1n));
const LN10 = fromFixed(6n * inverseSeries(3n, 1n) + 2n * inverseSeries(9n, 1n));

const INVERSE_FACTORIALS = [ONE];
for (let n = 1; n < 30; n++) INVERSE_FACTORIALS.push(div(INVERSE_FACTORIALS[n - 1], wide(n)));

/** 1/first! + t/(first + step)! + t²/(first + 2 step)! + …, up to the term of `last`. */
function series(t: Wide, first: number, step: number, last: number): Wide {
  let total = INVERSE_FACTORIALS[last];
  for (let n = last - step; n >= first; n -= step) total = add(mul(total, t), INVERSE_FACTORIALS[n]);
  return total;
}

/** For |x| up to 0.35. */
const smallExpm1 = (x: Wide): Wide => mul(x, series(x, 1, 1, 22));

function exp2(x: Wide): Wide {
  const whole = Math.round(toNumber(x));
  if (!(Math.abs(whole) < 2 ** 29)) return wide(2 ** whole);
  return scaledBy(add(ONE, smallExpm1(mul(sub(x, wide(whole)), LN2))), whole);
}

const isSmall = (x: Wide): boolean => Math.abs(toNumber(x)) < 0.35;

const exp = (x: Wide): Wide => (isSmall(x) ? add(ONE, smallExpm1(x)) : exp2(div(x, LN2)));

const expm1 = (x: Wide): Wide => (isSmall(x) ? smallExpm1(x) : sub(exp(x), ONE));

/** For x from −0.3 to 0.42: one step of Newton's method doubles the digits of the host's logarithm. */
function smallLog1p(x: Wide): Wide {
  const guess = wide(Math.log1p(toNumber(x)));
  const back = smallExpm1(guess);
  return add(guess, div(sub(x, back), add(ONE, back)));
}

/** `finish` gets n and log(m), where x is m × 2ⁿ with m near 1. */
function logarithm(x: Wide, finish: (n: Wide, rest: Wide) => Wide): Wide {
  if (!(x.hi > 0 && x.hi < Infinity)) return wide(Math.log(x.hi));
  const n = exponent_f64(x.hi * Math.SQRT2) + x.scale;
  return finish(wide(n), smallLog1p(sub(scaledBy(x, -n), ONE)));
}

const log = (x: Wide): Wide => logarithm(x, (n, rest) => add(mul(n, LN2), rest));

const log2 = (x: Wide): Wide => logarithm(x, (n, rest) => add(n, div(rest, LN2)));

/** An angle as whole quarter turns, and radians within an eighth of a turn. */
type Reduced = readonly [quarters: number, rest: Wide];

function ofRadians(x: Wide): Reduced {
  const size = Math.abs(toNumber(x));
  if (!(size < Infinity)) return [0, wide(NaN)];
  if (size < 100) {
    const quarters = Math.round(toNumber(x) / QUARTER.hi);
    const rest = sub(x, mul(wide(quarters), QUARTER));
    if (quarters === 0 || Math.abs(rest.hi) > 0.01) return [quarters, rest];
  }
  const fixed = toFixed(x.hi, x.scale) + toFixed(x.lo, x.scale);
  const quarters = (2n * fixed + (fixed < 0n ? -FIXED_QUARTER : FIXED_QUARTER)) / (2n * FIXED_QUARTER);
  return [Number(quarters & 3n), fromFixed(fixed - quarters * FIXED_QUARTER)];
}

function ofHalfTurns(x: Wide): Reduced {
  const quarters = round(scaledBy(x, 1));
  return [quarters.scale > 0 ? 0 : (quarters.hi % 4) + (quarters.lo % 4), mul(sub(x, scaledBy(quarters, -1)), PI)];
}

function sine([quarters, rest]: Reduced, ahead: number = 0): Wide {
  const turn = quarters + ahead;
  const square = neg(mul(rest, rest));
  const size = turn & 1 ? series(square, 0, 2, 28) : mul(rest, series(square, 1, 2, 27));
  return turn & 2 ? neg(size) : size;
}

function angle(y: Wide, x: Wide): Wide {
  const slope = div(y, x);
  if (x.hi > 0 && Math.abs(toNumber(slope)) < 1e-17) return slope;
  const scale = -Math.max(...[x, y].map((it) => (it.hi === 0 ? -(2 ** 29) : it.scale)));
  const guess = wide(Math.atan2(toNumber(scaledBy(y, scale)), toNumber(scaledBy(x, scale))));
  const reduced = ofRadians(guess);
  const [s, c] = [sine(reduced), sine(reduced, 1)];
  const step = div(sub(mul(y, c), mul(x, s)), add(mul(x, c), mul(y, s)));
  return Number.isFinite(step.hi) ? add(guess, step) : guess;
}

function tanh(x: Wide): Wide {
  if (Math.abs(toNumber(x)) > 1e8) return wide(Math.sign(x.hi));
  const grown = expm1(scaledBy(abs(x), 1));
  const size = toNumber(grown) > 1 ? sub(ONE, div(TWO, add(grown, TWO))) : div(grown, add(grown, TWO));
  return isNegative(x) ? neg(size) : size;
}

function cbrt(x: Wide): Wide {
  if (x.hi === 0 || !Number.isFinite(x.hi)) return x;
  const third = Math.floor(x.scale / 3);
  const guess = wide(Math.cbrt(x.hi * 2 ** (x.scale - 3 * third)), 0, third);
  return add(guess, div(sub(div(x, mul(guess, guess)), guess), wide(3)));
}

/** For a whole n from 0 up. */
export function wholePower(x: Wide, n: number): Wide {
  if (n <= 1) return n === 1 ? x : ONE;
  const half = wholePower(x, Math.floor(n / 2));
  return n % 2 === 1 ? mul(mul(half, half), x) : mul(half, half);
}

function power(x: Wide, y: Wide): Wide {
  if (y.hi === 0 || compare(x, ONE) === 0) return ONE;
  if (!Number.isFinite(y.hi) && compare(x, neg(ONE)) === 0) return Number.isNaN(y.hi) ? y : ONE;
  const isWhole = compare(floor(y), y) === 0;
  if (x.hi < 0 && x.hi > -Infinity && !isWhole) return wide(NaN);
  const n = toNumber(y);
  if (isWhole && Math.abs(n) <= 64) return n > 0 ? wholePower(x, n) : div(ONE, wholePower(x, -n));
  const size = exp2(mul(y, log2(abs(x))));
  return isNegative(x) && isWhole && isOdd(y) ? neg(size) : size;
}

function hypot(x: Wide, y: Wide): Wide {
  return [x, y].some(({ hi }) => Math.abs(hi) === Infinity) ? wide(Infinity) : sqrt(add(mul(x, x), mul(y, y)));
}

const log1p = (x: Wide): Wide => (Math.abs(toNumber(x)) < 0.29 ? smallLog1p(x) : log(add(ONE, x)));

/** An odd function, given its values from 0 up. */
const odd =
  (ofSize: (size: Wide) => Wide) =>
  (x: Wide): Wide =>
    isNegative(x) ? neg(ofSize(abs(x))) : ofSize(x);

const isInfinite = ({ hi }: Wide): boolean => Math.abs(hi) === Infinity;

const otherLeg = (x: Wide): Wide => sqrt(mul(sub(ONE, x), add(ONE, x)));

const DEGREE = div(PI, wide(180));

function ofDegrees(x: Wide): Reduced {
  if (!(Math.abs(toNumber(x)) < Infinity)) return [0, wide(NaN)];
  if (Math.abs(toNumber(x)) < 45) return [0, mul(x, DEGREE)];
  const [fixed, right] = [toFixed(x.hi, x.scale) + toFixed(x.lo, x.scale), toFixed(90)];
  const quarters = (2n * fixed + (fixed < 0n ? -right : right)) / (2n * right);
  return [Number(quarters & 3n), mul(fromFixed(fixed - quarters * right), DEGREE)];
}

const sind = odd((size) => add(sine(ofDegrees(size)), ZERO));

const cosd = (x: Wide): Wide => add(sine(ofDegrees(x), 1), ZERO);

/** erf and erfc of a size: by a series below 2, and above that by Laplace's continued fraction. */
function errorFunctions(size: Wide): [Wide, Wide] {
  if (toNumber(size) > 1e4) return [ONE, ZERO];
  const square = mul(size, size);
  const bell = div(exp(neg(square)), sqrt(PI));
  const isNear = toNumber(size) < 2;
  let part = ZERO;
  for (let n = isNear ? 50 : 160; n > 0; n--)
    part = isNear ? div(mul(square, add(ONE, part)), wide(n + 0.5)) : div(wide(n / 2), add(size, part));
  const found = isNear ? mul(mul(scaledBy(size, 1), add(ONE, part)), bell) : div(bell, add(size, part));
  return isNear ? [found, sub(ONE, found)] : [sub(ONE, found), found];
}

export const WIDE_FUNCTIONS: Readonly<Record<Elementary, (x: Wide, y: Wide) => Wide>> = {
  exp,
  exp2,
  expm1,
  log,
  log2,
  log10: (x) => div(log(x), LN10),
  log1p,
  sin: (x) => sine(ofRadians(x)),
  cos: (x) => sine(ofRadians(x), 1),
  tan: (x) => div(sine(ofRadians(x)), sine(ofRadians(x), 1)),
  sinpi: (x) => sine(ofHalfTurns(x)),
  cospi: (x) => add(sine(ofHalfTurns(x), 1), ZERO),
  atan: (x) => (Math.abs(x.hi) === Infinity ? mul(wide(Math.sign(x.hi)), QUARTER) : angle(x, ONE)),
  tanh,
  cbrt,
  asin: (x) => angle(x, otherLeg(x)),
  acos: (x) => angle(otherLeg(x), x),
  sinh: odd((size) => scaledBy(sub(expm1(size), expm1(neg(size))), -1)),
  cosh: (x) => scaledBy(add(exp(x), exp(neg(x))), -1),
  asinh: odd((size) => (isInfinite(size) ? size : log1p(add(size, div(mul(size, size), add(ONE, hypot(size, ONE))))))),
  acosh: (x) => (compare(x, ONE) < 0 ? wide(NaN) : log1p(add(sub(x, ONE), sqrt(mul(sub(x, ONE), add(x, ONE)))))),
  atanh: odd((size) => scaledBy(log1p(div(scaledBy(size, 1), sub(ONE, size))), -1)),
  erf: odd((size) => errorFunctions(size)[0]),
  erfc: (x) => (isNegative(x) ? add(ONE, errorFunctions(abs(x))[0]) : errorFunctions(x)[1]),
  sind,
  cosd,
  tand: (x) => div(sind(x), cosd(x)),
  deg2rad: (x) => mul(x, DEGREE),
  rad2deg: (x) => div(x, DEGREE),
  angle,
  hypot,
  power,
};
