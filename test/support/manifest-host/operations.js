// The operations of a manifest's `values`, written from docs/manifest.md and sharing nothing with the runtime.

const view = (Type, value) => Type.of(value).buffer;
const isNegative = (x) => x < 0 || Object.is(x, -0);
const signed = (negative, size) => (negative ? -size : size);

function toFloat32(x) {
  const rounded = Math.abs(x) < 1 ? Math.fround(x * 2 ** 64) / 2 ** 64 : Math.fround(x);
  return Math.abs(rounded) < 2 ** -126 ? signed(isNegative(x), 0) : rounded;
}

/** How a number becomes each type; and for a float its precision, and the worth of its least bit as a power of two. */
export const TYPES = {
  f16: { fit: Math.f16round, precision: 11, least: -24 },
  f32: { fit: toFloat32, precision: 24, least: -Infinity },
  f64: { fit: Number, precision: 53, least: -1074 },
  i32: { fit: (x) => Number(BigInt.asIntN(32, BigInt(x))) },
  u32: { fit: (x) => Number(BigInt.asUintN(32, BigInt(x))) },
};

/** A finite number as a whole multiple of 2⁻¹⁰⁷⁴. */
function units(x) {
  let shift = 1074n;
  for (; !Number.isInteger(x); shift--) x *= 2;
  return BigInt(x) << shift;
}

const bitCount = (n) => n.toString(2).length;

/** n × 2^power, rounded once. */
function exactly(n, power, { fit, precision, least }) {
  if (n < 0n) return -exactly(-n, power, { fit, precision, least });
  const unit = Math.max(bitCount(n) + power - precision, least, power);
  if (n === 0n || unit - power > bitCount(n)) return 0;
  const divisor = 1n << BigInt(unit - power);
  const [whole, twiceLeft] = [n / divisor, 2n * (n % divisor)];
  const up = twiceLeft > divisor || (twiceLeft === divisor && whole % 2n === 1n);
  return fit(Number(up ? whole + 1n : whole) * 2 ** Math.ceil(unit / 2) * 2 ** Math.floor(unit / 2));
}

const isOrdinary = (...xs) => xs.every((x) => x !== 0 && Number.isFinite(x));
const saturated = (x, low, high) => (Number.isNaN(x) ? 0 : Math.trunc(Math.min(Math.max(x, low), high)) + 0);
const words = (x) => (Number.isNaN(x) ? [0, 0x7ff80000] : new Uint32Array(view(Float64Array, x)));

function power(multiply, a, n) {
  const laterBits = [...n.toString(2).slice(1)];
  return n === 0 ? 1 : laterBits.reduce((p, bit) => (bit === "1" ? multiply(multiply(p, p), a) : multiply(p, p)), a);
}

const EVERY_NUMBER = {
  min: Math.min,
  max: Math.max,
  eq: (a, b) => a === b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  half: TYPES.f16.fit,
  float: TYPES.f32.fit,
  double: TYPES.f64.fit,
};

function floatOperations(name) {
  const type = TYPES[name];
  const { fit } = type;
  return {
    add: (a, b) => fit(a + b),
    sub: (a, b) => fit(a - b),
    mul: (a, b) => fit(a * b),
    div: (a, b) => fit(a / b),
    rem: (a, b) => fit(a % b),
    sqrt: (a) => fit(Math.sqrt(a)),
    fma(a, b, c) {
      if (!isOrdinary(a, b)) return a * b + c;
      return Number.isFinite(c) ? exactly(units(a) * units(b) + (units(c) << 1074n), -2148, type) : c;
    },
    pow: (a, n) => power((x, y) => fit(x * y), a, n),
    chain: (a, b) => (a === 0 || b === 0 ? 0 : fit(a * b)),
    over: (a, b) => (a === 0 || Math.abs(b) === Infinity ? 0 : fit(a / b)),
    neg: (a) => -a,
    abs: Math.abs,
    copysign: (a, b) => signed(isNegative(b), Math.abs(a)),
    floor: Math.floor,
    ceil: Math.ceil,
    trunc: Math.trunc,
    round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
    quot(a, b, away) {
      if (!isOrdinary(a, b)) return a / b;
      const [x, y] = [units(Math.abs(a)), units(Math.abs(b))];
      return signed(a < 0 !== b < 0, exactly(x / y + BigInt(away && x % y > 0n), 0, type));
    },
    ldexp: (a, n) => (isOrdinary(a) ? exactly(units(a), n - 1074, type) : a),
    exponent(a) {
      const [ofZero, ofOthers] = name === "f64" ? [-1075, 1024] : [-127, 128];
      return isOrdinary(a) ? bitCount(units(Math.abs(a))) - 1075 : a === 0 ? ofZero : ofOthers;
    },
    int: (a) => saturated(a, -(2 ** 31), 2 ** 31 - 1),
    uint: (a) => saturated(a, 0, 2 ** 32 - 1),
    bits(a) {
      if (name === "f16") return Number.isNaN(a) ? 0x7e00 : new Uint16Array(view(globalThis.Float16Array, a))[0];
      return Number.isNaN(a) ? 0x7fc00000 : new Uint32Array(view(Float32Array, a))[0];
    },
    low: (a) => words(a)[0],
    high: (a) => words(a)[1],
  };
}

function integerOperations(name) {
  const floored = (a, b) => (b === 0n ? a : a / b - BigInt(a % b !== 0n && a < 0n !== b < 0n));
  const modulo = (a, b) => (b === 0n ? 0n : a - b * floored(a, b));
  const count = (n) => (n > 32n ? 32n : n < -32n ? -32n : n);
  const unbounded = {
    add: (a, b) => a + b,
    sub: (a, b) => a - b,
    mul: (a, b) => a * b,
    mulhi: (a, b) => (a * b) >> 32n,
    div: (a, b) => (b === 0n ? a : a / b),
    rem: (a, b) => (b === 0n ? 0n : a % b),
    fld: floored,
    mod: modulo,
    mod1: (a, b) => modulo(a, b) || b,
    and: (a, b) => a & b,
    or: (a, b) => a | b,
    xor: (a, b) => a ^ b,
    not: (a) => ~a,
    shl: (a, n) => a << count(n),
    shr: (a, n) => a >> count(n),
  };
  const wrapped = Object.entries(unbounded).map(([op, f]) => [op, (...xs) => TYPES[name].fit(f(...xs.map(BigInt)))]);
  return {
    ...Object.fromEntries(wrapped),
    pow: (a, n) => power(Math.imul, a, n),
    int: TYPES.i32.fit,
    uint: TYPES.u32.fit,
    frombits: (a) => toFloat32(new Float32Array(view(Uint32Array, a))[0]),
    fromhalfbits: (a) => new globalThis.Float16Array(view(Uint16Array, a))[0],
    fromwords: (low, high) => new Float64Array(Uint32Array.of(low, high).buffer)[0],
  };
}

const BY_TYPE = {
  ...Object.fromEntries(["f16", "f32", "f64"].map((name) => [name, { ...EVERY_NUMBER, ...floatOperations(name) }])),
  ...Object.fromEntries(["i32", "u32"].map((name) => [name, { ...EVERY_NUMBER, ...integerOperations(name) }])),
  bool: {
    and: (a, b) => a && b,
    or: (a, b) => a || b,
    xor: (a, b) => a !== b,
    not: (a) => !a,
    select: (condition, a, b) => (condition ? a : b),
  },
};

export function operation(name) {
  const [stem, type] = name.split("_");
  return BY_TYPE[type][stem];
}
