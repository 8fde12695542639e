/**
 * What the host costs, against the release: node scripts/run.js bench/host.ts [RELEASE-FOLDER]
 * The late answers are timed on the first of the tests' stacks, unless VK_ICD_FILENAMES names another driver.
 */
import { setTimeout as delay } from "node:timers/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { create } from "webgpu";
import { compile } from "../dist/index.js";
import { buildRelease, RELEASE } from "../scripts/release.js";
import { environmentFor, STACKS } from "../scripts/stacks.js";
import type { DeviceArray } from "../src/runtime/webgpu/device.js";
import { openDevice } from "./device.js";
import { example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";

type Compiler = typeof compile;

type Kernel = (args: object) => Promise<Record<string, DeviceArray>>;

const ITERATIONS = 5000;

/** Firefox answers from a 100 ms timer. */
const LATE_MS = 103;

async function kernelOn(device: GPUDevice, name: string, compiler: Compiler, options: object): Promise<Kernel> {
  const { gpu } = await modulesOf(example(name), options, compiler);
  return (await gpu.load(device))[name];
}

/** Dawn's null back end validates and encodes as any other does, and runs nothing. So all the time is the host's. */
async function stokesRows(compilers: readonly Compiler[]): Promise<void> {
  const dawn = create(["backend=null"]);
  Object.assign(globalThis, { nullDawn: dawn });
  const device = await ((await dawn.requestAdapter()) as GPUAdapter).requestDevice();
  // That back end leaves garbage in a buffer that is read back, so each is made to hold zeros.
  const createBuffer = device.createBuffer.bind(device);
  device.createBuffer = (descriptor) =>
    Object.assign(createBuffer(descriptor), { getMappedRange: () => new ArrayBuffer(descriptor.size) });
  // It could pass no self-test. `relaxed` has none, and has the dispatches that `auto` has.
  const options = { arithmetic: "relaxed", target: "gpu" };
  const kernels = await Promise.all(compilers.map((compiler) => kernelOn(device, "stokes", compiler, options)));
  for (const size of [64, 512]) {
    // Every error reads as 0, so only a negative tolerance keeps the loop going.
    const args = { ρg: noise(size), η: noise(size), tolerance: -1, limit: ITERATIONS };
    const runs = kernels.map((stokes) => async (): Promise<void> => {
      for (const output of Object.values(await stokes(args))) output.destroy();
    });
    const [now, released] = await medians(runs, 9);
    const each = (time: number): string => `${((1000 * time) / ITERATIONS).toFixed(1)} µs`;
    report(`host's time, a Stokes iteration at ${size}²`, `${each(now)}, from ${each(released)}`, now / released, 0.25);
  }
  device.destroy();
}

/** Runs `work` while each of the device's answers comes late. */
async function withLateAnswers(device: GPUDevice, work: () => Promise<void>): Promise<void> {
  const buffers: GPUBuffer = GPUBuffer.prototype;
  const { queue } = device;
  const { mapAsync } = buffers;
  const { onSubmittedWorkDone } = queue;
  buffers.mapAsync = function (this: GPUBuffer, ...args): Promise<undefined> {
    return mapAsync.apply(this, args).then(() => delay(LATE_MS, undefined));
  };
  queue.onSubmittedWorkDone = () => onSubmittedWorkDone.call(queue).then(() => delay(LATE_MS, undefined));
  await work();
  buffers.mapAsync = mapAsync;
  queue.onSubmittedWorkDone = onSubmittedWorkDone;
}

/** Each run loads the kernel anew and warms it with a few steps, so that none starts from what another has measured. */
async function lateAnswerRow(): Promise<void> {
  const device = await openDevice();
  const T = noise(512);
  const results: DeviceArray[] = [];
  const timeOf = async (isLate: boolean): Promise<number> => {
    const heat = await kernelOn(device, "heat", compile, {});
    await heat({ T, steps: 5 });
    const run = async (): Promise<void> => void results.push((await heat({ T, steps: 3000 })).T);
    const [time] = await medians([isLate ? () => withLateAnswers(device, run) : run], 1, false);
    return time;
  };
  const rounds: [prompt: number, late: number][] = [];
  for (let round = 0; round < 3; round++) rounds.push([await timeOf(false), await timeOf(true)]);
  // Other work on the machine only ever adds to a run of several seconds, so the least of each is taken.
  const [prompt, late] = [0, 1].map((k) => Math.min(...rounds.map((times) => times[k])));
  expectSameBits("heat", (await results[0].read()).data, (await results[1].read()).data);
  report(
    `3,000 heat steps at 512², ${LATE_MS} ms late / prompt`,
    `${ms(late)}, from ${ms(prompt)}`,
    late / prompt,
    1.3,
  );
  device.destroy();
}

if (!process.env.VK_ICD_FILENAMES) Object.assign(process.env, environmentFor(STACKS[0]));
console.log(`\nThe host: this checkout / the release ${RELEASE}`);
const released = await import(pathToFileURL(join(process.argv[2] ?? buildRelease(), "dist/index.js")).href);
await stokesRows([compile, released.compile]);
await lateAnswerRow();
// Dawn would keep Node running.
process.exit(0);
