// Measures the elementary functions' errors, in units of the last place of the true value.
import { digitsOf, lengthOf } from "./fixed-point.js";
import { TRUE_VALUES } from "./true-values.js";

export const TYPES = {
  Float16: { precision: 11, least: -14, greatest: 15, round: (x) => x },
  Float32: { precision: 24, least: -126, greatest: 127, round: Math.fround },
  Float64: { precision: 53, least: -1022, greatest: 1023, round: (x) => x },
};

/** How the language writes each function of x and y. */
export const CALLS = {
  ...Object.fromEntries(Object.keys(TRUE_VALUES).map((name) => [name, `${name}(x)`])),
  angle: "atan(x, y)",
  hypot: "hypot(x, y)",
  power: "x^y",
};

export const isBinary = (name) => CALLS[name].endsWith("y") || CALLS[name].endsWith("y)");

export const programFor = (name) =>
  `f(x, y) = ${CALLS[name]}\n@kernel function k(x::Float[n], y::Float[n])\n z = f.(x, y)\n return z\nend`;

/** 2ⁿ, exactly on any engine. */
const twoTo = (n) =>
  n < -1022 ? twoTo(n + 100) / twoTo(100) : new Float64Array(BigUint64Array.of(BigInt(n + 1023) << 52n).buffer)[0];

/** Arguments for one function: over its whole domain, where it is most used, and where it is hardest. */
export function argumentsFor(name, type, count) {
  const { precision, least, greatest, round } = TYPES[type];
  let state = 1;
  const word = () => ((state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9) | 0), state >>> 0);
  const unit = () => (word() + word() / 0x100000000) / 0x100000000;
  const between = (low, high) => low + (high - low) * unit();
  const powers = Array.from({ length: 2098 }, (_, k) => twoTo(k - 1074));
  const sized = (low, high) => (1 + unit()) * powers[1074 + Math.floor(between(low, high + 1))];
  const sign = () => (word() & 0x10000 ? -1 : 1);
  const any = () => sized(type === "Float32" ? least : least - precision + 1, greatest - 1);
  const nearOne = () => 1 + sign() * sized(-precision, -2);
  const [lowest, highest] = [least - (type === "Float32" ? 0 : precision - 1), greatest + 0.999];
  const growing = (scale) => [
    () => between(lowest, highest) * scale,
    () => between(-2, 2),
    () => sign() * sized(least, 2),
  ];
  const logarithm = [any, () => between(0.5, 2), nearOne];
  const periodic = (period) => [
    () => sign() * any(),
    () => between(-7, 7),
    () => sign() * sized(0, Math.min(32, greatest - 1)),
    () => Math.floor(sized(0, Math.min(40, greatest - 2))) * period,
  ];
  const ratios = [
    () => [sign() * any(), sign() * any()],
    () => [between(-1, 1), between(-1, 1)],
    (x = any()) => [x, sign() * x * sized(-precision, -1)],
  ];
  const raised = (x) => [
    x,
    between(lowest + 1, highest - 1) /
      (x > 0.5 && x < 2 ? (3 * (x - 1)) / (x + 1) : Math.abs(digitsOf(x)[1] + 52) + 54 * (x < powers[52]) + 1),
  ];
  const belowOne = () => 1 - sized(-precision + 1, -2);
  const withinOne = [() => between(-0.999, 0.999), () => sign() * belowOne(), () => sign() * sized(least, -2)];
  const hyperbolic = [() => sign() * between(0, highest + 1) * Math.LN2, ...growing(1).slice(1)];
  const inDegrees = [...periodic(15), () => between(-400, 400)];
  const draws = {
    exp: growing(Math.LN2),
    exp2: growing(1),
    expm1: growing(Math.LN2),
    log: logarithm,
    log2: logarithm,
    log10: logarithm,
    log1p: [any, () => between(-0.99, 2), () => -sized(least, -2), () => sized(-precision + 1, -2) - 1],
    sin: periodic(Math.PI / 2),
    cos: periodic(Math.PI / 2),
    tan: periodic(Math.PI / 2),
    sinpi: periodic(0.5),
    cospi: periodic(0.5),
    atan: [() => sign() * any(), () => between(-3, 3)],
    tanh: [() => between(-25, 25), () => between(-1, 1), () => sign() * sized(least, 2)],
    cbrt: [() => sign() * any(), () => between(1, 8)],
    asin: withinOne,
    acos: withinOne,
    sinh: hyperbolic,
    cosh: hyperbolic,
    asinh: [() => sign() * any(), () => between(-3, 3), () => sized(-30, Math.min(70, greatest - 1))],
    acosh: [() => 1 + any(), () => between(1, 3), () => 1 + sized(-precision + 1, -2)],
    atanh: withinOne,
    erf: [() => between(-6.5, 6.5), () => between(-1, 1), () => sign() * sized(least, 1)],
    erfc: [() => between(-6, type === "Float64" ? 27.4 : 10), () => between(-1, 3), () => sign() * sized(least, 1)],
    sind: inDegrees,
    cosd: inDegrees,
    tand: inDegrees,
    deg2rad: [() => sign() * any(), () => between(0, 360)],
    rad2deg: [() => sign() * any(), () => between(0, 7)],
    angle: ratios,
    hypot: ratios,
    power: [
      () => raised(round(any())),
      () => raised(round(between(0.5, 2))),
      () => [between(0, 10), between(-4, 4)],
      () => raised(round(nearOne())),
    ],
  }[name];
  const [x, y] = [new Float64Array(count), new Float64Array(count)];
  for (let k = 0; k < count; k++) [x[k], y[k] = 1] = [draws[k % draws.length]()].flat().map(round);
  return [x, y];
}

const reduced = (x) => x - 2 * Math.round(x / 2);
const sinpi = (x, r = reduced(x)) => Math.sin(Math.PI * (Math.abs(r) > 0.5 ? Math.sign(r) - r : r));

/** The sine of x + 90 × quarters degrees. */
function sind(x, quarters = 0) {
  const turns = Math.round((x % 360) / 90);
  const rest = (((x % 360) - 90 * turns) * Math.PI) / 180;
  const size = (turns + quarters) & 1 ? Math.cos(rest) : Math.sin(rest);
  return (turns + quarters) & 2 ? 0 - size : size + 0;
}

/** By the series below 2, and above that by Laplace's continued fraction. */
function errorFunctions(x) {
  const size = Math.abs(x);
  let part = 0;
  for (let n = 100; n > 0; n--) part = size < 2 ? (2 * x * x * (1 + part)) / (2 * n + 1) : n / 2 / (size + part);
  const bell = Math.exp(-x * x) / Math.sqrt(Math.PI);
  const [erf, erfc] = size < 2 ? [2 * size * (1 + part) * bell] : [undefined, bell / (size + part)];
  return { erf: Math.sign(x) * (erf ?? 1 - erfc), erfc: x < 0 ? 1 + (erf ?? 1 - erfc) : (erfc ?? 1 - erf) };
}

/** binary64 has 29 bits to spare over Float32, and is far quicker than the series. */
const IN_BINARY64 = {
  exp2: (x) => Math.pow(2, x),
  sinpi,
  cospi: (x) => sinpi(0.5 - Math.abs(reduced(x))),
  sind,
  cosd: (x) => sind(x, 1),
  tand: (x) => sind(x) / sind(x, 1),
  deg2rad: (x) => (x * Math.PI) / 180,
  rad2deg: (x) => (x * 180) / Math.PI,
  erf: (x) => errorFunctions(x).erf,
  erfc: (x) => errorFunctions(x).erfc,
  angle: Math.atan2,
  power: Math.pow,
};

function errorOf(name, type, operands, got) {
  const { precision, least, greatest } = TYPES[type];
  if (type === "Float64") {
    const [m, e] = TRUE_VALUES[name](...operands);
    if (!Number.isFinite(got)) return lengthOf(m) + e > 1024 && got === Number(m) * Infinity ? 0 : Infinity;
    const unit = Math.max(m === 0n ? least : lengthOf(m) - 1 + e, least) - precision + 1;
    const [digits, exponent] = digitsOf(got);
    const inUnits = (n, power) => n << BigInt(power - unit + 20);
    return Math.abs(Number(inUnits(digits, exponent) - inUnits(m, e))) / 2 ** 20;
  }
  const exact = (IN_BINARY64[name] ?? Math[name])(...operands);
  if (Object.is(exact, got)) return 0;
  const size = Math.abs(exact);
  // Past either end of Float32, and past the top of Float16, there is no float on one side.
  if (size > (2 - 2 ** (1 - precision)) * 2 ** greatest && got === exact * Infinity) return 0;
  if (type === "Float32" && size < 2 ** least) return [0, 2 ** least].includes(got * Math.sign(exact)) ? 0 : Infinity;
  return Math.abs(got - exact) / 2 ** (Math.max(Math.floor(Math.log2(size)), least) - precision + 1);
}

/** The largest error, and where it is. */
export function worstError(name, type, x, y, results) {
  let worst = { error: 0 };
  for (let k = 0; k < x.length; k++) {
    if (x[k] === 0 || y[k] === 0 || !Number.isFinite(x[k] + y[k] * 0)) continue;
    const error = errorOf(name, type, isBinary(name) ? [x[k], y[k]] : [x[k]], results[k]);
    if (!(error <= worst.error))
      worst = { error: Number.isNaN(error) ? Infinity : error, x: x[k], y: y[k], got: results[k] };
  }
  return worst;
}
