/** Writes a set of result files, all or not at all. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmdirSync, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import { reasonOf, ToolError } from "./errors.js";
import { holdingInterrupts } from "./interrupts.js";

/** Writes a file that is too large to hold in memory. It should stop when it is `interrupted`. */
export type Writer = (path: string, interrupted: AbortSignal) => Promise<void>;

export type Contents = string | Uint8Array | readonly Uint8Array[] | Writer;

/** A staging folder's name is this, the writer's process id, and a random ending. Machines may share a disk. */
const STAGING = `.stencilc-${createHash("sha256").update(hostname()).digest("hex").slice(0, 8)}-`;

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** A process that is killed outright cannot remove its staging folder, so the next writer does. */
function removeAbandonedStaging(folder: string): void {
  for (const name of readdirSync(folder).filter((it) => it.startsWith(STAGING))) {
    const path = join(folder, name);
    const isOurUsers = statSync(path, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0);
    if (isOurUsers && !isRunning(parseInt(name.slice(STAGING.length)))) rmSync(path, { recursive: true, force: true });
  }
}

/** Removes `folder` and its parents up to `outermost`, but none that another process has put something in. */
function removeEmptyFolders(folder: string, outermost: string): void {
  for (let path = resolve(folder); path.startsWith(resolve(outermost)); path = dirname(path)) {
    if (readdirSync(path).length > 0) return;
    rmdirSync(path);
  }
}

/** Every file goes to a staging folder first, so that a failure or an interrupt leaves `folder` as it was. */
export function writeFiles(folder: string, files: ReadonlyMap<string, Contents>): Promise<void> {
  return holdingInterrupts(async (interrupted) => {
    let created: string | undefined;
    let staging: string | undefined;
    let current = folder;
    try {
      created = mkdirSync(folder, { recursive: true });
      removeAbandonedStaging(folder);
      staging = mkdtempSync(join(folder, `${STAGING}${process.pid}-`));
      for (const [name, contents] of files) {
        current = join(folder, name);
        if (statSync(current, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
        if (existsSync(join(staging, name)))
          throw new Error("this disk takes it for the name of another output; rename one");
        if (typeof contents === "function") await contents(join(staging, name), interrupted);
        else await writeFile(join(staging, name), contents, { flag: "wx", signal: interrupted });
      }
      interrupted.throwIfAborted();
      for (const name of files.keys()) renameSync(join(staging, name), join(folder, name));
      created = undefined;
    } catch (error) {
      const reason = interrupted.aborted ? "the command was interrupted" : reasonOf(error);
      throw new ToolError("fault", `cannot write ${current}: ${reason}`);
    } finally {
      if (staging) rmSync(staging, { recursive: true, force: true });
      if (created) removeEmptyFolders(folder, created);
    }
  });
}
