/** `stencilc run FILE NAME=VALUE… -o DIR`. */
import { showNumber } from "../tools/show.js";
import { printable } from "../diagnostics/render.js";
import { showShape } from "../runtime/host/arguments.js";
import { valuesOf } from "../runtime/numerics/formats.js";
import { EXIT } from "./errors.js";
import { cpuRunner, gpuRunner, withSource, type Output } from "../tools/run/execute.js";
import { writeFiles, type Contents } from "../tools/files.js";
import { hashOf, type Origin } from "../tools/golden/store.js";
import { checkGolden, type GoldenReport, type Updating } from "../tools/golden/check.js";
import { NoAdapter, openGpu, using, type OpenGpu } from "../tools/run/gpu.js";
import { parseArguments, requireArguments, type Argument } from "../tools/run/inputs.js";
import { bytesOf, encodeNpy } from "../tools/arrays/npy.js";
import { buildOneKernel, type SharedOptions } from "./options.js";
import { withProgressBar } from "./progress.js";

export { showNumber };

export interface RunCommand extends SharedOptions {
  readonly output?: string;
  readonly on?: "cpu" | "gpu";
  readonly png?: boolean;
  readonly golden?: string;
  readonly update?: boolean;
}

async function chooseGpu({ on, adapter }: RunCommand): Promise<OpenGpu | undefined> {
  if (on === "cpu") return undefined;
  return openGpu(adapter).catch((error: unknown) => {
    if (on === "gpu" || adapter !== undefined || !(error instanceof NoAdapter)) throw error;
    console.error("note: there is no GPU adapter, so this runs on the CPU, which gives the same bits");
    return undefined;
  });
}

interface Summary extends Pick<Output, "name" | "type" | "shape"> {
  /** As text, since JSON has no infinities. Absent where there is no number. */
  readonly min?: string;
  readonly max?: string;
  readonly nans: number;
  readonly sha256: string;
}

function summarise(output: Output): Summary {
  const { name, type, shape } = output;
  const data = valuesOf(output.data);
  let [low, high, nans] = [Infinity, -Infinity, 0];
  for (let k = 0; k < data.length; k++) {
    if (Number.isNaN(data[k])) nans++;
    else [low, high] = [Math.min(low, data[k]), Math.max(high, data[k])];
  }
  const range = nans < data.length && { min: showNumber(type, low), max: showNumber(type, high) };
  return { name, type, shape, ...range, nans, sha256: hashOf(bytesOf(output)) };
}

function summaryLine({ name, type, shape, min, max, nans, sha256 }: Summary): string {
  const range =
    [...(min === undefined ? [] : [`${min} to ${max}`]), ...(nans > 0 ? [`${nans} NaN`] : [])].join(", ") || "empty";
  return `${name}  ${shape.length === 0 ? `${type}  ${min ?? "NaN"}` : `${type}[${shape.join(", ")}]  ${range}`}  sha256 ${sha256}`;
}

function updatingOf({ update }: RunCommand): Updating {
  if (update) return "all";
  return ["", "0", "false"].includes(process.env.CI?.toLowerCase() ?? "") ? "new" : "none";
}

function againstGolden(folder: string, outputs: readonly Output[], origin: Origin, command: RunCommand): GoldenReport {
  const stored = outputs.map((output) => ({ name: output.name, bytes: encodeNpy(output.type, output) }));
  // A golden from `relaxed` would hold on no other device.
  const report = checkGolden(folder, stored, command.arithmetic === "relaxed" ? "none" : updatingOf(command), origin);
  return report.ok ? report : { ...report, lines: [...report.lines, "if these outputs are right, add --update"] };
}

function originOf(kernel: string, args: ReadonlyMap<string, Argument>): Origin {
  const show = (value: Argument): string =>
    typeof value === "object" ? `${showShape(value.shape)} sha256 ${hashOf(bytesOf(value))}` : String(value);
  return { kernel, arguments: Object.fromEntries([...args].map(([name, value]) => [name, show(value)]).sort()) };
}

export async function runCommand(path: string, words: readonly string[], command: RunCommand): Promise<number> {
  const [built, kernel] = buildOneKernel(path, command);
  const args = parseArguments(kernel.kernel, words);
  requireArguments(kernel.kernel, args);
  const gpu = await chooseGpu(command);
  const outputs = await withProgressBar((onProgress) =>
    gpu
      ? using(gpu, async () => (await gpuRunner(gpu.device, built))(args, { onProgress }))
      : cpuRunner(built, kernel)(args, { onProgress }),
  ).catch((error: unknown) => Promise.reject(withSource(error, kernel)));

  if (command.output !== undefined) {
    const files = new Map<string, Contents>(
      outputs.map((output) => [`${output.name}.npy`, encodeNpy(output.type, output)]),
    );
    for (const output of command.png ? outputs.filter(({ shape, data }) => shape.length > 0 && data.length > 0) : []) {
      files.set(`${output.name}.png`, (await import("../tools/arrays/picture.js")).drawPng(output));
    }
    writeFiles(command.output, files);
  }
  const summaries = outputs.map(summarise);
  const golden =
    command.golden === undefined
      ? undefined
      : againstGolden(command.golden, outputs, originOf(kernel.kernel.name, args), command);
  const ok = golden?.ok ?? true;
  console.log(
    command.json
      ? JSON.stringify({ ok, on: gpu ? "gpu" : "cpu", adapter: gpu?.name, outputs: summaries, golden })
      : [...summaries.map(summaryLine), ...(golden?.lines ?? []).map(printable)].join("\n"),
  );
  return ok ? EXIT.done : EXIT.fault;
}
