/** CSV files as spreadsheets save them. `A[i, j]` is row i, column j of the numbers. */
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { FileError, type FileArray, type Wanted } from "../file-array.js";
import { DECODED, isFloat, type Dtype, type Numbers } from "../numbers.js";
import { bytesAt, type OpenFile } from "../source.js";
import { showCell } from "./csv-cells.js";
import { fitsMark, isNumber, plainDecimal, roundDecimal, wordValue, type DecimalMark } from "./csv-numbers.js";
import { splitSheet, tooLarge, type Sheet } from "./csv-rows.js";
import { findTable, type Table } from "./csv-table.js";

/** A string cannot be much longer. */
const MOST_BYTES = 500e6;

/** The first cell of the table that passes a test, as a message names it. */
function findCell({ rows, left, right }: Table, test: (cell: string) => boolean): string | undefined {
  for (const row of rows) for (let k = left; k < right; k++) if (test(row.cells[k])) return showCell(row, k);
  return undefined;
}

/** One mark holds for the whole file. Numbers such as `1.234` and `1,234` do not show which. */
function decimalMarkOf(table: Table, { separator }: Sheet): DecimalMark {
  const point = findCell(table, (cell) => !fitsMark(cell, ",") && fitsMark(cell, "."));
  const comma = findCell(table, (cell) => !fitsMark(cell, ".") && fitsMark(cell, ","));
  if (point && comma) throw new FileError(`${point} has a decimal point, and ${comma} has a decimal comma`);
  if (point || comma) return point ? "." : ",";
  const withComma = findCell(table, (cell) => cell.includes(","));
  const withPoint = findCell(table, (cell) => cell.includes("."));
  // A spreadsheet separates with semicolons where the comma is its decimal mark, and with tabs wherever it is.
  if (!withPoint && (!withComma || separator === ";")) return ",";
  const mayGroup = separator === ";" || (separator === "\t" && findCell(table, (cell) => /^-?\d+$/.test(cell)));
  if (!withComma && !mayGroup) return ".";
  throw new FileError(
    `the ${withComma ? "comma" : "point"} of ${withComma ?? withPoint} may mark decimals or thousands`,
    "save the file without thousands separators; if these are decimals, add a 0 to the end of one",
  );
}

/** A column of decimal commas, such as `1,5` above `2,25`, looks like two columns. It matters if one was expected. */
function checkSingleColumn({ rows, separator, isDeclared }: Sheet, rank: number): void {
  if (rank > 1 || separator !== "," || isDeclared) return;
  const numbers = rows.filter(({ cells }) => cells.some(isNumber));
  const split = numbers.find(({ cells }) => cells.length === 2);
  if (!split || numbers.length <= rank || !numbers.every(({ cells }) => fitsMark(cells.join(), ","))) return;
  throw new FileError(
    `its commas, as in row ${split.number}, may separate two columns or mark decimals`,
    "if they mark decimals, add a first line `sep=;`",
  );
}

/** One row or one column is a vector, and one cell is a scalar. */
function shapeOf({ rows, left, right }: Table, rank: number): number[] {
  const shape = [rows.length, right - left];
  const count = shape[0] * shape[1];
  if (rank === 0 && count === 1) return [];
  return rank === 1 && shape.includes(1) ? [count] : shape;
}

/** Whole numbers take the wanted type if it holds them all. Otherwise they stay as they are, for the caller to judge. */
function asIntegers(values: Float64Array, dtype: Dtype): Numbers | undefined {
  if (!values.every((value) => Number.isSafeInteger(value) && (dtype !== "bool" || value === 0 || value === 1)))
    return undefined;
  const data = new DECODED[dtype](values.length);
  values.forEach((value, k) => (data[k] = dtype.endsWith("64") ? BigInt(value) : value));
  return values.every((value, k) => value == data[k]) ? data : undefined;
}

function valuesOf({ rows, left, right }: Table, mark: DecimalMark, dtype: Dtype): Float64Array {
  const values = new Float64Array(rows.length * (right - left));
  for (const [i, row] of rows.entries()) {
    for (let k = left; k < right; k++) {
      const cell = row.cells[k];
      const word = wordValue(cell);
      const value = word ?? roundDecimal(plainDecimal(cell, mark), dtype);
      if (word === undefined && !Number.isFinite(value))
        throw new FileError(`${showCell(row, k)} is too large for ${isFloat(dtype) ? dtype : "float64"}`);
      values[i + rows.length * (k - left)] = value;
    }
  }
  return values;
}

export function openCsv(file: OpenFile, { rank = 2, dtype: wanted = "float64" }: Wanted): FileArray {
  if (file.size > MOST_BYTES) throw tooLarge();
  const text = legacyHookDecode(bytesAt(file, 0, file.size));
  if (text.includes("\0")) throw new FileError("it is not text in a known encoding", "save it as CSV in UTF-8");
  const sheet = splitSheet(text);
  checkSingleColumn(sheet, rank);
  const [table, notes] = findTable(sheet.rows);
  const shape = shapeOf(table, rank);
  const values = valuesOf(table, decimalMarkOf(table, sheet), wanted);
  const fitted = isFloat(wanted)
    ? wanted === "float64"
      ? values
      : new Float32Array(values)
    : asIntegers(values, wanted);
  const data = fitted ?? values;
  return { dtype: fitted ? wanted : "float64", shape, notes, pieces: () => [{ start: 0, data }] };
}
