/** How C writes values, operations and variables. */
import type { Constant, Scalar, ScalarType } from "../../ir/nodes.js";
import { shortestFloat } from "../../ir/print.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import { fillTemplate } from "../shared/operations.js";
import { bare, type ScalarSyntax } from "../shared/syntax.js";
import { C } from "./backend.js";

export const TYPES: Readonly<Record<ScalarType, string>> = {
  Float16: "float",
  Float32: "float",
  Float64: "double",
  Int32: "int32_t",
  UInt32: "uint32_t",
  Bool: "bool",
};

/** The type of an array's elements while a call runs. */
export const elementType = (type: ScalarType): string => (type === "Bool" ? "uint8_t" : TYPES[type]);

/** The type of the elements that a caller gives and gets. */
export const givenType = (type: ScalarType): string => (type === "Float16" ? "uint16_t" : elementType(type));

/** The value, with the bits of the language's one NaN if it is any. */
export const withOneNaN = (type: ScalarType, value: string): string =>
  isFloatType(type) ? `stored_f${type === "Float64" ? 64 : 32}(${value})` : value;

const SIGNS: Readonly<Record<string, string>> = { add: "+", sub: "-", mul: "*" };

const TOTALS: Readonly<Record<FloatType, string>> = {
  Float16: "half_f64(exact_total(&$0, 11))",
  Float32: "float_f64(exact_total(&$0, 24))",
  Float64: "exact_total(&$0, 53)",
};

/** In hexadecimal unless it is a small whole number, since C lets a compiler round a decimal either way. */
function floatText(type: FloatType, x: number): string {
  const size = Math.abs(x);
  const suffix = type === "Float64" ? "" : "f";
  if (!Number.isFinite(x)) return `((${TYPES[type]})${Number.isNaN(x) ? "NAN" : `${x < 0 ? "-" : ""}INFINITY`})`;
  const [bits] = new BigUint64Array(Float64Array.of(size).buffer);
  const biased = Number(bits >> 52n);
  const fraction = BigInt.asUintN(52, bits).toString(16).padStart(13, "0").replace(/0+$/, "");
  const hex = `0x${biased > 0 ? 1 : 0}.${fraction}p${Math.max(biased, 1) - 1023}${suffix} /* ${shortestFloat(type, size)} */`;
  const text = Number.isInteger(size) && size < 2 ** 24 ? `${size}.0${suffix}` : hex;
  return x < 0 || Object.is(x, -0) ? `(-${text})` : text;
}

export function constantText({ type, value }: Constant): string {
  const x = Number(value);
  if (isFloatType(type)) return floatText(type, x);
  if (type !== "Int32") return type === "Bool" ? String(value) : `${x}u`;
  return x === -(2 ** 31) ? "INT32_MIN" : x < 0 ? `(${x})` : `${x}`;
}

/** With `hardwareFlushes`, the code must run with the processor's flush turned on. */
export function cSyntax(hardwareFlushes: boolean): ScalarSyntax {
  return {
    counter: "int32_t",
    // A branch would keep a loop from becoming vector code.
    lazyArms: false,
    constant: constantText,
    operation: ({ op, definition, linear, wraps }, operands) => {
      if (linear && !wraps) return `(${operands[0]} ${SIGNS[op]} ${operands[1]})`;
      const { template, hasSoftForm } = C.operation(definition);
      if (template) return fillTemplate(template, /^\w+\([$\d, ]+\)$/.test(template) ? operands.map(bare) : operands);
      return `${hasSoftForm && !hardwareFlushes ? "soft_" : ""}${definition.name}(${operands.map(bare).join(", ")})`;
    },
    load: ({ kind, type }, at) =>
      type === "Bool" ? `(${at} != 0)` : type === "Float32" && kind === "input" ? `flushed_f32(${at})` : at,
    store: (_, at, value) => `${at} = ${value};`,
    declare: (name, type, value, mutable) =>
      `${mutable ? "" : "const "}${TYPES[type]} ${name}${value === undefined ? "" : ` = ${value}`};`,
    stack: (name, type, length) => `${TYPES[type]} ${name}[${length}]; ${name}[0] = 0;`,
    tally: (name, type) => ({
      start: `exact_sum ${name} = {{0}, 0};`,
      add: (term) => `exact_add(&${name}, ${term});`,
      total: fillTemplate(TOTALS[type], [name]),
      words: [],
    }),
  };
}

/** An expression for a failure's number, which leaves its details for the message. */
export function failedWith(
  number: string,
  details: ReadonlyMap<number, Scalar>,
  text: (word: Scalar) => string,
): string {
  const words = [...details].map(([position, word]) => `[${position}] = ${text(word)}`);
  return `failed_with(${number}, (failure_details){{${words.join(", ") || "0"}}})`;
}
