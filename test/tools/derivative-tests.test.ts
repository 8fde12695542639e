// The tests that `verify` gives each derivative, called in process.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { buildOneKernel } from "../../src/tools/compile/one-kernel.js";
import { readIncluded } from "../../src/tools/files.js";
import type { Argument } from "../../src/tools/run/runners.js";
import { drawArguments } from "../../src/tools/run/samples.js";
import { testDerivatives } from "../../src/tools/verify/derivatives.js";
import type { CompileOptions } from "../../src/build.js";
import { floats } from "../support/harness.js";

const ALL = ["the dot-product test", "Float64 differences", "the precision test"];

/** The tests that passed, and each diagnostic's line and message. Arguments that are not given are drawn. */
function tested(text: string, given: Record<string, Argument> = {}, options: CompileOptions = {}) {
  const kernel = buildOneKernel({ text, options: { path: "d.stc", read: readIncluded, ...options } });
  const calls = [0, 1].map((trial) => drawArguments(kernel.chosen.kernel, new Map(Object.entries(given)), 1, trial));
  const { passed, diagnostics } = testDerivatives(kernel, calls);
  return {
    passed,
    found: diagnostics.map(({ severity, location, message }) => `${severity} ${location?.line}: ${message}`),
  };
}

/** Its lines count from 2. */
const kernel = (parameters: string, ...lines: string[]): string =>
  `@kernel function k(${parameters})\n${lines.join("\n")}\nend`;

const imprecise = (line: number): string =>
  `warning ${line}: this derivative is far from what Float64 gives for the same inputs`;

describe("the precision test", () => {
  const harmonic = kernel("a::Float, b::Float", "g = gradient(t -> 2 / (1/t + 1/b), a)", "return g");

  test("names the harmonic mean's slope at 1e21, and not at 2", () => {
    expect(tested(harmonic, { a: 1e21, b: 1e21 })).toEqual({ passed: ALL.slice(0, 2), found: [imprecise(2)] });
    expect(tested(harmonic, { a: 2, b: 3 })).toEqual({ passed: ALL, found: [] });
  });

  test("is left out for Float64, and applies to Float16", () => {
    const inType = (Float: string, a: number) => tested(harmonic, { a, b: a }, { defines: { Float } });
    expect(inType("Float64", 1e21)).toEqual({ passed: ALL.slice(0, 2), found: [] });
    expect(inType("Float16", 60000).found).toEqual([imprecise(2)]);
    expect(inType("Float16", 2).found).toEqual([]);
  });

  test("names every bad derivative and no good one: in cells, on arrays, in loops and on constants", () => {
    const program = kernel(
      "x::Float[n], steps::Int32",
      "h(t) = 2 / (1/t + 1/x[2])",
      "a = gradient.(h, x)",
      "b = gradient(u -> sum(3 .* u), x)",
      "c = pullback(u -> cumsum(h.(u)), x, one.(x))",
      "function marched(u); for _ in 1:steps; u = h.(u); end; return sum(u .* 1e-3); end",
      "d = gradient(marched, x)",
      "e = gradient(t -> 2 / (1/t + 1/Float(1e21)), Float(1e21))",
      "f = pushforward(t -> t / 2, x[2], 1)",
      "return a, b, c, d, e, f",
    );
    const { found } = tested(program, { x: floats([1e21, 1e21, 2e21]), steps: 3 });
    expect(found).toEqual([3, 5, 7, 8].map(imprecise));
  });

  test.each([
    ["a slope that passes through zero", "gradient.(t -> sin(3t) * t - t^2 / 7, x)"],
    ["a slope that is zero everywhere", "gradient.(t -> sin(t)^2 + cos(t)^2, x)"],
    ["a gradient at a minimum", "gradient(c -> sum(abs2, x .- c), mean(x))"],
    ["a slope too small for the type", "gradient.(t -> exp(-200 - t^2), x)"],
    ["a slope too large for the type", "gradient.(t -> exp(100 + t^2), x)"],
    ["kinks", "gradient(u -> sum(max.(u, 0) .* abs.(u .- 1)), x)"],
    ["a second derivative", "gradient.(t -> gradient(s -> s^3 * exp(s), t), x)"],
    ["random numbers and an exact sum", "gradient(u -> exactsum(u .* u .* rand(Float, n; seed = 1)), x)"],
  ])("accepts %s", (_, code) => {
    const x = floats(Array.from({ length: 50_000 }, (_, k) => 3 * Math.sin(k) + 0.1));
    const { passed, found } = tested(kernel("x::Float[n]", `g = ${code}`, "return g"), { x });
    expect(passed, found.join("\n")).toContain("the precision test");
  });
});

test("finite differences name every derivative that they disagree with", () => {
  const jumps = "gradient(u -> sum(floor.(1e12 .* u)), x)";
  const program = kernel("x::Float[n]", `a = ${jumps}`, "b = gradient.(sin, x)", `c = 2 .* ${jumps}`, "return a, b, c");
  expect(tested(program).found).toEqual(
    [2, 4].map((line) => `warning ${line}: this derivative differs from finite differences`),
  );
});

test.each([
  ["training", "training", { steps: 2 }],
  ["inversion", "inversion", { iterations: 2 }],
])("the example %s passes", (name, kernel, given) => {
  const path = `examples/${name}.stc`;
  expect(tested(readFileSync(path, "utf8"), given, { path, kernel })).toEqual({ passed: ALL, found: [] });
});

test("a fixed point is tested to its own tolerance, and a rule that differs from its body is a warning", () => {
  const steady = "fixedpoint((u, p) -> 0.9sin.(u) .+ p, zero(p), p; tol = 1e-4, maxiter = 999)";
  expect(tested(kernel("x::Float[n]", `g = gradient(p -> sum(${steady}), 2 .+ sin.(x))`, "return g"))).toEqual({
    passed: ALL,
    found: [],
  });
  const withSlope = (slope: string) =>
    tested(
      `${kernel("x::Float", "g = gradient(cube, x)", "return g")}\ncube(x) = x^3\n@adjoint cube(x) = (x^3, s -> (${slope} * s,))`,
    );
  expect(withSlope("3x^2")).toEqual({ passed: ALL, found: [] });
  expect(withSlope("2x^2").found).toEqual([
    expect.stringMatching(/^warning 2: this derivative uses a rule from `@adjoint`/),
  ]);
});
