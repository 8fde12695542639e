/** Numbers as spreadsheets write them. */
import { f16 } from "../../../runtime/numerics/floats.js";
import { nearest } from "../../../runtime/numerics/rounding.js";
import type { Dtype } from "../numbers.js";

export type DecimalMark = "." | ",";

/** Digits may be grouped in threes, or as in India, by the other mark, an apostrophe or a space. */
function notation(mark: DecimalMark): RegExp {
  const separator = `[${mark === "." ? "," : "."}'’ \u00a0\u2009\u202f]`;
  // Fortran writes `5.`, and `5,` is a number and a separator.
  const fraction = mark === "." ? String.raw`\.\d*` : String.raw`,\d+`;
  const grouped = String.raw`[1-9]\d{0,2}(${separator})(?:(?:\d{3}\1)*|(?:\d{2}\1)+)\d{3}`;
  return new RegExp(String.raw`^[-+−–]?(?:(?:${grouped}|\d+)(?:${fraction})?|[${mark}]\d+)(?:e[-+−–]?\d+)?$`, "i");
}

const NOTATIONS: Readonly<Record<DecimalMark, RegExp>> = { ".": notation("."), ",": notation(",") };

/** What pandas, R, Julia and spreadsheets write for no value. */
const MISSING = /^(|[-+]?(nan|NaN|NAN)|NA|#?N\/A|n\/a|null|NULL|None|missing)$/;

/** The value of a cell that is a word such as `Inf` or `TRUE`, or is empty. */
export function wordValue(cell: string): number | undefined {
  if (MISSING.test(cell)) return NaN;
  if (/^[-+−–]?(inf(inity)?|∞)$/i.test(cell)) return /^[-−–]/.test(cell) ? -Infinity : Infinity;
  return /^(true|false)$/i.test(cell) ? Number(cell.toLowerCase() === "true") : undefined;
}

export const fitsMark = (cell: string, mark: DecimalMark): boolean => NOTATIONS[mark].test(cell);

/** Whether a cell is a number in some notation. An empty cell is not. */
export function isNumber(cell: string): boolean {
  return cell !== "" && (fitsMark(cell, ".") || fitsMark(cell, ",") || wordValue(cell) !== undefined);
}

/** A cell that fits the mark, as JavaScript writes a number. */
export function plainDecimal(cell: string, mark: DecimalMark): string {
  if (mark === "." && !/[^-+.\de]/i.test(cell)) return cell;
  const digits = cell.replace(/[−–]/g, "-").replace(mark === "." ? /[^-+.\de]/gi : /[^-+,\de]/gi, "");
  return digits.replace(",", ".");
}

/** Each type's rounding, its bits of precision, and the exponent of its least step. */
const NARROW: Readonly<Partial<Record<Dtype, readonly [(x: number) => number, number, number]>>> = {
  float16: [f16, 11, -24],
  float32: [Math.fround, 24, -149],
};

/** Rounds a decimal once. Going through float64 would round twice, which matters beside a tie of the narrower type. */
export function roundDecimal(decimal: string, dtype: Dtype): number {
  const double = Number(decimal);
  const narrow = NARROW[dtype];
  if (!narrow) return double;
  const [round, precision, floor] = narrow;
  if (round(double * (1 - 2 ** -52)) === round(double * (1 + 2 ** -52))) return round(double);
  const [, whole, fraction, exponent = "0"] = /(\d*)\.?(\d*)(?:e(.+))?$/i.exec(decimal.replace(/^[-+]/, ""))!;
  const power = Number(exponent) - fraction.length;
  const numerator = (BigInt(whole + fraction) * 10n ** BigInt(Math.max(power, 0))) << 256n;
  const denominator = 10n ** BigInt(Math.max(-power, 0));
  // The last bit says whether the division left anything over.
  const digits = ((numerator / denominator) << 1n) | BigInt(numerator % denominator !== 0n);
  return Math.sign(double) * round(nearest(digits, -257, precision, floor));
}
