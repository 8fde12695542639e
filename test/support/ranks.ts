// Builds a program for MPI, and runs it on some ranks. MPICC and MPIEXEC choose another MPI than Debian's MPICH.
import { MPI } from "../../scripts/toolchains.js";
import { ranksBuild, ranksProgram } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { buildOneKernel } from "../../src/tools/compile/one-kernel.js";
import { readIncluded } from "../../src/tools/files.js";
import { buildForRanks } from "../../src/tools/native/compiler.js";
import { runOnRanks } from "../../src/tools/native/ranks.js";
import { cpuRunner } from "../../src/tools/run/execute.js";
import { signatureOf } from "../../src/tools/run/signature.js";
import { mismatch, scratch } from "./harness.js";
import { EAGER, failureOf, outcomeOf } from "./native.js";

/** Unoptimised code builds several times sooner. */
export const MPI_ENVIRONMENT = { ...MPI, CFLAGS: "-O0", ...process.env };

/** Successive cases take turns at the numbers of ranks. With THOROUGH, each takes them all. */
export const rankCounts = (turn) => (process.env.THOROUGH ? [1, 2, 3, 7] : [[3], [7], [1, 2]][turn % 3]);

/** A program whose every array is cut, however small, unless `run` is given other words. */
export async function onRanks(text, given = {}, settings = {}) {
  const options = { path: "test.stc", read: readIncluded, ...given, schedule: { ...EAGER, ...given.schedule } };
  const loaded = loadProgram(text, options);
  const built = ranksBuild(loaded, options);
  const [chosen] = built.kernels;
  const { source, failures } = ranksProgram(built, chosen, loaded, options);
  const signature = { ...signatureOf(chosen.kernel), failures };
  const environment = { ...MPI_ENVIRONMENT, ...settings, STENCILC_CACHE: scratch() };
  const program = await buildForRanks(source, environment);
  const plain = buildOneKernel({ text, options });
  const reference = cpuRunner(plain.built, plain.chosen);
  const cpu = async (args) => outcomeOf(reference(new Map(Object.entries(args))));
  const run = (args, ranks, words = ["--whole-below", "0"]) =>
    runOnRanks(program, signature, new Map(Object.entries(args)), { ranks, words, environment }).then(
      outcomeOf,
      failureOf,
    );
  /** How the results on each number of ranks differ from the reference's. */
  const mismatches = async (args, counts, words) => {
    const expected = await cpu(args).catch(failureOf);
    const found = [];
    for (const ranks of counts) {
      const outcome = await run(args, ranks, words);
      const difference = mismatch(outcome, expected) ?? (outcome.error === expected.error ? undefined : outcome.error);
      if (difference) found.push(`on ${ranks} ranks, ${difference}`);
    }
    return found;
  };
  return { kernel: plain.chosen.kernel, cpu, run, mismatches };
}
