/** The processor time, peak memory and bytes of `stencilc FILE -o DIR`, for programs that are slow to compile. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { report } from "../measure.js";

const PROGRAMS: Readonly<Record<string, readonly string[]>> = {
  "bilateral gradient": ["bench/workloads/bilateral3d.stc", "--kernel", "adj"],
  "WENO gradient": ["bench/workloads/weno.stc", "--kernel", "adj"],
  solver: ["bench/workloads/solver.stc"],
};

const ROUNDS = 3;

const FIGURES = [
  { key: "seconds", name: "processor time", unit: "s", goal: 0.25 },
  { key: "memory", name: "peak memory", unit: "MB", goal: 0.5 },
  { key: "written", name: "bytes written", unit: "MB", goal: 0.5 },
] as const;

type Figures = Record<(typeof FIGURES)[number]["key"], number>;

/** Makes a process write what it has used to its file descriptor 3, as it exits. */
const REPORT_USAGE = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

function measure(root: string, words: readonly string[]): Figures {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));
  const command = ["--import", REPORT_USAGE, join(root, "bin/stencilc.js"), ...words, "-o", folder];
  const { status, output } = spawnSync(process.execPath, command, { stdio: ["ignore", "ignore", "inherit", "pipe"] });
  const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  rmSync(folder, { recursive: true });
  if (status !== 0) throw new Error(`compiling ${words[0]} failed`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(String(output[3])) as NodeJS.ResourceUsage;
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, memory: (1024 * maxRSS) / 1e6, written: bytes / 1e6 };
}

export function compileRows(release: string): void {
  for (const [program, words] of Object.entries(PROGRAMS)) {
    const rounds = Array.from({ length: ROUNDS }, () => [".", release].map((root) => measure(root, words)));
    for (const { key, name, unit, goal } of FIGURES) {
      const [now, before] = [0, 1].map((k) => rounds.map((round) => round[k][key]).sort((a, b) => a - b)[ROUNDS >> 1]);
      report(
        `${program}, ${name}`,
        `${now.toPrecision(3)} ${unit} and ${before.toPrecision(3)} ${unit}`,
        now / before,
        goal,
      );
    }
  }
}
