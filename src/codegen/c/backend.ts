/** The native back end's record: how C spells each operation, what each costs in vector code, and the limits. */
import { isElementary, type Definition, type Primitive } from "../../ir/operations.js";
import type { NativeBackend } from "../../schedule/native/form.js";
import { costFor, forFloats, forIntegers, infix, tabulated, type Cost, type Templates } from "../shared/operations.js";

interface Row extends Templates {
  readonly cost?: Cost;
  /** Whether its Float32 function leaves the flush to the hardware. The one that starts with `soft_` does not. */
  readonly flushes?: boolean;
}

const forNumbers = (template: string): Templates => ({ ...forFloats(template), ...forIntegers(template) });

/** A Float16 operation is done in a double, and rounded again. */
const arithmetic = (sign: string): Row => ({
  Float16: `half_f64((double)$0 ${sign} $1)`,
  Float64: infix(sign),
  UInt32: infix(sign),
  flushes: true,
});

/** One of C's functions that round nothing, or only once. */
const exactFunction = (name: string): Templates => ({
  Float16: `${name}f($0)`,
  Float32: `${name}f($0)`,
  Float64: `${name}($0)`,
});

const bitwise = (sign: string): Templates => ({ ...forIntegers(infix(sign)), Bool: infix(sign) });

const PRIMITIVES: Readonly<Record<Primitive, Row>> = {
  add: { ...arithmetic("+"), cost: [12, 1, 1] },
  sub: { ...arithmetic("-"), cost: [12, 1, 1] },
  mul: { ...arithmetic("*"), cost: [12, 1, 1] },
  div: { ...arithmetic("/"), UInt32: undefined, cost: [20, 6, 8, 10] },
  rem: {
    Float16: "fmodf($0, $1)",
    Float32: "float_f64(fmod($0, $1))",
    Float64: "fmod($0, $1)",
    cost: [100, 100, 100, 10],
  },
  pow: { cost: 100 },
  min: { cost: [3, 3, 3] },
  max: { cost: [5, 5, 5] },
  eq: forNumbers(infix("==")),
  lt: forNumbers(infix("<")),
  le: forNumbers(infix("<=")),
  select: {},
  fma: { Float16: "half_f64((double)$0 * $1 + $2)", Float64: "fma($0, $1, $2)", flushes: true, cost: [12, 1, 1] },
  sqrt: { ...exactFunction("sqrt"), Float16: "half_f64(sqrt($0))", cost: [24, 10, 16] },
  neg: forFloats("(-$0)"),
  abs: exactFunction("fabs"),
  copysign: { cost: 4 },
  floor: exactFunction("floor"),
  ceil: exactFunction("ceil"),
  trunc: exactFunction("trunc"),
  round: exactFunction("rint"),
  quot: { Float16: "half_f64(quot_f32($0, $1, $2))", cost: 200 },
  ldexp: { Float16: "half_f64(ldexp_f32($0, $1))", cost: 12 },
  exponent: { cost: 3 },
  fld: { cost: 10 },
  mod: { cost: 10 },
  mod1: { cost: 10 },
  mulhi: { cost: 4 },
  and: bitwise("&"),
  or: bitwise("|"),
  xor: bitwise("^"),
  not: { ...forIntegers("(~$0)"), Bool: "(!$0)" },
  shl: { cost: 2 },
  shr: { cost: 2 },
  half: { ...forNumbers("half_f64($0)"), cost: 12 },
  float: { Float16: "($0)", ...forIntegers("((float)$0)"), cost: [0, 0, 4] },
  double: forNumbers("((double)$0)"),
  int: { UInt32: "((int32_t)$0)", cost: [5, 5, 5] },
  uint: { ...forFloats("uint_f64($0)"), Int32: "((uint32_t)$0)", cost: [8, 8, 8] },
  bits: { cost: [10, 2, 2] },
  frombits: { cost: 3 },
  fromhalfbits: { cost: 10 },
  low: { cost: 3 },
  high: { cost: 3 },
  fromwords: { cost: 3 },
  chain: { flushes: true, cost: [16, 4, 4] },
  over: { flushes: true, cost: [24, 10, 12] },
  mark: { ...forFloats("($0)"), cost: 0 },
  held: { ...forFloats("($0)"), cost: 0 },
  detail: { Int32: "($0)", cost: 0 },
  stamp: { ...forFloats("($0)"), cost: 4 },
};

const SELECTIONS = {
  Float16: "f32",
  Float32: "f32",
  Float64: "f64",
  Int32: "i32",
  UInt32: "u32",
  Bool: "bool",
} as const;

interface Entry {
  readonly template?: string;
  /** Whether there is a second function, whose name starts with `soft_`. */
  readonly hasSoftForm: boolean;
  readonly cost: number;
  readonly loops: false;
}

function entryFor(definition: Definition): Entry {
  const { op, operands, result } = definition;
  const row: Row = isElementary(op) ? {} : PRIMITIVES[op];
  return {
    template: op === "select" ? `select_${SELECTIONS[result]}($0, $1, $2)` : row[operands[0]],
    hasSoftForm: isElementary(op) ? result !== "Float64" : result === "Float32" && row.flushes === true,
    cost: costFor(definition, row.cost),
    loops: false,
  };
}

export const C = {
  name: "native",
  operation: tabulated(entryFor),
  costs: { access: 1, memory: 8, loop: 200 },
  limits: { unrolledCost: 1500, stageCost: 1500, branchCost: 150, interiorCost: 3000, sharedCost: 8, rowChunk: 512 },
} as const satisfies NativeBackend;
