import { expect, test } from "vitest";
import { randomDraft } from "../julia/drafts.js";
import { loopArguments, randomLoops } from "../support/loop-nests.js";
import { native } from "../support/native.js";
import { randomProgram } from "../support/programs.js";
import { argumentsFor, SEEDS } from "../support/seeds.js";
import { randomSolver, randomSolverGradient, solverCalls } from "../support/solvers.js";

const SCHEDULES = [
  { cache: 64 },
  { cells: [1], merge: false, recompute: -1, block: 2, chunk: 3, cache: 16, checkpointMemory: 0 },
  { cells: [1, 3], recompute: 2000, block: 8, cache: 40 },
];

const typeFor = (seed) => ({ 4: "Float16", 7: "Float64" })[seed % 8] ?? "Float32";

async function expectReferenceBits(source, seed, Float, calls) {
  const kernel = await native(source, { defines: { Float }, schedule: SCHEDULES[seed % 3] });
  for (const [call, args] of calls.entries())
    expect(await kernel.mismatches(args), `call ${call}\n${source}`).toEqual([]);
}

test.each(SEEDS)("program %i has the reference's bits", (seed) => {
  const calls = [0, 1, 2, 3].map((call) => argumentsFor(seed, call, typeFor(seed)));
  calls.push(argumentsFor(seed, 0, typeFor(seed), [37, 61]), argumentsFor(seed, 2, typeFor(seed), [67, 19]));
  return expectReferenceBits(randomProgram(seed), seed, typeFor(seed), calls);
});

test.each(SEEDS.slice(0, Math.ceil(SEEDS.length / 3)))("so have the derivatives of program %i", (seed) => {
  const calls = [0, 1, 2].map((call) => argumentsFor(seed, call, "Float32"));
  calls.push(argumentsFor(seed, 0, "Float32", [37, 61]));
  return expectReferenceBits(randomProgram(seed, true), seed, "Float32", calls);
});

// Time skewing needs many rows, and a buffer of shared values is refilled only in a long one.
test.each(SEEDS)("so has solver %i, on tall and on wide grids", (seed) => {
  const calls = solverCalls(seed, [4, 3, 2], [20, 12, 4], [19, 301, 7], [33, 530, 20], [1100, 23, 2]);
  return expectReferenceBits(randomSolver(seed), seed, "Float32", calls);
});

// One step leaves temporaries that fit in windows, and several leave checkpoints that share the loop's arrays.
test.each(SEEDS)("and so has the gradient of solver %i", (seed) => {
  const source = randomSolverGradient(seed);
  return expectReferenceBits(source, seed, "Float32", solverCalls(seed, [4, 3, 2], [9, 1500, 1], [19, 601, 9]));
});

test.each(SEEDS)("loop nest %i, and every other one's gradient, has the reference's bits", (seed) => {
  const calls = [loopArguments(seed, 2, 3), loopArguments(seed, 67, 41)];
  return expectReferenceBits(randomLoops(seed, seed % 2 === 1), seed, "Float32", calls);
});

test.each(SEEDS.slice(0, Math.ceil(SEEDS.length / 4)))("so have draft %i and its derivatives", (seed) =>
  expectReferenceBits(randomDraft(seed + 100), seed, "Float32", [{ n: 5 }, { n: 70 }]),
);
