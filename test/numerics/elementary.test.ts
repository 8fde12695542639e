import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { argumentsFor, CALLS, isBinary, programFor, worstError } from "../../scripts/ulps.js";
import { elementsOf, roundTo, valuesOf } from "../../src/runtime/numerics/formats.js";
import { compiled, everywhere, hashOf, inTurn, STACKS } from "../support/harness.js";

/** These bits are a promise to users. Only the correction of a wrong result may change a hash. */
const PINNED = JSON.parse(readFileSync("test/pinned/elementary.json", "utf8"));

const TYPES = ["Float16", "Float32", "Float64"];
const { PI, sqrt } = Math;
const Inf = Infinity;

/** Arguments and results that C fixes, or that are exact. */
const KNOWN = {
  exp: [
    [0, 1],
    [-0, 1],
    [Inf, Inf],
    [-Inf, 0],
    [1000, Inf],
    [-1000, 0],
  ],
  exp2: [
    [0, 1],
    [10, 1024],
    [-14, 2 ** -14],
    [Inf, Inf],
    [-Inf, 0],
  ],
  expm1: [
    [0, 0],
    [-0, -0],
    [Inf, Inf],
    [-Inf, -1],
    [-100, -1],
    [1e-20, 1e-20],
  ],
  log: [
    [1, 0],
    [0, -Inf],
    [-0, -Inf],
    [-1, NaN],
    [-Inf, NaN],
    [Inf, Inf],
  ],
  log2: [
    [1, 0],
    [1024, 10],
    [0.125, -3],
    [0, -Inf],
    [-2, NaN],
    [Inf, Inf],
  ],
  log10: [
    [1, 0],
    [10, 1],
    [100, 2],
    [1000, 3],
    [1e4, 4],
    [0, -Inf],
    [-2, NaN],
    [Inf, Inf],
  ],
  log1p: [
    [0, 0],
    [-0, -0],
    [-1, -Inf],
    [-2, NaN],
    [-Inf, NaN],
    [Inf, Inf],
    [1e-16, 1e-16],
  ],
  sin: [
    [0, 0],
    [-0, -0],
    [Inf, NaN],
    [-Inf, NaN],
    [1e-20, 1e-20],
  ],
  cos: [
    [0, 1],
    [-0, 1],
    [Inf, NaN],
  ],
  tan: [
    [0, 0],
    [-0, -0],
    [-Inf, NaN],
  ],
  sinpi: [
    [0, 0],
    [-0, -0],
    [1, 0],
    [-1, -0],
    [2, 0],
    [-3, -0],
    [0.5, 1],
    [-2.5, -1],
    [1.5, -1],
    [60000, 0],
    [Inf, NaN],
  ],
  cospi: [
    [0, 1],
    [0.5, 0],
    [-0.5, 0],
    [1.5, 0],
    [1, -1],
    [-3, -1],
    [60000, 1],
    [Inf, NaN],
  ],
  atan: [
    [0, 0],
    [-0, -0],
    [1, PI / 4],
    [Inf, PI / 2],
    [-Inf, -PI / 2],
  ],
  tanh: [
    [0, 0],
    [-0, -0],
    [45, 1],
    [-45, -1],
    [Inf, 1],
    [-Inf, -1],
  ],
  cbrt: [
    [0, 0],
    [-0, -0],
    [27, 3],
    [-1000, -10],
    [0.125, 0.5],
    [1331, 11],
    [Inf, Inf],
    [-Inf, -Inf],
  ],
  asin: [
    [0, 0],
    [-0, -0],
    [1, PI / 2],
    [-1, -PI / 2],
    [2, NaN],
    [Inf, NaN],
    [1e-20, 1e-20],
  ],
  acos: [
    [1, 0],
    [0, PI / 2],
    [-1, PI],
    [-2, NaN],
    [Inf, NaN],
  ],
  sinh: [
    [0, 0],
    [-0, -0],
    [Inf, Inf],
    [-1000, -Inf],
    [1e-20, 1e-20],
  ],
  cosh: [
    [0, 1],
    [-Inf, Inf],
    [1000, Inf],
  ],
  asinh: [
    [0, 0],
    [-0, -0],
    [Inf, Inf],
    [-Inf, -Inf],
    [1e-20, 1e-20],
  ],
  acosh: [
    [1, 0],
    [0.5, NaN],
    [-Inf, NaN],
    [Inf, Inf],
  ],
  atanh: [
    [0, 0],
    [-0, -0],
    [1, Inf],
    [-1, -Inf],
    [2, NaN],
    [1e-20, 1e-20],
  ],
  erf: [
    [0, 0],
    [-0, -0],
    [Inf, 1],
    [-Inf, -1],
    [100, 1],
  ],
  erfc: [
    [0, 1],
    [Inf, 0],
    [-Inf, 2],
    [100, 0],
    [-100, 2],
  ],
  sind: [
    [0, 0],
    [-0, -0],
    [30, 0.5],
    [90, 1],
    [180, 0],
    [-180, -0],
    [Inf, NaN],
  ],
  cosd: [
    [0, 1],
    [60, 0.5],
    [90, 0],
    [270, 0],
    [180, -1],
    [Inf, NaN],
  ],
  tand: [
    [0, 0],
    [-0, -0],
    [45, 1],
    [90, Inf],
    [-90, -Inf],
    [Inf, NaN],
  ],
  deg2rad: [
    [0, 0],
    [-0, -0],
    [180, PI],
    [-Inf, -Inf],
  ],
  rad2deg: [
    [0, 0],
    [-0, -0],
    [Inf, Inf],
  ],
  angle: [
    ...[
      [0, 0, 0],
      [-0, 0, -0],
      [0, -0, PI],
      [-0, -0, -PI],
      [0, -1, PI],
      [-0, 1, -0],
      [1, 0, PI / 2],
      [-1, -0, -PI / 2],
    ],
    ...[
      [1, Inf, 0],
      [-1, -Inf, -PI],
      [Inf, 1, PI / 2],
      [Inf, Inf, PI / 4],
      [-Inf, -Inf, -0.75 * PI],
      [1, NaN, NaN],
      [NaN, Inf, NaN],
    ],
  ],
  hypot: [
    [3, -4, 5],
    [0, -0, 0],
    [-7, 0, 7],
    [1, 1, sqrt(2)],
    [Inf, NaN, Inf],
    [NaN, -Inf, Inf],
    [0, NaN, NaN],
    [24576, 32768, 40960],
  ],
  power: [
    ...[
      [-2, 3, -8],
      [-2, 4, 16],
      [-2, -3, -0.125],
      [-2, 0.5, NaN],
      [9, 0.5, 3],
      [10, 3, 1000],
      [3, 6, 729],
      [0.25, -1.5, 8],
    ],
    ...[
      [NaN, 0, 1],
      [1, NaN, 1],
      [-1, NaN, NaN],
      [-1, Inf, 1],
      [-1, -Inf, 1],
      [-1, 3, -1],
      [-1, 0.5, NaN],
      [2, NaN, NaN],
    ],
    ...[
      [0, 3, 0],
      [-0, 3, -0],
      [-0, 2, 0],
      [-0, 0.5, 0],
      [0, -3, Inf],
      [-0, -3, -Inf],
      [-0, -Inf, Inf],
      [0, 0, 1],
    ],
    ...[
      [0.5, Inf, 0],
      [-0.5, -Inf, Inf],
      [-2, Inf, Inf],
      [2, -Inf, 0],
      [Inf, 0.5, Inf],
      [Inf, -1, 0],
      [2, 2000, Inf],
    ],
    ...[
      [-Inf, 3, -Inf],
      [-Inf, 2, Inf],
      [-Inf, 0.5, Inf],
      [-Inf, -3, -0],
      [-Inf, -0.5, 0],
      [-2, -2001, -0],
    ],
  ],
};

test("the coefficients are what their script derives", () => {
  expect(execFileSync(process.execPath, ["scripts/coefficients.js"], { encoding: "utf8" })).toBe(
    readFileSync("prelude/coefficients.stc", "utf8"),
  );
});

describe.each(TYPES)("in %s", (type) => {
  test.each(Object.keys(CALLS).map((name, k) => [name, k]))(
    "%s is within 1 ULP, and keeps its bits",
    async (name, k) => {
      const kernel = await compiled(programFor(name), { defines: { Float: type }, schedule: { cells: [1] } });
      const known = [...KNOWN[name], isBinary(name) ? [NaN, 2, NaN] : [NaN, NaN]];
      const drawn = argumentsFor(name, type, type === "Float64" ? 2000 : 20_000);
      if (type === "Float16" && !isBinary(name)) drawn.fill(valuesOf(new Uint16Array(65536).map((_, bits) => bits)));
      const [x, y] = drawn.map((values, column) => {
        const all = [...known.map((row) => row[column]), ...values].map((value) => roundTo(type, value));
        return { data: elementsOf(type, all), shape: [all.length] };
      });
      // The conformance cases run every function on every stack. Here the stacks take turns, in the quicker types.
      const stacks = inTurn(k + TYPES.indexOf(type), type === "Float64" ? [] : STACKS);
      const { z } = await everywhere(kernel, { x, y }, stacks);
      const [xs, ys, zs] = [x, y, z].map(({ data }) => valuesOf(data));
      expect(known.map((row, at) => row.with(-1, zs[at]))).toEqual(
        known.map((row) => row.with(-1, roundTo(type, row.at(-1)))),
      );
      const worst = worstError(name, type, ...[xs, ys, zs].map((all) => all.subarray(known.length)));
      expect(worst.error, JSON.stringify(worst)).toBeLessThan(1);
      expect(hashOf(z)).toBe(PINNED[`${name} ${type}`]);
    },
  );
});

test.each([
  ["Float32", 16367173 * 2 ** 72, -1.6147697973e-9],
  ["Float64", 6381956970095103 * 2 ** 797, Number("-4.6871659242546276111e-19")],
])("the cosine of the %s nearest to a multiple of π/2 is right", async (Float, x, cosine) => {
  const kernel = await compiled("@kernel function k(x::Float)\n y = cos(x)\n return y\nend", { defines: { Float } });
  expect((await everywhere(kernel, { x }, inTurn(2))).y).toBe(roundTo(Float, cosine));
});

test("untyped arguments take the language's own Float64 functions, and the host can compute sizes with them", async () => {
  const kernel = await compiled(`@kernel function k(x::Float64, n::Int32, scale::Float = exp(n / 4))
    same = exp(0.7) == exp(x) && 2^0.7 == 2^x && atan(1, 0.7) == atan(1, x) && (-2.0)^3.0 == -8
    levels = fill(scale, floor(Int32, log2(n)))
    return same, levels
  end`);
  const { same, levels } = await everywhere(kernel, { x: 0.7, n: 8 }, [STACKS[1]]);
  expect([same, ...levels.data]).toEqual([true, ...Array(3).fill(Math.fround(Math.exp(2)))]);
});
