/** What becomes of a run's outputs: summaries, files and goldens. */
import { createHash } from "node:crypto";
import { showShape, type HostArray } from "../../runtime/host/arguments.js";
import type { Elements } from "../../runtime/numerics/formats.js";
import { encodeNpy, npyPieces } from "../arrays/npy.js";
import { bytePieces, numbersIn } from "../arrays/numbers.js";
import { ToolError } from "../errors.js";
import { checkGolden, type GoldenReport, type Updating } from "../golden/check.js";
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

/** How many elements are summarised or hashed at a time. */
const PIECE = 2 ** 18;

/** A golden's files are read whole, and Node reads under 2 GiB at once. This leaves room for the header. */
const LARGEST_GOLDEN = 2 ** 31 - 2 ** 12;

/** The SHA-256 of an array's elements, at any size. */
export function hashArray({ data }: HostArray): string {
  const hash = createHash("sha256");
  for (const bytes of bytePieces(data, PIECE)) hash.update(bytes);
  return hash.digest("hex");
}

function rangeOf(values: Elements): [low: number, high: number, nans: number] {
  let low = Infinity;
  let high = -Infinity;
  let nans = 0;
  for (let k = 0; k < values.length; k++) {
    const value = values[k];
    if (value > low && value < high) continue;
    if (value !== value) nans++;
    else {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  }
  return [low, high, nans];
}

export function summarise(output: Output): Summary {
  const { name, type, shape, data } = output;
  let low = Infinity;
  let high = -Infinity;
  let nans = 0;
  for (let start = 0; start < data.length; start += PIECE) {
    const piece = rangeOf(numbersIn(data.subarray(start, start + PIECE)));
    low = Math.min(low, piece[0]);
    high = Math.max(high, piece[1]);
    nans += piece[2];
  }
  const range = nans < data.length && { min: showNumber(type, low), max: showNumber(type, high) };
  return { name, type, shape, ...range, nans, sha256: hashArray(output) };
}

/** Writes a `.npy` file for each output, or else the file that holds them `all`. `pictures` adds a `.png` file for each array that has elements. */
export async function writeOutputs(
  folder: string,
  outputs: readonly Output[],
  pictures: boolean,
  all?: readonly [name: string, contents: Contents],
): Promise<void> {
  const files = new Map<string, Contents>(
    all ? [all] : outputs.map((it) => [`${it.name}.npy`, npyPieces(it.type, it)]),
  );
  for (const output of pictures ? outputs.filter(({ shape, data }) => shape.length > 0 && data.length > 0) : [])
    files.set(`${output.name}.png`, (await import("../arrays/picture.js")).drawPng(output));
  await writeFiles(folder, files);
}

export interface FinishedCall {
  readonly kernel: string;
  readonly args: Arguments;
  readonly outputs: readonly Output[];
}

export async function checkCallGolden(folder: string, call: FinishedCall, updating: Updating): Promise<GoldenReport> {
  const large = call.outputs.find(({ data }) => data.byteLength > LARGEST_GOLDEN);
  if (large) {
    const message = `\`${large.name}\` is too large for a golden, whose arrays are under 2 GiB each`;
    throw new ToolError("fault", message, "compare its SHA-256, or write it with -o and use `stencilc diff`");
  }
  const stored = call.outputs.map((output) => ({ name: output.name, bytes: encodeNpy(output.type, output) }));
  const show = (value: Argument): string =>
    typeof value === "object" ? `${showShape(value.shape)} sha256 ${hashArray(value)}` : String(value);
  const shown = Object.fromEntries([...call.args].map(([name, value]) => [name, show(value)]).sort());
  return holdingInterrupts(() => checkGolden(folder, stored, updating, { kernel: call.kernel, arguments: shown }));
}
