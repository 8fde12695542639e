// The seeded programs on MPI ranks. The smallest grids have more ranks than rows, and slabs thinner than a halo.
import { expect, test } from "vitest";
import { loopArguments, randomLoops } from "../support/loop-nests.js";
import { randomProgram } from "../support/programs.js";
import { onRanks, rankCounts } from "../support/ranks.js";
import { argumentsFor, SEEDS } from "../support/seeds.js";
import { randomSolver, randomSolverGradient, solverCalls } from "../support/solvers.js";

const SCHEDULES = [{ cache: 64 }, { merge: false, recompute: -1, block: 2, cache: 16, checkpointMemory: 0 }];

const KINDS = {
  solver: (seed) => [randomSolver(seed), solverCalls(seed, [4, 3, 2], [20, 12, 4], [19, 301, 7])],
  "the gradient of solver": (seed) => [randomSolverGradient(seed), solverCalls(seed, [4, 3, 2], [19, 601, 9])],
  program: (seed) => [
    randomProgram(seed),
    [argumentsFor(seed, 0, "Float32"), argumentsFor(seed, 2, "Float32", [37, 61])],
  ],
  "loop nest": (seed) => [randomLoops(seed, seed % 2 === 1), [loopArguments(seed, 2, 3), loopArguments(seed, 17, 21)]],
};

for (const [kind, make] of Object.entries(KINDS))
  test.each(SEEDS.slice(0, Math.ceil(SEEDS.length / (kind === "solver" ? 3 : 8))))(
    `${kind} %i has the reference's bits`,
    async (seed) => {
      const [source, calls] = make(seed);
      const program = await onRanks(source, { schedule: SCHEDULES[seed % 2] });
      for (const [call, args] of calls.entries())
        expect(await program.mismatches(args, rankCounts(seed + call)), `call ${call}\n${source}`).toEqual([]);
    },
  );
