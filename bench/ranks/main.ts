// What MPI ranks cost in time, memory and messages. MPICC and MPIEXEC choose the MPI.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MPI } from "../../scripts/toolchains.js";
import { compile } from "../../src/index.js";
import { elementsOf, type ScalarType } from "../../src/runtime/numerics/formats.js";
import { npyPieces } from "../../src/tools/arrays/npy.js";
import { readOwnNpy, replaceFile } from "../../src/tools/long-runs/disk.js";
import { buildForRanks } from "../../src/tools/native/compiler.js";
import { ms, report } from "../measure.js";

const environment = { ...MPI, ...process.env };
const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));

/** Writes an input, and returns the word that gives it to a program. */
function input(name: string, type: ScalarType, shape: number[], element: (k: number) => number): string {
  const data = elementsOf(
    type,
    new Float32Array(shape.reduce((a, b) => a * b)).map((_, k) => element(k)),
  );
  replaceFile(join(folder, `${name}.npy`), npyPieces(type, { data, shape }), false);
  return `${name}=${name}.npy`;
}

const field = (name: string, ...shape: number[]): string => input(name, "Float32", shape, (k) => (1 + (k % 7)) / 64);

async function programOf(path: string): Promise<string> {
  const { files } = await compile(readFileSync(path, "utf8"), { path, for: ["mpi"] });
  return buildForRanks(Object.values(files)[0], environment);
}

function launch(ranks: number, ...words: string[]): string {
  const [command, ...own] = (environment.MPIEXEC ?? "mpiexec").split(" ");
  const { status, stdout, stderr } = spawnSync(command, [...own, "-n", String(ranks), ...words], {
    cwd: folder,
    encoding: "utf8",
  });
  if (status !== 0 || stderr.includes("must gather")) throw new Error(stderr);
  return stderr + stdout;
}

function measured(ranks: number, ...words: string[]): Record<"seconds" | "mebibytes" | "messages" | "bytes", number> {
  const printed = launch(ranks, ...words, "--report");
  const [, seconds, mebibytes] = (/taken: (\S+) s .* (\d+) MiB/.exec(printed) as string[]).map(Number);
  const total = (unit: string): number =>
    [...printed.matchAll(RegExp(`(\\d+) ${unit}`, "g"))].reduce((sum, [, n]) => sum + Number(n), 0);
  return { seconds, mebibytes, messages: total("messages"), bytes: total("bytes") };
}

async function speedRows(n: number, steps: number): Promise<void> {
  const heat = [await programOf("examples/heat.stc"), input("T", "Float32", [n, n], (k) => k % 7), `steps=${steps}`];
  const byHand = [
    await buildForRanks(readFileSync("bench/ranks/by-hand.c", "utf8"), environment),
    String(n),
    String(steps),
  ];
  launch(2, ...heat, "-o", "out");
  const sum = (readOwnNpy(join(folder, "out/T.npy")).data as Float32Array).reduce((a, b) => a + b);
  if (!(Math.abs(sum / Number(launch(2, ...byHand).split(" ")[1]) - 1) < 1e-6))
    throw new Error("the two solvers differ");
  const rounds = Array.from({ length: 5 }, () => [
    measured(2, ...heat, "--threads", "1").seconds,
    measured(1, ...heat, "--threads", "2").seconds,
    parseFloat(launch(2, ...byHand)),
  ]);
  const [ranks, threads, theirs] = [0, 1, 2].map(
    (k) => 1000 * rounds.map((round) => round[k]).sort((a, b) => a - b)[2],
  );
  console.log(`\nHeat ${n}², ${steps} steps`);
  report("two ranks / two threads", `${ms(ranks)} and ${ms(threads)}`, ranks / threads, 1.15);
  report("two ranks / hand-written MPI", `${ms(ranks)} and ${ms(theirs)}`, ranks / theirs, 1.1);
}

const points = (name: string, ...at: number[]): string => input(name, "Int32", [at.length], (k) => at[k]);

/** The least that a step on four ranks can send, as messages and bytes. docs/ranks.md gives the reasons. */
const LEAST: Readonly<Record<string, readonly [number, number]>> = {
  "Heat 8192²": [6, 6 * 4 * 8192],
  "Waves 256³": [6, 6 * 4 * 256 ** 2],
  "Stokes 3072²": [6, 6 * 2 * 4 * 3072],
  "D2Q9 2048²": [8, 8 * 3 * 4 * 2048],
  "Waveform gradient 2048²": [12, 12 * 4 * 2048],
};

/** Each has its source, the parameter that counts its steps, and its inputs. */
const SOLVERS: Readonly<Record<string, readonly [string, string, () => string[]]>> = {
  "Heat 8192²": ["examples/heat.stc", "steps", () => [field("T", 8192, 8192)]],
  "Waves 256³": ["examples/waves.stc", "steps", () => [field("P", 256, 256, 256)]],
  "Stokes 3072²": ["examples/stokes.stc", "limit", () => [field("ρg", 3072, 3072), field("η", 3072, 3072)]],
  "D2Q9 2048²": [
    "examples/lattice-boltzmann.stc",
    "steps",
    () => [input("solid", "Bool", [2048, 2048], (k) => Number(k % 97 === 0))],
  ],
  "Waveform gradient 2048²": [
    "bench/workloads/shot.stc",
    "steps",
    () => [
      field("v", 2048, 2048),
      points("si", 700, 10),
      points("sj", 700, 1900),
      points("ri", 701, 12),
      points("rj", 699, 1903),
    ],
  ],
};

async function sizeRows(): Promise<void> {
  for (const [name, [path, counter, inputs]] of Object.entries(SOLVERS)) {
    const words = [await programOf(path), ...inputs()];
    const [one, four, longer] = [
      [1, 4],
      [4, 4],
      [4, 5],
    ].map(([ranks, steps]) => measured(ranks, ...words, `${counter}=${steps}`));
    console.log(
      `\n${name}: a step on four ranks sends ${longer.messages - four.messages} messages and ${longer.bytes - four.bytes} bytes`,
    );
    console.log(`  the least possible is ${LEAST[name].join(" and ")}`);
    report(
      "peak memory of one of four ranks / one",
      `${four.mebibytes} and ${one.mebibytes} MiB`,
      four.mebibytes / one.mebibytes,
      0.35,
    );
  }
}

try {
  await speedRows(4096, 100);
  await speedRows(512, 4000);
  await sizeRows();
} finally {
  rmSync(folder, { recursive: true });
}
