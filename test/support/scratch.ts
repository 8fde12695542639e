// Temporary folders, which last until the end of the test file that made them.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const made = [];

export function scratch() {
  made.push(mkdtempSync(join(tmpdir(), "stencilc-test-")));
  return made.at(-1);
}

export function removeScratch() {
  for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true });
}
