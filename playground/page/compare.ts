/** Runs one call on both back ends, and says how their outputs differ. */
import type { Argument } from "../../src/tools/run/runners.js";
import type { Progress } from "../../src/runtime/host/arguments.js";
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import type { Arguments, HashedOutput, Outcome, Source } from "../protocol.js";
import { checkCall, type Call } from "./call.js";
import type { Workers } from "./remote.js";

export type Side = "cpu" | "gpu";

/** The GPU's outcome is absent without WebGPU, and while it is awaited. */
export interface Comparison {
  readonly cpu: Outcome;
  readonly gpu?: Outcome;
}

export interface Trial {
  readonly source: Source;
  readonly kernel: string;
  readonly call: Call;
  /** Each side's arrays, and the scalars that were fed back. They part once `relaxed` outputs are fed back. */
  readonly arrays: Readonly<Record<Side, Arguments>>;
  readonly hasGpu: boolean;
}

export interface Watcher {
  readonly signal: AbortSignal;
  readonly onProgress?: (side: Side, progress?: Progress) => void;
  readonly onCpu?: (cpu: Outcome) => void;
}

export async function arraysFor(workers: Workers, call: Call, signal: AbortSignal): Promise<Trial["arrays"]> {
  checkCall(call);
  const arrays = new Map<string, Argument>();
  for (const formula of call.formulas) arrays.set(formula.name, await workers.cpu.ask("tabulate", formula, { signal }));
  return { cpu: arrays, gpu: arrays };
}

/** The CPU goes first. A worker can be ended in an endless loop, and a shader that is in one hangs the whole GPU. */
export async function compare(workers: Workers, trial: Trial, watcher: Watcher): Promise<Comparison> {
  const { source, kernel, call, arrays, hasGpu } = trial;
  const { signal, onProgress, onCpu } = watcher;
  checkCall(call);
  const run = (side: Side): Promise<Outcome> => {
    onProgress?.(side);
    const job = { source, kernel, args: new Map([...call.scalars, ...arrays[side]]) };
    const options = { signal, onProgress: (progress: Progress) => onProgress?.(side, progress) };
    return workers[side].ask(side === "cpu" ? "runOnCpu" : "runOnGpu", job, options);
  };
  const cpu = await run("cpu");
  if (!hasGpu) return { cpu };
  onCpu?.(cpu);
  return { cpu, gpu: await run("gpu") };
}

/** The GPU's values less the CPU's. It is 0 where they are the same, and NaN where only one is. */
export function gapBetween(cpu: HashedOutput, gpu: HashedOutput): Float64Array {
  const [expected, got] = [valuesOf(cpu.data), valuesOf(gpu.data)];
  return new Float64Array(expected.length).map((_, k) => (Object.is(got[k], expected[k]) ? 0 : got[k] - expected[k]));
}

/** A sentence on how the outputs differ, or undefined if every bit is the same. */
export function differenceOf({ outputs }: Outcome, gpu: Outcome): string | undefined {
  if (outputs.every(({ sha256 }, k) => sha256 === gpu.outputs[k].sha256)) return undefined;
  let differing = 0;
  let all = 0;
  let largest = 0;
  outputs.forEach((output, k) => {
    const [expected, got] = [valuesOf(output.data), valuesOf(gpu.outputs[k].data)];
    all += expected.length;
    for (let at = 0; at < expected.length; at++) {
      if (Object.is(expected[at], got[at])) continue;
      differing++;
      largest = Math.max(largest, Math.abs(got[at] - expected[at]));
    }
  });
  if (differing === 0) return "The values are equal, but the NaNs have other bits.";
  const counts = `${differing.toLocaleString("en")} of ${all.toLocaleString("en")} values differ`;
  return largest > 0 ? `${counts}, by up to ${largest.toExponential(1).replace("-", "−")}.` : `${counts}.`;
}
