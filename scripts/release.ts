/** Builds the released commit, for benchmarks and pins to compare with. It needs the git history. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const RELEASE = "0bb69eb";

/** A folder with that commit's files and its `dist/`. It is removed when the process exits. */
export function buildRelease(): string {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-release-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const archive = join(folder, "release.tar");
  execFileSync("git", ["archive", "--output", archive, RELEASE]);
  execFileSync("tar", ["-xf", archive], { cwd: folder });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"), "junction");
  execFileSync(process.execPath, ["scripts/build.js"], { cwd: folder });
  return folder;
}
