/** Finds the numbers of a sheet: below its title and header, and to the right of its row labels. */
import { counted } from "../../../diagnostics/diagnostic.js";
import { FileError } from "../file-array.js";
import { isNumber } from "./csv-numbers.js";
import type { Row } from "./csv-rows.js";

/** The numbers are the cells of `rows` from column `left` up to `right`, counted from 0. */
export interface Table {
  readonly rows: readonly Row[];
  readonly left: number;
  readonly right: number;
  /** What was left out that might have been meant as numbers. */
  readonly notes: readonly string[];
}

export function showCell({ number, cells }: Row, column: number): string {
  const cell = cells[column];
  return `"${cell.length > 40 ? `${cell.slice(0, 40)}…` : cell}" in row ${number}, column ${column + 1}`;
}

export function notANumber(row: Row, column: number, help?: string): FileError {
  return new FileError(`${showCell(row, column)} is not a number`, help);
}

const isFilled = (cell: string): boolean => cell !== "";

const isText = (cell: string): boolean => isFilled(cell) && !isNumber(cell);

const widthOf = ({ cells }: Row): number => cells.findLastIndex(isFilled) + 1;

const DATE_OR_TIME = /^\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|^\d{4}-\d\d$|^\d\d?:\d\d/;

/** Text that is no attempt at a number, as `5%`, `$5`, `EUR 5`, `1.5x`, `-` and `#DIV/0!` are. */
function isLabel(cell: string): boolean {
  if (!isText(cell) || /^(#[\p{Lu}/\d]+[!?]|#+|Err:\d+|[-−–—?.]+|(USD|EUR|GBP|CHF|R\$|kr)\s*[-\d.,\s]+)$/u.test(cell))
    return false;
  return (
    !/\d/.test(cell) ||
    /^[#\s]*\p{L}/u.test(cell) ||
    /\p{L}{2}.*[^\p{L}]\p{L}{2}|\p{L}{4}/u.test(cell) ||
    DATE_OR_TIME.test(cell)
  );
}

/** The first column after the labels of a row that holds numbers. */
function afterLabels({ cells }: Row): number {
  const firstNumber = cells.findIndex(isNumber);
  return cells.slice(0, firstNumber).findLastIndex(isLabel) + 1;
}

/** A title or a header has a label, and no number. */
const isHeading = ({ cells }: Row): boolean => cells.some(isLabel) && !cells.some(isNumber);

/** How many rows lie above the table. `last` is a row that is sure to be in it. */
function countHeadings(rows: readonly Row[], last: Row): number {
  const hasLabels = afterLabels(last) > 0;
  let count = 0;
  for (const [k, row] of rows.entries()) {
    const first = row.cells.find(isFilled)!;
    const startsWithWord = isLabel(first) && /\p{L}{3}/u.test(first);
    // A line such as `Year,2024` is a title if it is narrower than the table, or if a header follows it.
    const isTitle = first.startsWith("#") ? /^#\s/.test(first) : startsWithWord && widthOf(row) < widthOf(last);
    if (row === last) break;
    if (isHeading(row) || (isTitle && (!hasLabels || row.cells[0].startsWith("#")))) count = k + 1;
    else if (!startsWithWord || (hasLabels && widthOf(row) >= widthOf(last))) break;
  }
  return count;
}

const countsFrom = (first: number, cells: readonly string[]): boolean =>
  cells.every((cell, k) => cell === String(first + k));

/** Whether the first row is a header of numbers. Throws where it may be one and may not. */
function hasNumberedHeader(rows: readonly Row[], left: number, right: number, hasLabels: boolean): boolean {
  const [first, ...rest] = rows;
  if (rest.length === 0) return false;
  const top = first.cells.slice(left, right);
  const below = (test: (cell: string) => boolean): boolean =>
    rest.every(({ cells }) => cells.slice(left, right).every(test));
  const refuse = (reason: string, help: string): never => {
    throw new FileError(`row ${first.number} may be a header or numbers: ${reason}`, help);
  };
  const addHeader = "delete the row if it is a header, or else put a header of words above it";
  if (hasLabels && !first.cells.slice(0, left).some(isFilled)) return true;
  if (!hasLabels && top.length > 1 && top[0] === "") {
    const side = rest.map(({ cells }) => cells[left]);
    if ([0, 1].some((start) => countsFrom(start, top.slice(1)) && countsFrom(start, side))) return true;
    if (top.slice(1).every(isFilled) && below(isFilled))
      refuse("its first cell is the only empty one", "delete the labels, or write NaN in that cell");
  }
  const isYears =
    top.length > 1 && top.every((cell, k) => /^(19|20)\d\d$/.test(cell) && (k === 0 || cell > top[k - 1]));
  if (hasLabels && isYears) refuse("it looks like years", addHeader);
  const isCount = countsFrom(0, top) || (hasLabels && top.length > 1 && countsFrom(1, top));
  if (isCount && (top.length > 1 || rest.length > 1) && below((cell) => !/^-?\d+$/.test(cell)) && top.length > 1)
    refuse("it counts the columns, and holds the only whole numbers", addHeader);
  return false;
}

/** pandas and R write a column of row numbers, under an empty cell of the header. */
function hasRowNumbers(header: Row, rows: readonly Row[], left: number, right: number): boolean {
  if (header.cells[left] !== "" || right - left < 2 || widthOf(header) !== right) return false;
  if (!header.cells.slice(left + 1, right).every(isFilled)) return false;
  const side = rows.map(({ cells }) => cells[left]);
  if (countsFrom(0, side) || countsFrom(1, side)) return true;
  throw new FileError(
    `column ${left + 1} may hold row labels or numbers: it is the only one without a header`,
    "delete the column, or give it a header",
  );
}

function checkRow(row: Row, { rows, left, right }: Omit<Table, "notes">, hasLabels: boolean): void {
  const { number, cells } = row;
  const text = cells.findIndex((cell, k) => k >= left && isText(cell));
  const isNote = isHeading(row) && row !== rows[0];
  if (text >= 0 || isNote) {
    const help = isNote ? "a file holds one table, with text only above it and to its left" : undefined;
    throw notANumber(row, text >= 0 ? text : cells.findIndex(isText), help);
  }
  if (hasLabels && !cells.slice(0, left).some(isLabel)) {
    const last = rows.findLast((it) => afterLabels(it) > 0)!;
    throw notANumber(last, afterLabels(last) - 1, `it is not a row label either, since row ${number} has none`);
  }
  if (cells.length < right) {
    const longest = rows.find((it) => it.cells.length >= right)!;
    const reason = `row ${number} has ${counted(cells.length, "cell")}, and row ${longest.number} has ${right}`;
    throw new FileError(reason, "give each row the same number of cells; an empty one is NaN");
  }
}

/** Empty rows and columns might have been missing values. Blank lines around a table, or in one of several columns, cannot. */
function notesOnEmpty(all: readonly Row[], table: Omit<Table, "notes">, firstColumn: number): string[] {
  const { rows, left, right } = table;
  const isInside = ({ number }: Row): boolean => number > rows[0].number && number < rows.at(-1)!.number;
  const empty = all.filter(
    (row) => widthOf(row) === 0 && (row.cells.length > 1 || (right - left === 1 && isInside(row))),
  );
  const columns = firstColumn + rows.reduce((least, { cells }) => Math.min(least, cells.length - 1 - right), Infinity);
  const parts = [
    ...(empty.length > 0 ? [counted(empty.length, "empty row")] : []),
    ...(firstColumn > 0 || columns > 0 ? ["the empty columns beside the table"] : []),
  ];
  return parts.length > 0 ? [`left out ${parts.join(" and ")}; write NaN for values that are missing`] : [];
}

export function findTable(all: readonly Row[]): Table {
  const filled = all.filter((row) => widthOf(row) > 0);
  const last = filled.findLast(({ cells }) => cells.some(isNumber));
  if (!last) {
    const row = filled.at(-1);
    throw row ? notANumber(row, widthOf(row) - 1, "the file holds no numbers") : new FileError("it holds no numbers");
  }
  const headings = countHeadings(filled, last);
  let rows = filled.slice(headings);
  const firstColumn = rows.reduce((least, { cells }) => Math.min(least, cells.findIndex(isFilled)), Infinity);
  const hasLabels = afterLabels(last) > 0;
  let left = hasLabels ? afterLabels(last) : firstColumn;
  let right = rows.reduce((most, row) => Math.max(most, widthOf(row)), 0);
  const above: Row | undefined = filled[headings - 1];
  const isHeader =
    above !== undefined &&
    above.cells.filter(isFilled).length >= Math.max(2, right - left) - Number(above.cells[left] === "");
  // A column that has a header is kept even if it is empty.
  if (isHeader && rows.every(({ cells }) => cells.length >= widthOf(above))) {
    right = Math.max(right, widthOf(above));
    if (!hasLabels) left = Math.min(left, above.cells.findIndex(isFilled));
  }
  const notes: string[] = [];
  const numbered = !isHeader && hasNumberedHeader(rows, left, right, hasLabels);
  const header = numbered ? rows[0] : isHeader ? above : undefined;
  if (numbered) notes.push(`took row ${rows[0].number} for a header`);
  if (numbered) rows = rows.slice(1);
  for (const row of rows) checkRow(row, { rows, left, right }, hasLabels);
  const emptyBefore = Math.min(firstColumn, left);
  const hasNumbering = !hasLabels && header !== undefined && hasRowNumbers(header, rows, left, right);
  if (hasNumbering) left++;
  if (hasLabels || hasNumbering) notes.push(`took the text before column ${left + 1} for row labels`);
  return { rows, left, right, notes: [...notes, ...notesOnEmpty(all, { rows, left, right }, emptyBefore)] };
}
