/** `stencilc FILE… -o DIR`. */
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { build } from "../build.js";
import { canEmit, emitChoices, printAfter } from "../emit.js";
import { loadProgram } from "../lower/modules.js";
import { generateFiles, stalePaths, withOwnDefines, type Output } from "../tools/compile/generate.js";
import { WatchedFiles } from "../tools/compile/watch.js";
import { ToolError } from "../tools/errors.js";
import { writeFiles } from "../tools/write-files.js";
import { tunedAdapter } from "../tuning.js";
import { compileJob, type SharedOptions } from "./options.js";
import { EXIT, Report } from "./report.js";
import { StdoutError } from "./stdout.js";

export interface CompileCommand extends SharedOptions {
  readonly output?: string;
  readonly for?: readonly Output[];
  readonly check?: boolean;
  readonly watch?: boolean;
  readonly emit?: string;
}

function isSameFile(a: string, b: string): boolean {
  return existsSync(b) && realpathSync(a) === realpathSync(b);
}

async function compileOnce(
  paths: readonly string[],
  command: CompileCommand,
  report: Report,
  beforeReading?: (path: string) => void,
): Promise<number> {
  const { output, emit, check } = command;
  const jobs = withOwnDefines([...new Set(paths)].map((path) => compileJob(path, command, beforeReading)));
  if (emit) {
    const builds = jobs.map(({ text, options }) =>
      build({ ...loadProgram(text, options), allowsLargeFields: emit.startsWith("mpi") }, options),
    );
    await report.warn(builds.flatMap(({ warnings }) => warnings));
    const ir = builds.flatMap((built, k) => printAfter(built, emit, tunedAdapter(jobs[k].options.tuning))).join("\n");
    await report.result({ ok: true, ir }, [ir.replace(/\n$/, "")]);
  }
  if (output === undefined) return EXIT.done;
  const files = await generateFiles(jobs, command.for ?? ["web"], (warnings) => report.warn(warnings));
  // A source may be named `.jl`, as a generated Julia module is.
  const source = paths.find((path) => [...files.keys()].some((name) => isSameFile(path, join(output, name))));
  if (source) throw new ToolError("usage", `a generated file would replace ${source}`, "choose another folder with -o");
  const stale = check ? stalePaths(output, files) : [];
  if (stale.length > 0)
    throw new ToolError("fault", `stale or missing: ${stale.join(", ")}`, "run the same command without --check");
  if (!check) await writeFiles(output, files);
  if (emit) return EXIT.done;
  const written = [...files.keys()].map((name) => join(output, name));
  return report.result({ ok: true, files: written }, check ? [`${output} is up to date`] : written);
}

async function watch(paths: readonly string[], command: CompileCommand): Promise<never> {
  for (;;) {
    const watched = new WatchedFiles();
    const report = new Report(command.json);
    await compileOnce(paths, command, report, (path) => watched.add(path)).catch((error: unknown) =>
      error instanceof StdoutError ? Promise.reject(error) : report.error(error),
    );
    console.error("watching for changes");
    await watched.changed();
  }
}

export function compileCommand(paths: readonly string[], command: CompileCommand, report: Report): Promise<number> {
  if (command.emit !== undefined && !canEmit(command.emit)) {
    const hint = `it takes ${emitChoices("gpu").join(", ")}; put cpu: before one for the reference, or native: for native code`;
    throw new ToolError("usage", `--emit cannot print \`${command.emit}\``, hint);
  }
  if (command.output === undefined && (!command.emit || command.check)) {
    const isCommand = !existsSync(paths[0]) && !paths[0].includes(".");
    if (isCommand)
      throw new ToolError(
        "usage",
        `there is no command or file \`${paths[0]}\``,
        "`stencilc --help` lists the commands",
      );
    throw new ToolError("usage", "the output folder is missing", "add -o DIR");
  }
  // Compiling runs much code for a short time, and V8's full inlining then takes more time than it saves.
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=200");
  return command.watch ? watch(paths, command) : compileOnce(paths, command, report);
}
