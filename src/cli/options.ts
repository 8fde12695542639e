/** The options that the commands share, as the compiler takes them. */
import { build, type Built, type BuiltKernel, type CompileOptions } from "../build.js";
import { chooseKernels } from "../lower/kernel.js";
import { loadProgram } from "../lower/modules.js";
import type { Arithmetic, Target } from "../runtime/host/manifest.js";
import { expectTuning, type Tuning } from "../tuning.js";
import { reasonOf, ToolError } from "../tools/errors.js";
import { sizesOf } from "../tools/sizes.js";
import { readIncluded, readSource } from "../tools/files.js";

export interface SharedOptions {
  readonly kernel?: string;
  readonly define?: readonly string[];
  readonly fpContract: "on" | "off";
  readonly arithmetic: Arithmetic;
  readonly adapter?: string;
  readonly target?: Target;
  readonly cells?: string;
  readonly workgroup?: string;
  readonly schedule?: string;
  readonly checkpointMemory?: number;
  readonly json?: boolean;
}

export interface TimingCommand extends SharedOptions {
  readonly size?: string;
}

export function definesOf({ define = [] }: SharedOptions): Record<string, string> {
  const entries = define.map((word) => {
    const split = word.indexOf("=");
    if (split < 1) throw new ToolError("usage", `expected -D NAME=EXPR, found \`${word}\``);
    return [word.slice(0, split).trim(), word.slice(split + 1)];
  });
  return Object.fromEntries(entries);
}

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

export function compileOptions(path: string, options: SharedOptions): CompileOptions {
  const { kernel, arithmetic, target, cells, workgroup, checkpointMemory } = options;
  const [across, rows = 1, ...more] = sizesOf(workgroup ?? "");
  if (more.length > 0) throw new ToolError("usage", "a workgroup is given as THREADS or as XxY");
  const schedule = {
    ...(cells !== undefined && { cells: sizesOf(cells) }),
    ...(workgroup !== undefined && { workgroup: across * rows, rows }),
    ...(checkpointMemory !== undefined && { checkpointMemory }),
  };
  return {
    path,
    read: readIncluded,
    defines: definesOf(options),
    fpContract: options.fpContract === "on",
    kernel,
    arithmetic,
    target,
    schedule,
    tuning: options.schedule === undefined ? undefined : readTuning(options.schedule),
  };
}

export function buildOneKernel(path: string, options: SharedOptions): [Built, BuiltKernel] {
  const settings = compileOptions(path, options);
  const program = loadProgram(readSource(path), settings);
  const names = chooseKernels(program, options.kernel).map(({ name }) => name.name);
  if (names.length > 1)
    throw new ToolError("usage", `${path} has several kernels`, `choose with --kernel: ${names.join(", ")}`);
  const built = build(program, settings);
  return [built, built.kernels[0]];
}
