/** The scalar operations: for each, its types, its meaning, and how TypeScript and WGSL write it. */
import type { FloatType, ScalarType } from "../runtime/numerics/formats.js";
import type { ScalarValue } from "../runtime/host/host-values.js";
import * as meanings from "../runtime/numerics/operations.js";
import type { Routine } from "./routine.js";

export type Op =
  | ("add" | "sub" | "mul" | "div" | "rem" | "pow" | "min" | "max" | "eq" | "lt" | "le" | "select")
  | ("fma" | "sqrt" | "neg" | "abs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "quot" | "ldexp" | "exponent")
  | ("fld" | "mod" | "mod1" | "mulhi" | "and" | "or" | "xor" | "not" | "shl" | "shr")
  /** Conversions by value. `int` and `uint` truncate and saturate a float, and keep an integer's bits. */
  | ("half" | "float" | "double" | "int" | "uint")
  | ("bits" | "frombits" | "fromhalfbits" | "low" | "high" | "fromwords")
  /** The product and quotient of the chain rule: +0 wherever a factor is zero, whatever the other is. */
  | ("chain" | "over")
  /** Its first operand, told apart by its second while a derivative is taken with respect to it. */
  | "mark"
  /** Its first operand, labelled with the iteration in its second. Only the audit makes it, and no pass removes it. */
  | "stamp"
  | Elementary;

/** The operations that the prelude defines, each with the plain WGSL that stands in for it under `relaxed`. */
export const ELEMENTARY = {
  exp: "exp($0)",
  exp2: "exp2($0)",
  expm1: "(exp($0) - 1.0)",
  log: "log($0)",
  log2: "log2($0)",
  log10: "(log2($0) * 0.30103)",
  log1p: "log(1.0 + $0)",
  sin: "sin($0)",
  cos: "cos($0)",
  tan: "tan($0)",
  sinpi: "sin(3.14159265 * ($0))",
  cospi: "cos(3.14159265 * ($0))",
  atan: "atan($0)",
  tanh: "tanh($0)",
  cbrt: "(sign($0) * pow(abs($0), 1.0 / 3.0))",
  angle: "atan2($0, $1)",
  hypot: "length(vec2f($0, $1))",
  power: "pow($0, $1)",
} as const;

export type Elementary = keyof typeof ELEMENTARY;

export const CONVERSIONS: Readonly<Record<FloatType, Op>> = { Float16: "half", Float32: "float", Float64: "double" };

/** In a template `$0` is the first operand. Where one is left out, the target calls the function `name`. */
interface Spelling {
  readonly typescript?: string;
  readonly wgsl?: string;
  /** WGSL for `--arithmetic relaxed`, where it differs. */
  readonly relaxed?: string;
  /** Rough number of instructions when guarded, for choosing what to recompute and how much to unroll. */
  readonly cost?: number;
  /** Whether its WGSL has a loop. */
  readonly loops?: boolean;
}

export interface Definition extends Spelling {
  /** Its function in runtime/numerics/operations.ts and in the WGSL library, or the name to print its routine under. */
  readonly name: string;
  readonly operands: readonly ScalarType[];
  readonly result: ScalarType;
  readonly evaluate: (...operands: ScalarValue[]) => ScalarValue;
  readonly routine?: Routine;
}

const [H, F, D, I, U, B] = ["Float16", "Float32", "Float64", "Int32", "UInt32", "Bool"] as const;

export const SUFFIX = { [H]: "f16", [F]: "f32", [D]: "f64", [I]: "i32", [U]: "u32", [B]: "bool" } as const;

const table = new Map<string, Definition>();

const keyOf = (op: Op, operands: readonly ScalarType[]): string => `${op} ${operands.join()}`;

function define(op: Op, operands: ScalarType[], result: ScalarType, spelling: Spelling = {}): void {
  const own = `${op}_${SUFFIX[operands[0]]}`;
  // A Float16 is held as a Float32, whose function serves wherever nothing is left to round.
  const name = own in meanings ? own : `${op}_f32`;
  const evaluate = Reflect.get(meanings, name) as Definition["evaluate"];
  table.set(keyOf(op, operands), { name, operands, result, evaluate, ...spelling });
}

const infix = (sign: string): string => `($0 ${sign} $1)`;

for (const T of [H, F, D]) {
  const by = <Item>(half: Item, single: Item, double: Item): Item => (T === H ? half : T === F ? single : double);
  /** WGSL has no Float64, so that stays in software. */
  const plain = (wgsl: string): Spelling => (T === D ? {} : { relaxed: wgsl });
  const rounded = (wgsl: string): Spelling => plain(T === H ? `quantizeToF16(${wgsl})` : wgsl);
  const arithmetic = (sign: string, cost: number): Spelling => ({
    ...rounded(infix(sign)),
    typescript: by("f16", "f32", "") + infix(sign),
    cost,
  });
  define("add", [T, T], T, arithmetic("+", by(2, 1, 40)));
  define("sub", [T, T], T, arithmetic("-", by(2, 1, 40)));
  define("mul", [T, T], T, arithmetic("*", by(2, 1, 50)));
  define("div", [T, T], T, arithmetic("/", by(16, 12, 80)));
  define("rem", [T, T], T, { ...arithmetic("%", by(100, 100, 150)), loops: true });
  const root = `${by("f16", "Math.fround", "")}(Math.sqrt($0))`;
  define("sqrt", [T], T, { ...rounded("sqrt($0)"), typescript: root, cost: by(10, 8, 80) });
  define("fma", [T, T, T], T, { ...rounded("fma($0, $1, $2)"), cost: by(14, 24, 90) });
  if (T !== D) define("quot", [T, T, B], T, { cost: 100, loops: true });
  define("pow", [T, U], T, { cost: by(40, 30, 150), loops: true });
  define("neg", [T], T, { ...plain("(-$0)"), typescript: "(-$0)" });
  define("chain", [T, T], T, { cost: by(3, 2, 55) });
  define("over", [T, T], T, { cost: by(18, 14, 85) });
  define("mark", [T, I], T, { typescript: "$0", wgsl: "($0)", cost: 0 });
  define("stamp", [T, I], T, { typescript: "$0", wgsl: "($0)", cost: 4 });
  define("copysign", [T, T], T);
  define("round", [T], T, { ...plain("round($0)"), cost: by(4, 4, 12) });
  define("ldexp", [T, I], T, { ...rounded("ldexp($0, $1)"), cost: by(8, 4, 30) });
  define("exponent", [T], I, { ...plain("(frexp($0).exp - 1)"), cost: by(1, 1, 10) });
  define("int", [T], I, { ...plain("i32($0)"), cost: by(4, 4, 8) });
  define("uint", [T], U, { ...plain("u32($0)"), cost: by(4, 4, 8) });
  for (const op of ["abs", "floor", "ceil", "trunc"] as const) {
    define(op, [T], T, { ...plain(`${op}($0)`), typescript: `Math.${op}($0)`, cost: op === "abs" ? 3 : by(3, 3, 10) });
  }
  for (const from of [H, F, D, I, U].filter((type) => type !== T)) {
    const spelling = from === D ? {} : rounded("f32($0)");
    define(CONVERSIONS[T], [from], T, { ...spelling, cost: from === D ? 15 : by(6, 2, 6) });
  }
}
define("bits", [F], U);
define("frombits", [U], F, { relaxed: "bitcast<f32>($0)" });
define("bits", [H], U, { cost: 5 });
define("fromhalfbits", [U], H, { cost: 8 });
define("low", [D], U);
define("high", [D], U);
define("fromwords", [U, U], D);

for (const type of [H, F, D, I, U]) {
  const spell = (typescript: string, wgsl: string): Spelling =>
    type === D
      ? { typescript, cost: 6 }
      : type === I || type === U
        ? { typescript, wgsl }
        : { typescript, relaxed: wgsl, cost: 3 };
  define("min", [type, type], type, spell("Math.min($0, $1)", "min($0, $1)"));
  define("max", [type, type], type, spell("Math.max($0, $1)", "max($0, $1)"));
  define("eq", [type, type], B, spell("equal($0, $1)", infix("==")));
  define("lt", [type, type], B, spell(infix("<"), infix("<")));
  define("le", [type, type], B, spell(infix("<="), infix("<=")));
}

for (const type of [I, U]) {
  const wrapped = (text: string): string => `(${text} ${type === I ? "| 0" : ">>> 0"})`;
  const bitwise = (text: string): Spelling => ({ typescript: type === I ? text : wrapped(text), wgsl: text });
  define("add", [type, type], type, { typescript: wrapped(infix("+")), wgsl: infix("+") });
  define("sub", [type, type], type, { typescript: wrapped(infix("-")), wgsl: infix("-") });
  define("mul", [type, type], type, { ...bitwise("Math.imul($0, $1)"), wgsl: infix("*") });
  define("div", [type, type], type, { wgsl: infix("/"), cost: 8 });
  define("and", [type, type], type, bitwise(infix("&")));
  define("or", [type, type], type, bitwise(infix("|")));
  define("xor", [type, type], type, bitwise(infix("^")));
  define("not", [type], type, bitwise("(~$0)"));
  define("shl", [type, I], type);
  define("shr", [type, I], type);
}
for (const op of ["rem", "fld", "mod", "mod1"] as const) define(op, [I, I], I, { cost: 10 });
define("pow", [I, U], I, { cost: 30, loops: true });
define("uint", [I], U, { typescript: "($0 >>> 0)", wgsl: "bitcast<u32>($0)" });
define("int", [U], I, { typescript: "($0 | 0)", wgsl: "bitcast<i32>($0)" });
define("rem", [U, U], U, { wgsl: infix("%"), cost: 8 });
define("mulhi", [U, U], U, { cost: 8 });

define("and", [B, B], B, { typescript: infix("&&"), wgsl: infix("&") });
define("or", [B, B], B, { typescript: infix("||"), wgsl: infix("|") });
define("xor", [B, B], B, { wgsl: infix("!=") });
define("not", [B], B, { typescript: "(!$0)", wgsl: "(!$0)" });
for (const type of [H, F, D, I, U, B]) {
  define("select", [B, type, type], type, { typescript: "($0 ? $1 : $2)", wgsl: "select($2, $1, $0)" });
}

export const DEFINITIONS: ReadonlyMap<string, Definition> = table;

const overloads = new Map<string, Definition[]>();
for (const [key, definition] of table) {
  const [op] = key.split(" ");
  overloads.set(op, [...(overloads.get(op) ?? []), definition]);
}

export function isElementary(op: Op): op is Elementary {
  return !overloads.has(op);
}

/** The definition of an operation for these operands. Elementary functions are not here, but in the prelude. */
export function primitive(op: Op, args: readonly { readonly type: ScalarType }[]): Definition {
  for (const definition of overloads.get(op) ?? []) {
    const { operands } = definition;
    let k = 0;
    while (k < args.length && args[k].type === operands[k]) k++;
    if (k === args.length && k === operands.length) return definition;
  }
  throw new Error(`the IR has no operation ${op} ${args.map(({ type }) => type).join()}`);
}
