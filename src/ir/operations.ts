/** The scalar operations: for each, its types, its meaning, and how TypeScript and WGSL write it. */
import type { ScalarType } from "../runtime/arguments.js";
import type { ScalarValue } from "../runtime/host-values.js";
import * as scalar from "../runtime/scalar.js";

export type Op =
  | ("add" | "sub" | "mul" | "div" | "rem" | "pow" | "min" | "max" | "eq" | "lt" | "le" | "select")
  | ("fma" | "sqrt" | "neg" | "abs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "quot" | "ldexp" | "exponent")
  | ("fld" | "mod" | "mod1" | "mulhi" | "widepow" | "and" | "or" | "xor" | "not" | "shl" | "shr")
  /** Conversions by value. `int` and `uint` truncate and saturate a float, and keep an integer's bits. */
  | ("float" | "int" | "uint")
  | ("bits" | "frombits");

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
  /** Its function in runtime/scalar.ts and in the WGSL library. */
  readonly name: string;
  readonly operands: readonly ScalarType[];
  readonly result: ScalarType;
  readonly evaluate: (...operands: ScalarValue[]) => ScalarValue;
}

const [F, I, U, B] = ["Float32", "Int32", "UInt32", "Bool"] as const;
const SUFFIX: Readonly<Record<ScalarType, string>> = { Float32: "f32", Int32: "i32", UInt32: "u32", Bool: "bool" };
const table = new Map<string, Definition>();

function define(op: Op, operands: ScalarType[], result: ScalarType, spelling: Spelling = {}): void {
  const name = `${op}_${SUFFIX[operands[0]]}`;
  const evaluate = Reflect.get(scalar, name) as Definition["evaluate"];
  table.set(`${op} ${operands.join()}`, { name, operands, result, evaluate, ...spelling });
}

const infix = (sign: string): string => `($0 ${sign} $1)`;

define("add", [F, F], F, { typescript: "f32($0 + $1)", relaxed: infix("+") });
define("sub", [F, F], F, { typescript: "f32($0 - $1)", relaxed: infix("-") });
define("mul", [F, F], F, { typescript: "f32($0 * $1)", relaxed: infix("*") });
define("div", [F, F], F, { typescript: "f32($0 / $1)", relaxed: infix("/"), cost: 12 });
define("rem", [F, F], F, { typescript: "f32($0 % $1)", relaxed: infix("%"), cost: 100, loops: true });
define("quot", [F, F, B], F, { cost: 100, loops: true });
define("sqrt", [F], F, { typescript: "Math.fround(Math.sqrt($0))", relaxed: "sqrt($0)", cost: 8 });
define("fma", [F, F, F], F, { relaxed: "fma($0, $1, $2)", cost: 24 });
define("pow", [F, U], F, { cost: 30, loops: true });
define("widepow", [U, U, U, B], F, { cost: 300, loops: true });
define("neg", [F], F, { typescript: "(-$0)", relaxed: "(-$0)" });
define("copysign", [F, F], F);
define("round", [F], F, { relaxed: "round($0)", cost: 4 });
define("ldexp", [F, I], F, { relaxed: "ldexp($0, $1)", cost: 4 });
define("exponent", [F], I, { relaxed: "(frexp($0).exp - 1)" });
define("int", [F], I, { relaxed: "i32($0)", cost: 4 });
define("uint", [F], U, { relaxed: "u32($0)", cost: 4 });
define("bits", [F], U, { relaxed: "bitcast<u32>($0)" });
define("frombits", [U], F, { relaxed: "bitcast<f32>($0)" });
for (const op of ["abs", "floor", "ceil", "trunc"] as const) {
  define(op, [F], F, { typescript: `Math.${op}($0)`, relaxed: `${op}($0)`, cost: 3 });
}

for (const type of [F, I, U]) {
  const spell = (typescript: string, wgsl: string): Spelling =>
    type === F ? { typescript, relaxed: wgsl, cost: 3 } : { typescript, wgsl };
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
  define("float", [type], F, { relaxed: "f32($0)", cost: 2 });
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
for (const type of [F, I, U, B]) {
  define("select", [B, type, type], type, { typescript: "($0 ? $1 : $2)", wgsl: "select($2, $1, $0)" });
}

export const DEFINITIONS: ReadonlyMap<string, Definition> = table;

export function definitionOf(op: Op, operands: readonly { readonly type: ScalarType }[]): Definition {
  const key = `${op} ${operands.map(({ type }) => type).join()}`;
  const definition = table.get(key);
  if (!definition) throw new Error(`the IR has no operation ${key}`);
  return definition;
}
