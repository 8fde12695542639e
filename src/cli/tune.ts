/** `stencilc tune FILE [NAME=VALUE…] -o SCHEDULE`. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { gpuProgram } from "../build.js";
import { CompileError, counted } from "../diagnostics/diagnostic.js";
import { defaultSchedule, type Schedule } from "../passes/choices.js";
import { DeviceError, expectAlive } from "../runtime/webgpu/device.js";
import { targetOf, type GpuProgram } from "../runtime/webgpu/load.js";
import type { Target } from "../runtime/host/manifest.js";
import type { Tuning } from "../tuning.js";
import { ToolError } from "../tools/errors.js";
import { EXIT } from "./errors.js";
import { cpuRunner, withSource } from "../tools/run/execute.js";
import { writeFiles } from "../tools/files.js";
import { openGpu, using } from "../tools/run/gpu.js";
import { parseArguments } from "../tools/run/inputs.js";
import { buildOneKernel, readTuning } from "./options.js";
import { search, type Fields } from "../tools/tune/search.js";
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
import type { Trial } from "../tools/tune/trial.js";
import { differences } from "./verify.js";

export interface TuneCommand extends TimingCommand {
  readonly output?: string;
  readonly seconds: number;
}

interface Entrant extends Trial {
  readonly name: string;
}

/** A candidate must take at most this share of the best one's time, in each of two timings. */
const CLEARLY = 0.96;

function changedFields(schedule: Fields, from: Schedule): Fields {
  const isChanged = ([name, value]: [string, unknown]): boolean => String(value) !== String(Reflect.get(from, name));
  return Object.fromEntries(Object.entries(schedule).filter(isChanged));
}

function showFields(fields: Fields): string {
  const show = ([name, value]: [string, unknown]): string =>
    `${name}=${Array.isArray(value) ? value.join("x") : value}`;
  return Object.entries(fields).map(show).join(" ") || "the default";
}

/** The kernels that the file already holds, which are kept. */
function earlierKernels(path: string, target: Target): Tuning["kernels"] {
  const earlier = existsSync(path) ? readTuning(path) : undefined;
  if (!earlier || earlier.target === target) return earlier?.kernels ?? {};
  throw new ToolError(
    "usage",
    `${path} is for the target ${earlier.target}, and this is ${target}`,
    "choose another file with -o",
  );
}

export async function tuneCommand(path: string, words: readonly string[], command: TuneCommand): Promise<number> {
  if (command.arithmetic === "relaxed")
    throw new ToolError("usage", "`tune` checks each candidate's bits, and `relaxed` promises none");
  const [built, chosen] = buildOneKernel(path, command);
  const [{ kernel }, output] = [chosen, command.output ?? `${built.stem}.schedule.json`];
  const given = parseArguments(kernel, words);
  const gpu = await openGpu(command.adapter);
  const [{ device }, target] = [gpu, command.target ?? targetOf(gpu.device)];
  const defaults = defaultSchedule(target, command.arithmetic);
  const [seen, wrong] = [new Set<string>(), new Array<string>()];
  const isNew = ({ shader, manifest }: GpuProgram): boolean =>
    seen.size <
    seen.add(
      createHash("sha256")
        .update(shader + JSON.stringify(manifest))
        .digest("hex"),
    ).size;

  await using(gpu, async () => {
    earlierKernels(output, target);
    const args = madeUpArguments(device, kernel, given, command.size);
    console.error(`${describeCall(kernel, args)} on ${gpu.name}`);
    const [program, deviceArgs] = [programFor(device, built), onDevice(device, kernel, args)];
    const first = await startTrial(device, program, deviceArgs);
    const expected = cpuRunner(built, chosen)(args);
    const [fault] = differences(expected, first.outputs);
    if (fault)
      throw new ToolError(
        "fault",
        `the GPU's bits are wrong before any tuning: ${fault}`,
        "`stencilc verify` tells more",
      );
    isNew(program);

    const enter = async (fields: Fields): Promise<Entrant | undefined> => {
      const [schedule, name] = [{ ...defaults, ...fields }, showFields(changedFields(fields, defaults))];
      try {
        const kernels = [{ ...chosen, schedules: { ...chosen.schedules, [target]: schedule } }];
        const candidate = gpuProgram({ ...built, kernels }, target);
        if (!isNew(candidate)) return undefined;
        const trial = await startTrial(device, candidate, deviceArgs);
        const [difference] = differences(expected, trial.outputs);
        if (!difference) return { ...trial, name };
        trial.destroy();
        wrong.push(name);
        console.error(`warning: ${name} gives wrong bits, which is a fault in stencilc or the driver: ${difference}`);
      } catch (error) {
        if (!(error instanceof CompileError || error instanceof DeviceError)) throw error;
        expectAlive(device);
        console.error(`${name}: left out, since ${error.message}`);
      }
      return undefined;
    };
    const beats = async (best: Entrant, candidate: Entrant): Promise<boolean> => {
      const times = async (rounds: number): Promise<number[]> => medianTimes([best.work, candidate.work], rounds);
      let [old, time] = await times(3);
      if (time <= CLEARLY * old) [old, time] = await times(7);
      console.error(`${showTime(time).padStart(9)} against ${showTime(old).padEnd(9)} ${candidate.name}`);
      return time <= CLEARLY * old;
    };
    const deadline = Date.now() + 1000 * command.seconds;
    const [fields, best] = await search<Entrant>(
      chosen.schedules[target],
      { ...first, name: "" },
      {
        enter,
        beats,
        drop: (loser) => loser.work === first.work || loser.destroy(),
        isOver: () => Date.now() >= deadline,
      },
    );

    const [before, after = before] = await medianTimes([...new Set([first.work, best.work])], 5);
    const schedule = changedFields(fields, defaults);
    const kernels = { ...earlierKernels(output, target), [kernel.name]: schedule };
    const tuning: Tuning = { format: "stencilc-schedule", version: 1, target, adapter: gpu.name, kernels };
    writeFiles(dirname(output), new Map([[basename(output), `${JSON.stringify(tuning, null, 2)}\n`]]));
    const lines = [
      `${kernel.name}: ${showTime(after)}, from ${showTime(before)}, after ${counted(seen.size, "candidate")}: ${showFields(schedule)}`,
      `compile with --schedule ${output}`,
    ];
    const seconds = { before: before / 1000, after: after / 1000 };
    const report = {
      ok: wrong.length === 0,
      file: output,
      adapter: gpu.name,
      schedule,
      candidates: seen.size,
      seconds,
      wrong,
    };
    console.log(command.json ? JSON.stringify(report) : lines.join("\n"));
  }).catch((error: unknown) => Promise.reject(withSource(error, chosen)));
  return wrong.length === 0 ? EXIT.done : EXIT.fault;
}
