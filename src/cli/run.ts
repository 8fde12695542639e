/** `stencilc run FILE NAME=VALUE… -o DIR`. */
import { createHash } from "node:crypto";
import { shortestFloat } from "../ir/print.js";
import type { Progress } from "../runtime/arguments.js";
import { isFloatType, valuesOf } from "../runtime/formats.js";
import { EXIT } from "./errors.js";
import { cpuRunner, gpuRunner, withSource, type Output } from "./execute.js";
import { writeFiles, type Contents } from "./files.js";
import { NoAdapter, openGpu, using, type OpenGpu } from "./gpu.js";
import { parseArguments, requireArguments } from "./inputs.js";
import { bytesOf, encodeNpy } from "./npy.js";
import { buildOneKernel, type SharedOptions } from "./options.js";

export interface RunCommand extends SharedOptions {
  readonly output?: string;
  readonly on?: "cpu" | "gpu";
  readonly png?: boolean;
}

/** A run shorter than this shows no progress bar. */
const PATIENCE_MS = 500;

async function chooseGpu({ on, adapter }: RunCommand): Promise<OpenGpu | undefined> {
  if (on === "cpu") return undefined;
  return openGpu(adapter).catch((error: unknown) => {
    if (on === "gpu" || adapter !== undefined || !(error instanceof NoAdapter)) throw error;
    console.error("note: there is no GPU adapter, so this runs on the CPU, which gives the same bits");
    return undefined;
  });
}

async function withProgressBar<T>(work: (onProgress?: (progress: Progress) => void) => T | Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work();
  const { default: bars } = await import("cli-progress");
  const started = Date.now();
  let bar: InstanceType<typeof bars.SingleBar> | undefined;
  const onProgress = ({ step, steps }: Progress): void => {
    if (!bar && Date.now() - started > PATIENCE_MS) {
      const format =
        steps === undefined
          ? "step {value}, {duration_formatted}"
          : "{bar} step {value} of {total}, {eta_formatted} left";
      bar = new bars.SingleBar({ format, clearOnComplete: true, linewrap: true }, bars.Presets.shades_classic);
      bar.start(steps ?? Infinity, step);
    }
    bar?.setTotal(steps ?? Infinity);
    bar?.update(step);
  };
  try {
    return await work(onProgress);
  } finally {
    bar?.stop();
  }
}

export function showNumber(type: Output["type"], value: number): string {
  if (type === "Bool") return String(value !== 0);
  return isFloatType(type) ? shortestFloat(type, value).replace("Infinity", "Inf") : String(value);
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
  return { name, type, shape, ...range, nans, sha256: createHash("sha256").update(bytesOf(output)).digest("hex") };
}

function summaryLine({ name, type, shape, min, max, nans, sha256 }: Summary): string {
  const range =
    [...(min === undefined ? [] : [`${min} to ${max}`]), ...(nans > 0 ? [`${nans} NaN`] : [])].join(", ") || "empty";
  return `${name}  ${shape.length === 0 ? `${type}  ${min ?? "NaN"}` : `${type}[${shape.join(", ")}]  ${range}`}  sha256 ${sha256}`;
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
      files.set(`${output.name}.png`, (await import("./picture.js")).drawPng(output));
    }
    writeFiles(command.output, files);
  }
  const summaries = outputs.map(summarise);
  console.log(
    command.json
      ? JSON.stringify({ ok: true, on: gpu ? "gpu" : "cpu", adapter: gpu?.name, outputs: summaries })
      : summaries.map(summaryLine).join("\n"),
  );
  return EXIT.done;
}
