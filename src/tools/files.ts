/** Reads source files, and writes result files all or not at all. */
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../limits.js";
import { reasonOf, ToolError } from "./errors.js";

export function readSource(path: string): string {
  try {
    if (statSync(path).size <= 4 * LIMITS.sourceLength) return readFileSync(path, "utf8");
  } catch (error) {
    throw new ToolError("usage", `cannot read ${path}: ${reasonOf(error)}`);
  }
  throw new ToolError("fault", `${path} is longer than the limit of ${LIMITS.sourceLength} characters`);
}

/** An included file's text, or undefined for the compiler to report at the `include`. */
export function readIncluded(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readSource(path) : undefined;
  } catch (error) {
    if (error instanceof ToolError && error.kind === "fault") throw error;
    return undefined;
  }
}

export type Contents = string | Uint8Array;

/** Writes every file to a staging folder first, so that a failure leaves `folder` as it was. */
export function writeFiles(folder: string, files: ReadonlyMap<string, Contents>): void {
  let [created, staging]: (string | undefined)[] = [];
  let current = folder;
  try {
    created = mkdirSync(folder, { recursive: true });
    staging = mkdtempSync(join(folder, ".stencilc-"));
    for (const [name, contents] of files) {
      current = join(folder, name);
      if (statSync(current, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
      if (statSync(join(staging, name), { throwIfNoEntry: false }))
        throw new Error("this disk takes it for the name of another output; rename one");
      writeFileSync(join(staging, name), contents, { flag: "wx" });
    }
    for (const name of files.keys()) renameSync(join(staging, name), join(folder, name));
    created = undefined;
  } catch (error) {
    throw new ToolError("fault", `cannot write ${current}: ${reasonOf(error)}`);
  } finally {
    const leftover = created ?? staging;
    if (leftover) rmSync(leftover, { recursive: true, force: true });
  }
}
