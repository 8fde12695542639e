// The default schedules for graphics cards, held to limits on memory lines, threads and registers. Nothing here runs.
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { bytesPerLine, checkForCards } from "../../src/tools/cards/check.js";
import { gpuForm } from "../support/forms.js";

const kernel = (parameters, value) => `@kernel function f(${parameters})\ny = ${value}\nreturn y\nend`;

const figures = (source, sizes, options = {}) => checkForCards(gpuForm(source, { target: "gpu", ...options }), sizes);

const totalBytes = (dispatches) => dispatches.reduce((sum, { bytes }) => sum + bytes, 0);

/** Three quarters of the 256 from which a card spills to memory. */
const MOST_REGISTERS = 192;

/** This fills a card of 64 processors with eight groups of 32 threads each. */
const LEAST_THREADS = 16_384;

/** The limit on threads is for each dispatch that moves a tenth of the call's bytes. */
function expectWithinLimits(dispatches, leastBytesPerLine, leastThreads = LEAST_THREADS) {
  const least = Math.min(totalBytes(dispatches) / 10, Math.max(...dispatches.map(({ bytes }) => bytes)));
  const heavy = dispatches.filter(({ bytes }) => bytes >= least);
  expect(bytesPerLine(dispatches), "bytes in a line").toBeGreaterThanOrEqual(leastBytesPerLine);
  expect(Math.min(...heavy.map(({ threads }) => threads)), "threads").toBeGreaterThanOrEqual(leastThreads);
  expect(heavy.length).toBeGreaterThan(0);
  expect(Math.max(...dispatches.map(({ registers }) => registers)), "registers").toBeLessThanOrEqual(MOST_REGISTERS);
}

describe("the check itself", () => {
  const n = 2 ** 20;

  test.each([
    ["a copy", "[x[i] + 1 for i in 1:n]", 128, 8 * n],
    // One load touches 2 lines for its 128 bytes, and the store 1.
    ["a load one element along", "[x[i+1] + 1 for i in 1:n-32]", 256 / 3, 8 * (n - 32)],
    ["a load of every eighth element", "[x[8i-7] + 1 for i in 1:n÷8]", 256 / 9, n],
    ["a load that all threads share", "[x[1] + i for i in 1:n]", 128, 4 * n],
  ])("counts the lines of %s", (_, value, perLine, bytes) => {
    const dispatches = figures(kernel("x::Float[n]", value), { n }, { schedule: { vectors: "none" } });
    expect([bytesPerLine(dispatches), totalBytes(dispatches)]).toEqual([perLine, bytes]);
  });

  test("counts each iteration of a loop, and finds threads that each read a run of their own", () => {
    const [first] = figures(kernel("x::Float[n]", "sum(x)"), { n: 2 ** 15 }, { schedule: { cooperate: false } });
    expect([first.threads, first.bytes, first.lines]).toEqual([1024, 4 * (2 ** 15 + 1024), 2 ** 15 + 32]);
  });

  test("counts a register for each running total", () => {
    const product = kernel("A::Float[m, m], B::Float[m, m]", "A * B");
    const [few, many] = [8, 32].map((accumulators) => figures(product, { m: 2048 }, { schedule: { accumulators } })[0]);
    expect(many.registers - few.registers).toBeGreaterThanOrEqual(24);
  });

  test("names a size that is missing", () => {
    expect(() => figures(kernel("x::Float[n]", "sum(x)"), {})).toThrow("`f` needs the size `n`");
  });
});

// A stencil that loads one word a thread, one element along, touches two lines for each 128 bytes. Hence the 60s.
const EXAMPLES = {
  brackets: [{ n: 2 ** 22 }, 120],
  "gray-scott": [{ n: 2048 }, 80],
  heat: [{ nx: 2048, ny: 2048 }, 110],
  ice: [{ nx: 2048, ny: 2048 }, 60],
  // Its grid is always 32 × 32.
  inversion: [{}, 55, 900],
  laplacian: [{ nx: 2048, ny: 2048 }, 70],
  "lattice-boltzmann": [{ nx: 2048, ny: 2048 }, 90],
  multigrid: [{ n: 2047 }, 60],
  noise: [{ n: 2 ** 22 }, 120],
  particles: [{ count: 2 ** 22 }, 60],
  products: [{ m: 1024, k: 1024, n: 1024 }, 120],
  residual: [{ nx: 2048, ny: 2048 }, 60],
  "steady-glacier": [{ cells: 2048 }, 60],
  stokes: [{ nx: 2048, ny: 2048 }, 60],
  training: [{ n: 512 }, 60],
  // Its grid is always 28 × 28.
  waveform: [{}, 55, 784],
  waves: [{ nx: 256, ny: 256, nz: 256 }, 75],
};

test("every example has limits", () => {
  const files = readdirSync("examples").filter((name) => name.endsWith(".stc"));
  expect(Object.keys(EXAMPLES).map((name) => `${name}.stc`)).toEqual(files.sort());
});

test.each(Object.entries(EXAMPLES))("the example %s", (name, [sizes, ...limits]) => {
  const path = `examples/${name}.stc`;
  expectWithinLimits(figures(readFileSync(path, "utf8"), sizes, { path }), ...limits);
});

test.each([
  ["sum(x)", "x::Float[n]"],
  ["dot(x, z)", "x::Float[n], z::Float[n]"],
  ["maximum(abs, x)", "x::Float[n]"],
  ["cumsum(x)", "x::Float[n]"],
])("%s uses whole lines", (value, parameters) => {
  const form = gpuForm(kernel(parameters, value), { target: "gpu" });
  for (const n of [2 ** 24, 10_000_019]) expectWithinLimits(checkForCards(form, { n }), 120);
});

// Columns that do not start on a line put each run of 128 bytes on two. The next thread's run uses the rest.
test.each(["A * x", "sum(A; dims = 1)", "sum(A; dims = 2)", "cumsum(A; dims = 1)", "cumsum(A; dims = 2)"])(
  "%s uses whole lines, or half of each where the columns are ragged",
  (value) => {
    const form = gpuForm(kernel("A::Float[m, k], x::Float[k]", value), { target: "gpu" });
    expectWithinLimits(checkForCards(form, { m: 4096, k: 4096 }), 120);
    expectWithinLimits(checkForCards(form, { m: 4099, k: 4001 }), 60);
  },
);

test.each(["A * B", "@fma A * B"])("%s has at least 128 workgroups from 128² up", (value) => {
  const form = gpuForm(kernel("A::Float[m, k], B::Float[k, n]", value), { target: "gpu" });
  const sizes = [128, 256, 512, 1024];
  const dispatches = sizes.flatMap((n) => checkForCards(form, { m: n, k: n, n }));
  expect(dispatches.map(({ shader, workgroups }) => [shader.part, workgroups])).toEqual([
    ["blocks", 128],
    ["medium_blocks", 128],
    ["medium_blocks", 512],
    ["large_blocks", 256],
  ]);
  dispatches.forEach((dispatch, k) => expectWithinLimits([dispatch], k === 0 ? 70 : 100));
});
