// Each basic operation and conversion in each type: the reference against exact integers, and the GPU against both.
import { describe, expect, test } from "vitest";
import { decodeFloat16, elementsOf, valuesOf } from "../../src/runtime/numerics/formats.js";
import { OF_MANY, OF_ONE, QUOTIENTS } from "../support/exact.js";
import { compiled, hashOf, STACKS } from "../support/harness.js";
import { elementwiseKernel, hardOperands } from "../support/operands.js";

function kernelOf(expressions, Float, arithmetic) {
  const source = elementwiseKernel(expressions);
  return compiled(source, { defines: { Float }, arithmetic, schedule: { cells: [1] } });
}

async function expectExact(type, models, { a, b, c, n }, arithmetics) {
  const array = (data) => ({ data, shape: [n.length] });
  const [x, y, z] = [a, b, c].map((values) => array(elementsOf(type, values)));
  const args = { a: x, b: y, c: z, n: array(n) };
  const outputs = Object.values((await kernelOf(Object.keys(models), type)).cpu(args));
  Object.entries(models).forEach(([code, model], column) => {
    const got = valuesOf(outputs[column].data);
    const k = got.findIndex((value, at) => !Object.is(value, model(type, a[at], b[at], c[at], n[at])));
    expect(k < 0 || `${code} is ${got[k]} for ${[a[k], b[k], c[k], n[k]]}`).toBe(true);
  });
  const hashes = (all) => Object.fromEntries(Object.keys(models).map((code, k) => [code, all[k]]));
  for (const arithmetic of arithmetics) {
    const kernel = await kernelOf(Object.keys(models), type, arithmetic);
    for (const [k, got] of (await Promise.all(STACKS.map((stack) => kernel.gpuHashes(stack, args)))).entries())
      expect(hashes(got), `${STACKS[k].name}, ${arithmetic}`).toEqual(hashes(outputs.map(hashOf)));
  }
}

describe.each([
  ["Float16", ["auto", "integer"], QUOTIENTS],
  ["Float32", ["auto", "guarded", "integer"], QUOTIENTS],
  ["Float64", ["auto", "integer"], {}],
])("%s", (type, arithmetics, quotients) => {
  test("a million hard operands round as exact arithmetic says", { timeout: 400_000 }, () =>
    expectExact(type, { ...OF_MANY, ...OF_ONE, ...quotients }, hardOperands(type, 1_000_000), arithmetics),
  );
});

test("so does every Float16, in each operation of one argument", () => {
  const a = decodeFloat16(new Uint16Array(65536).map((_, k) => k));
  return expectExact("Float16", OF_ONE, { a, b: a, c: a, n: new Int32Array(65536) }, ["auto", "guarded", "integer"]);
});
