/**
 * Native code against hand-written C, Numba and JAX. Arguments choose among the groups, and may leave rivals out:
 * node scripts/run.js bench/native/main.ts [GROUP…] [Float32|Float64] [--without=numba,jax]
 */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { RIVALS_PYTHON } from "../../scripts/toolchains.js";
import { compile } from "../../src/index.js";
import { example, ms, report } from "../measure.js";
import { lattice } from "../work/solvers.js";
import { ADJOINT } from "../work/stencils.js";

const workload = (name: string): string => readFileSync(`bench/workloads/${name}.stc`, "utf8");

const WAVE_GRADIENT = `${workload("wave")}
@kernel function wave_gradient(u::Float[nx, nz], m::Float[nx, nz], nt::Int32)
    slope = gradient(m -> sum(abs2, wave(u, m, nt)), m)
    return slope
end`;

const GROWING = ["flux", "adjoint", "flux_adjoint", "deposit"];
const ELEMENT_LOOPS = [...GROWING, "double_loop", "comprehension", "particles", "shots_summed", "shots_looped"];

/** By kernel. */
const SOURCES: Readonly<Record<string, string>> = {
  ...Object.fromEntries(["residual", "heat", "laplacian", "stokes"].map((name) => [name, example(name)])),
  ...Object.fromEntries(["wave", "stokes3d"].map((name) => [name, workload(name)])),
  adjoint: ADJOINT,
  d2q9: lattice(1, 1).source,
  wave_gradient: WAVE_GRADIENT,
};

const RACES = ["residual", "pullback", "heat", "wave", "stokes3d", "d2q9"];
const RIVALS = { fast: "C with fast-math", exact: "C without it", numba: "Numba", jax: "JAX" };
const C_TYPES: Readonly<Record<string, string>> = { Float32: "float", Float64: "double" };
const C_FLAGS = { fast: ["-ffast-math"], exact: ["-ffp-contract=off", "-fno-math-errno"] };

/** The most of the time of first-draft.c. */
const DRAFT_GOALS: Readonly<Record<string, number>> = { residual: 0.75, heat: 0.5 };

const { values, positionals } = parseArgs({ allowPositionals: true, options: { without: { type: "string" } } });
const without = values.without?.split(",") ?? [];
const among = (all: string[]): string[] =>
  all.some((it) => positionals.includes(it)) ? all.filter((it) => positionals.includes(it)) : all;
const groups = among([...RACES, "bandwidth", "gradient", "overhead", "first_use", "scaling", "elements"]);
const root = mkdtempSync(join(tmpdir(), "stencilc-bench-"));

async function prepare(Float: string): Promise<string> {
  const folder = join(root, Float);
  mkdirSync(folder);
  const modules = [
    ...Object.entries(SOURCES).map(([kernel, source]) => [kernel, kernel, source]),
    ...ELEMENT_LOOPS.map((kernel) => [`element_${kernel}`, kernel, workload("element-loops")]),
  ];
  for (const [module, kernel, source] of modules) {
    const { files, diagnostics } = await compile(source, {
      path: `bench_${module}.stc`,
      kernel,
      defines: { Float },
      for: ["python"],
    });
    if (diagnostics.length > 0) throw new Error(diagnostics[0].message);
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  }
  const cc = (...words: string[]): unknown =>
    execFileSync("cc", ["-O3", "-march=native", "-fopenmp", `-DREAL=${C_TYPES[Float]}`, ...words, "-lm"]);
  for (const [name, flags] of Object.entries(C_FLAGS)) {
    // Linking with -ffast-math would set the flush flags of the whole process.
    cc(...flags, "-fPIC", "-c", "bench/native/by-hand.c", "-o", join(folder, `${name}.o`));
    cc("-shared", join(folder, `${name}.o`), "-o", join(folder, `${name}.so`));
  }
  if (process.arch === "x64") cc(...C_FLAGS.exact, "bench/native/first-draft.c", "-o", join(folder, "draft"));
  return folder;
}

function timed<Figures = Record<string, number>>(folder: string, Float: string, group: string): Figures {
  const env = { ...process.env, STENCILC_CACHE: join(root, "cache"), PYTHONDONTWRITEBYTECODE: "1" };
  const words = ["bench/native/race.py", folder, Float, group, ...without];
  return JSON.parse(execFileSync(RIVALS_PYTHON, words, { env, encoding: "utf8" }));
}

function ratio(what: string, ours: number, theirs: number, goal?: number): void {
  report(what, `${ms(1000 * ours)} and ${ms(1000 * theirs)}`, ours / theirs, goal);
}

/** Returns the ratio to C with fast-math. */
function race(folder: string, Float: string, name: string): number {
  const times = timed(folder, Float, name);
  for (const [rival, label] of Object.entries(RIVALS).filter(([rival]) => rival in times))
    ratio(`${name} ${times.size} / ${label}`, times.ours, times[rival], rival === "fast" ? undefined : 1);
  if (name in DRAFT_GOALS && process.arch === "x64") {
    const printed = execFileSync(join(folder, "draft"), { encoding: "utf8" });
    const best = Number(new RegExp(`${name} (\\S+) ms`).exec(printed)?.[1]) / 1000;
    ratio(`${name} / the first draft's best`, times.ours, name === "heat" ? 100 * best : best, DRAFT_GOALS[name]);
  }
  return times.ours / times.fast;
}

function others(folder: string, Float: string, group: string): void {
  if (group === "scaling") {
    const { small, large } = timed<Record<string, Record<string, number>>>(folder, Float, group);
    ratio("time at ten times the cells", large.seconds, small.seconds, 12);
    return report(
      "memory at ten times the cells",
      `${large.memory} and ${small.memory} KiB`,
      large.memory / small.memory,
      12,
    );
  }
  const times = timed(folder, Float, group);
  if (group === "elements") {
    ratio("Laplacian 4096², double loop / comprehension", times.double_loop, times.comprehension, 1.2);
    for (const name of GROWING) ratio(`${name}, time at 10× the elements`, times[`${name} large`], times[name], 12);
    ratio("scatter of 10⁶ over 256² / C with omp atomic", times.particles, times.atomic, 1);
    ratio("gradient of shots, generator / loop", times.shots_summed, times.shots_looped, 3);
  }
  if (group === "bandwidth") ratio("Laplacian 4096² / copy", times.ours, times.copy, 1.176);
  if (group === "gradient") ratio("gradient of 1,000 wave steps 512² / forward", times.wave_gradient, times.wave, 5);
  if (group === "first_use") report("first use of Stokes from Python, seconds", "with an empty cache", times.ours, 10);
  if (group === "overhead")
    report(
      "a Python call beyond its work, µs",
      `a heat step on 64² takes ${(1e6 * times[64]).toFixed(1)} µs in all`,
      1e6 * times[3],
      20,
    );
}

const overFastMath: number[] = [];
try {
  for (const Float of among(Object.keys(C_TYPES))) {
    console.log(`\nNative code in ${Float}`);
    const folder = await prepare(Float);
    for (const group of groups) {
      if (RACES.includes(group)) overFastMath.push(race(folder, Float, group));
      else others(folder, Float, group);
    }
  }
} finally {
  rmSync(root, { recursive: true });
}
const mean = overFastMath.reduce((a, b) => a * b, 1) ** (1 / overFastMath.length);
if (overFastMath.length > 0)
  report("native code / C with fast-math", `geometric mean of ${overFastMath.length} rows`, mean, 0.8);
