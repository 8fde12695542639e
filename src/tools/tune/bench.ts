/** Times a kernel, and compares its bandwidth with that of a kernel that only copies. */
import type { OneKernel } from "../compile/one-kernel.js";
import type { Executor } from "../executors/executor.js";
import type { Arguments } from "../run/runners.js";
import { trafficOf } from "./traffic.js";
import { medianTimes } from "./trial.js";

export interface Timing {
  readonly callSeconds: number;
  /** Both are set for a kernel with one time loop. `bytes` is then for one step. */
  readonly steps?: number;
  readonly stepSeconds?: number;
  /** What the kernel must move, however it is scheduled. */
  readonly bytes: number;
  /** In bytes a second. */
  readonly bandwidth: number;
  readonly copyBandwidth: number;
  /** `bandwidth` over `copyBandwidth`. */
  readonly share: number;
}

const ROUNDS = 5;

export async function timeKernel(executor: Executor, { built, chosen }: OneKernel, args: Arguments): Promise<Timing> {
  const trial = await executor.withArguments(args)(built).start();
  const { steps, bytes } = trafficOf(chosen.optimised, args, trial.iterations);
  const [copies, copiedBytes] = await executor.copies(bytes);
  const milliseconds = await medianTimes([trial.work, ...copies], ROUNDS);
  const [callSeconds, ...copySeconds] = milliseconds.map((time) => time / 1000);
  const stepSeconds = callSeconds / (steps ?? 1);
  const bandwidth = bytes / stepSeconds;
  const copyBandwidth = copiedBytes / Math.min(...copySeconds);
  const share = bandwidth / copyBandwidth;
  return { callSeconds, steps, stepSeconds: steps && stepSeconds, bytes, bandwidth, copyBandwidth, share };
}
