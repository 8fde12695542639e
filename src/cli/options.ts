/** The options that the commands share, as the compiler takes them. */
import type { Arithmetic, Target } from "../runtime/host/manifest.js";
import type { CompileJob } from "../tools/compile/job.js";
import { ToolError } from "../tools/errors.js";
import type { ExecutorOptions } from "../tools/executors/open.js";
import { readIncluded, readSource } from "../tools/files.js";
import { sizesOf } from "../tools/sizes.js";
import { readTuning } from "../tools/tune/schedule-file.js";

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

export interface TimingCommand extends SharedOptions, ExecutorOptions {
  readonly size?: string;
}

function definesOf({ define = [] }: SharedOptions): Record<string, string> {
  const entries = define.map((word) => {
    const split = word.indexOf("=");
    if (split < 1) throw new ToolError("usage", `expected -D NAME=EXPR, found \`${word}\``);
    return [word.slice(0, split).trim(), word.slice(split + 1)];
  });
  return Object.fromEntries(entries);
}

/** `beforeReading` is told of the source file, the schedule file and each included file. */
export function compileJob(path: string, options: SharedOptions, beforeReading?: (path: string) => void): CompileJob {
  const reading = <Contents>(file: string, read: (path: string) => Contents): Contents => {
    beforeReading?.(file);
    return read(file);
  };
  const { kernel, arithmetic, target, cells, workgroup, checkpointMemory } = options;
  const [across, rows = 1, ...more] = sizesOf(workgroup ?? "");
  if (more.length > 0) throw new ToolError("usage", "a workgroup is given as THREADS or as XxY");
  const schedule = {
    ...(cells !== undefined && { cells: sizesOf(cells) }),
    ...(workgroup !== undefined && { workgroup: across * rows, rows }),
    ...(checkpointMemory !== undefined && { checkpointMemory }),
  };
  return {
    text: reading(path, readSource),
    options: {
      path,
      read: (included) => reading(included, readIncluded),
      defines: definesOf(options),
      fpContract: options.fpContract === "on",
      kernel,
      arithmetic,
      target,
      schedule,
      tuning: options.schedule === undefined ? undefined : reading(options.schedule, readTuning),
    },
  };
}
