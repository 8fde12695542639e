/** How WGSL writes values, operations and variables. */
import type { ArrayNode, Constant, ScalarType } from "../../ir/nodes.js";
import { SUFFIX } from "../../ir/operations.js";
import { shortestFloat } from "../../ir/print.js";
import { BINS } from "../../passes/exact-sums.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { high_f64, low_f64 } from "../../runtime/numerics/floats.js";
import { bits_f32 } from "../../runtime/numerics/scalar.js";
import { mayUnderflow } from "../../schedule/underflow.js";
import { fillTemplate } from "../shared/operations.js";
import { bare, type ScalarSyntax } from "../shared/syntax.js";
import { WGSL } from "./backend.js";

export const TYPES: Readonly<Record<ScalarType, string>> = {
  Float16: "Float16",
  Float32: "Float32",
  Float64: "Float64",
  Int32: "i32",
  UInt32: "u32",
  Bool: "bool",
};

export const storedType = (type: ScalarType): string => (type === "Bool" ? "u32" : TYPES[type]);

/** Whether an array is read two elements to a word. */
export const isPacked = ({ kind, type }: ArrayNode): boolean => kind === "input" && type === "Float16";

const hex = (word: number): string => `0x${word.toString(16).padStart(8, "0")}u`;

function constantText({ type, value }: Constant, relaxed: boolean): string {
  const x = Number(value);
  if (type === "Bool") return String(value);
  if (type === "UInt32") return x > 0xffff ? `0x${x.toString(16)}u` : `${x}u`;
  if (type === "Int32") return x === -(2 ** 31) ? "i32(-2147483648)" : x < 0 ? `(${x}i)` : `${x}i`;
  const shown = shortestFloat(relaxed && type === "Float16" ? "Float32" : type, x);
  if (type === "Float64") return `Float64(${hex(low_f64(x))}, ${hex(high_f64(x))} /* ${shown} */)`;
  if (relaxed && Math.abs(x) < 1e38) return `(${/[.e]/.test(shown) ? shown : `${shown}.0`}f)`;
  return `literal(${hex(bits_f32(x))} /* ${shown} */)`;
}

/** Whether float hardware is used, with flushes that a self-test may turn off. */
export const mayGuard = (arithmetic: Arithmetic): boolean => arithmetic !== "integer" && arithmetic !== "relaxed";

/** A value as it goes into a buffer. What leaves a shader has the one NaN. */
export function stored(arithmetic: Arithmetic, type: ScalarType, value: string): string {
  const canonical = arithmetic === "relaxed" ? {} : { Float32: "bits_f32", Float64: "stored_f64" };
  const storing: Partial<Record<ScalarType, string>> = { Bool: "u32", ...canonical };
  return storing[type] ? `${storing[type]}(${value})` : value;
}

export function wgslSyntax(arithmetic: Arithmetic): ScalarSyntax {
  const relaxed = arithmetic === "relaxed";
  return {
    counter: "var",
    lazyArms: false,
    constant: (node) => constantText(node, relaxed),
    operation: (node, operands) => {
      const { definition } = node;
      if (
        mayGuard(arithmetic) &&
        node.type === "Float32" &&
        (node.op === "add" || node.op === "mul") &&
        !mayUnderflow(node)
      )
        return `normal_${node.op}(${operands.map(bare).join(", ")})`;
      const spelling = WGSL.operation(definition);
      const template = (relaxed && spelling.relaxed) || spelling.exact;
      if (!template) return `${definition.name}(${operands.map(bare).join(", ")})`;
      return fillTemplate(template, /^\w+\([$\d, ]+\)$/.test(template) ? operands.map(bare) : operands);
    },
    load: ({ kind, type }, at) =>
      type === "Bool" ? `(${at} != 0u)` : type === "Float32" && kind === "input" && !relaxed ? `flushed(${at})` : at,
    store: (type, at, value) => `${at} = ${stored(arithmetic, type, value)};`,
    declare: (name, type, value, mutable) =>
      value === undefined ? `var ${name}: ${TYPES[type]};` : `${mutable ? "var" : "let"} ${name} = ${value};`,
    stack: (name, type, length) => `var ${name}: array<${TYPES[type]}, ${length}>;`,
    tally: (name, type) => ({
      start: `var ${name} = Bins_${SUFFIX[type]}();`,
      add: (term) => `deposit_${SUFFIX[type]}(&${name}, ${term});`,
      total: `total_${SUFFIX[type]}(&${name})`,
      words: Array.from({ length: 2 * BINS[type] }, (_, k) => `${name}[${k >> 1}].${"xy"[k % 2]}`),
    }),
  };
}
