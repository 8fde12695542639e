/** `stencilc bench FILE [NAME=VALUE…]`. */
import { counted } from "../diagnostics/diagnostic.js";
import { EXIT } from "./errors.js";
import { withSource } from "../tools/run/execute.js";
import { openGpu, using } from "../tools/run/gpu.js";
import { parseArguments } from "../tools/run/inputs.js";
import { buildOneKernel } from "./options.js";
import { copyKernels, trafficOf } from "../tools/tune/traffic.js";
import {
  describeCall,
  madeUpArguments,
  medianTimes,
  onDevice,
  programFor,
  showTime,
  startTrial,
} from "../tools/tune/trial.js";
import type { TimingCommand } from "./options.js";

const ROUNDS = 5;

function showBytes(bytes: number): string {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export async function benchCommand(path: string, words: readonly string[], command: TimingCommand): Promise<number> {
  const [built, chosen] = buildOneKernel(path, command);
  const given = parseArguments(chosen.kernel, words);
  const gpu = await openGpu(command.adapter);
  const { device } = gpu;
  await using(gpu, async () => {
    const args = madeUpArguments(device, chosen.kernel, given, command.size);
    const trial = await startTrial(device, programFor(device, built), onDevice(device, chosen.kernel, args));
    const { steps, bytes } = trafficOf(chosen.optimised, args, trial.trips);
    const [copies, copied] = copyKernels(device, bytes);
    const [call, ...copyTimes] = await medianTimes([trial.work, ...copies], ROUNDS);
    const step = call / (steps ?? 1);
    const [bandwidth, copyBandwidth] = [(1000 * bytes) / step, (1000 * copied) / Math.min(...copyTimes)];
    const share = bandwidth / copyBandwidth;
    const lines = [
      `${describeCall(chosen.kernel, args)} on ${gpu.name}`,
      `a call      ${showTime(call)}`,
      ...(steps ? [`a step      ${showTime(step)}, over ${counted(steps, "step")}`] : []),
      `must move   ${showBytes(bytes)} a ${steps ? "step" : "call"}`,
      `bandwidth   ${showBytes(bandwidth)}/s, which is ${Math.round(100 * share)}% of a copy kernel's ${showBytes(copyBandwidth)}/s`,
    ];
    const figures = {
      callSeconds: call / 1000,
      steps,
      stepSeconds: steps && step / 1000,
      bytes,
      bandwidth,
      copyBandwidth,
      share,
    };
    console.log(
      command.json
        ? JSON.stringify({ ok: true, kernel: chosen.kernel.name, adapter: gpu.name, ...figures })
        : lines.join("\n"),
    );
  }).catch((error: unknown) => Promise.reject(withSource(error, chosen)));
  return EXIT.done;
}
