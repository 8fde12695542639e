/**
 * Compares this checkout with the released commit, in one run. Arguments choose among the groups:
 * node scripts/run.js bench/release/main.ts [compile] [reference] [gpu] [host] [first-result]
 */
import { execFileSync } from "node:child_process";
import { buildRelease, RELEASE } from "../../scripts/release.js";
import { DAWN_STACKS, environmentFor } from "../../scripts/stacks.js";
import { firstResultRows } from "../first-result.js";
import { compileRows } from "./compile.js";
import { referenceRows } from "./run-time.js";

function gpuRows(release: string): void {
  for (const stack of DAWN_STACKS) {
    const words = ["scripts/run.js", "bench/release/gpu.ts", release];
    execFileSync(process.execPath, words, { stdio: "inherit", env: environmentFor(stack) });
  }
}

function hostRows(release: string): void {
  execFileSync(process.execPath, ["scripts/run.js", "bench/host.ts", release], { stdio: "inherit" });
}

const GROUPS: Readonly<Record<string, (release: string) => void | Promise<void>>> = {
  compile: compileRows,
  reference: referenceRows,
  gpu: gpuRows,
  host: hostRows,
  "first-result": firstResultRows,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
if (!chosen.every((name) => name in GROUPS)) throw new Error(`the groups are ${Object.keys(GROUPS).join(", ")}`);

console.log(`\nThis checkout / the release ${RELEASE}`);
const release = buildRelease();
for (const name of chosen) await GROUPS[name](release);
