/** `stencilc FILE… -o DIR`. */
import { existsSync, readFileSync, unwatchFile, watchFile } from "node:fs";
import { join } from "node:path";
import { build } from "../build.js";
import { compile } from "../compile.js";
import { CompileError } from "../diagnostics/diagnostic.js";
import { printKernel } from "../ir/print.js";
import { constantNames, loadProgram } from "../lower/modules.js";
import { canonicalName } from "../parser/tokens.js";
import type { CompileOptions } from "../build.js";
import { ToolError } from "../tools/errors.js";
import { EXIT, reportError } from "./errors.js";
import { readIncluded, readSource, writeFiles } from "../tools/files.js";
import { compileOptions, type SharedOptions } from "./options.js";

export interface CompileCommand extends SharedOptions {
  readonly output?: string;
  readonly check?: boolean;
  readonly watch?: boolean;
  readonly emit?: "ir" | "optimised-ir";
}

/** Each file with its options. A `-D` goes to the files that have its constant, or if none has it to all, to be refused. */
function jobsFor(paths: readonly string[], command: CompileCommand, touched: Set<string>): [string, CompileOptions][] {
  const read = (path: string): string | undefined => (touched.add(path), readIncluded(path));
  const jobs = [...new Set(paths)].map((path): [string, CompileOptions] => [
    readSource(path),
    { ...compileOptions(path, command), read },
  ]);
  if (jobs.length === 1 || !command.define) return jobs;
  const known = jobs.map(([text, options]) => constantNames(loadProgram(text, { ...options, defines: {} }).modules));
  return jobs.map(([text, options], k) => {
    const applies = ([name]: [string, string]): boolean =>
      known[k].includes(canonicalName(name)) || !known.flat().includes(canonicalName(name));
    return [text, { ...options, defines: Object.fromEntries(Object.entries(options.defines ?? {}).filter(applies)) }];
  });
}

async function generate(jobs: readonly [string, CompileOptions][]): Promise<Map<string, string>> {
  const results = [];
  for (const [text, options] of jobs) results.push(await compile(text, options));
  const diagnostics = results.flatMap((result) => result.diagnostics);
  if (diagnostics.length > 0) throw new CompileError(...diagnostics);
  const files = new Map<string, string>();
  for (const [name, text] of results.flatMap((result) => Object.entries(result.files))) {
    if (files.has(name))
      throw new ToolError(
        "usage",
        `two of the files would both write ${name}`,
        "rename one, or compile them to different folders",
      );
    files.set(name, text);
  }
  return files;
}

async function compileOnce(paths: readonly string[], command: CompileCommand, touched: Set<string>): Promise<number> {
  const { output, emit, json } = command;
  const jobs = jobsFor(paths, command, touched);
  if (emit) {
    const kernels = jobs.flatMap(([text, options]) => build(loadProgram(text, options), options).kernels);
    const ir = kernels.map(({ kernel, optimised }) => printKernel(emit === "ir" ? kernel : optimised)).join("\n");
    process.stdout.write(json ? `${JSON.stringify({ ok: true, ir })}\n` : ir);
  }
  if (output === undefined) return EXIT.done;
  const files = await generate(jobs);
  const written = [...files.keys()].map((name) => join(output, name));
  if (command.check) {
    // A checkout may have given the files other line ends.
    const isCurrent = ([name, text]: [string, string]): boolean =>
      existsSync(join(output, name)) && readFileSync(join(output, name), "utf8").replaceAll("\r\n", "\n") === text;
    const stale = [...files].filter((file) => !isCurrent(file)).map(([name]) => join(output, name));
    if (stale.length > 0)
      throw new ToolError("fault", `stale or missing: ${stale.join(", ")}`, "run the same command without --check");
  } else writeFiles(output, files);
  if (!emit)
    console.log(
      json
        ? JSON.stringify({ ok: true, files: written })
        : command.check
          ? `${output} is up to date`
          : written.join("\n"),
    );
  return EXIT.done;
}

/** Polls, since that also follows editors that save by replacing the file, and files that do not exist yet. */
async function watch(paths: readonly string[], command: CompileCommand): Promise<never> {
  const watched = new Set<string>();
  let [changed, wake]: [boolean, (() => void)?] = [false];
  const notice = (): void => {
    changed = true;
    wake?.();
  };
  for (;;) {
    changed = false;
    const touched = new Set(paths);
    await compileOnce(paths, command, touched).catch((error) => reportError(error, command.json));
    for (const path of watched) if (!touched.has(path) && watched.delete(path)) unwatchFile(path);
    for (const path of touched) if (!watched.has(path) && watched.add(path)) watchFile(path, { interval: 150 }, notice);
    console.error("watching for changes");
    if (!changed) await new Promise<void>((resolve) => (wake = resolve));
  }
}

export function compileCommand(paths: readonly string[], command: CompileCommand): Promise<number> {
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
  return command.watch ? watch(paths, command) : compileOnce(paths, command, new Set());
}
