/** What a failure says besides its number: the values in its message, the cell and the step. Each is a 32-bit word. */
import { fromwords_u32 } from "../numerics/floats.js";
import { frombits_u32 } from "../numerics/scalar.js";
import { showFloat } from "./decimal.js";

/** The first word of each kind, and the number of all. */
export const DETAILS = { steps: 0, cell: 3, values: 7, count: 23 } as const;

/** A word, or for a Float64 two, and how to print it. A position counts from 0, and is printed from 1. */
export interface Detail {
  readonly detail: number;
  readonly as: "position" | "Int32" | "UInt32" | "Bool" | "Float32" | "Float64";
}

/** Words that were not given are 0. */
export function showDetail({ detail, as }: Detail, words: Readonly<Record<number, number>>): string {
  const [low, high] = [words[detail] >>> 0, words[detail + 1] >>> 0];
  if (as === "Float32" || as === "Float64")
    return showFloat(as === "Float32" ? frombits_u32(low) : fromwords_u32(low, high), as);
  return String(as === "Bool" ? low !== 0 : as === "UInt32" ? low : (low | 0) + Number(as === "position"));
}
