/** What the ranks need to know of a stage: how to divide its cells, and which elements any range of them uses. */
import type { Span } from "../../diagnostics/source.js";
import type { ArrayNode, Scalar } from "../../ir/nodes.js";

export const SPAN_OPERATIONS = [
  "add",
  "sub",
  "mul",
  "div",
  "fld",
  "rem",
  "mod",
  "mod1",
  "min",
  "max",
  "lt",
  "le",
  "eq",
  "and",
  "or",
  "not",
  "select",
] as const;

/**
 * One step of a stage's index arithmetic, taken on intervals while the program runs. Operands are positions in the same
 * list, and a Bool is 0 or 1.
 */
export type SpanStep =
  | { readonly op: (typeof SPAN_OPERATIONS)[number]; readonly operands: readonly number[] }
  /** As `mul` and `fld`, for the start of a block of a long tree, which may be past the largest Int32. */
  | { readonly op: "long_mul" | "long_fld"; readonly operands: readonly [number, number] }
  /** The two ends of an interval. */
  | { readonly op: "range"; readonly operands: readonly [number, number] }
  /** A position in `inputs`. */
  | { readonly op: "input"; readonly operands: readonly [number] }
  /** The rows that are asked about. */
  | { readonly op: "rows"; readonly operands: readonly [] }
  /** From 0 to below its operand. */
  | { readonly op: "below"; readonly operands: readonly [number] };

export interface Access {
  readonly array: ArrayNode;
  /** An "own" read is of the element that the cell stores, and affects nothing else. A "point" read is among `points`. */
  readonly kind: "read" | "own" | "point" | "store";
  /** Positions in `code`. The access does not matter where `guard` is false. */
  readonly guard: number;
  readonly indices: readonly number[];
}

/** Row j of the stage writes only row `stride` × j + `offset` along `axis` of the array. */
export interface Target {
  readonly axis: number;
  readonly stride: number;
  /** A position in `inputs`. */
  readonly offset: number;
  /** Whether the stage has as many long axes as the array, unlike one that sets a boundary. */
  readonly covers: boolean;
}

/** Elements whose index along each axis is in an array, or is the position in `inputs` of one for all. */
export interface Points {
  readonly array: ArrayNode;
  readonly indices: readonly (ArrayNode | number)[];
}

/** How a stage's use of an array looks at compile time, if the array is cut along its last long axis. */
export type Locality =
  | { readonly kind: "near"; readonly low: number; readonly high: number }
  | { readonly kind: "fixed" | "points" | "computed" | "any" };

export interface Division {
  /** Absent if the ranks cannot divide the cells. */
  readonly targets?: ReadonlyMap<ArrayNode, Target>;
  /** The host's values that `code` starts from. */
  readonly inputs: readonly Scalar[];
  readonly code: readonly SpanStep[];
  readonly accesses: readonly Access[];
  readonly points: readonly Points[];
  /** For each array that is read, the axes along which the index follows the stage's row. */
  readonly follows: ReadonlyMap<ArrayNode, ReadonlySet<number>>;
  /** For each array, the first read that may lie anywhere in it. */
  readonly farReads: ReadonlyMap<ArrayNode, Span | undefined>;
  readonly localities: ReadonlyMap<ArrayNode, readonly Locality[]>;
}
