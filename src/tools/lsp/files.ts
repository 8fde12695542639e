/** The server's view of files: one that is open is read from the editor, and any other from the disk. */
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ToolError } from "../errors.js";
import { readIncluded } from "../files.js";

/** One spelling for each path. Editors write a drive's letter in either case. */
export function keyOf(path: string): string {
  return resolve(path).replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

/** A buffer that has never been saved gets a path under which nothing can be included. */
export function pathOf(uri: string): string {
  return keyOf(uri.startsWith("file:") ? fileURLToPath(uri) : `/unsaved/${encodeURIComponent(uri)}`);
}

export const uriOf = (path: string): string => pathToFileURL(path).href;

/** A file that is too long to read counts as missing, so its `include` gets the error. */
export function readerOf(open: ReadonlyMap<string, string>): (path: string) => string | undefined {
  return (path) => {
    try {
      return open.get(keyOf(path)) ?? readIncluded(path);
    } catch (error) {
      if (error instanceof ToolError) return undefined;
      throw error;
    }
  };
}
