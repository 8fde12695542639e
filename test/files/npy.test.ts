// .npy files are read, written and summarised in pieces, which must not show in the result.
import { createHash } from "node:crypto";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { convertArray } from "../../src/tools/arrays/convert.js";
import { decodeNpy, readNpyHeader } from "../../src/tools/arrays/npy.js";
import { withArray } from "../../src/tools/arrays/open.js";
import { summarise, writeOutputs } from "../../src/tools/run/results.js";
import { scratch } from "../support/harness.js";
import { given, read, refusal } from "./reading.js";

const folder = scratch();

function npy(descr, order, shape, data, name = "a.npy") {
  const text = `{'descr': '${descr}', 'fortran_order': ${order === "F" ? "True" : "False"}, 'shape': (${shape.join(", ")},), }`;
  const header = Buffer.from(`\x93NUMPY\x01\x00\x76\x00${text.padEnd(117)}\n`, "latin1");
  writeFileSync(join(folder, name), Buffer.concat([header, new Uint8Array(data.buffer)]));
  return join(folder, name);
}

const converted = (path, type, pieceSize, notes = []) =>
  withArray(path, {}, (array) => convertArray(array, { name: "A", type, path }, (it) => notes.push(it), pieceSize));

test("any shape in either order gives the same array, whatever the size of a piece", async () => {
  const shapes = fc.oneof(
    fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 4 }),
    fc.tuple(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 60, max: 140 })),
  );
  const property = fc.asyncProperty(shapes, fc.integer({ min: 1, max: 3000 }), async (shape, size) => {
    const positions = Int32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, k) => k);
    const inCOrder = positions.map((k) => {
      let position = 0;
      for (let axis = shape.length - 1, rest = k; axis >= 0; rest = Math.floor(rest / shape[axis--]))
        position = position * shape[axis] + (rest % shape[axis]);
      return position;
    });
    for (const [order, data] of Object.entries({ F: positions, C: inCOrder })) {
      const path = npy("<i4", order, shape, data);
      const arrays = [await read(path, size), await converted(path, "Float64", size), decodeNpy(readFileSync(path))];
      for (const array of arrays) expect([array.shape, array.data.join()]).toEqual([shape, positions.join()]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("subnormal Float32 elements become zeros of their sign", async () => {
  const kept = [0, -0, 2 ** -126, 1, Infinity, NaN, 3];
  for (const position of [0, 3, 6, 7]) {
    const path = npy("<f4", "F", [8], Float32Array.from(kept.toSpliced(position, 0, 2 ** -149 - 2 ** -126)));
    for (const size of [3, 8])
      expect([...(await converted(path, "Float32", size)).data]).toEqual(kept.toSpliced(position, 0, -0));
  }
});

test("the changes of rounding are counted over all pieces", async () => {
  const notes = [];
  const { data } = await converted(npy("<f8", "F", [5], Float64Array.of(0.1, 1, NaN, 0.2, 2)), "Float32", 2, notes);
  expect(data).toEqual(Float32Array.of(0.1, 1, NaN, 0.2, 2));
  expect(notes).toEqual([expect.stringContaining("(2 of 5 elements change)")]);
});

test("elements are converted, not copied, between types of one width", async () => {
  expect((await converted(npy("<u2", "F", [2], Uint16Array.of(1, 2)), "Float16")).data).toEqual(
    Uint16Array.of(0x3c00, 0x4000),
  );
  expect((await converted(npy("|b1", "F", [2], Uint8Array.of(0, 9)), "Bool")).data).toEqual(Uint8Array.of(0, 1));
  expect(await refusal(converted(npy("|u1", "F", [1], Uint8Array.of(2)), "Bool"))).toContain("equals its element 2");
  expect(await refusal(converted(npy("<i4", "F", [1], Int32Array.of(-1)), "UInt32"))).toContain("its element -1");
});

test.each(["a", "a.csv", "a.nc", "a.npz:b"])("a .npy file is read under the name %s", async (name) => {
  expect((await given(npy("<f4", "C", [1, 2], Float32Array.of(1, 2), name))).data).toEqual(Float64Array.of(1, 2));
});

test("the header of a file over 4 GiB is read, and its size is held against the limit", async () => {
  const shape = [2 ** 15, 2 ** 15 + 1];
  const path = npy(">f4", "C", shape, new Float32Array(0));
  const count = shape[0] * shape[1];
  truncateSync(path, 128 + 4 * count);
  const header = { dtype: "float32", bigEndian: true, fortranOrder: false, shape, offset: 128, count };
  expect(readNpyHeader(path)).toEqual(header);
  expect(await refusal(given(path))).toContain("the limit is 2^30 elements");
  truncateSync(path, 200);
  expect(() => readNpyHeader(path)).toThrow("it is cut off");
});

test("an output of many pieces is summarised and written whole", async () => {
  const data = new Float32Array(2 ** 22 + 5).fill(NaN, 10, 2 ** 19);
  data[3] = -0;
  data[data.length - 1] = 7;
  const output = { name: "A", type: "Float32", shape: [data.length], data };
  const sha256 = createHash("sha256").update(data).digest("hex");
  expect(summarise(output)).toMatchObject({ min: "-0", max: "7", nans: 2 ** 19 - 10, sha256 });
  await writeOutputs(folder, [output], false);
  expect(readFileSync(join(folder, "A.npy")).subarray(128).equals(new Uint8Array(data.buffer))).toBe(true);
});
