/** The expressions that the self-test runs on a device. */
import { add_f32, bits_f32, div_f32, f32, float_i32, fma_f32, mul_f32, sqrt_f32, sub_f32 } from "../numerics/scalar.js";

export const TESTED_OPERATIONS = ["add", "mul", "div", "sqrt", "fma"] as const;

export type TestedOperation = (typeof TESTED_OPERATIONS)[number];

/** The operation that it judges, if only one; its WGSL; and its value. `u` is the same in all threads. */
export type Probe = readonly [TestedOperation | null, string, (a: number, b: number, c: number, u: number) => number];

/** Drivers rewrite by context, so each operation appears in the contexts that invite a rewrite. */
export const PROBES: readonly Probe[] = [
  ["add", "add_f32(a, c)", (a, _b, c) => add_f32(a, c)],
  ["add", "sub_f32(a, b)", (a, b) => sub_f32(a, b)],
  ["add", "sub_f32(a, a)", (a) => sub_f32(a, a)],
  ["add", "sub_f32(add_f32(a, b), a)", (a, b) => sub_f32(add_f32(a, b), a)],
  ["add", "normal_add(abs_f32(a), abs_f32(c))", (a, _b, c) => add_f32(Math.abs(a), Math.abs(c))],
  ["mul", "mul_f32(a, b)", (a, b) => mul_f32(a, b)],
  ["mul", "mul_f32(a, literal(0u))", (a) => a * 0],
  ["mul", "mul_f32(mul_f32(a, u), literal(0x3dcccccdu))", (a, _b, _c, u) => mul_f32(mul_f32(a, u), f32(0.1))],
  ["mul", "normal_mul(literal(0xc0400000u), a)", (a) => mul_f32(-3, a)],
  ["div", "div_f32(a, b)", (a, b) => div_f32(a, b)],
  ["div", "div_f32(a, u)", (a, _b, _c, u) => div_f32(a, u)],
  ["div", "div_f32(c, u)", (_a, _b, c, u) => div_f32(c, u)],
  ["div", "div_f32(literal(0x3f800000u), c)", (_a, _b, c) => div_f32(1, c)],
  ["sqrt", "sqrt_f32(a)", (a) => sqrt_f32(a)],
  ["sqrt", "sqrt_f32(abs_f32(c))", (_a, _b, c) => sqrt_f32(Math.abs(c))],
  ["fma", "fma_f32(a, b, c)", (a, b, c) => fma_f32(a, b, c)],
  ["fma", "fma_f32(u, b, fma_f32(u, c, a))", (a, b, c, u) => fma_f32(u, b, fma_f32(u, c, a))],
  ["fma", "fma_f32(a, b, neg_f32(mul_f32(a, b)))", (a, b) => fma_f32(a, b, -mul_f32(a, b))],
  [null, "add_f32(mul_f32(a, b), c)", (a, b, c) => add_f32(mul_f32(a, b), c)],
  [null, "add_f32(mul_f32(a, c), mul_f32(b, c))", (a, b, c) => add_f32(mul_f32(a, c), mul_f32(b, c))],
  [null, "mul_f32(sqrt_f32(a), sqrt_f32(a))", (a) => mul_f32(sqrt_f32(a), sqrt_f32(a))],
  ["add", "float_i32(bitcast<i32>(b))", (_a, b) => float_i32(bits_f32(b))],
];

/** What a fused probe gives where a thread would start again with guards. No float is stored as this. */
export const NO_RESULT = 0xffffffff;

/** The operations of a first pass, with their checks. All rest on those that judge no one operation. */
export const FUSED_PROBES: readonly Probe[] = [
  [null, "quick_sub(above_103(a), above_103(c))", (a, _b, c) => sub_f32(a, c)],
  [null, "quick_sub(a, a)", (a) => sub_f32(a, a)],
  [null, "quick_add(quick_mul(above_51(a), above_51(b)), above_103(c))", (a, b, c) => add_f32(mul_f32(a, b), c)],
  [null, "quick_fma(above_40(a), above_40(b), neg_f32(quick_mul(a, b)))", (a, b) => fma_f32(a, b, -mul_f32(a, b))],
  [null, "quick_fma(u, above_78(b), above_103(c))", (_a, b, c, u) => fma_f32(u, b, c)],
  ["fma", "flushed_fma(a, b, c)", (a, b, c) => fma_f32(a, b, c)],
  ["div", "not_nan(quick_div(a, divisor_f32(b), -125))", (a, b) => div_f32(a, b)],
  ["div", "not_nan(quick_div(c, divisor_f32(u), -125))", (_a, _b, c, u) => div_f32(c, u)],
  ["div", "not_nan(quick_div(literal(0x3f800000u), divisor_f32(b), -125))", (_a, b) => div_f32(1, b)],
  ["sqrt", "quick_sqrt(above_78(c))", (_a, _b, c) => sqrt_f32(c)],
];
