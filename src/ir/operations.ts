/** The scalar operations: for each, its types and its meaning. Each back end has its own spellings and costs. */
import type { FloatType, ScalarType } from "../runtime/numerics/formats.js";
import type { ScalarValue } from "../runtime/host/host-values.js";
import * as meanings from "../runtime/numerics/operations.js";
import type { Routine } from "./routine.js";

export type Primitive =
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
  /** Its operand, which no derivative passes through. */
  | "held"
  /** The failure number in its first operand, which carries its third as the detail that its second numbers. */
  | "detail"
  /** Its first operand, labelled with the iteration in its second. Only the audit makes it, and no pass removes it. */
  | "stamp";

/** The operations that the prelude defines, each with its number of operands. */
export const ELEMENTARY = {
  exp: 1,
  exp2: 1,
  expm1: 1,
  log: 1,
  log2: 1,
  log10: 1,
  log1p: 1,
  sin: 1,
  cos: 1,
  tan: 1,
  sinpi: 1,
  cospi: 1,
  atan: 1,
  tanh: 1,
  cbrt: 1,
  asin: 1,
  acos: 1,
  sinh: 1,
  cosh: 1,
  asinh: 1,
  acosh: 1,
  atanh: 1,
  erf: 1,
  erfc: 1,
  sind: 1,
  cosd: 1,
  tand: 1,
  deg2rad: 1,
  rad2deg: 1,
  angle: 2,
  hypot: 2,
  power: 2,
} as const;

export type Elementary = keyof typeof ELEMENTARY;

export type Op = Primitive | Elementary;

export const CONVERSIONS: Readonly<Record<FloatType, Primitive>> = {
  Float16: "half",
  Float32: "float",
  Float64: "double",
};

export interface Definition {
  readonly op: Op;
  /** The name of its function in runtime/numerics/operations.ts and in each back end's library, or that of its routine. */
  readonly name: string;
  readonly operands: readonly ScalarType[];
  readonly result: ScalarType;
  readonly evaluate: (...operands: ScalarValue[]) => ScalarValue;
  readonly routine?: Routine;
}

const [H, F, D, I, U, B] = ["Float16", "Float32", "Float64", "Int32", "UInt32", "Bool"] as const;

export const SUFFIX = { [H]: "f16", [F]: "f32", [D]: "f64", [I]: "i32", [U]: "u32", [B]: "bool" } as const;

const overloads = new Map<Op, Definition[]>();

function define(op: Primitive, operands: ScalarType[], result: ScalarType): void {
  const own = `${op}_${SUFFIX[operands[0]]}`;
  // A Float16 is held as a Float32, whose function serves wherever nothing is left to round.
  const name = own in meanings ? own : `${op}_f32`;
  const evaluate = Reflect.get(meanings, name) as Definition["evaluate"];
  overloads.set(op, [...(overloads.get(op) ?? []), { op, name, operands, result, evaluate }]);
}

for (const T of [H, F, D]) {
  for (const op of ["sqrt", "neg", "abs", "floor", "ceil", "trunc", "round", "held"] as const) define(op, [T], T);
  for (const op of ["chain", "over", "copysign"] as const) define(op, [T, T], T);
  for (const op of ["ldexp", "mark", "stamp"] as const) define(op, [T, I], T);
  define("fma", [T, T, T], T);
  if (T !== D) define("quot", [T, T, B], T);
  define("exponent", [T], I);
  for (const from of [H, F, D, I, U]) if (from !== T) define(CONVERSIONS[T], [from], T);
}

for (const T of [H, F, D, I, U]) {
  for (const op of ["add", "sub", "mul", "div", "rem", "min", "max"] as const) define(op, [T, T], T);
  for (const op of ["eq", "lt", "le"] as const) define(op, [T, T], B);
  if (T !== U) define("pow", [T, U], T);
  if (T !== I) define("int", [T], I);
  if (T !== U) define("uint", [T], U);
}

for (const T of [I, U, B]) {
  for (const op of ["and", "or", "xor"] as const) define(op, [T, T], T);
  define("not", [T], T);
}

for (const T of [I, U]) for (const op of ["shl", "shr"] as const) define(op, [T, I], T);
for (const op of ["fld", "mod", "mod1"] as const) define(op, [I, I], I);
define("detail", [I, I, I], I);
define("mulhi", [U, U], U);
for (const T of [H, F, D, I, U, B]) define("select", [B, T, T], T);

define("bits", [F], U);
define("frombits", [U], F);
define("bits", [H], U);
define("fromhalfbits", [U], H);
define("low", [D], U);
define("high", [D], U);
define("fromwords", [U, U], D);

/** Every definition of a primitive operation, by its operation and operand types. */
export const DEFINITIONS: ReadonlyMap<string, Definition> = new Map(
  [...overloads.values()].flat().map((definition) => [`${definition.op} ${definition.operands.join()}`, definition]),
);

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
