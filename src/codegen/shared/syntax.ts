/** What the printer of a cell needs from a target language. */
import type { ArrayNode, Constant, Node, Operation, Read, Reduce, Scalar, ScalarType } from "../../ir/nodes.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { Branches } from "../../schedule/branches.js";
import type { CellPrinter } from "./cell-printer.js";

/** An element of an array, as the scalars that it needs and the text that they make. */
export interface Access {
  readonly operands: readonly Scalar[];
  readonly text: (operands: readonly string[]) => string;
}

/** Declares a value that is made from an operand, once for all that use that operand, and gives its name. */
export type Share = (operand: Scalar, name: string, make: (operand: string) => string) => string;

/** For code that may find one of its values in doubt, and must then stop before it has any effect. */
export interface Doubts {
  /** The expression for a value, with the checks on it. */
  checked(node: Node, text: string): string;
  /** The statements that check a value before it is stored. */
  beforeStoring(node: Node, text: string, when: string): string[];
  /** The statement that stops if any check so far has failed. */
  readonly stop: string;
  /** Set where a whole workgroup stops together, which it does only before its stores. */
  readonly isShared: boolean;
}

/** What differs between WGSL and TypeScript. */
export interface ScalarSyntax {
  constant(node: Constant): string;
  operation(node: Operation, operands: readonly string[], share: Share): string;
  load(array: ArrayNode, element: string, read?: Read): string;
  store(type: ScalarType, element: string, value: string): string;
  declare(name: string, type: ScalarType, value: string | undefined, mutable: boolean): string;
  stack(name: string, type: ScalarType, length: number): string;
  /** For an exact sum in the variable `name`: statements to start it and to add a term, and its results. */
  tally(name: string, type: FloatType): { start: string; add(term: string): string; total: string; words: string[] };
  /** The word that declares a loop's counter. */
  readonly counter: string;
  /** Whether an arm that is not taken should be skipped. It is for speed alone: every node is total. */
  readonly lazyArms: boolean;
  /** If given, only these selections skip an arm, each in one `if` with the others in its list. */
  readonly branches?: Branches;
  readonly doubts?: Doubts;
}

/** The same, with the way to a kernel's own values. */
export interface Syntax extends ScalarSyntax {
  /** The name of a parameter, or of a variable that the host sets. */
  outer(node: Scalar): string;
  /** Whether the host computes an operation, which then has a name like a parameter. */
  isOuter?(node: Operation): boolean;
  /** Prints a tree that the schedule has its own form for, and returns the names of its results. */
  tree?(out: CellPrinter, node: Reduce): string[] | undefined;
  element(array: ArrayNode, indices: readonly Scalar[]): Access;
  /** A statement for the start of each iteration of a loop, by which the caller can end a long one. */
  readonly poll?: string;
  /** For a store with lanes: the vector that starts at an element, and the statement that sets it. */
  readonly vectors?: {
    at(array: ArrayNode, indices: readonly Scalar[]): Access;
    store(type: ScalarType, vector: string, values: readonly string[]): string;
  };
}

/** Drops the parentheses around a whole expression. */
export function bare(text: string): string {
  if (!text.startsWith("(")) return text;
  let depth = 0;
  for (let k = 0; k < text.length - 1; k++) {
    depth += text[k] === "(" ? 1 : text[k] === ")" ? -1 : 0;
    if (depth === 0 || (depth === 1 && text[k] === ",")) return text;
  }
  return text.slice(1, -1);
}
