// The NetCDF output, as xarray and our own reader see it.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { PYTHON } from "../../scripts/toolchains.js";
import { netCdfWriter, writeNetCdf } from "../../src/tools/arrays/write-netcdf.js";
import { coordinatesOf } from "../../src/tools/run/inputs.js";
import { writeFiles } from "../../src/tools/write-files.js";
import { scratch } from "../support/harness.js";
import { argumentsFrom, DATA, given } from "./reading.js";

const folder = scratch();
const path = join(folder, "new", "k.nc");
const counting = (length, from = 0) => Float32Array.from({ length }, (_, k) => from + k);
const NOTHING = { outputs: [], series: [], coordinates: [], attributes: {} };

const outputs = [
  { name: "H", type: "Float32", shape: [5, 3], data: counting(15) },
  { name: "qx", type: "Float32", shape: [4, 3], data: counting(12) },
  { name: "profile", type: "Int32", shape: [3], data: Int32Array.of(-(2 ** 31), 1 - 2 ** 31, 7) },
  { name: "r̄", type: "Float64", shape: [2, 2], data: Float64Array.of(-0, NaN, 5e-324, 9.969209968386869e36) },
  { name: "p.dx", type: "Float64", shape: [], data: Float64Array.of(0.1) },
  { name: "ok", type: "Bool", shape: [], data: Uint8Array.of(1) },
  { name: "mask", type: "Bool", shape: [2], data: Uint8Array.of(0, 1) },
  { name: "seeds", type: "UInt32", shape: [2], data: Uint32Array.of(2 ** 32 - 1, 2 ** 31) },
  { name: "∇h", type: "Float16", shape: [2], data: Uint16Array.of(0x0001, 0xfbff) },
  { name: "none", type: "Float32", shape: [5, 0], data: counting(0) },
  { name: "z", type: "Float32", shape: [2, 1, 2, 2], data: counting(8) },
];
const seriesOf = (name, shape, count) => {
  const length = shape.reduce((a, b) => a * b, 1);
  return { name, type: "Float32", shape, count, read: (k) => ({ shape, data: counting(length, k * length) }) };
};
const series = [seriesOf("H", [5, 3], 4), seriesOf("err", [], 7), seriesOf("v", [3], 4), seriesOf("never", [3], 0)];
const attributes = { source_sha256: "abc", arguments: "κ=0.5 H=höhe.tif", empty: "" };

beforeAll(async () => {
  const coordinates = coordinatesOf(await argumentsFrom(`${DATA}bed.nc`));
  await writeNetCdf(path, { outputs, series, coordinates, attributes });
});

test.each(outputs)("$name is read back with the same bits", async ({ name, type, shape, data }) => {
  const expected = shape.length > 0 ? { shape, data } : type === "Bool" ? data[0] === 1 : data[0];
  expect(await given(`${path}:${name}`, type, shape.length)).toEqual(expected);
});

test("snapshots are read back with time as the last axis, beside the output of their name", async () => {
  expect(await given(`${path}:H_snapshots`, "Float32", 3)).toEqual({ shape: [5, 3, 4], data: counting(60) });
  expect(await given(`${path}:err`, "Float32", 1)).toEqual({ shape: [7], data: counting(7) });
});

const DESCRIBE = `import json, sys, xarray
file = xarray.open_dataset(sys.argv[1])
def shown(it):
    return [str(it.dtype), " ".join(it.dims), " ".join(map(str, it.values.ravel().tolist()))]
print(json.dumps({"data": {name: shown(it) for name, it in file.data_vars.items()}, "attributes": file.attrs,
    "coordinates": {name: [it.values.tolist(), it.attrs.get("units")] for name, it in file.coords.items()}}))`;

test.runIf(HAS_KNOWN_DRIVERS || existsSync(PYTHON))("xarray opens the file", () => {
  const seen = JSON.parse(execFileSync(PYTHON, ["-c", DESCRIBE, path], { encoding: "utf8" }));
  const floats = (length) => Array.from({ length }, (_, k) => `${k}.0`).join(" ");
  expect(seen.attributes).toEqual(attributes);
  expect(seen.coordinates).toEqual({
    x: [[0, 1000, 2000, 3000, 4000], "m"],
    y: [[-0.5, 0, 0.5], "µm"],
    time: [[1, 2, 3, 4], null],
    time_2: [[1, 2, 3, 4, 5, 6, 7], null],
    time_3: [[], null],
  });
  expect(seen.data).toEqual({
    H: ["float32", "y x", floats(15)],
    qx: ["float32", "y x_2", floats(12)],
    profile: ["int32", "y", "-2147483648 -2147483647 7"],
    r̄: ["float64", "y_2 x_3", "-0.0 nan 5e-324 9.969209968386869e+36"],
    "p.dx": ["float64", "", "0.1"],
    ok: ["bool", "", "True"],
    mask: ["bool", "x_3", "False True"],
    seeds: ["uint32", "x_3", "4294967295 2147483648"],
    "∇h": ["float32", "x_3", "5.960464477539063e-08 -65504.0"],
    none: ["float32", "y_3 x", ""],
    z: ["float32", "axis4 z_2 y_4 x_3", floats(8)],
    H_snapshots: ["float32", "time y x", floats(60)],
    err: ["float32", "time_2", floats(7)],
    v: ["float32", "time y", floats(12)],
    never: ["float32", "time_3 y", ""],
  });
});

test.each([1, 4, 11, 40])("in chunks of %i elements, each snapshot is read once and in order", async (size) => {
  const asked = [];
  const T = seriesOf("T", [5, 3], 7);
  const contents = { ...NOTHING, series: [{ ...T, read: (k) => (asked.push(k), T.read(k)) }] };
  await writeFiles(folder, new Map([["chunks.nc", netCdfWriter(contents, size)]]));
  expect(asked).toEqual([0, 1, 2, 3, 4, 5, 6]);
  expect((await given(join(folder, "chunks.nc"), "Float32", 3)).data).toEqual(counting(105));
});

test("a failure leaves the earlier file, and nothing else", async () => {
  const before = readFileSync(path);
  const shrinking = { ...seriesOf("T", [2], 3), read: (k) => ({ shape: [2 - k], data: counting(2 - k) }) };
  await expect(writeNetCdf(path, { ...NOTHING, series: [shrinking] })).rejects.toThrow(
    `cannot write ${path}: snapshot 2 of \`T\` has shape [1], not [2]`,
  );
  expect(readdirSync(join(folder, "new"))).toEqual(["k.nc"]);
  expect(readFileSync(path).equals(before)).toBe(true);
});
