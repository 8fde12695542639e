/** `stencilc run FILE NAME=VALUE… -o DIR`. */
import { rmSync } from "node:fs";
import { printable } from "../diagnostics/render.js";
import { isStateName } from "../passes/resume/names.js";
import { KernelError } from "../runtime/host/arguments.js";
import { compiledKernel } from "../tools/cache/compiled-kernel.js";
import { cacheFolder } from "../tools/cache/location.js";
import { Cache } from "../tools/cache/store.js";
import type { CompileJob } from "../tools/compile/job.js";
import type { GoldenReport, Updating } from "../tools/golden/check.js";
import { reasonOf } from "../tools/errors.js";
import { identityOf, type Identity } from "../tools/long-runs/identity.js";
import { Stopped } from "../tools/long-runs/keeper.js";
import type { Snapshots } from "../tools/long-runs/snapshots.js";
import { removeState } from "../tools/long-runs/state-folder.js";
import { wantedAdapter } from "../tools/run/adapters.js";
import { chooseBackEnd, type Choice, type Wishes } from "../tools/run/choose.js";
import { lookForGpu, openGpu } from "../tools/run/gpu.js";
import { parseArguments, requireArguments } from "../tools/run/inputs.js";
import { checkCallGolden, summarise, writeOutputs, type FinishedCall, type Summary } from "../tools/run/results.js";
import type { Output } from "../tools/run/runners.js";
import { withSource } from "../tools/run/signature.js";
import { compileJob, type SharedOptions } from "./options.js";
import { LongRun, type LongRunOptions } from "./long-run.js";
import { EXIT, printNote, type Report } from "./report.js";

export interface RunCommand extends SharedOptions, LongRunOptions {
  readonly format?: "npy" | "nc";
  readonly on?: Choice["on"];
  readonly threads?: number;
  readonly ranks?: number;
  /** Whether an option was given that means nothing to native code. */
  readonly concernsGpu?: boolean;
  readonly png?: boolean;
  readonly golden?: string;
  readonly update?: boolean;
}

interface PreparedRun {
  readonly snapshots: Snapshots;
  readonly where: Pick<Choice, "on" | "adapter">;
  readonly start: () => Promise<Output[]>;
}

const note = (text: string): void => printNote(printable(text));

function wishOf(
  { on, adapter, threads, ranks, concernsGpu }: RunCommand,
  { options: { tuning } }: CompileJob,
): Wishes["on"] {
  if (on) return on;
  if (adapter !== undefined) return "gpu";
  if (threads !== undefined || ranks !== undefined || tuning?.target === "native") return "native";
  return concernsGpu || tuning || wantedAdapter() ? "notNative" : "any";
}

function summaryLine({ name, type, shape, min, max, nans, sha256 }: Summary): string {
  const range =
    [...(min === undefined ? [] : [`${min} to ${max}`]), ...(nans > 0 ? [`${nans} NaN`] : [])].join(", ") || "empty";
  return `${name}  ${shape.length === 0 ? `${type}  ${min ?? "NaN"}` : `${type}[${shape.join(", ")}]  ${range}`}  sha256 ${sha256}`;
}

function updatingOf({ update, arithmetic }: RunCommand): Updating {
  // A golden from `relaxed` would hold on no other device.
  if (arithmetic === "relaxed") return "none";
  if (update) return "all";
  return ["", "0", "false"].includes(process.env.CI?.toLowerCase() ?? "") ? "new" : "none";
}

async function againstGolden(call: FinishedCall, command: RunCommand): Promise<GoldenReport | undefined> {
  if (command.golden === undefined) return undefined;
  const golden = await checkCallGolden(command.golden, call, updatingOf(command));
  return golden.ok ? golden : { ...golden, lines: [...golden.lines, "if these outputs are right, add --update"] };
}

/** Only a run that has succeeded replaces all of an earlier run's snapshots. */
async function finishSnapshots(snapshots: Snapshots, { png }: RunCommand, hasSucceeded: boolean): Promise<void> {
  const leftovers = snapshots.leftovers();
  if (hasSucceeded) for (const path of leftovers) rmSync(path);
  const which = `${leftovers[0]}${leftovers.length > 1 ? ` and ${leftovers.length - 1} more` : ""}`;
  if (leftovers.length > 0)
    note(
      `an earlier run had saved further snapshots, which are ${hasSucceeded ? "now removed" : "still there"}: ${which}`,
    );
  if (png) await snapshots.draw();
}

/** The state goes last but for the snapshots' own files, so a run that is killed here can still be resumed. */
async function writeResults(
  call: FinishedCall,
  snapshots: Snapshots,
  identify: () => Identity,
  command: RunCommand,
): Promise<void> {
  const { output, state, format, png = false } = command;
  const series = format === "nc" ? snapshots.series() : [];
  if (output !== undefined) {
    await finishSnapshots(snapshots, command, true);
    const whole =
      format === "nc"
        ? (await import("../tools/long-runs/netcdf-output.js")).netCdfOutput(call, series, identify())
        : undefined;
    await writeOutputs(output, call.outputs, png, whole && [`${call.kernel}.nc`, whole]);
    for (const name of whole ? snapshots.counts.keys() : [])
      if (!series.some((it) => it.name === name))
        note(`the snapshots of \`${name}\` stay as .npy files, since some are missing or have another type or shape`);
  }
  if (state !== undefined) removeState(state);
  for (const it of series) snapshots.remove(it);
}

export async function runCommand(
  path: string,
  words: readonly string[],
  command: RunCommand,
  report: Report,
  build?: string,
): Promise<number> {
  const { ranks } = command;
  const form = command.state === undefined && ranks === undefined ? "watched" : "resumable";
  const job: CompileJob = { ...compileJob(path, command), form };
  const on = wishOf(command, job);
  const looking = on === "cpu" || on === "native" ? undefined : lookForGpu(command.adapter);
  const folder = cacheFolder(process.env);
  const cache = folder !== undefined && build !== undefined ? new Cache(folder, build) : undefined;
  const kernel = await compiledKernel(job, cache);
  await report.warn(kernel.warnings);
  const { signature } = kernel;
  const declared = { ...signature, parameters: signature.parameters.filter(({ name }) => !isStateName(name)) };
  // These record the arguments' hashes, which are of the elements as converted.
  const hashesArguments = command.golden !== undefined || command.state !== undefined || command.format === "nc";
  const args = await parseArguments(declared, words, printNote, !hashesArguments);
  requireArguments(declared, args);
  let identity: Identity | undefined;
  const identify = (): Identity => (identity ??= identityOf(job, kernel.texts, declared, args));

  async function inOneProcess(): Promise<PreparedRun> {
    const run = new LongRun(command, signature, args, identify, note);
    const choice = await chooseBackEnd(kernel, {
      on,
      threads: command.threads,
      openGpu: looking ?? openGpu,
      onNote: note,
    });
    return { snapshots: run.snapshots, where: { on: choice.on, adapter: choice.adapter }, start: () => run.on(choice) };
  }

  async function onRanks(count: number): Promise<PreparedRun> {
    const run = new (await import("./ranks.js")).RunOnRanks({ ...command, ranks: count });
    return { snapshots: run.snapshots, where: { on: "native" }, start: () => run.call(kernel, args) };
  }

  const { snapshots, where, start } = await (ranks === undefined ? inOneProcess() : onRanks(ranks));
  let outputs: Output[];
  try {
    outputs = await start();
  } catch (error) {
    if (error instanceof KernelError)
      await finishSnapshots(snapshots, command, false).catch((it: unknown) => note(reasonOf(it)));
    if (!(error instanceof Stopped)) throw withSource(error, signature);
    note(error.message);
    await report.result({ ok: false, stopped: error.signal }, []);
    process.kill(process.pid, error.signal);
    return EXIT.fault;
  }

  const call = { kernel: signature.name, args, outputs };
  await writeResults(call, snapshots, identify, command);
  const summaries = outputs.map(summarise);
  const golden = await againstGolden(call, command);
  return report.result({ ok: golden?.ok ?? true, ...where, outputs: summaries, golden }, [
    ...summaries.map(summaryLine),
    ...(golden?.lines ?? []).map(printable),
  ]);
}
