/** How long `stencilc run` takes from the start of its process to its end, against the release. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DAWN_STACKS, environmentFor } from "../scripts/stacks.js";
import { encodeNpy } from "../src/tools/arrays/npy.js";
import { medians, ms, noise, report } from "./measure.js";

interface Workload {
  readonly name: string;
  readonly words: readonly string[];
  /** The release takes most of a minute over some, so those run once. */
  readonly rounds: number;
}

interface BackEnd {
  readonly name: string;
  readonly on: "cpu" | "gpu";
  readonly env: NodeJS.ProcessEnv;
}

function workloadsIn(folder: string): Workload[] {
  const field = join(folder, "field.npy");
  writeFileSync(field, encodeNpy("Float32", noise(64)));
  return [
    { name: "solver", words: ["bench/workloads/solver.stc"], rounds: 1 },
    { name: "Stokes", words: ["examples/stokes.stc", `ρg=${field}`, `η=${field}`, "limit=100"], rounds: 5 },
    {
      name: "WENO in Float64",
      words: ["bench/workloads/weno.stc", "--kernel", "fwd", "-D", "Float=Float64"],
      rounds: 1,
    },
  ];
}

async function timeRuns(
  release: string,
  cache: string,
  { name, words, rounds }: Workload,
  backEnd: BackEnd,
): Promise<void> {
  const printed = new Set<string>();
  const run = (root: string): void => {
    // Mesa's own cache of shaders would make every run but the very first a warm one.
    const env = { ...backEnd.env, STENCILC_CACHE: cache, MESA_SHADER_CACHE_DISABLE: "true" };
    const command = [join(root, "bin/stencilc.js"), "run", ...words, "--on", backEnd.on];
    printed.add(execFileSync(process.execPath, command, { env, encoding: "utf8", stdio: "pipe" }));
  };
  const firstRun = (): void => {
    rmSync(cache, { recursive: true, force: true });
    run(".");
  };
  const [released, first, second] = await medians([() => run(release), firstRun, () => run(".")], rounds, false);
  if (printed.size > 1) throw new Error(`${name}: the bits differ from the release's`);
  const against = (time: number): string => `${ms(time)}, from ${ms(released)}`;
  report(`${name}, first run`, against(first), first / released, backEnd.on === "gpu" ? 0.5 : undefined);
  report(`${name}, cached run`, against(second), second / released);
}

export async function firstResultRows(release: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));
  const backEnds: BackEnd[] = [
    { name: "the CPU", on: "cpu", env: process.env },
    ...DAWN_STACKS.map((stack): BackEnd => ({ name: stack.name, on: "gpu", env: environmentFor(stack) })),
  ];
  try {
    for (const backEnd of backEnds) {
      console.log(`stencilc run, on ${backEnd.name}`);
      for (const workload of workloadsIn(folder)) await timeRuns(release, join(folder, "cache"), workload, backEnd);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
