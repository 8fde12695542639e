/** Runs a kernel on the reference and another back end, with given or drawn arguments, until they differ. */
import type { Built } from "../../build.js";
import { ArgumentError, KernelError } from "../../runtime/host/arguments.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { ToolError } from "../errors.js";
import { WORDS, type Executor } from "../executors/executor.js";
import { cpuRunner } from "../run/execute.js";
import { missingParameters } from "../run/inputs.js";
import type { Arguments, Output } from "../run/runners.js";
import { drawArguments } from "../run/samples.js";
import { signatureOf, withSource } from "../run/signature.js";
import { showArguments } from "../show.js";
import { mismatchesOf, mismatchOf } from "./mismatches.js";
import { firstDifference, type FirstDifference } from "./narrowing.js";
import { TimedOut, withTimeLimit } from "./time-limit.js";

export interface TrialOptions {
  readonly seed: number;
  readonly repeat?: number;
  readonly onNote: (note: string) => void;
}

export interface Trials {
  /** How many runs gave the same bits, failed on both back ends, and took the CPU too long. */
  readonly tally: Readonly<Record<"compared" | "failed" | "skipped", number>>;
  /** Lines that describe the run in which the back ends differed. Empty if there was none. */
  readonly mismatches: readonly string[];
  readonly firstDifference?: FirstDifference;
  /** The arguments of the runs that gave results, and in which every drawn value was moderate. */
  readonly tameCalls: readonly Arguments[];
}

const DEFAULT_TRIALS = 12;

/** The first trials draw moderate values, and later ones extreme values too. */
const TAME_TRIALS = 2;

/** Drawn inputs may keep a `while` from ever ending. */
const TIMEOUT_MS = 5000;

type Outcome = Output[] | KernelError | ArgumentError;

function asOutcome(error: unknown): Outcome {
  if (error instanceof KernelError || error instanceof ArgumentError) return error;
  throw error;
}

/** Undefined if the run takes longer than `timeout` milliseconds. */
function outcomeWithin(timeout: number | undefined, run: () => Output[]): Outcome | undefined {
  try {
    return withTimeLimit(timeout, run);
  } catch (error) {
    return error instanceof TimedOut ? undefined : asOutcome(error);
  }
}

function compareOutcomes(cpu: Outcome, tested: Outcome, kind: Executor["kind"]): string[] {
  if (tested instanceof ArgumentError && Array.isArray(cpu)) throw tested;
  if (Array.isArray(cpu))
    return Array.isArray(tested)
      ? mismatchesOf(cpu, tested, kind)
      : [`only ${WORDS[kind].subject} fails: ${tested.message}`];
  return Array.isArray(tested) ? [`only the CPU fails: ${cpu.message}`] : [];
}

function differingOutputs(cpu: Outcome, tested: Outcome): string[] {
  if (!Array.isArray(cpu) || !Array.isArray(tested)) return [];
  return cpu.filter((output, k) => mismatchOf(output, tested[k])).map(({ name }) => name);
}

/** Drawn arrays are small, and should still reach the shaders, threads and time skewing that large ones take. */
function withTilesForSmallArrays(built: Built): Built {
  const kernels = built.kernels.map((kernel) => {
    const { gpu, software, native } = kernel.schedules;
    const small = Math.min(gpu.small, software.small);
    return { ...kernel, schedules: { software, gpu: { ...gpu, small }, native: { ...native, small: 0, cache: 16 } } };
  });
  return { ...built, kernels };
}

/** Throws if no run gives results to compare. */
export async function runTrials(
  executor: Executor,
  { built, chosen }: OneKernel,
  given: Arguments,
  { seed, repeat, onNote }: TrialOptions,
): Promise<Trials> {
  const signature = signatureOf(chosen.kernel);
  const draws = missingParameters(signature, given).length > 0;
  const onCpu = cpuRunner(built, chosen);
  const onTested = await executor.runner(draws ? withTilesForSmallArrays(built) : built);
  const fixedOutcome = draws ? undefined : outcomeWithin(undefined, () => onCpu(given));
  const tally = { compared: 0, failed: 0, skipped: 0 };
  const tameCalls: Arguments[] = [];
  let failure: Error | undefined;
  for (let trial = 0; trial < (repeat ?? (draws ? DEFAULT_TRIALS : 1)); trial++) {
    const args = drawArguments(chosen.kernel, given, seed, trial);
    const expected = fixedOutcome ?? outcomeWithin(TIMEOUT_MS, () => onCpu(args));
    if (!expected) {
      tally.skipped++;
      continue;
    }
    if (!Array.isArray(expected)) failure ??= expected;
    else if (trial < (draws ? TAME_TRIALS : 1)) tameCalls.push(args);
    const got = await onTested(args).catch(asOutcome);
    const lines = compareOutcomes(expected, got, executor.kind);
    if (lines.length > 0) {
      const heading = `run ${trial + 1}${args.size > 0 ? ` (${showArguments(args).join(" ")})` : ""}:`;
      const outputs = differingOutputs(expected, got);
      return {
        tally,
        tameCalls,
        mismatches: [heading, ...lines.map((line) => `  ${line}`)],
        firstDifference: await firstDifference(built, args, outputs, executor),
      };
    }
    tally[Array.isArray(expected) ? "compared" : "failed"]++;
  }
  if (tally.compared > 0) return { tally, tameCalls, mismatches: [] };
  if (draws) onNote("no drawn inputs gave a result to compare; give the inputs that need particular values");
  throw failure ? withSource(failure, signature) : new ToolError("fault", `no run ended within ${TIMEOUT_MS / 1000} s`);
}
