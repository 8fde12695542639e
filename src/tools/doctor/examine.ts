/** Runs an example on a device: its bits against the reference's, and its time against that of inexact arithmetic. */
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { targetOf } from "../../runtime/webgpu/device.js";
import { buildOneKernel, type OneKernel } from "../compile/one-kernel.js";
import { reasonOf } from "../errors.js";
import type { Executor } from "../executors/executor.js";
import { gpuExecutor } from "../executors/gpu.js";
import type { Arguments } from "../run/runners.js";
import { timeKernel, type Timing } from "../tune/bench.js";
import { madeUpArguments } from "../tune/trial.js";
import { runTrials } from "../verify/trials.js";
import { EXAMPLES } from "./examples.js";

export interface ExampleTiming extends Timing {
  readonly size: number;
  /** A call under `--arithmetic relaxed`. */
  readonly relaxedSeconds: number;
}

export interface ExampleReport {
  readonly name: string;
  /** The runs that gave the reference's bits. */
  readonly compared: number;
  /** Lines that say how the bits differ, or what went wrong. Empty if all is well. */
  readonly problems: readonly string[];
  readonly timing?: ExampleTiming;
}

/** One for each kind of value that is drawn: tame, of both signs, of all magnitudes, and beside underflow. */
const RUNS = 4;

function built(name: string, arithmetic: Arithmetic): OneKernel {
  const { text, kernel } = EXAMPLES[name];
  const read = (path: string): string | undefined => EXAMPLES[path.replace(/\.stc$/, "")]?.text;
  return buildOneKernel({ text, options: { path: `${name}.stc`, read, kernel, arithmetic } });
}

async function timed(
  executor: Executor,
  name: string,
  exact: OneKernel,
  given: Arguments,
  size: number,
): Promise<ExampleTiming> {
  const args = madeUpArguments(executor, exact.chosen.kernel, given, String(size));
  const timing = await timeKernel(executor, exact, args);
  const relaxed = await timeKernel(executor, built(name, "relaxed"), args);
  return { size, ...timing, relaxedSeconds: relaxed.callSeconds };
}

/** A failure is a part of the report, so that the other examples still run. */
export async function examineExample(device: GPUDevice, name: string): Promise<ExampleReport> {
  const { scalars = {}, sizes } = EXAMPLES[name];
  const given = new Map(Object.entries(scalars));
  const executor = gpuExecutor({ device, name: device.adapterInfo.device });
  let compared = 0;
  try {
    const kernel = built(name, "auto");
    const { tally, mismatches } = await runTrials(executor, kernel, given, { seed: 1, repeat: RUNS, onNote: () => {} });
    compared = tally.compared;
    if (mismatches.length > 0 || !sizes) return { name, compared, problems: mismatches };
    return {
      name,
      compared,
      problems: [],
      timing: await timed(executor, name, kernel, given, sizes[targetOf(device)]),
    };
  } catch (error) {
    return { name, compared, problems: [reasonOf(error)] };
  }
}
