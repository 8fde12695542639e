/** Finds a kernel's fastest schedule. Each candidate must give the reference's bits. */
import { CompileError } from "../../diagnostics/diagnostic.js";
import { defaultSchedule, type Schedule, type ScheduleTarget } from "../../passes/choices.js";
import { DeviceError } from "../../runtime/webgpu/device.js";
import { digest } from "../cache/store.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { ToolError } from "../errors.js";
import { WORDS, type Executor, type Trial } from "../executors/executor.js";
import { cpuRunner } from "../run/execute.js";
import type { Arguments } from "../run/runners.js";
import { mismatchesOf } from "../verify/mismatches.js";
import { MOVES, search, type Fields } from "./search.js";
import { medianTimes, showTime } from "./trial.js";

export interface TuneOptions {
  readonly target: ScheduleTarget;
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

interface Entrant extends Trial {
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

export async function tune(
  executor: Executor,
  { built, chosen }: OneKernel,
  args: Arguments,
  { target, seconds, log }: TuneOptions,
): Promise<Tuned> {
  const defaults = defaultSchedule(target);
  const generate = executor.withArguments(args);
  const firstProgram = generate(built);
  const first = await firstProgram.start();
  const expected = cpuRunner(built, chosen)(args);
  const [fault] = mismatchesOf(expected, first.outputs, executor.kind);
  if (fault)
    throw new ToolError(
      "fault",
      `${WORDS[executor.kind].subject}'s bits are wrong before any tuning: ${fault}`,
      "`stencilc verify` tells more",
    );
  const tried = new Set([digest(firstProgram.code)]);
  const wrong: string[] = [];

  const enter = async (fields: Fields): Promise<Entrant | undefined> => {
    const name = showFields(changedFields(fields, defaults));
    const schedules = { ...chosen.schedules, [target]: { ...defaults, ...fields } };
    try {
      const program = generate({ ...built, kernels: [{ ...chosen, schedules }] });
      const hash = digest(program.code);
      if (tried.has(hash)) return undefined;
      tried.add(hash);
      const trial = await program.start();
      const [mismatch] = mismatchesOf(expected, trial.outputs, executor.kind);
      if (!mismatch) return { ...trial, name };
      trial.destroy();
      wrong.push(name);
      log(
        `warning: ${name} gives wrong bits, which is a fault in stencilc or ${executor.kind === "gpu" ? "the driver" : "the C compiler"}: ${mismatch}`,
      );
    } catch (error) {
      if (!(error instanceof CompileError || error instanceof DeviceError)) throw error;
      executor.expectAlive();
      log(`${name}: left out, since ${error.message}`);
    }
    return undefined;
  };
  const beats = async (best: Entrant, candidate: Entrant): Promise<boolean> => {
    const times = (rounds: number): Promise<number[]> => medianTimes([best.work, candidate.work], rounds);
    let [bestTime, time] = await times(3);
    if (time <= WINNING_SHARE * bestTime) [bestTime, time] = await times(7);
    log(`${showTime(time).padStart(9)} against ${showTime(bestTime).padEnd(9)} ${candidate.name}`);
    return time <= WINNING_SHARE * bestTime;
  };
  // The first trial is kept, to be timed against the winner at the end.
  const drop = (loser: Entrant): void => {
    if (loser.work !== first.work) loser.destroy();
  };
  const deadline = Date.now() + 1000 * seconds;
  const contest = { enter, beats, drop, isOver: () => Date.now() >= deadline };
  const [fields, best] = await search<Entrant>(
    chosen.schedules[target],
    { ...first, name: "" },
    contest,
    MOVES[executor.kind],
  );

  const [before, after = before] = await medianTimes([...new Set([first.work, best.work])], 5);
  return {
    schedule: changedFields(fields, defaults),
    candidates: tried.size,
    seconds: { before: before / 1000, after: after / 1000 },
    wrong,
  };
}
