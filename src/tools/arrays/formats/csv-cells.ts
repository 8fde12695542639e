/** Tells the labels of a CSV file from numbers and from misspelt numbers, and names cells in messages. */
import { FileError } from "../file-array.js";
import { isNumber } from "./csv-numbers.js";
import type { Row } from "./csv-rows.js";

export const isFilled = (cell: string): boolean => cell !== "";

export const isText = (cell: string): boolean => isFilled(cell) && !isNumber(cell);

/** Up to the last cell that is filled. */
export const widthOf = ({ cells }: Row): number => cells.findLastIndex(isFilled) + 1;

/** Such as `#DIV/0!`, `###`, `-` and `EUR 5`. */
const IN_PLACE_OF_A_NUMBER = /^(#[\p{Lu}/\d]+[!?]|#+|Err:\d+|[-−–—?.]+|(USD|EUR|GBP|CHF|R\$|kr)\s*[-\d.,\s]+)$/u;

/** Text that starts with a letter, or has two words: `T1` and `2024 ice survey`, but not `5 metres`. */
const WORDS = /^[#([\s]*\p{L}|\p{L}{2}.*\s\p{L}{2}/u;

const DATE_OR_TIME = /^\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|^\d{4}-\d\d$|^\d\d?:\d\d/;

/** Text that is no attempt at a number, as `5%`, `$5` and `1.5x` are. */
export function isLabel(cell: string): boolean {
  if (!isText(cell) || IN_PLACE_OF_A_NUMBER.test(cell)) return false;
  return !/\p{Nd}/u.test(cell) || WORDS.test(cell) || DATE_OR_TIME.test(cell);
}

/** A title or a header has a label, and no number. */
export const isHeading = ({ cells }: Row): boolean => cells.some(isLabel) && !cells.some(isNumber);

export function showCell({ number, cells }: Row, column: number): string {
  const cell = cells[column];
  return `"${cell.length > 40 ? `${cell.slice(0, 40)}…` : cell}" in row ${number}, column ${column + 1}`;
}

export function notANumber(row: Row, column: number, help?: string): FileError {
  return new FileError(`${showCell(row, column)} is not a number`, help);
}
