/** `stencilc run FILE NAME=VALUE… -o DIR`. */
import { printable } from "../diagnostics/render.js";
import { targetOf } from "../runtime/webgpu/device.js";
import { compiledKernel } from "../tools/cache/compiled-kernel.js";
import { cacheFolder } from "../tools/cache/location.js";
import { Cache } from "../tools/cache/store.js";
import type { GoldenReport, Updating } from "../tools/golden/check.js";
import { destroyAfter, lookForGpu, NoAdapter, type OpenGpu } from "../tools/run/gpu.js";
import { parseArguments, requireArguments } from "../tools/run/inputs.js";
import { checkCallGolden, summarise, writeOutputs, type FinishedCall, type Summary } from "../tools/run/results.js";
import { deviceRunner, referenceRunner } from "../tools/run/runners.js";
import { withSource } from "../tools/run/signature.js";
import { compileJob, type SharedOptions } from "./options.js";
import { withProgressBar } from "./progress.js";
import { printNote, type Report } from "./report.js";

export interface RunCommand extends SharedOptions {
  readonly output?: string;
  readonly on?: "cpu" | "gpu";
  readonly png?: boolean;
  readonly golden?: string;
  readonly update?: boolean;
}

/** Undefined if there is no GPU and the command did not ask for one. */
function gpuIfAny(open: () => Promise<OpenGpu>, { on, adapter }: RunCommand): Promise<OpenGpu | undefined> {
  return open().catch((error: unknown) => {
    if (on === "gpu" || adapter !== undefined || !(error instanceof NoAdapter)) throw error;
    printNote(printable(`${error.message}, so this runs on the CPU, which gives the same bits`));
    return undefined;
  });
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
  const openGpu = command.on === "cpu" ? undefined : lookForGpu(command.adapter);
  const folder = cacheFolder(process.env);
  const cache = folder !== undefined && build !== undefined ? new Cache(folder, build) : undefined;
  const kernel = await compiledKernel(compileJob(path, command), cache);
  await report.warn(kernel.warnings);
  const { signature } = kernel;
  const args = parseArguments(signature, words, printNote);
  requireArguments(signature, args);
  const gpu = openGpu && (await gpuIfAny(openGpu, command));
  const outputs = await withProgressBar(async (onProgress) => {
    if (!gpu) return referenceRunner(await kernel.referenceCode(), signature)(args, { onProgress });
    return destroyAfter(gpu, async () => {
      const run = await deviceRunner(gpu.device, await kernel.gpuProgram(targetOf(gpu.device)));
      return run(args, { onProgress });
    });
  }).catch((error: unknown) => Promise.reject(withSource(error, signature)));

  if (command.output !== undefined) await writeOutputs(command.output, outputs, command.png ?? false);
  const summaries = outputs.map(summarise);
  const golden = await againstGolden({ kernel: signature.name, args, outputs }, command);
  return report.result(
    { ok: golden?.ok ?? true, on: gpu ? "gpu" : "cpu", adapter: gpu?.name, outputs: summaries, golden },
    [...summaries.map(summaryLine), ...(golden?.lines ?? []).map(printable)],
  );
}
