// The audit's notes on signed integer wrap.
import { describe, expect, test } from "vitest";
import { audit } from "../../src/tools/audit/audit.js";
import { buildOneKernel } from "../../src/tools/compile/one-kernel.js";
import type { Argument } from "../../src/tools/run/runners.js";
import { ints } from "../support/harness.js";

const ARGS: Record<string, Argument> = { a: 100_000, big: 2_000_000_000, one: 1, v: ints([3, 50_000, 60_000, 4]) };

/** The lines count from 2, and the last must assign the output `r`. */
function audited(...lines: string[]) {
  const text = `@kernel function k(a::Int32, big::Int32, one::Int32, v::Int32[n])\n${lines.join("\n")}\nreturn r\nend`;
  const { program, built } = buildOneKernel({ text, options: { path: "w.stc" } });
  return audit(program, built, new Map(Object.entries(ARGS)));
}

test("a wrap is a note that names its place and counts what it reaches, and is no finding", () => {
  const { notes, findings, outputs } = audited("r = v .* v");
  expect(notes).toEqual(["an Int32 wraps around in `v .* v` at w.stc:2:5, which reaches 2 elements of `r`"]);
  expect([findings, outputs[0].verdict.ok]).toEqual([[], true]);
});

describe("a wrap is noted when it reaches the output through", () => {
  test.each([
    ["a float", "a * a", "r = sqrt(abs(Float(a * a)))"],
    ["a power", "a^2", "r = a^2"],
    ["a division that cannot undo it", "a * a", "r = div(a * a, a)"],
    ["a sum", "sum(v .* 0 .+ big)", "r = sum(v .* 0 .+ big)"],
    ["a scan", "cumsum(v .* 30000)", "r = cumsum(v .* 30000)"],
    ["an exact sum", "v .* v", "r = exactsum(Float.(v .* v))"],
    ["a condition", "a * a", "r = a * a > big ? 1.0 : 2.0"],
    ["the arm that is taken", "a * a", "r = one == 1 ? a * a : 0"],
    ["an index", "a * a", "r = v[mod1(a * a, n)]"],
    ["an update", "a * a", "r = copy(v); r[2] = a * a"],
    ["a choice between arrays", "a * a", "r = v; if a * a < big; for _ in 1:one; r = cumsum(r); end; end"],
    ["a loop in a cell", "r * 1000", "r = one; for _ in 1:v[4]; r = r * 1000; end"],
    ["a loop over arrays", "r .* 300", "r = v; for _ in 1:(one + 1); r = r .* 300; end"],
    ["the last test of a `while`", "2m", "m, r = one * 3, 0; while m > 0; m = 2m; r += 1; end"],
    ["a test of whole arrays", "u .* 2", "u, r = v, 0; while minimum(u) > 0; u = u .* 2; r += 1; end"],
    ["a derivative", "a * a", "f(t) = (for _ in 1:v[1]; t = sin(t) * (a * a); end; t)\nr = gradient(f, Float(one))"],
  ])("%s", (_, expression, code) => {
    expect(audited(code).notes).toEqual([expect.stringContaining(`wraps around in \`${expression}\` at w.stc:2:`)]);
  });
});

describe("nothing is noted of", () => {
  test.each([
    ["arithmetic that fits", "r = a * 20000 .+ v"],
    ["an arm that is not taken", "r = ifelse.(v .< 40000, v .* v, 0)"],
    ["the unused side of `&&` and `||`", "r = (a < 10 && a * a > 5) | (one == 1 || a * a > 5)"],
    ["an element that is not read", "w = v .* v; r = w[one]"],
    ["an element that is overwritten", "r = v .* v; r[2:3] .= 0"],
    ["a sum that comes back into range", "r = sum([big, big, -big, one - big])"],
    ["a variable that a later iteration replaces", "r = 0; for i in 1:n; r = v[i] * v[i]; end"],
    ["unsigned arithmetic", "r = UInt32(a) * UInt32(a)"],
    ["`mean` and `norm`, which add again with room", "r = mean(v .* 0 .+ big) + norm(v .* 0 .+ big)"],
    ["`rand` and its seed", "r = rand(Float, n, 3; seed = a * a, step = big + big)"],
  ])("%s", (_, code) => {
    expect(audited(code).notes).toEqual([]);
  });
});
