// CSV files as spreadsheets and programs save them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/harness.js";
import { given, refusal } from "./reading.js";

const PATH = join(scratch(), "a.csv");
const csv = (contents, ...parameter) => (writeFileSync(PATH, contents), given(PATH, ...parameter));

async function rowsOf(contents, notes = []) {
  const { shape, data } = await csv(contents, "Float64", 2, notes);
  return Array.from({ length: shape[0] }, (_, i) => Array.from({ length: shape[1] }, (_, j) => data[i + shape[0] * j]));
}

const TABLE = [
  [1.5, -2, 3000],
  [4, 0.25, 6],
];
const PLAIN = "1.5,-2,3000\n4,0.25,6\n";
const GERMAN = "1,5;-2;3000\r\n4;0,25;6\r\n";

test.each([
  ["commas", PLAIN],
  ["a byte order mark", `\ufeff${PLAIN}`],
  ["UTF-16 and tabs", Buffer.from("\ufeffa\tb\tc\r\n1,5\t-2\t3000\r\n4\t0,25\t6", "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le").swap16()],
  ["a header in Windows-1252", Buffer.from(`Höhe;°C;µm\r\n${GERMAN}`, "latin1")],
  ["carriage returns alone", PLAIN.replaceAll("\n", "\r")],
  ["semicolons and decimal commas", GERMAN],
  ["semicolons and decimal points", PLAIN.replaceAll(",", ";")],
  ["quoted decimal commas", '"1,5",-2,3000\n4,"0,25",6'],
  ["spaces after the commas", PLAIN.replaceAll(",", ", ")],
  ["columns as numpy.savetxt writes them", "# x y 3\n 1.5e+00  -2.0e+00 3.0e+03\n 4.0e+00   2.5e-01 6.0e+00\n"],
  ["a line that names the separator", "sep=:\n1.5:-2:3000\n4:0.25:6"],
  ["a title and a header", `Survey 7; depth, in metres\n\n"a\nb",c,d\n${PLAIN}`],
  ["a padded title with a number", `Year;2024;\n${GERMAN}`],
  ["a header and units", `a,b,c\nm,m/s,[1]\n${PLAIN}`],
  ["blank lines", `\n${PLAIN.replaceAll("\n", "\n\n")}`],
  ["a separator at the end of each row", PLAIN.replaceAll("\n", ",\n")],
  ["thousands after commas", '1.5,-2,"3,000"\n4,.25,+6.'],
  ["thousands after points", "1,5;-2;3.000\n4;0,25;6"],
  ["thousands after a space, and a Unicode minus", "1,5;−2;3\u202f000\n4;0,25;6"],
])("%s", async (_, contents) => {
  const notes = [];
  expect(await rowsOf(contents, notes)).toEqual(TABLE);
  expect(notes).toEqual([]);
});

test.each([
  ["row labels", "site,a,b,c\nnorth,1.5,-2,3000\nSouth 2,4,0.25,6\n", "before column 2 for row"],
  ["dates as labels", "2024-01-05;1,5;-2;3000\n2024-01-06;4;0,25;6", "before column 2 for row labels"],
  ["the row numbers of R", '"","a","b","c"\n"1",1.5,-2,3000\n"2",4,0.25,6', "before column 2 for row labels"],
  ["the numbered columns of pandas", ",0,1,2\n0,1.5,-2,3000\n1,4,0.25,6", "took row 1 for a header"],
  ["a header of years", ",2020,2021,2022\na,1.5,-2,3000\nb,4,0.25,6", "took row 1 for a header"],
  ["empty rows", `;;\n${GERMAN.replace("\n", "\n;;\n")}`, "left out 2 empty rows"],
  ["a table that starts in column 3", ",,a,b,c\n,,1.5,-2,3000\n,,4,0.25,6", "left out the empty columns"],
])("leaving out %s is noted", async (_, contents, note) => {
  const notes = [];
  expect(await rowsOf(contents, notes)).toEqual(TABLE);
  expect(notes.join()).toContain(note);
});

test.each([
  ["1,,3\nNA,#N/A,-inf\n", [1, NaN, 3], [NaN, NaN, -Infinity]],
  ["a,b\n1,\n2,\n", [1, NaN], [2, NaN]],
  [",1\n2,\n", [NaN, 1], [2, NaN]],
  ["site,a,b\nnorth,,\nsouth,1,2\n", [NaN, NaN], [1, 2]],
  ["0,1,2\n3,4,5\n", [0, 1, 2], [3, 4, 5]],
  ["1, 2\n3, 4\n", [1, 2], [3, 4]],
  ["1.125,2\n", [1.125, 2]],
  ["1,125;2\n", [1.125, 2]],
])("%j", async (contents, ...rows) => expect(await rowsOf(contents)).toEqual(rows));

test.each([
  "1.5,2,3",
  "h\n1.5\n2\n3\n",
  "Ice survey 2024\n1.5\n\n2\n3",
  "sep=;\n1,5\n2\n3",
  '"1,5"\n2\n3',
  "1,5;\n2;\n3;",
])("%j is a vector", async (contents) =>
  expect(await csv(contents, "Float32", 1)).toEqual({ shape: [3], data: Float32Array.of(1.5, 2, 3) }),
);

test("cells take the parameter's type", async () => {
  expect(await csv("dt\n0.5\n", "Float32", 0)).toBe(0.5);
  expect((await csv("TRUE,false,1", "Bool", 1)).data).toEqual(Uint8Array.of(1, 0, 1));
  expect((await csv("4294967295,1e3", "UInt32", 1)).data).toEqual(Uint32Array.of(2 ** 32 - 1, 1000));
});

test("a decimal is rounded once", async () => {
  // Each is so near a tie of the narrow type that its float64 is the tie.
  const singles = "1.00000005960464477539062500001,-1.00000017881393432617187499999,1.000000059604644775390625";
  expect((await csv(singles, "Float32", 1)).data).toEqual(Float32Array.of(1 + 2 ** -23, -1 - 2 ** -23, 1));
  expect((await csv("2049.00000000000000000001,2049", "Float16", 1)).data).toEqual(Uint16Array.of(0x6801, 0x6800));
});

test.each([
  ["1,2,3\n4,5\n", "row 2 has 2 cells, and row 1 has 3"],
  ["1,2x,3\n4,5,6\n", '"2x" in row 1, column 2 is not a number'],
  ["a,b\nabout 1,2\n3,4\n", '"about 1" in row 2, column 1 is not a number'],
  ["5%\n6\n7\n", '"5%" in row 1, column 1 is not a number'],
  ["１\n2\n", '"１" in row 1, column 1 is not a number'],
  ["#DIV/0!\n2\n", '"#DIV/0!" in row 1, column 1 is not a number'],
  ["$5,1\n$6,2\n", '"$5" in row 1, column 1 is not a number'],
  ["1,2\n3,4\nSource: survey\n", '"Source: survey" in row 3, column 1 is not a number'],
  ["a,b\n1,2\n\nc,d\n3,4\n", '"c" in row 4, column 1 is not a number'],
  ["a,1\nb,2\nTotal,3\n", '"Total" in row 3, column 1 may start a row of totals'],
  ["1,5;2.5\n", '"2.5" in row 1, column 2 has a decimal point, and "1,5" in row 1, column 1 has a decimal comma'],
  ["987;1.234\n", 'the point of "1.234" in row 1, column 2 may mark decimals or thousands'],
  ["987\t1,234\n", 'the comma of "1,234" in row 1, column 2 may mark decimals or thousands'],
  ["1,5 200,5\n", "both commas and spaces could separate its cells"],
  [",10,20\n5,1,2\n", "row 1 may be a header or numbers"],
  ["0,1\n0.5,1.0\n", "row 1 may be a header or numbers"],
  ["site,2020,2021\nnorth,1,2\n", "row 1 may be a header or numbers"],
  [",a,b\n10,1,2\n20,3,4\n", "column 1 may hold row labels or numbers"],
  ["a,b\n", "it holds no numbers"],
  ["", "it is empty"],
  [Buffer.from("1,2\n", "utf16le"), "it is not text in a known encoding"],
  ["1,5\n2,25\n", "may separate two columns or mark decimals", "Float32", 1],
  ["1,5\n2\n", "may separate two columns or mark decimals", "Float32", 1],
  ["1;2\n3;4\n", "has shape [2, 2], and the kernel takes an array of rank 1", "Float32", 1],
  ["1e39,1\n", '"1e39" in row 1, column 1 is too large for float32', "Float32"],
  ["1.5,1\n", "no Int32 equals its element 1.5", "Int32"],
])("%j is refused", async (contents, message, ...parameter) => {
  expect(await refusal(csv(contents, ...parameter))).toContain(message);
});
