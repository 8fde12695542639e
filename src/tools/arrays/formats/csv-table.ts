/** Finds the numbers of a sheet: below its title and header, and to the right of its row labels. */
import { counted } from "../../../diagnostics/diagnostic.js";
import { FileError } from "../file-array.js";
import { isFilled, isHeading, isLabel, isText, notANumber, showCell, widthOf } from "./csv-cells.js";
import { isNumber } from "./csv-numbers.js";
import type { Row } from "./csv-rows.js";

/** The cells of `rows` from column `left` up to `right`, counted from 0. */
export interface Table {
  readonly rows: readonly Row[];
  readonly left: number;
  readonly right: number;
  /** Whether text to the left of the numbers names the rows. */
  readonly hasLabels: boolean;
}

const TOTALS = /^(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?$/i;

const hasNumber = ({ cells }: Row): boolean => cells.some(isNumber);

const countsFrom = (first: number, cells: readonly string[]): boolean =>
  cells.every((cell, k) => cell === String(first + k));

/** The first column after the row labels, or 0 if there are none. `last` is the last row that has a number. */
function columnAfterLabels(rows: readonly Row[], last: Row): number {
  const numbered = rows.slice(-100).filter(hasNumber);
  const isLabelColumn = (cell: string, column: number): boolean => {
    // One row cannot show whether `about 5` is a name or a number.
    if (numbered.length <= 1) return isLabel(cell) && !/\s[-\d.,]+$/.test(cell);
    return isText(cell) && 2 * numbered.filter(({ cells }) => isLabel(cells[column] ?? "")).length > numbered.length;
  };
  return last.cells.slice(0, last.cells.findIndex(isNumber)).findLastIndex(isLabelColumn) + 1;
}

/** How many rows lie above the table. */
function countHeadings(rows: readonly Row[], last: Row, labelsEnd: number): number {
  let count = 0;
  for (const [k, row] of rows.entries()) {
    const first = row.cells.find(isFilled)!;
    const startsWithWord = isLabel(first) && /\p{L}{3}/u.test(first);
    const isNarrow = widthOf(row) < widthOf(last);
    const followsHeader = count > 0 && widthOf(rows[count - 1]) >= widthOf(last);
    // Under a header, a label alone is a row whose values are all missing.
    if (row === last || (followsHeader && widthOf(row) <= labelsEnd)) break;
    // A line such as `Year,2024` is a title if it cannot be a row of the table, or if a header comes after it.
    const isTitle = labelsEnd === 0 && startsWithWord && (isNarrow || row.cells.filter(isLabel).length > 1);
    if (isHeading(row) || /^#(\s|$)/.test(first) || (isTitle && !followsHeader)) count = k + 1;
    else if (!startsWithWord || (labelsEnd > 0 && !isNarrow)) break;
  }
  return count;
}

/** Whether a row names each column. That of the first may be empty. */
function isHeaderOf({ cells }: Row, { left, right }: Table): boolean {
  return cells.filter(isFilled).length >= Math.max(2, right - left) - Number(cells[left] === "");
}

/** A column that has a header is kept even if it is empty. */
function widened(table: Table, header: Row): Table {
  const { rows, left, right, hasLabels } = table;
  if (rows.some(({ cells }) => cells.length < widthOf(header))) return table;
  const first = hasLabels ? left : Math.min(left, header.cells.findIndex(isFilled));
  return { ...table, left: first, right: Math.max(right, widthOf(header)) };
}

/** Whether the first row is a header of numbers. Throws where it may be one and may not. */
function hasNumberedHeader({ rows, left, right, hasLabels }: Table): boolean {
  const first = rows[0];
  const rest = rows.slice(1);
  const top = first.cells.slice(left, right);
  if (rest.length === 0) return false;
  if (hasLabels && !first.cells.slice(0, left).some(isFilled)) return true;
  if (top.length < 2) return false;
  const allBelow = (test: (cell: string) => boolean): boolean =>
    rest.every(({ cells }) => cells.slice(left, right).every(test));
  const doubt = (reason: string, help: string): FileError =>
    new FileError(`row ${first.number} may be a header or numbers: ${reason}`, help);
  if (top[0] === "" && !hasLabels) {
    const side = rest.map(({ cells }) => cells[left]);
    if ([0, 1].some((start) => countsFrom(start, top.slice(1)) && countsFrom(start, side))) return true;
    if (top.slice(1).every(isFilled) && allBelow(isFilled))
      throw doubt("its first cell is the only empty one", "delete the labels, or write NaN in that cell");
  }
  const help = "delete the row if it is a header, or else put a header of words above it";
  if (hasLabels && top.every((cell, k) => /^(19|20)\d\d$/.test(cell) && (k === 0 || cell > top[k - 1])))
    throw doubt("it looks like years", help);
  if ((countsFrom(0, top) || (hasLabels && countsFrom(1, top))) && allBelow((cell) => !/^-?\d+$/.test(cell)))
    throw doubt("it counts the columns, and holds the only whole numbers", help);
  return false;
}

/** pandas and R write a column of row numbers, under an empty cell of the header. */
function hasRowNumbers({ rows, left, right, hasLabels }: Table, header: Row): boolean {
  if (hasLabels || header.cells[left] !== "" || right - left < 2 || widthOf(header) !== right) return false;
  if (!header.cells.slice(left + 1, right).every(isFilled)) return false;
  const side = rows.map(({ cells }) => cells[left]);
  if (countsFrom(0, side) || countsFrom(1, side)) return true;
  throw new FileError(
    `column ${left + 1} may hold row labels or numbers: it is the only one without a header`,
    "delete the column, or give it a header",
  );
}

function checkRow(row: Row, { rows, left, right, hasLabels }: Table): void {
  const { number, cells } = row;
  const text = cells.findIndex((cell, k) => k >= left && isText(cell));
  const oneTable = "a file holds one table, with text only above it and to its left";
  if (text >= 0) throw notANumber(row, text, isLabel(cells[text]) ? oneTable : undefined);
  if (hasLabels) {
    const label = cells.slice(0, left).findIndex(isText);
    if (label < 0) throw new FileError(`row ${number} has no label in column ${left}, and other rows have one`);
    if (row === rows.at(-1) && !hasNumber(row)) throw notANumber(row, label, oneTable);
    if (rows.length > 1 && TOTALS.test(cells[label]))
      throw new FileError(`${showCell(row, label)} may start a row of totals`, "delete the row, or rename it");
  }
  if (cells.length < right) {
    const longest = rows.find((it) => it.cells.length >= right)!;
    const reason = `row ${number} has ${counted(cells.length, "cell")}, and row ${longest.number} has ${right}`;
    throw new FileError(reason, "give each row the same number of cells; an empty one is NaN");
  }
}

/** Says what was left out that might have been missing values. One separator at the end of each row is not that. */
function notesOnEmpty(all: readonly Row[], { rows, left, right, hasLabels }: Table): string[] {
  const empty = all.filter((row) => widthOf(row) === 0 && (row.cells.length > 1 || right - left === 1)).length;
  const hasEmptyColumns = (!hasLabels && left > 0) || rows.every(({ cells }) => cells.length > right + 1);
  const parts = [empty > 0 && counted(empty, "empty row"), hasEmptyColumns && "the empty columns beside the table"];
  return parts.flatMap((part) => (part ? `left out ${part}; write NaN for values that are missing` : []));
}

/** Also gives notes on what was left out that might have been meant as numbers. */
export function findTable(all: readonly Row[]): [table: Table, notes: string[]] {
  const filled = all.filter((row) => widthOf(row) > 0);
  const last = filled.findLast(hasNumber);
  if (!last) {
    const end = filled.at(-1);
    throw new FileError(`it holds no numbers${end ? `, and ends with ${showCell(end, widthOf(end) - 1)}` : ""}`);
  }
  const labelsEnd = columnAfterLabels(filled, last);
  const headings = countHeadings(filled, last, labelsEnd);
  const rows = filled.slice(headings);
  const left = labelsEnd || rows.reduce((least, { cells }) => Math.min(least, cells.findIndex(isFilled)), Infinity);
  const right = rows.reduce((most, row) => Math.max(most, widthOf(row)), 0);
  let table: Table = { rows, left, right, hasLabels: labelsEnd > 0 };
  let header = headings > 0 && isHeaderOf(filled[headings - 1], table) ? filled[headings - 1] : undefined;
  const notes: string[] = [];
  if (header) table = widened(table, header);
  else if (hasNumberedHeader(table)) {
    header = rows[0];
    table = { ...table, rows: rows.slice(1) };
    notes.push(`took row ${header.number} for a header`);
  }
  for (const row of table.rows) checkRow(row, table);
  if (header && hasRowNumbers(table, header)) table = { ...table, left: table.left + 1, hasLabels: true };
  if (table.hasLabels) notes.push(`took what lies before column ${table.left + 1} for row labels`);
  return [table, [...notes, ...notesOnEmpty(all, table)]];
}
