// Exact kernels against hand-written WGSL, copies, their own relaxed builds, and jax-js.
import { performance } from "node:perf_hooks";
import { fileURLToPath } from "node:url";
import { importTypeScript } from "../scripts/bundle.js";
import { contest, submit } from "./contest.js";
import { inJax } from "./jax.js";
import { medians, ms, report } from "./measure.js";
import { copies } from "./plain.js";
import { convolution, filterGradient, imageGradient, matrixProduct } from "./work/products.js";
import { heat, lattice, stokes } from "./work/solvers.js";
import { laplacian, pullback, residual, sevenPoint } from "./work/stencils.js";
import { scan, sum } from "./work/trees.js";

const byHand = await importTypeScript(fileURLToPath(new URL("work/tuned/index.ts", import.meta.url)));

/** Short work is repeated until a sample takes this long, as it must be on a graphics card. */
const SAMPLE_MS = 50;

const geometricMean = (numbers) => numbers.reduce((a, b) => a * b) ** (1 / numbers.length);

/** Each run is a function of how many times to do its work. This finds that number, and the milliseconds of one. */
async function calibrated(run) {
  for (let times = 1; ; times *= 4) {
    const start = performance.now();
    await run(times);
    const taken = performance.now() - start;
    if (taken >= SAMPLE_MS || times >= 1024) return { run: () => run(times), times, time: taken / times };
  }
}

/** Each entrant is a list of runs, of which the fastest takes part. Returns their median milliseconds. */
async function race(entrants) {
  const best = [];
  for (const runs of Object.values(entrants)) {
    const all = [];
    for (const run of runs) all.push(await calibrated(run));
    best.push(all.sort((a, b) => a.time - b.time)[0]);
  }
  const rounds = best.some(({ time }) => time > 2000) ? 3 : 7;
  const times = await medians(
    best.map(({ run }) => run),
    rounds,
    false,
  );
  return Object.fromEntries(Object.keys(entrants).map((name, k) => [name, times[k] / best[k].times]));
}

/** The time of the exact build, of the plain WGSL where the work has any, and of those rivals that are named. */
async function timed(device, work, { tuned, relaxed, copy, jax } = {}) {
  const entry = await contest(device, work);
  const runs = (encodes) => encodes.map((encode) => (times) => submit(device, encode, times));
  const [from, to] = [entry.args, entry.into].map((arrays) => Object.values(arrays)[0].buffer);
  const copiers = copy ? copies(device, from, to) : [];
  // The others have run once already, to be checked. A first run includes compiling.
  for (const encode of copiers) await submit(device, encode);
  const times = await race({
    exact: runs([await entry.build()]),
    ...(work.plain && { plain: runs(await entry.baselines()) }),
    ...(tuned && { tuned: runs(await entry.baselines(tuned)) }),
    ...(relaxed && { relaxed: runs([await entry.build({ arithmetic: "relaxed" })]) }),
    ...(copy && { copy: runs(copiers) }),
    ...(jax && { jax: [await inJax(jax, entry)] }),
  });
  entry.destroy();
  const against = (rival, label, goal) =>
    report(`${work.name} / ${label}`, `${ms(times.exact)} and ${ms(times[rival])}`, times.exact / times[rival], goal);
  if (work.plain) against("plain", "plain", work.goal ?? 1);
  if (tuned) against("tuned", "tuned");
  if (relaxed) against("relaxed", "relaxed");
  if (copy) against("copy", "copy", copy.share && Number((1 / copy.share).toFixed(2)));
  if (jax) against("jax", "jax-js", 1);
  return times;
}

export async function stencilRows(device) {
  const isCard = !device.adapterInfo.isFallbackAdapter;
  const five = [
    await timed(device, residual(4096), {
      tuned: byHand.residual(4096),
      relaxed: true,
      copy: { share: isCard ? 0.7 : undefined },
      jax: "residual",
    }),
    await timed(device, laplacian(4096), {
      tuned: byHand.laplacian(4096),
      relaxed: true,
      copy: { share: isCard ? 0.9 : 0.8 },
    }),
    await timed(device, sevenPoint(256), { tuned: byHand.sevenPoint(256), relaxed: true, copy: { share: 0.8 } }),
    await timed(device, stokes(1024, 10), { tuned: byHand.stokes(1024), relaxed: true }),
    await timed(device, lattice(1024, 10), { tuned: byHand.lattice(1024), relaxed: true }),
  ];
  const over = (all, rival) => geometricMean(all.map((times) => times.exact / times[rival]));
  report("these five / plain", "geometric mean", over(five, "plain"), 0.667);
  report("these five / tuned", "geometric mean", over(five, "tuned"));
  const six = [
    ...five,
    await timed(device, { ...heat(2048, 100), goal: 0.5 }, { tuned: byHand.heat(2048), relaxed: true, jax: "heat" }),
  ];
  report("these six / relaxed", "geometric mean", over(six, "relaxed"), 1.15);
  await timed(device, pullback(2048), { jax: "pullback" });
}

export async function treeRows(device) {
  for (const work of [sum(24), scan(24)]) await timed(device, work);
}

export async function productRows(device) {
  await timed(device, matrixProduct(1024), { tuned: byHand.matrixProduct(1024), jax: "product" });
  for (const work of [convolution, imageGradient, filterGradient]) await timed(device, work(256, 16));
}

/** A frame is an encoder, one call or one dispatch, and a submission. */
export async function frameRows(device) {
  const entry = await contest(device, laplacian(64));
  const frames = (encode) => async (times) => {
    for (let frame = 0; frame < 100 * times; frame++) {
      const encoder = device.createCommandEncoder();
      const call = encode(encoder);
      device.queue.submit([encoder.finish()]);
      call?.release();
    }
    await device.queue.onSubmittedWorkDone();
  };
  const { exact, raw } = await race({
    exact: [frames(await entry.build())],
    raw: (await entry.baselines()).map(frames),
  });
  report(
    "a recorded call on 64² / raw dispatch",
    `${(10 * exact).toFixed(0)} µs and ${(10 * raw).toFixed(0)} µs a frame`,
    exact / raw,
    1.5,
  );
}
