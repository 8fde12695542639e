/** `stencilc run FILE NAME=VALUE… -o DIR`. */
import { printable } from "../diagnostics/render.js";
import { compiledKernel } from "../tools/cache/compiled-kernel.js";
import { cacheFolder } from "../tools/cache/location.js";
import { Cache } from "../tools/cache/store.js";
import type { CompileJob } from "../tools/compile/job.js";
import type { GoldenReport, Updating } from "../tools/golden/check.js";
import { wantedAdapter } from "../tools/run/adapters.js";
import { chooseBackEnd, type Choice, type Wishes } from "../tools/run/choose.js";
import { lookForGpu, openGpu } from "../tools/run/gpu.js";
import { parseArguments, requireArguments } from "../tools/run/inputs.js";
import { checkCallGolden, summarise, writeOutputs, type FinishedCall, type Summary } from "../tools/run/results.js";
import { withSource } from "../tools/run/signature.js";
import { compileJob, type SharedOptions } from "./options.js";
import { withProgressBar } from "./progress.js";
import { printNote, type Report } from "./report.js";

export interface RunCommand extends SharedOptions {
  readonly output?: string;
  readonly on?: Choice["on"];
  readonly threads?: number;
  /** Whether an option was given that means nothing to native code. */
  readonly concernsGpu?: boolean;
  readonly png?: boolean;
  readonly golden?: string;
  readonly update?: boolean;
}

function wishOf({ on, adapter, threads, concernsGpu }: RunCommand, { options: { tuning } }: CompileJob): Wishes["on"] {
  if (on) return on;
  if (adapter !== undefined) return "gpu";
  if (threads !== undefined || tuning?.target === "native") return "native";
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

export async function runCommand(
  path: string,
  words: readonly string[],
  command: RunCommand,
  report: Report,
  build?: string,
): Promise<number> {
  const job = compileJob(path, command);
  const on = wishOf(command, job);
  const looking = on === "cpu" || on === "native" ? undefined : lookForGpu(command.adapter);
  const folder = cacheFolder(process.env);
  const cache = folder !== undefined && build !== undefined ? new Cache(folder, build) : undefined;
  const kernel = await compiledKernel(job, cache);
  await report.warn(kernel.warnings);
  const { signature } = kernel;
  const args = await parseArguments(signature, words, printNote);
  requireArguments(signature, args);
  const onNote = (note: string): void => printNote(printable(note));
  const choice = await chooseBackEnd(kernel, { on, threads: command.threads, openGpu: looking ?? openGpu, onNote });
  const outputs = await withProgressBar((onProgress) => choice.run(args, { onProgress })).catch((error: unknown) =>
    Promise.reject(withSource(error, signature)),
  );

  if (command.output !== undefined) await writeOutputs(command.output, outputs, command.png ?? false);
  const summaries = outputs.map(summarise);
  const golden = await againstGolden({ kernel: signature.name, args, outputs }, command);
  return report.result({ ok: golden?.ok ?? true, on: choice.on, adapter: choice.adapter, outputs: summaries, golden }, [
    ...summaries.map(summaryLine),
    ...(golden?.lines ?? []).map(printable),
  ]);
}
