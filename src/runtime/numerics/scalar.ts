/**
 * What each operation of the IR means, named `<operation>_<type of its first operand>`. The interpreter, constant
 * folding, the GPU host code and the reference all use these; the WGSL library has functions of the same names.
 */

/**
 * Rounds to Float32, which has no subnormals: below 2⁻¹²⁶ − 2⁻¹⁵¹, whose square this is, the result is a zero.
 * V8 freely inlines only functions of up to 27 bytes of bytecode. With `fround` as a parameter, this is just that.
 */
export const f32 = (
  (fround) =>
  (x: number): number => {
    if (x * x < 1.381786886454191e-76) return x * 0;
    return fround(x);
  }
)(Math.fround);

export const scratch = new DataView(new ArrayBuffer(8));

/** `===`, which TypeScript would refuse wherever it can tell the answer. */
export function equal(a: number, b: number): boolean {
  return a === b;
}

export const add_f32 = (a: number, b: number): number => f32(a + b);
export const sub_f32 = (a: number, b: number): number => f32(a - b);
export const mul_f32 = (a: number, b: number): number => f32(a * b);
export const div_f32 = (a: number, b: number): number => f32(a / b);
export const rem_f32 = (a: number, b: number): number => f32(a % b);
export const chain_f32 = (a: number, b: number): number => (a === 0 || b === 0 ? 0 : f32(a * b));
export const over_f32 = (a: number, b: number): number => (a === 0 || Math.abs(b) === Infinity ? 0 : f32(a / b));
export const mark_f32 = (a: number): number => a;
export const held_f32 = (a: number): number => a;
export const detail_i32 = (a: number): number => a;
export const stamp_f32 = (a: number): number => a;
export const sqrt_f32 = (a: number): number => Math.fround(Math.sqrt(a));
export const neg_f32 = (a: number): number => -a;
export const abs_f32 = (a: number): number => Math.abs(a);
export const min_f32 = (a: number, b: number): number => Math.min(a, b);
export const max_f32 = (a: number, b: number): number => Math.max(a, b);
export const floor_f32 = (a: number): number => Math.floor(a);
export const ceil_f32 = (a: number): number => Math.ceil(a);
export const trunc_f32 = (a: number): number => Math.trunc(a);
export const eq_f32 = (a: number, b: number): boolean => a === b;
export const lt_f32 = (a: number, b: number): boolean => a < b;
export const le_f32 = (a: number, b: number): boolean => a <= b;
export const int_f32 = (a: number): number => Math.min(Math.max(a, -0x80000000), 0x7fffffff) | 0;
export const uint_f32 = (a: number): number => Math.min(Math.max(a, 0), 0xffffffff) >>> 0;
export const copysign_f32 = (a: number, b: number): number => (b < 0 || 1 / b < 0 ? -Math.abs(a) : Math.abs(a));

/** Ties go to the even neighbour. */
export function round_f32(a: number): number {
  const up = Math.round(a);
  return up - a === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

/** a + b rounded to odd in binary64, which makes a second rounding to fewer bits harmless. */
export function oddSum(a: number, b: number): number {
  const sum = a + b;
  const part = sum - a;
  const error = a - (sum - part) + (b - part);
  if (!(Math.abs(error) > 0)) return sum;
  scratch.setFloat64(0, sum);
  if (scratch.getUint32(4) & 1) return sum;
  // This is 0.54 to 1.08 of a last place, so the addition moves by exactly one.
  return sum + Math.sign(error) * Math.abs(sum) * 1.2e-16;
}

/** The product is exact in binary64. */
export const fma_f32 = (a: number, b: number, c: number): number => f32(oddSum(a * b, c));

/** The exact quotient cut to a whole number, toward zero or away from it, and then rounded. */
export function quot_f32(a: number, b: number, away: boolean): number {
  const quotient = Math.abs(a / b);
  const rest = Math.abs(a % b);
  if (quotient === 0 || !(quotient < 2 ** 50)) return f32(a / b);
  const roundedUp = Number.isInteger(quotient) && 2 * rest > Math.abs(b);
  return Math.sign(a / b) * Math.fround(Math.floor(quotient) - Number(roundedUp) + Number(away && rest > 0));
}

export function bits_f32(a: number): number {
  if (Number.isNaN(a)) return 0x7fc00000;
  scratch.setFloat32(0, a);
  return scratch.getUint32(0);
}

export function frombits_u32(a: number): number {
  scratch.setUint32(0, a);
  return f32(scratch.getFloat32(0));
}

export function exponent_f32(a: number): number {
  return ((bits_f32(a) >>> 23) & 255) - 127;
}

export function ldexp_f32(a: number, n: number): number {
  scratch.setUint32(0, (1023 + Math.min(Math.max(n, -300), 300)) << 20);
  scratch.setUint32(4, 0);
  return f32(a * scratch.getFloat64(0));
}

/** Squares and multiplies from the top bit of the unsigned n down. */
export function powerBy(multiply: (a: number, b: number) => number, a: number, n: number): number {
  let power = n === 0 ? 1 : a;
  for (let bit = 30 - Math.clz32(n); bit >= 0; bit--) {
    power = multiply(power, power);
    if ((n >>> bit) & 1) power = multiply(power, a);
  }
  return power;
}

export const pow_f32 = (a: number, n: number): number => powerBy(mul_f32, a, n);

export const add_i32 = (a: number, b: number): number => (a + b) | 0;
export const sub_i32 = (a: number, b: number): number => (a - b) | 0;
export const mul_i32 = (a: number, b: number): number => Math.imul(a, b);
export const min_i32 = (a: number, b: number): number => Math.min(a, b);
export const max_i32 = (a: number, b: number): number => Math.max(a, b);
export const and_i32 = (a: number, b: number): number => a & b;
export const or_i32 = (a: number, b: number): number => a | b;
export const xor_i32 = (a: number, b: number): number => a ^ b;
export const not_i32 = (a: number): number => ~a;
export const eq_i32 = (a: number, b: number): boolean => a === b;
export const lt_i32 = (a: number, b: number): boolean => a < b;
export const le_i32 = (a: number, b: number): boolean => a <= b;
export const float_i32 = (a: number): number => Math.fround(a | 0);
export const uint_i32 = (a: number): number => a >>> 0;

/** Every operation is total. A zero divisor, which a check refuses elsewhere, acts as 1 does, as in WGSL. */
export const div_i32 = (a: number, b: number): number => (b === 0 ? a : (a / b) | 0);

export const rem_i32 = (a: number, b: number): number => (b === 0 ? 0 : (a % b) | 0);
export const fld_i32 = (a: number, b: number): number => (b === 0 ? a : Math.floor(a / b) | 0);
export const mod1_i32 = (a: number, b: number): number => mod_i32(a, b) || b;

export function mod_i32(a: number, b: number): number {
  const rest = rem_i32(a, b);
  return rest !== 0 && (rest ^ b) < 0 ? rest + b : rest;
}

/** Shifts take any count, and a negative one goes the other way. */
export const shl_i32 = (a: number, n: number): number => (n < 0 ? a >> Math.min(-n, 31) : n < 32 ? a << n : 0);

export const shr_i32 = (a: number, n: number): number => shl_i32(a, -n);

export const pow_i32 = (a: number, n: number): number => powerBy(mul_i32, a, n);

export const add_u32 = (a: number, b: number): number => (a + b) >>> 0;
export const sub_u32 = (a: number, b: number): number => (a - b) >>> 0;
export const mul_u32 = (a: number, b: number): number => Math.imul(a, b) >>> 0;
export const div_u32 = (a: number, b: number): number => (b === 0 ? a : (a / b) >>> 0);
export const rem_u32 = (a: number, b: number): number => (b === 0 ? 0 : a % b);
export const min_u32 = (a: number, b: number): number => Math.min(a, b);
export const max_u32 = (a: number, b: number): number => Math.max(a, b);
export const and_u32 = (a: number, b: number): number => (a & b) >>> 0;
export const or_u32 = (a: number, b: number): number => (a | b) >>> 0;
export const xor_u32 = (a: number, b: number): number => (a ^ b) >>> 0;
export const not_u32 = (a: number): number => ~a >>> 0;
export const eq_u32 = (a: number, b: number): boolean => a === b;
export const lt_u32 = (a: number, b: number): boolean => a < b;
export const le_u32 = (a: number, b: number): boolean => a <= b;
export const float_u32 = (a: number): number => Math.fround(a);
export const int_u32 = (a: number): number => a | 0;
export const shl_u32 = (a: number, n: number): number => (Math.abs(n) > 31 ? 0 : n < 0 ? a >>> -n : (a << n) >>> 0);
export const shr_u32 = (a: number, n: number): number => shl_u32(a, -n);

/** The high word of the 64-bit product. */
export function mulhi_u32(a: number, b: number): number {
  return Math.floor((a * (b >>> 16) + Math.floor((a * (b & 0xffff)) / 0x10000)) / 0x10000);
}

export const and_bool = (a: boolean, b: boolean): boolean => a && b;
export const or_bool = (a: boolean, b: boolean): boolean => a || b;
export const xor_bool = (a: boolean, b: boolean): boolean => a !== b;
export const not_bool = (a: boolean): boolean => !a;
export const select_bool = <T>(condition: boolean, a: T, b: T): T => (condition ? a : b);
