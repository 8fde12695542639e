/** The GPU back end's record: how WGSL spells each operation, what each costs under each lowering, and the limits. */
import { isElementary, type Definition, type Elementary, type Op, type Primitive } from "../../ir/operations.js";
import type { Arithmetic, Target } from "../../runtime/host/manifest.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { GpuBackend } from "../../schedule/gpu/form.js";
import { costFor, forFloats, forIntegers, infix, tabulated, type Cost, type Templates } from "../shared/operations.js";

interface Row extends Templates {
  /** The plain float WGSL of `--arithmetic relaxed`. WGSL has no Float64, so that stays in software. */
  readonly relaxed?: string;
  /** Whether a relaxed Float16 result needs no rounding. */
  readonly isExact?: boolean;
  readonly cost?: Cost;
  /** The cost for a UInt32, where it differs from that for an Int32. */
  readonly unsignedCost?: number;
  /** The operands for which its library function has a loop. */
  readonly loops?: "floats" | "all";
}

const everywhere = (template: string): Row => ({ ...forIntegers(template), relaxed: template });

const PRIMITIVES: Readonly<Record<Primitive, Row>> = {
  add: { ...everywhere(infix("+")), cost: [2, 1, 40] },
  sub: { ...everywhere(infix("-")), cost: [2, 1, 40] },
  mul: { ...everywhere(infix("*")), cost: [2, 1, 50] },
  div: { ...everywhere(infix("/")), cost: [16, 12, 80, 8] },
  rem: { UInt32: infix("%"), relaxed: infix("%"), cost: [100, 100, 150, 10], unsignedCost: 8, loops: "floats" },
  pow: { cost: [40, 30, 150, 30], loops: "all" },
  min: { ...everywhere("min($0, $1)"), isExact: true, cost: [3, 3, 6] },
  max: { ...everywhere("max($0, $1)"), isExact: true, cost: [3, 3, 6] },
  eq: { ...everywhere(infix("==")), cost: [3, 3, 6] },
  lt: { ...everywhere(infix("<")), cost: [3, 3, 6] },
  le: { ...everywhere(infix("<=")), cost: [3, 3, 6] },
  select: { Bool: "select($2, $1, $0)" },
  fma: { relaxed: "fma($0, $1, $2)", cost: [14, 24, 90] },
  sqrt: { relaxed: "sqrt($0)", cost: [10, 8, 80] },
  neg: { relaxed: "(-$0)", isExact: true },
  abs: { relaxed: "abs($0)", isExact: true, cost: 3 },
  copysign: {},
  floor: { relaxed: "floor($0)", isExact: true, cost: [3, 3, 10] },
  ceil: { relaxed: "ceil($0)", isExact: true, cost: [3, 3, 10] },
  trunc: { relaxed: "trunc($0)", isExact: true, cost: [3, 3, 10] },
  round: { relaxed: "round($0)", isExact: true, cost: [4, 4, 12] },
  quot: { cost: 100, loops: "all" },
  ldexp: { relaxed: "ldexp($0, $1)", cost: [8, 4, 30] },
  exponent: { relaxed: "(frexp($0).exp - 1)", cost: [1, 1, 10] },
  fld: { cost: 10 },
  mod: { cost: 10 },
  mod1: { cost: 10 },
  mulhi: { cost: 8 },
  and: { ...forIntegers(infix("&")), Bool: infix("&") },
  or: { ...forIntegers(infix("|")), Bool: infix("|") },
  xor: { ...forIntegers(infix("^")), Bool: infix("!=") },
  not: { ...forIntegers("(~$0)"), Bool: "(!$0)" },
  shl: {},
  shr: {},
  half: { relaxed: "f32($0)", cost: [0, 6, 15, 6] },
  float: { relaxed: "f32($0)", cost: [2, 0, 15, 2] },
  double: { cost: 6 },
  int: { UInt32: "bitcast<i32>($0)", relaxed: "i32($0)", cost: [4, 4, 8] },
  uint: { Int32: "bitcast<u32>($0)", relaxed: "u32($0)", cost: [4, 4, 8] },
  bits: { cost: [5, 1, 1] },
  frombits: { relaxed: "bitcast<f32>($0)" },
  fromhalfbits: { cost: 8 },
  low: {},
  high: {},
  fromwords: {},
  chain: { cost: [3, 2, 55] },
  over: { cost: [18, 14, 85] },
  mark: { ...forFloats("($0)"), cost: 0 },
  held: { ...forFloats("($0)"), cost: 0 },
  detail: { Int32: "($0)", cost: 0 },
  stamp: { ...forFloats("($0)"), cost: 4 },
};

/** What stands in for each elementary function under `--arithmetic relaxed`. */
const RELAXED_ELEMENTARY: Readonly<Record<Elementary, string>> = {
  asin: "asin($0)",
  acos: "acos($0)",
  sinh: "sinh($0)",
  cosh: "cosh($0)",
  asinh: "asinh($0)",
  acosh: "acosh($0)",
  atanh: "atanh($0)",
  erf: "relaxed_erf($0)",
  erfc: "(1.0 - relaxed_erf($0))",
  sind: "sin(radians($0))",
  cosd: "cos(radians($0))",
  tand: "tan(radians($0))",
  deg2rad: "radians($0)",
  rad2deg: "degrees($0)",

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
};

interface Entry {
  readonly exact?: string;
  readonly relaxed?: string;
  readonly cost: number;
  readonly loops: boolean;
}

/** How Float32 arithmetic is expected to run. `native` is as on a software adapter, which needs no guards. */
export type ExpectedLowering = "native" | "fused" | "guarded" | "integer";

/** The costs of Float32 operations that differ from those under `native`, which are in the rows above. */
const SINGLE_COSTS: Readonly<Record<ExpectedLowering, Partial<Record<Op, number>>>> = {
  native: {},
  fused: { div: 6, over: 8, sqrt: 8, fma: 1 },
  guarded: { add: 2, sub: 2, mul: 4, chain: 5, div: 24, over: 26, sqrt: 22, fma: 60 },
  integer: { add: 14, sub: 14, mul: 12, chain: 13, div: 40, over: 42, sqrt: 40, fma: 60 },
};

function entryFor(definition: Definition, lowering: ExpectedLowering): Entry {
  const { op, operands, result } = definition;
  const row: Row = isElementary(op) ? { relaxed: RELAXED_ELEMENTARY[op] } : PRIMITIVES[op];
  const types = [...operands, result];
  const plain = types.some(isFloatType) && !types.includes("Float64") ? row.relaxed : undefined;
  return {
    exact: row[operands[0]],
    relaxed: plain && result === "Float16" && !row.isExact ? `quantizeToF16(${plain})` : plain,
    cost:
      (result === "Float32" && SINGLE_COSTS[lowering][op]) ||
      costFor(definition, (operands[0] === "UInt32" && row.unsignedCost) || row.cost),
    loops: row.loops === "all" || (row.loops === "floats" && isFloatType(result)),
  };
}

export const WGSL = {
  name: "gpu",
  hasFirstPass: false,
  operation: tabulated((definition) => entryFor(definition, "native")),
  costs: { access: 4, memory: 8, loop: 200 },
  limits: {
    unrolledCost: 2000,
    stageCost: 3000,
    branchCost: 100,
    uniformCost: 6,
    workgroupWords: 4096,
    restartWords: 8,
    loopingOperations: 500,
    safeIterations: 4096,
    repeatedCallCost: 1400,
  },
} as const satisfies GpuBackend;

function backendWith(lowering: ExpectedLowering): GpuBackend {
  const operation = tabulated((definition) => entryFor(definition, lowering));
  return { ...WGSL, hasFirstPass: lowering === "fused", operation };
}

const BACKENDS: Readonly<Record<ExpectedLowering, GpuBackend>> = {
  native: WGSL,
  fused: backendWith("fused"),
  guarded: backendWith("guarded"),
  integer: backendWith("integer"),
};

/** `relaxed` is the control for `auto`, so it is scheduled by the same costs. */
const RELAXED_ON_CARDS: GpuBackend = { ...BACKENDS.fused, hasFirstPass: false };

/** The record with the costs of the lowering that will run. Under `auto`, a graphics card is expected to take `fused`. */
export function wgslBackend(arithmetic: Arithmetic, target: Target): GpuBackend {
  if (arithmetic !== "auto" && arithmetic !== "relaxed") return BACKENDS[arithmetic];
  if (target === "software") return WGSL;
  return arithmetic === "auto" ? BACKENDS.fused : RELAXED_ON_CARDS;
}
