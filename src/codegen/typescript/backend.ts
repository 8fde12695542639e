/** The CPU reference's record: how TypeScript spells each operation, what each costs under V8, and the limits. */
import { isElementary, type Definition, type Primitive } from "../../ir/operations.js";
import type { CpuBackend } from "../../schedule/cpu/form.js";
import { costFor, forFloats, forIntegers, infix, tabulated, type Cost, type Templates } from "../shared/operations.js";

interface Row extends Templates {
  readonly cost?: Cost;
}

const forNumbers = (template: string): Templates => ({ ...forFloats(template), ...forIntegers(template) });

/** A Float64 operation is the processor's own. The narrower types round its result. */
function rounded(template: string): Templates {
  return { Float16: `f16${template}`, Float32: `f32${template}`, Float64: template };
}

const wrapped = (template: string): Templates => ({ Int32: `(${template} | 0)`, UInt32: `(${template} >>> 0)` });

/** For an operator that already gives an Int32. */
const bitwise = (template: string): Templates => ({ ...wrapped(template), Int32: template });

const PRIMITIVES: Readonly<Record<Primitive, Row>> = {
  add: { ...rounded(infix("+")), ...wrapped(infix("+")), cost: [6, 2, 1] },
  sub: { ...rounded(infix("-")), ...wrapped(infix("-")), cost: [6, 2, 1] },
  mul: { ...rounded(infix("*")), ...bitwise("Math.imul($0, $1)"), cost: [6, 2, 1] },
  div: { ...rounded(infix("/")), cost: [12, 8, 6, 8] },
  rem: { ...rounded(infix("%")), cost: [40, 40, 40, 10] },
  pow: { cost: 30 },
  min: { ...forNumbers("Math.min($0, $1)"), cost: [3, 3, 3] },
  max: { ...forNumbers("Math.max($0, $1)"), cost: [3, 3, 3] },
  eq: forNumbers("equal($0, $1)"),
  lt: forNumbers(infix("<")),
  le: forNumbers(infix("<=")),
  select: { Bool: "($0 ? $1 : $2)" },
  fma: { cost: [8, 20, 60] },
  sqrt: { ...rounded("(Math.sqrt($0))"), Float32: "Math.fround(Math.sqrt($0))", cost: [14, 10, 8] },
  neg: forFloats("(-$0)"),
  abs: forFloats("Math.abs($0)"),
  copysign: { cost: 4 },
  floor: forFloats("Math.floor($0)"),
  ceil: forFloats("Math.ceil($0)"),
  trunc: forFloats("Math.trunc($0)"),
  round: { cost: 4 },
  quot: { cost: 50 },
  ldexp: { cost: 10 },
  exponent: { cost: 4 },
  fld: { cost: 10 },
  mod: { cost: 10 },
  mod1: { cost: 10 },
  mulhi: { cost: 10 },
  and: { ...bitwise(infix("&")), Bool: infix("&&") },
  or: { ...bitwise(infix("|")), Bool: infix("||") },
  xor: bitwise(infix("^")),
  not: { ...bitwise("(~$0)"), Bool: "(!$0)" },
  shl: { cost: 2 },
  shr: { cost: 2 },
  half: { cost: 5 },
  float: { cost: 2 },
  double: {},
  int: { UInt32: "($0 | 0)", cost: [4, 4, 4] },
  uint: { Int32: "($0 >>> 0)", cost: [4, 4, 4] },
  bits: { cost: [8, 4, 4] },
  frombits: { cost: 4 },
  fromhalfbits: { cost: 8 },
  low: { cost: 4 },
  high: { cost: 4 },
  fromwords: { cost: 4 },
  chain: { cost: [8, 4, 3] },
  over: { cost: [14, 10, 8] },
  mark: { ...forFloats("$0"), cost: 0 },
  held: { ...forFloats("$0"), cost: 0 },
  detail: { Int32: "$0", cost: 0 },
  stamp: { ...forFloats("$0"), cost: 4 },
};

interface Entry {
  readonly template?: string;
  readonly cost: number;
  readonly loops: false;
}

function entryFor(definition: Definition): Entry {
  const row: Row = isElementary(definition.op) ? {} : PRIMITIVES[definition.op];
  return { template: row[definition.operands[0]], cost: costFor(definition, row.cost), loops: false };
}

export const TYPESCRIPT = {
  name: "cpu",
  operation: tabulated(entryFor),
  costs: { access: 4, memory: 0, loop: 200 },
  limits: {
    unrolledCost: 3000,
    stageCost: 2200,
    branchCost: 10,
    rowCost: 2250,
    inlinedRoundings: 150,
    functionNodes: 400,
  },
} as const satisfies CpuBackend;
