/** The running time of the code that this checkout generates, over that of the release's code. The bits must agree. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { CompileOptions } from "../../src/index.js";
import type { HostArray } from "../../src/runtime/host/arguments.js";
import { expectSameBits, modulesOf, ms, noise, report } from "../measure.js";
import { convolution, filterGradient, matrixProduct } from "../work/products.js";
import { heat, lattice, stokes } from "../work/solvers.js";
import { laplacian, pullback, residual, sevenPoint } from "../work/stencils.js";
import { scan, sum } from "../work/trees.js";

type Value = HostArray | number;

type Values = Readonly<Record<string, Value>>;

/** The last kernel of `source` is timed. */
interface Work {
  readonly name: string;
  readonly source: string;
  readonly options?: CompileOptions;
  readonly args: () => Values;
}

/** One build of some work: a call to time, and the outputs of another. */
interface Entrant {
  readonly run: () => unknown;
  readonly outputs: Values;
}

type Modules = Awaited<ReturnType<typeof modulesOf>>;

/** Ratios up to this are taken for noise. */
const NOISE = 1.15;

const ROUNDS = 7;

/** Short work is repeated until a sample takes this long. */
const SAMPLE_MS = 100;

function workload(name: string, file: string, kernel: string, args: Values): Work {
  return { name, source: readFileSync(`bench/workloads/${file}.stc`, "utf8"), options: { kernel }, args: () => args };
}

function elementary(Float: string): Work {
  const { data, shape } = noise(512);
  return {
    name: `exp, log and sin in ${Float}`,
    source: "@kernel function curve(A::Float[nx, ny])\n B = exp.(A) .* log.(A) .+ sin.(A)\n return B\nend",
    options: { defines: { Float } },
    args: () => ({ A: { data: Float === "Float64" ? Float64Array.from(data) : data, shape } }),
  };
}

const WORKS: readonly Work[] = [
  residual(2048),
  laplacian(2048),
  sevenPoint(128),
  stokes(512, 10),
  lattice(256, 10),
  heat(512, 40),
  pullback(1024),
  sum(22),
  scan(22),
  matrixProduct(256),
  convolution(128, 16),
  filterGradient(128, 16),
  elementary("Float32"),
  workload("the solver 256², 3 steps", "solver", "big", { n: 256 }),
  workload("WENO 32³, 2 steps", "weno", "fwd", { n: 32 }),
];

/** These take minutes to start on a software rasteriser, so only their references are timed. */
const REFERENCE_WORKS: readonly Work[] = [
  elementary("Float64"),
  {
    ...workload("WENO 32³ in Float64", "weno", "fwd", { n: 32 }),
    options: { kernel: "fwd", defines: { Float: "Float64" } },
  },
  workload("WENO's gradient 16³", "weno", "adj", {}),
  workload("the bilateral gradient 16³", "bilateral3d", "adj", {}),
];

/** This process's processor time in milliseconds. It includes a software rasteriser's threads, and no other process. */
export function processorTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function sample({ run }: Entrant, clock: () => number): Promise<number> {
  const start = clock();
  let calls = 0;
  for (; calls === 0 || clock() - start < SAMPLE_MS; calls++) await run();
  return (clock() - start) / calls;
}

async function compare(
  release: string,
  works: readonly Work[],
  clock: () => number,
  enter: (modules: Modules, args: Values) => Promise<Entrant>,
): Promise<void> {
  const released = await import(pathToFileURL(join(release, "dist/index.js")).href);
  const ratios: number[] = [];
  for (const { name, source, options, args } of works) {
    const now = await enter(await modulesOf(source, options), args());
    const before = await enter(await modulesOf(source, options, released.compile), args());
    const elements = (value: Value): HostArray["data"] =>
      typeof value === "number" ? Float64Array.of(value) : value.data;
    for (const [output, value] of Object.entries(now.outputs))
      expectSameBits(`${name}, ${output}`, elements(value), elements(before.outputs[output]));
    const rounds: number[][] = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push([await sample(now, clock), await sample(before, clock)]);
    // Other work on the machine only ever adds time.
    const [own, other] = [0, 1].map((k) => Math.min(...rounds.map((round) => round[k])));
    ratios.push(own / other);
    report(name, `${ms(own)} and ${ms(other)}`, own / other, NOISE);
  }
  report("all of these", "geometric mean", ratios.reduce((a, b) => a * b) ** (1 / ratios.length));
}

export async function referenceRows(release: string): Promise<void> {
  console.log("\nThe reference");
  await compare(release, [...WORKS, ...REFERENCE_WORKS], processorTime, async ({ cpu, kernel }, args) => {
    const run = (): Values => cpu[kernel](args);
    return { run, outputs: run() };
  });
}

interface DeviceValue {
  read(): Promise<Value>;
}

export async function deviceRows(release: string, device: GPUDevice, clock: () => number): Promise<void> {
  await compare(release, WORKS, clock, async ({ gpu, kernel }, args) => {
    const kernels = await gpu.load(device);
    const uploaded = (value: Value): unknown =>
      typeof value === "number" ? value : gpu.upload(device, value.data.constructor.name.replace("Array", ""), value);
    const onDevice = Object.fromEntries(Object.entries(args).map(([name, value]) => [name, uploaded(value)]));
    const into: Record<string, DeviceValue> = await kernels[kernel](onDevice);
    const outputs: Record<string, Value> = {};
    for (const [name, value] of Object.entries(into)) outputs[name] = await value.read();
    return { run: () => kernels[kernel](onDevice, { into }).then(() => device.queue.onSubmittedWorkDone()), outputs };
  });
}
