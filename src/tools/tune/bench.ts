/** Times a kernel on a device, and compares its bandwidth with that of a kernel that only copies. */
import { gpuProgram } from "../../build.js";
import { targetOf } from "../../runtime/webgpu/device.js";
import type { OneKernel } from "../compile/one-kernel.js";
import type { Arguments } from "../run/runners.js";
import { copyKernels, trafficOf } from "./traffic.js";
import { medianTimes, onDevice, startTrial } from "./trial.js";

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

export async function timeKernel(device: GPUDevice, { built, chosen }: OneKernel, args: Arguments): Promise<Timing> {
  const trial = await startTrial(device, gpuProgram(built, targetOf(device)), onDevice(device, chosen.kernel, args));
  const { steps, bytes } = trafficOf(chosen.optimised, args, trial.iterations);
  const [copies, copiedBytes] = copyKernels(device, bytes);
  const milliseconds = await medianTimes([trial.work, ...copies], ROUNDS);
  const [callSeconds, ...copySeconds] = milliseconds.map((time) => time / 1000);
  const stepSeconds = callSeconds / (steps ?? 1);
  const bandwidth = bytes / stepSeconds;
  const copyBandwidth = copiedBytes / Math.min(...copySeconds);
  const share = bandwidth / copyBandwidth;
  return { callSeconds, steps, stepSeconds: steps && stepSeconds, bytes, bandwidth, copyBandwidth, share };
}
