/** Reads source files. */
import { readFileSync, statSync } from "node:fs";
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
