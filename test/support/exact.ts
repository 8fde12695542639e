// Float arithmetic by numerics.md in exact integers, sharing nothing with the compiler.

export const FORMATS = {
  Float16: { precision: 11, least: -14, greatest: 15 },
  Float32: { precision: 24, least: -126, greatest: 127 },
  Float64: { precision: 53, least: -1022, greatest: 1023 },
};

const view = new DataView(new ArrayBuffer(8));

const POWERS = [5e-324];
while (POWERS.length < 2099) POWERS.push(2 * POWERS.at(-1));

/** 2ⁿ, for n from −1074 to 1024. */
export const twoTo = (n) => POWERS[n + 1074];

/** A finite number as [n, e], worth n × 2^e. */
export function exactly(x) {
  view.setFloat64(0, x);
  const field = (view.getUint16(0) >> 4) & 0x7ff;
  const digits = BigInt(
    (view.getUint32(0) & 0xfffff) * 0x100000000 + view.getUint32(4) + (field ? 0x10000000000000 : 0),
  );
  return [x < 0 ? -digits : digits, Math.max(field, 1) - 1075];
}

function lengthOf(n) {
  const hex = n.toString(16);
  return 4 * hex.length + 28 - Math.clz32(parseInt(hex[0], 16));
}

/** The float nearest to n × 2^e, ties to even. Float32 rounds as if its exponent had no floor, and then flushes. */
export function rounded(type, [n, e]) {
  if (n <= 0n) return n === 0n ? 0 : -rounded(type, [-n, e]);
  const { precision, least, greatest } = FORMATS[type];
  const top = lengthOf(n) - 1 + e;
  if (top > greatest || top < least - precision - 1) return top > 0 ? Infinity : 0;
  const unit = (type === "Float32" ? top : Math.max(top, least)) - precision + 1;
  const drop = BigInt(unit - e);
  const digits = drop <= 0n ? n << -drop : (n + (1n << (drop - 1n)) - 1n + ((n >> drop) & 1n)) >> drop;
  const value = Number(digits) * twoTo(unit);
  return value >= twoTo(greatest + 1) ? Infinity : type === "Float32" && value < twoTo(least) ? 0 : value;
}

export const plus = ([m, e], [n, f]) => (e > f ? [(m << BigInt(e - f)) + n, f] : [m + (n << BigInt(f - e)), e]);

const times = ([m, e], [n, f]) => [m * n, e + f];
const abs = (n) => (n < 0n ? -n : n);

/** Far more bits than any type keeps, and a last one that says whether more follow. */
function over([m, e], [n, f]) {
  const [top, bottom] = [abs(m) << 120n, abs(n)];
  return [(m < 0n !== n < 0n ? -1n : 1n) * (2n * (top / bottom) + BigInt(top % bottom !== 0n)), e - f - 121];
}

function root([m, e]) {
  const n = m << BigInt(120 + (e & 1));
  let x = BigInt(Math.ceil(Math.sqrt(Number(n)) * 1.000001));
  for (let next = (x + n / x) >> 1n; next < x; next = (x + n / x) >> 1n) x = next;
  return [2n * x + BigInt(x * x !== n), (e >> 1) - 61];
}

function remainder([m, e], [n, f]) {
  const least = Math.min(e, f);
  return [(m << BigInt(e - least)) % (n << BigInt(f - least)), least];
}

// Whole numbers. A BigInt shifted by a negative count is floored.
const floor = ([m, e]) => [m << BigInt(e), 0];
const ceil = ([m, e]) => [-(-m << BigInt(e)), 0];
const trunc = (x) => (x[0] < 0n ? ceil(x) : floor(x));

function round(x) {
  const [up] = floor(plus(x, [1n, -1]));
  return [up & 1n && plus(plus(x, [1n, -1]), [-up, 0])[0] === 0n ? up - 1n : up, 0];
}

const ordinary = (...xs) => xs.every((x) => x !== 0 && Number.isFinite(x));
const signed = (result, like) => (result === 0 && like < 0 ? -0 : result);
const whole = (rule) => (T, a) => (ordinary(a) ? signed(rounded(T, rule(exactly(a))), a) : a);
const converted = (to) => (T, a) => (ordinary(a) ? rounded(to, exactly(a)) : a);

const saturated = (rule, low, high) => (T, a) =>
  Number.isNaN(a) ? 0 : Math.min(high, Math.max(low, Number.isFinite(a) ? Number(rule(exactly(a))[0]) : a));

function fma(T, a, b, c) {
  if (!ordinary(a, b)) return a * b + c;
  return Number.isFinite(c) ? rounded(T, plus(times(exactly(a), exactly(b)), exactly(c))) : c;
}

/**
 * Each expression's value in the type T, for floats a, b and c and an Int32 n. Where an operand is zero, infinite or
 * NaN, nothing is rounded, and JavaScript's operators give IEEE 754's answer.
 */
export const OF_MANY = {
  "a + c": (T, a, b, c) => (ordinary(a, c) ? rounded(T, plus(exactly(a), exactly(c))) : a + c),
  "a - b": (T, a, b) => (ordinary(a, b) ? rounded(T, plus(exactly(a), exactly(-b))) : a - b),
  "a * b": (T, a, b) => (ordinary(a, b) ? rounded(T, times(exactly(a), exactly(b))) : a * b),
  "a / b": (T, a, b) => (ordinary(a, b) ? rounded(T, over(exactly(a), exactly(b))) : a / b),
  "a % b": (T, a, b) => (ordinary(a, b) ? signed(rounded(T, remainder(exactly(a), exactly(b))), a) : a % b),
  "fma(a, b, c)": fma,
  "ldexp(a, n % 70)": (T, a, b, c, n) => (ordinary(a) ? rounded(T, times(exactly(a), [1n, n % 70])) : a),
  "min(a, c)": (T, a, b, c) => Math.min(a, c),
  "max(a, c)": (T, a, b, c) => Math.max(a, c),
  "(a < c) + 2(a <= c) + 4(a == c)": (T, a, b, c) => (a < c) + 2 * (a <= c) + 4 * (a === c),
  "Float(n)": (T, a, b, c, n) => rounded(T, [BigInt(n), 0]),
  "Float(UInt32(n))": (T, a, b, c, n) => rounded(T, [BigInt(n >>> 0), 0]),
};

export const OF_ONE = {
  "sqrt(a)": (T, a) => (ordinary(a) && a > 0 ? rounded(T, root(exactly(a))) : Math.sqrt(a)),
  "floor(a)": whole(floor),
  "ceil(a)": whole(ceil),
  "trunc(a)": whole(trunc),
  "round(a)": whole(round),
  "-abs(a)": (T, a) => -Math.abs(a),
  "Float16(a)": converted("Float16"),
  "Float32(a)": converted("Float32"),
  "Float64(a)": converted("Float64"),
  "round(Int32, a)": saturated(round, -(2 ** 31), 2 ** 31 - 1),
  "trunc(UInt32, a)": saturated(trunc, 0, 2 ** 32 - 1),
  "isfinite(a) && a != 0 ? exponent(a) : 0": (T, a) =>
    ordinary(a) ? lengthOf(abs(exactly(a)[0])) - 1 + exactly(a)[1] : 0,
};

/** For the types whose `÷` and `fld` make the exact quotient whole. */
export const QUOTIENTS = Object.fromEntries(
  Object.entries({ "a ÷ b": trunc, "fld(a, b)": floor }).map(([code, rule]) => [
    code,
    (T, a, b) => (ordinary(a, b) ? signed(rounded(T, rule(over(exactly(a), exactly(b)))), a * b) : a / b),
  ]),
);
