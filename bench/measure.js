// What the benchmarks share: loading generated code, timing, and reporting.
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { transformSync } from "esbuild";
import { compile } from "../dist/index.js";

export const example = (name) => readFileSync(new URL(`../examples/${name}.stc`, import.meta.url), "utf8");

/** The generated modules of a program, and the name of its last kernel. */
export async function modulesOf(source, options, compiler = compile) {
  const { files, diagnostics } = await compiler(source, options);
  if (diagnostics.length > 0) throw new Error(diagnostics[0].message);
  const load = (text) =>
    import(`data:text/javascript,${encodeURIComponent(transformSync(text, { loader: "ts" }).code)}`);
  const kernel = JSON.parse(files["main.json"]).kernels.at(-1).name;
  return { cpu: await load(files["main.cpu.ts"]), gpu: await load(files["main.gpu.ts"]), kernel };
}

export function noise(nx, ny = nx, ...more) {
  const shape = [nx, ny, ...more];
  let state = 1;
  const data = new Float32Array(shape.reduce((a, b) => a * b)).map(
    () => 1 + (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32,
  );
  return { data, shape };
}

/** The median milliseconds of each function. They take turns, after one round to warm up. */
export async function medians(runs, rounds = 5, warmUp = true) {
  const times = runs.map(() => []);
  for (let round = warmUp ? 0 : 1; round <= rounds; round++) {
    for (const [k, run] of runs.entries()) {
      const start = performance.now();
      await run();
      if (round > 0) times[k].push(performance.now() - start);
    }
  }
  return times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
}

/** The sizes of the buffers that `run` makes, with none left over from earlier calls. */
export async function buffersMadeBy(device, run) {
  const sizes = [];
  const { pool = [] } = globalThis[Symbol.for("stencilc.devices.1")].get(device);
  for (const { buffer } of pool.splice(0)) buffer.destroy();
  device.createBuffer = (descriptor) => (
    sizes.push(descriptor.size),
    Object.getPrototypeOf(device).createBuffer.call(device, descriptor)
  );
  await run();
  delete device.createBuffer;
  return sizes;
}

export function expectSameBits(what, a, b) {
  const [x, y] = [a, b].map((data) => Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  if (!x.equals(y)) throw new Error(`${what}: the bits differ`);
}

export const ms = (time) => `${time.toFixed(time < 1 ? 3 : time < 100 ? 1 : 0)} ms`;

/** A goal is an upper bound on the figure. */
export function report(what, details, figure, goal) {
  const verdict = goal === undefined ? "" : `  goal ≤ ${goal}  ${figure <= goal ? "met" : "MISSED"}`;
  console.log(`  ${what.padEnd(44)} ${details.padEnd(48)} ${figure.toFixed(2).padStart(6)}${verdict}`);
}
