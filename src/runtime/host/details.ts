/** What a failure says besides its number: the values in its message, the cell and the step. Each is a 32-bit word. */
import { fromwords_u32 } from "../numerics/floats.js";
import { frombits_u32 } from "../numerics/scalar.js";

/** The first word of each kind, and the number of all. */
export const DETAILS = { steps: 0, cell: 3, values: 7, count: 23 } as const;

/** A word, or for a Float64 two, and how to print it. A position counts from 0, and is printed from 1. */
export interface Detail {
  readonly detail: number;
  readonly as: "position" | "Int32" | "UInt32" | "Bool" | "Float32" | "Float64";
}

/** As Julia prints a float: the fewest digits that give it back, with an exponent below 10⁻⁴ and from 10⁶ up. */
export function showFloat(value: number, isSingle: boolean): string {
  if (!Number.isFinite(value)) return String(value).replace("inity", "");
  const size = Math.abs(value);
  let places = 0;
  while ((isSingle ? Math.fround : Number)(Number(size.toExponential(places))) !== size) places++;
  const [digits, exponent] = size.toExponential(places).split("e");
  const power = Number(exponent);
  const text =
    power < -4 || power > 5
      ? `${places > 0 ? digits : `${digits}.0`}e${power}`
      : size.toFixed(Math.max(1, places - power));
  return value < 0 || Object.is(value, -0) ? `-${text}` : text;
}

/** Words that were not given are 0. */
export function showDetail({ detail, as }: Detail, words: Readonly<Record<number, number>>): string {
  const [low, high] = [words[detail] >>> 0, words[detail + 1] >>> 0];
  if (as === "Float32" || as === "Float64")
    return showFloat(as === "Float32" ? frombits_u32(low) : fromwords_u32(low, high), as === "Float32");
  return String(as === "Bool" ? low !== 0 : as === "UInt32" ? low : (low | 0) + Number(as === "position"));
}
