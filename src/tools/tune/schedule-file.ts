/** Reads and writes schedule files. */
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { ScheduleTarget } from "../../passes/choices.js";
import { expectTuning, type Tuning } from "../../tuning.js";
import { reasonOf, ToolError } from "../errors.js";
import { readSource } from "../files.js";
import { writeFiles } from "../write-files.js";

export function readTuning(path: string): Tuning {
  const text = readSource(path);
  let data: unknown;
  try {
    data = JSON.parse(text.trim());
  } catch (error) {
    throw new ToolError("usage", `cannot use ${path}: it is not JSON in UTF-8 (${reasonOf(error)})`);
  }
  return expectTuning(data, path);
}

/** The kernels that the file holds, if it exists. Refuses a file for another target. */
export function savedKernels(path: string, target: ScheduleTarget): Tuning["kernels"] {
  const saved = existsSync(path) ? readTuning(path) : undefined;
  if (!saved || saved.target === target) return saved?.kernels ?? {};
  throw new ToolError(
    "usage",
    `${path} is for the target ${saved.target}, and this is ${target}`,
    "choose another file with -o",
  );
}

/** The file keeps the schedules of its other kernels. */
export function saveSchedules(
  path: string,
  target: ScheduleTarget,
  adapter: string,
  found: Tuning["kernels"],
): Promise<void> {
  const kernels = { ...savedKernels(path, target), ...found };
  const tuning: Tuning = { format: "stencilc-schedule", version: 1, target, adapter, kernels };
  return writeFiles(dirname(path), new Map([[basename(path), `${JSON.stringify(tuning, null, 2)}\n`]]));
}
