/** How reports write numbers, elements, operations and steps. */
import { lineOf, type Span } from "../diagnostics/source.js";
import { shortestFloat } from "../ir/print.js";
import { showShape } from "../runtime/host/arguments.js";
import { elementsOf, isFloatType, type ScalarType } from "../runtime/numerics/formats.js";
import { finished } from "../runtime/host/reference.js";
import type { Arguments } from "./run/runners.js";

export function showNumber(type: ScalarType, value: number): string {
  if (type === "Bool") return String(value !== 0);
  return isFloatType(type) ? shortestFloat(type, value).replace("Infinity", "Inf") : String(value);
}

/** An element's bytes as one number. */
export function showBytes(bytes: Uint8Array): string {
  return `0x${[...bytes].reduce((low, byte) => byte.toString(16).padStart(2, "0") + low, "")}`;
}

export function showBits(type: ScalarType, value: number): string {
  return showBytes(new Uint8Array(finished(elementsOf(type, [value])).buffer));
}

/** The indices, from 1, of the element at a position in memory. */
export function indicesAt(shape: readonly number[], offset: number): number[] {
  let rest = offset;
  return shape.map((size) => {
    const index = rest % size;
    rest = Math.floor(rest / size);
    return index + 1;
  });
}

/** `r[3, 7]`, or `r` for a scalar. */
export function showElement(name: string, indices: readonly number[]): string {
  return indices.length > 0 ? name + showShape(indices) : name;
}

/** `T[20, 12]` for each array, and `steps=5` for each scalar. */
export function showArguments(args: Arguments): string[] {
  return [...args].map(([name, it]) => (typeof it === "object" ? name + showShape(it.shape) : `${name}=${it}`));
}

export function countOf(shape: readonly number[]): number {
  return shape.reduce((a, b) => a * b, 1);
}

const INFIX: Readonly<Record<string, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  chain: "*",
  div: "/",
  over: "/",
  power: "^",
  lt: "<",
  le: "<=",
  eq: "==",
};

const NAMES: Readonly<Record<string, string>> = {
  half: "Float16",
  float: "Float32",
  double: "Float64",
  int: "Int32",
  uint: "UInt32",
  angle: "atan",
  quot: "div",
  bits: "reinterpret",
  low: "reinterpret",
  high: "reinterpret",
};

/** An operation of the IR as the language would write it. */
export function showCall(op: string, operands: readonly string[]): string {
  return op in INFIX ? `${operands[0]} ${INFIX[op]} ${operands[1]}` : `${NAMES[op] ?? op}(${operands.join(", ")})`;
}

/** One iteration of a loop, from 1. */
export interface Iteration {
  readonly span?: Span;
  readonly step: number;
  /** Whether a derivative is taking the loop backward. */
  readonly backward: boolean;
  /** Set for an element of a tree, which is no step in time. */
  readonly isTerm?: boolean;
}

export function showIteration({ span, step, backward, isTerm }: Iteration): string {
  const what = isTerm ? `term ${step}` : `step ${step} of the loop`;
  return `${what}${span ? ` on line ${lineOf(span)}` : ""}${backward ? ", taken backward" : ""}`;
}
