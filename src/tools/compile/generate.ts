/** Compiles several source files to one folder. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Language } from "../../build.js";
import { compile, type CompileResult } from "../../compile.js";
import { CompileError, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { constantNames, loadProgram } from "../../lower/modules.js";
import { canonicalName } from "../../parser/tokens.js";
import { ToolError } from "../errors.js";
import type { CompileJob } from "./job.js";

/** Each define goes to the files that have its constant. One that no file has goes to all, to be refused. */
export function withOwnDefines(jobs: readonly CompileJob[]): readonly CompileJob[] {
  if (jobs.length === 1 || jobs.every(({ options }) => Object.keys(options.defines ?? {}).length === 0)) return jobs;
  const known = jobs.map(({ text, options }) => constantNames(loadProgram(text, { ...options, defines: {} }).modules));
  return jobs.map(({ text, options }, k) => {
    const applies = ([name]: [string, string]): boolean =>
      known[k].includes(canonicalName(name)) || !known.flat().includes(canonicalName(name));
    const defines = Object.fromEntries(Object.entries(options.defines ?? {}).filter(applies));
    return { text, options: { ...options, defines } };
  });
}

/** What `--for` takes. */
export type Output = Language | "js";

/** JavaScript is made of the files for the web, which stay only if they too are asked for. */
async function compileFor({ text, options }: CompileJob, outputs: readonly Output[]): Promise<CompileResult> {
  const result = await compile(text, { ...options, for: outputs.map((it) => (it === "js" ? "web" : it)) });
  if (!outputs.includes("js")) return result;
  const { asJavaScript } = await import("./javascript.js");
  const files = Object.entries(result.files).flatMap(([name, contents]) => [
    ...(outputs.includes("web") || !/\.(ts|wgsl|json)$/.test(name) ? [[name, contents]] : []),
    ...(name.endsWith(".ts") ? asJavaScript(name, contents) : []),
  ]);
  return { ...result, files: Object.fromEntries(files) };
}

/** The text of each generated file, by name. */
export async function generateFiles(
  jobs: readonly CompileJob[],
  outputs: readonly Output[],
  onWarnings: (warnings: readonly Diagnostic[]) => Promise<void>,
): Promise<Map<string, string>> {
  const results = [];
  for (const job of jobs) results.push(await compileFor(job, outputs));
  await onWarnings(results.flatMap((result) => result.warnings));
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

/** The paths in `folder` that are missing or hold other text. Line ends may differ, since a checkout can change them. */
export function stalePaths(folder: string, files: ReadonlyMap<string, string>): string[] {
  return [...files].flatMap(([name, text]) => {
    const path = join(folder, name);
    return existsSync(path) && readFileSync(path, "utf8").replaceAll("\r\n", "\n") === text ? [] : [path];
  });
}
