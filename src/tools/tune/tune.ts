/** Finds a kernel's fastest schedule on a device. Each candidate must give the reference's bits. */
import { createHash } from "node:crypto";
import { gpuProgram } from "../../build.js";
import { CompileError } from "../../diagnostics/diagnostic.js";
import { defaultSchedule, type Schedule } from "../../passes/choices.js";
import type { Target } from "../../runtime/host/manifest.js";
import { DeviceError, expectAlive } from "../../runtime/webgpu/device.js";
import { targetOf } from "../../runtime/webgpu/device.js";
import type { GpuProgram } from "../../runtime/webgpu/load.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { ToolError } from "../errors.js";
import { cpuRunner } from "../run/execute.js";
import type { Arguments } from "../run/runners.js";
import { mismatchesOf } from "../verify/mismatches.js";
import { search, type Fields } from "./search.js";
import { medianTimes, onDevice, showTime, startTrial, type Trial } from "./trial.js";

export interface TuneOptions {
  readonly target: Target;
  /** No candidate is started after this long. */
  readonly seconds: number;
  /** Takes a line about each candidate. */
  readonly log: (line: string) => void;
}

export interface Tuned {
  /** The fields of the best schedule that differ from the default. */
  readonly schedule: Fields;
  readonly candidates: number;
  /** The time of a call with the first schedule and with the best. */
  readonly seconds: { readonly before: number; readonly after: number };
  /** The candidates that gave wrong bits. */
  readonly wrong: readonly string[];
}

interface Candidate extends Trial {
  readonly name: string;
}

/** To win, a candidate must take at most this share of the best one's time, in each of two timings. */
const WINNING_SHARE = 0.96;

function changedFields(schedule: Fields, from: Schedule): Fields {
  const isChanged = ([name, value]: [string, unknown]): boolean => String(value) !== String(Reflect.get(from, name));
  return Object.fromEntries(Object.entries(schedule).filter(isChanged));
}

export function showFields(fields: Fields): string {
  const show = ([name, value]: [string, unknown]): string =>
    `${name}=${Array.isArray(value) ? value.join("x") : value}`;
  return Object.entries(fields).map(show).join(" ") || "the default";
}

function hashOfProgram({ shader, manifest }: GpuProgram): string {
  return createHash("sha256").update(shader).update(JSON.stringify(manifest)).digest("hex");
}

export async function tune(
  device: GPUDevice,
  { built, chosen }: OneKernel,
  args: Arguments,
  { target, seconds, log }: TuneOptions,
): Promise<Tuned> {
  const defaults = defaultSchedule(target);
  const firstProgram = gpuProgram(built, targetOf(device));
  const deviceArgs = onDevice(device, chosen.kernel, args);
  const first = await startTrial(device, firstProgram, deviceArgs);
  const expected = cpuRunner(built, chosen)(args);
  const [fault] = mismatchesOf(expected, first.outputs);
  if (fault)
    throw new ToolError(
      "fault",
      `the GPU's bits are wrong before any tuning: ${fault}`,
      "`stencilc verify` tells more",
    );
  const tried = new Set([hashOfProgram(firstProgram)]);
  const wrong: string[] = [];

  const enter = async (fields: Fields): Promise<Candidate | undefined> => {
    const name = showFields(changedFields(fields, defaults));
    const schedules = { ...chosen.schedules, [target]: { ...defaults, ...fields } };
    try {
      const program = gpuProgram({ ...built, kernels: [{ ...chosen, schedules }] }, target);
      const hash = hashOfProgram(program);
      if (tried.has(hash)) return undefined;
      tried.add(hash);
      const trial = await startTrial(device, program, deviceArgs);
      const [mismatch] = mismatchesOf(expected, trial.outputs);
      if (!mismatch) return { ...trial, name };
      trial.destroy();
      wrong.push(name);
      log(`warning: ${name} gives wrong bits, which is a fault in stencilc or the driver: ${mismatch}`);
    } catch (error) {
      if (!(error instanceof CompileError || error instanceof DeviceError)) throw error;
      expectAlive(device);
      log(`${name}: left out, since ${error.message}`);
    }
    return undefined;
  };
  const beats = async (best: Candidate, candidate: Candidate): Promise<boolean> => {
    const times = (rounds: number): Promise<number[]> => medianTimes([best.work, candidate.work], rounds);
    let [bestTime, time] = await times(3);
    if (time <= WINNING_SHARE * bestTime) [bestTime, time] = await times(7);
    log(`${showTime(time).padStart(9)} against ${showTime(bestTime).padEnd(9)} ${candidate.name}`);
    return time <= WINNING_SHARE * bestTime;
  };
  // The first trial is kept, to be timed against the winner at the end.
  const drop = (loser: Candidate): void => {
    if (loser.work !== first.work) loser.destroy();
  };
  const deadline = Date.now() + 1000 * seconds;
  const contest = { enter, beats, drop, isOver: () => Date.now() >= deadline };
  const [fields, best] = await search<Candidate>(chosen.schedules[target], { ...first, name: "" }, contest);

  const [before, after = before] = await medianTimes([...new Set([first.work, best.work])], 5);
  return {
    schedule: changedFields(fields, defaults),
    candidates: tried.size,
    seconds: { before: before / 1000, after: after / 1000 },
    wrong,
  };
}
