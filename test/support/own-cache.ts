// Gives the commands that the tests run a cache of their own, so that the user's is never read or filled.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setup(): () => void {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-test-cache-"));
  process.env.STENCILC_CACHE = folder;
  // Test files share the cores, and an OpenMP thread that spins while it waits takes one from the other file.
  process.env.OMP_WAIT_POLICY = "passive";
  return () => rmSync(folder, { recursive: true });
}
