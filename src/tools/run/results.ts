/** What becomes of a run's outputs: summaries, files and goldens. */
import { showShape } from "../../runtime/host/arguments.js";
import { valuesOf } from "../../runtime/numerics/formats.js";
import { bytesOf, encodeNpy } from "../arrays/npy.js";
import { checkGolden, type GoldenReport, type Updating } from "../golden/check.js";
import { hashOf } from "../golden/store.js";
import { holdingInterrupts } from "../interrupts.js";
import { showNumber } from "../show.js";
import { writeFiles, type Contents } from "../write-files.js";
import type { Argument, Arguments, Output } from "./runners.js";

export interface Summary extends Pick<Output, "name" | "type" | "shape"> {
  /** As text, since JSON has no infinities. Absent where there is no number. */
  readonly min?: string;
  readonly max?: string;
  readonly nans: number;
  readonly sha256: string;
}

export function summarise(output: Output): Summary {
  const { name, type, shape } = output;
  const data = valuesOf(output.data);
  let low = Infinity;
  let high = -Infinity;
  let nans = 0;
  for (let k = 0; k < data.length; k++) {
    if (Number.isNaN(data[k])) nans++;
    else [low, high] = [Math.min(low, data[k]), Math.max(high, data[k])];
  }
  const range = nans < data.length && { min: showNumber(type, low), max: showNumber(type, high) };
  return { name, type, shape, ...range, nans, sha256: hashOf(bytesOf(output)) };
}

/** Writes a `.npy` file for each output, and with `pictures` a `.png` file for each array that has elements. */
export async function writeOutputs(folder: string, outputs: readonly Output[], pictures: boolean): Promise<void> {
  const files = new Map<string, Contents>(outputs.map((it) => [`${it.name}.npy`, encodeNpy(it.type, it)]));
  for (const output of pictures ? outputs.filter(({ shape, data }) => shape.length > 0 && data.length > 0) : [])
    files.set(`${output.name}.png`, (await import("../arrays/picture.js")).drawPng(output));
  await writeFiles(folder, files);
}

export interface FinishedCall {
  readonly kernel: string;
  readonly args: Arguments;
  readonly outputs: readonly Output[];
}

export function checkCallGolden(folder: string, call: FinishedCall, updating: Updating): Promise<GoldenReport> {
  const stored = call.outputs.map((output) => ({ name: output.name, bytes: encodeNpy(output.type, output) }));
  const show = (value: Argument): string =>
    typeof value === "object" ? `${showShape(value.shape)} sha256 ${hashOf(bytesOf(value))}` : String(value);
  const shown = Object.fromEntries([...call.args].map(([name, value]) => [name, show(value)]).sort());
  return holdingInterrupts(() => checkGolden(folder, stored, updating, { kernel: call.kernel, arguments: shown }));
}
