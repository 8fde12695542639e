/** Splits the text of a CSV file into cells, at the separator that its numbers show. */
import { dsvFormat } from "d3-dsv";
import { FileError } from "../file-array.js";
import { isNumber } from "./csv-numbers.js";

export interface Row {
  /** From 1, as a spreadsheet counts. */
  readonly number: number;
  /** Without the spaces around them. */
  readonly cells: readonly string[];
}

export interface Sheet {
  /** A space stands for any run of spaces and tabs. Undefined for a single column. */
  readonly separator?: string;
  /** Whether a first line such as `sep=;` named the separator. */
  readonly isDeclared: boolean;
  readonly rows: readonly Row[];
}

/** Of two that explain a file equally well, the earlier is taken: `1,5;2` is two cells. */
const SEPARATORS = ["\t", ";", "|", ",", " "];

/** How many characters from each end of the file decide the separator. */
const SAMPLE = 2 ** 16;

/** Each cell is a string in memory while the table is examined. */
const MOST_CELLS = 2 ** 24;

export const tooLarge = (): FileError =>
  new FileError("it is larger than the limit for CSV, which is 2^24 cells and 500 MB", "save the array as a .npy file");

function split(text: string, separator: string | undefined, firstNumber: number = 1): Row[] {
  const spaced = separator === " " ? text.replace(/^[ \t]+|[ \t]+$/gm, "").replace(/[ \t]+/g, " ") : text;
  let count = 0;
  return dsvFormat(separator ?? "\0").parseRows(spaced, (cells, k) => {
    count += cells.length;
    if (count > MOST_CELLS) throw tooLarge();
    return { number: firstNumber + k, cells: cells.map((cell) => cell.trim()) };
  });
}

/** How many digits lie in cells that are numbers. A row of text and numbers counts only if the text comes first. */
function digitsExplained(rows: readonly Row[], allowsLabels: boolean): number {
  let digits = 0;
  for (const { cells } of rows) {
    const lastText = cells.findLastIndex((cell) => cell !== "" && !isNumber(cell));
    if (lastText >= 0 && (!allowsLabels || cells.slice(0, lastText).some(isNumber))) continue;
    for (const cell of cells.slice(lastText + 1)) digits += cell.replace(/\D/g, "").length || Number(cell !== "");
  }
  return digits;
}

function separatorOf(text: string): string | undefined {
  const ends = [text.slice(0, SAMPLE), text.slice(SAMPLE).slice(-SAMPLE)];
  // The second sample may start within quotes, so it starts at its first whole line.
  const samples = [ends[0], ends[1].replace(/^[^\r\n]*/, "")];
  const scored = SEPARATORS.map((separator) => {
    const rows = samples.flatMap((sample) => split(sample, separator));
    const splits = rows.some(({ cells }) => cells.length > 1 && cells.some(isNumber));
    return { separator, splits, digits: digitsExplained(rows, separator !== " ") };
  }).filter(({ splits }) => splits);
  const asColumn = digitsExplained(split(samples.join("\n"), undefined), false);
  const most = Math.max(asColumn, ...scored.map(({ digits }) => digits));
  const [best, second] = scored.filter(({ digits }) => digits === most).map(({ separator }) => separator);
  if (best === "," && second === " " && most > 0)
    throw new FileError("both commas and spaces could separate its cells", "separate them with semicolons");
  return best;
}

export function splitSheet(whole: string): Sheet {
  const [line = "", declared] = /^"?sep=([^\r\n])"?[,;\t]*(?:\r\n?|\n)/i.exec(whole) ?? [];
  const text = whole.slice(line.length);
  const separator = declared ?? separatorOf(text);
  return { separator, isDeclared: declared !== undefined, rows: split(text, separator, line ? 2 : 1) };
}
