// Derivatives through each construct: right by Float64 differences, the same bits everywhere, and pinned.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { build, referenceFunction } from "../../src/build.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { reachable, rootsOf } from "../../src/ir/nodes.js";
import { loadProgram } from "../../src/lower/modules.js";
import { BY_GATHER, BY_SCATTER, DEFINITIONS, kernelFor, RULES } from "../support/derivatives.js";
import { field } from "../support/examples.js";
import { compiled, everywhere, hashOf, inTurn, mismatch, STACKS } from "../support/harness.js";

/** These bits are a promise to users. Only the correction of a wrong result may change a hash. */
const PINNED = JSON.parse(readFileSync("test/pinned/derivatives.json", "utf8"));

function argumentsIn(Floats) {
  const random = randomSource(3);
  const [A, v] = [[7, 6], [7]].map((shape) => field(shape, () => Math.fround(0.25 + random()), Floats));
  return { A, v, s: 0.625, K: field([7, 6], () => 1 + 5 * random(), Int32Array), n: 3 };
}

function referenceOf(source, options) {
  const built = build(loadProgram(source, options), options);
  return referenceFunction(built.kernels[0], built.schedule);
}

const numbers = (value) => [...(value.data ?? [value])];
const dot = (a, b) => a.reduce((sum, x, k) => sum + x * b[k], 0);

/** Compares with central differences of the function alone, along each argument in turn. */
function expectRight(code) {
  const [options, args] = [{ defines: { Float: "Float64" } }, argumentsIn(Float64Array)];
  const plain = `${DEFINITIONS}@kernel function k(A::Float[nx, ny], v::Float[nx], s::Float, K::Int32[nx, ny], n::Int32)\n y = ${code}\n return y\nend`;
  const [f, outputs] = [referenceOf(plain, options), referenceOf(kernelFor(code), options)(args)];
  const weights = numbers(f(args).y).map((y) => 1 - y / 3);
  const tangent = weights.map(() => 0);
  for (const [name, bar, direction] of [
    ["A", outputs.Ā, (x) => x - 1],
    ["v", outputs.v̄, (x) => 2 - x],
    ["s", outputs.s̄, () => 0.5],
  ]) {
    const slopes = numbers(args[name]).map((x, k) => {
      const [ahead, behind] = [1e-6, -1e-6].map((h) =>
        numbers(
          f({ ...args, [name]: name === "s" ? x + h : { ...args[name], data: args[name].data.with(k, x + h) } }).y,
        ),
      );
      return ahead.map((y, at) => (y - behind[at]) / 2e-6);
    });
    slopes.forEach((column, k) =>
      column.forEach((slope, at) => (tangent[at] += slope * direction(numbers(args[name])[k]))),
    );
    expectNear(
      numbers(bar),
      slopes.map((column) => dot(column, weights)),
      name,
    );
  }
  expectNear(numbers(outputs.ẏ), tangent, "the tangent");
  expect(tangent.some((slope) => Math.abs(slope) > 1e-6)).toBe(true);
}

function expectNear(got, wanted, what) {
  const gap = Math.max(...wanted.map((x, k) => Math.abs(x - got[k])));
  expect(gap, what).toBeLessThan(1e-6 * Math.max(1, ...wanted.map(Math.abs)));
}

/** Their shaders take long to compile, and hold nothing that the others lack. */
const CPU_ONLY = ["angles", "exponentials", "a gradient through time", "a pushforward"];

const ALL = Object.entries({ ...BY_GATHER, ...BY_SCATTER, ...RULES });

test.each(ALL.map((entry, turn) => [...entry, turn]))("%s", async (name, code, turn) => {
  expectRight(code);
  const [kernel, args] = [await compiled(kernelFor(code)), argumentsIn(Float32Array)];
  // Every other one runs on SwiftShader, which is by far the quickest to compile.
  const outputs = await everywhere(kernel, args, inTurn(turn, CPU_ONLY.includes(name) ? [] : [STACKS[0], undefined]));
  expect(mismatch(kernel.interpret(args), outputs), "the interpreter").toBeUndefined();
  const frugal = referenceOf(kernelFor(code), { schedule: { checkpointMemory: 0, recompute: -1 } });
  expect(mismatch(frugal(args), outputs), "another schedule").toBeUndefined();
  const hash = hashOf({ data: Float32Array.from(Object.values(outputs).flatMap(numbers)) });
  expect(hash).toBe(PINNED[name]);
});

test.each(ALL)("%s is scattered only if it must be", (name, code) => {
  const { kernel } = build(loadProgram(kernelFor(code), {})).kernels[0];
  expect(reachable(rootsOf(kernel)).some((node) => node.kind === "update" && node.adds)).toBe(name in BY_SCATTER);
});
