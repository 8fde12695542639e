// Reads the files that scripts/file-fixtures.py wrote with NumPy, netCDF4, h5py, GDAL and Pillow.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { drawPng } from "../../src/tools/arrays/picture.js";
import { coordinatesOf } from "../../src/tools/run/inputs.js";
import { scratch } from "../support/harness.js";
import { argumentsFrom, DATA, given, read, refusal } from "./reading.js";

const EXPECTED = JSON.parse(readFileSync(`${DATA}expected.json`, "utf8"));
const folder = scratch();
const put = (name, bytes) => (writeFileSync(join(folder, name), bytes), join(folder, name));

function digest({ shape, data }) {
  const values = Float64Array.from(data, Number);
  const words = new BigUint64Array(values.buffer);
  values.forEach((value, k) => Number.isNaN(value) && (words[k] = 0x7ff8n << 48n));
  return `[${shape.join(", ")}] ${createHash("sha256").update(values).digest("hex").slice(0, 16)}`;
}

test.each(Object.entries(EXPECTED))("%s is read as the library that wrote it reads it", async (text, expected) => {
  const whole = await read(DATA + text);
  expect(digest(whole)).toBe(expected);
  expect(digest(await read(DATA + text, 7))).toBe(expected);
  const argument = await given(DATA + text, "Float64", whole.shape.length);
  expect(digest(whole.shape.length > 0 ? argument : { shape: [], data: [argument] })).toBe(expected);
});

test.each([
  ["four.nc:packed", "float64"],
  ["classic.nc:single", "float32"],
  ["classic.nc:counts", "int32"],
  ["classic.nc:holes", "float64"],
  ["fields.h5:types/bool", "bool"],
  ["fields.h5:types/big-f2", "float16"],
  ["deep.png", "uint16"],
])("%s has the type %s", async (text, dtype) => expect((await read(DATA + text)).dtype).toBe(dtype));

describe("A[x, y] has x to the right and y upward", () => {
  test("where a GeoTIFF's first row is the northernmost", async () => {
    const { data, shape } = await given(`${DATA}bed.tif`);
    expect([shape, [...data]]).toEqual([
      [5, 3],
      [10, 11, 12, 13, 14, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4],
    ]);
  });

  test("as --png draws it", async () => {
    const path = put("drawn.png", drawPng({ data: Float32Array.of(0, NaN, 0, 0), shape: [2, 2] }));
    const { data, shape } = await given(path, "Int32", 3);
    const colourAt = (x, y) => [0, 1, 2].map((band) => data[x + shape[0] * (y + shape[1] * band)]);
    expect(colourAt(shape[0] - 1, 0)).toEqual([255, 0, 255]);
    expect(colourAt(shape[0] - 1, shape[1] - 1)).toEqual(colourAt(0, 0));
  });
});

test("one band is a third axis only for a parameter of rank 3", async () => {
  expect((await given(`${DATA}grey.png`, "Float32", 3)).shape).toEqual([5, 3, 1]);
});

const BED = [
  ["x", "m", 0, 1000, 2000, 3000, 4000],
  ["y", "µm", -0.5, 0, 0.5],
];
const MAP = [
  ["x", "m", 1005, 1015, 1025, 1035, 1045],
  ["y", "m", 4950, 4970, 4990],
];
const GLOBE = [
  ["lon", "degrees_east", 10.25, 10.75, 11.25, 11.75, 12.25],
  ["lat", "degrees_north", 40.125, 40.375, 40.625],
];

test.each([
  ["bed.nc", BED],
  ["bed-classic.nc", BED],
  ["bed.tif", MAP],
  ["point.tif", MAP],
  ["south-up.tif", GLOBE],
  ["rotated.tif", []],
  ["four.nc:counts", []],
])("the coordinates of %s are kept", async (text, expected) => {
  const coordinates = coordinatesOf(await argumentsFrom(DATA + text));
  expect(coordinates.map(({ name, attributes, values }) => [name, attributes.units, ...values])).toEqual(expected);
  expect(coordinates.map(({ axis }) => axis)).toEqual(expected.map((_, k) => k));
});

test("a path may have colons and any extension", async () => {
  mkdirSync(join(folder, "12:30"));
  for (const name of ["a:b.NC", "c.dat"]) {
    const path = join(folder, "12:30", name);
    copyFileSync(`${DATA}bed.nc`, path);
    for (const text of [path, `${path}:topg`, `${path}:/topg`])
      expect(digest(await read(text))).toBe(EXPECTED["bed.nc"]);
  }
  expect((await read(put("T.CSV", "1,2"))).shape).toEqual([1, 2]);
});

test.each([
  ["plain.npz", /^usage: .* 7 arrays: rows, columns, κ, half, flags, long, none\nname one, as in .*plain.npz:rows/],
  ["four.nc", /^usage: .* 14 arrays: .*ice\/H/],
  ["bed.nc:topo", /^usage: .* no array `topo`; it holds .*\ndid you mean `topg`/],
  ["pages.tif", /^usage: .* 2 arrays: 1, 2/],
  ["grey.png:red", /^usage: .* holds one array/],
  ["none.nc:topg", /^usage: .* no such file/],
  ["cdf5.nc", /^fault: .*CDF-5.*\n.*nccopy/],
  ["classic.nc:label", /`label` does not hold real numbers/],
  ["fields.h5:text", /`text` does not hold real numbers/],
  ["fields.h5:complex", /`complex` does not hold real numbers/],
  ["fields.h5:lzf", /compressed with lzf/, "Float64", 1],
  ["fields.h5:odd", /no Float64 equals its element 9007199254740993/, "Float64", 1],
  ["classic.nc:holes", /has missing values, and `A` takes Int32/, "Int32"],
  ["no-data.png", /has missing values, and `A` takes UInt32/, "UInt32"],
  ["classic.nc:counts", /no Float32 equals its element/, "Float32"],
  ["classic.nc:history", /has shape \[5, 3, 2\], and the kernel takes an array of rank 2/],
  ["colour.png", /3 bands, which are a third axis/],
  ["jpeg.tif", /compressed with JPEG.*\n.*gdal_translate/],
])("%s is refused", async (text, message, ...parameter) => {
  expect(await refusal(given(DATA + text, ...parameter))).toMatch(message);
});

describe("a small file is refused from its header if it unpacks past the limit", () => {
  function png(width, height, pixels) {
    const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
    header.writeUInt32BE(width, 0);
    header.writeUInt32BE(height, 4);
    const chunks = Object.entries({ IHDR: header, IDAT: deflateSync(pixels), IEND: [] }).map(([kind, data]) => {
      const chunk = Buffer.from([0, 0, 0, 0, ...Buffer.from(kind), ...data, 0, 0, 0, 0]);
      chunk.writeUInt32BE(data.length);
      chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
      return chunk;
    });
    return put("made.png", Buffer.concat([readFileSync(`${DATA}grey.png`).subarray(0, 8), ...chunks]));
  }

  test.each([
    ["fields.h5:huge", "[32768, 65536], and the limit is 2^30 elements"],
    ["fields.h5:long", "[268435457], and the limit is 2^28 along an axis"],
    ["huge.tif", "[32768, 32768, 2], and the limit is 2^30 elements"],
    ["huge.npz", "[32769, 32768], and the limit is 2^30 elements"],
  ])("%s", async (text, message) => expect(await refusal(read(DATA + text))).toContain(message));

  test("PNG", async () => {
    expect(await refusal(read(png(40000, 40000, Buffer.alloc(9))))).toContain("the limit is 2^30 elements");
  });

  test("and so is a PNG with more or fewer pixels than its header says", async () => {
    expect((await read(png(2, 3, Buffer.alloc(9)))).shape).toEqual([2, 3]);
    for (const length of [8, 1e6]) expect(await refusal(read(png(2, 3, Buffer.alloc(length))))).toContain("damaged");
  });
});

describe.each(["one.npz", "bed.nc", "bed-classic.nc", "record.nc", "lzw.tif", "bed.tif", "overviews.tif", "deep.png"])(
  "%s",
  (name) => {
    const bytes = readFileSync(DATA + name);

    test("is refused wherever it is cut off", async () => {
      for (let k = 1; k < 20; k++) {
        const path = put(name, bytes.subarray(0, Math.floor((bytes.length * k) / 20)));
        expect(await refusal(read(path)), `${k}/20`).toMatch(/^fault: cannot read [^\n]*cut off[^\n]*\n$/);
      }
    });

    test("is refused if it is some other file", async () => {
      expect(await refusal(read(put(name, "<html>Not found</html>")))).toMatch(/^fault: .* does not start as/);
    });
  },
);

test.each([
  ["plain.npz", ":rows", 250],
  ["deep.png", "", 80],
  ["tiles.tif", "", -30],
  ["lzw.tif", "", 1000],
])("damage to the pixels of %s is found", async (name, array, position) => {
  const bytes = readFileSync(DATA + name);
  bytes.fill(255, (position + bytes.length) % bytes.length, ((position + bytes.length) % bytes.length) + 8);
  expect(await refusal(read(put(name, bytes) + array))).toMatch(/^fault: .*damaged/);
});
