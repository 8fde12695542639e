// What derivatives cost, against the forward run and against a scatter with atomics.
import { atomicPullback } from "./baselines.js";
import { submit } from "./contest.js";
import { buffersMadeBy, example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";
import { WORKGROUPS } from "./plain.js";
import { ADJOINT } from "./work/stencils.js";

const THROUGH_TIME = `${example("heat")}
@kernel function both(T::Float[nx, ny], κ::Float, steps::Int32)
    dT, dκ = gradient(p -> sum(heat(p[1], p[2], steps) .^ 2), (T, κ))
    return dT, dκ
end
@kernel function start(T::Float[nx, ny], κ::Float, steps::Int32)
    dT = gradient(X -> sum(heat(X, κ, steps) .^ 2), T)
    return dT
end`;

const SCATTER = `
@kernel function back(x::Float[n], K::Int32[n])
    slope = gradient(y -> sum(y[k]^2 for k in K), x)
    return slope
end`;

async function pullback(device, size) {
  const { cpu, gpu } = await modulesOf(ADJOINT);
  const [kernels, H, seed] = [await gpu.load(device), noise(size), noise(size)];
  seed.data.reverse();
  const [from, weights, to] = [H, seed, H].map((array) => gpu.upload(device, "Float32", array));
  const done = () => device.queue.onSubmittedWorkDone();
  const forward = () => kernels.residual({ H: from }, { into: { r: to } }).then(done);
  const backward = () => kernels.adjoint({ H: from, seed: weights }, { into: { slope: to } }).then(done);
  const scatters = WORKGROUPS.map((shape) => {
    const encode = atomicPullback(device, shape, size, from.buffer, weights.buffer, to.buffer);
    return () => submit(device, encode);
  });
  const expected = cpu.adjoint({ H, seed }).slope.data;
  await scatters[0]();
  if ((await to.read()).data.some((x, k) => !(Math.abs(x - expected[k]) < 1e-3)))
    throw new Error("the scatter is wrong");
  const [there, ...times] = await medians([forward, ...scatters, backward], 9);
  expectSameBits("the pullback", (await to.read()).data, expected);
  const [back, byHand] = [times.pop(), Math.min(...times)];
  report(`residual ${size}², pullback / forward`, `${ms(back)} and ${ms(there)}`, back / there, 4);
  report(`residual ${size}², pullback / atomics`, `${ms(back)} and ${ms(byHand)}`, back / byHand, 1);
}

async function throughTime(device, steps) {
  const { cpu, gpu } = await modulesOf(THROUGH_TIME);
  const [kernels, field] = [await gpu.load(device), noise(256)];
  const args = { T: gpu.upload(device, "Float32", field), κ: 0.2 };
  const run = (name, count) => async () => Object.values(await kernels[name]({ ...args, steps: count }))[0].read();
  for (const name of ["both", "start"])
    expectSameBits(name, (await run(name, 300)()).data, cpu[name]({ ...args, T: field, steps: 300 }).dT.data);
  await run("heat", 1)();
  let sizes;
  const counted = async () => (sizes = await buffersMadeBy(device, run("both", steps)));
  // Each of these runs is long enough to stand alone.
  const [forward, start, both] = await medians([run("heat", steps), run("start", steps), counted], 1, false);
  const copies = sizes.reduce((a, b) => a + b) / field.data.byteLength;
  report("heat 256², gradient in T / forward", `${steps} steps: ${ms(start)} and ${ms(forward)}`, start / forward, 6);
  report("heat 256², in T and κ / forward", `${steps} steps: ${ms(both)} and ${ms(forward)}`, both / forward, 6);
  report("heat 256², in T and κ, field copies", "all buffers that the call makes", copies, 250);
}

async function scatter(device) {
  const { cpu, gpu } = await modulesOf(SCATTER);
  const kernels = await gpu.load(device);
  const runs = [];
  for (const n of [2 ** 16, 2 ** 20]) {
    const args = { x: { ...noise(n, 1), shape: [n] }, K: { data: new Int32Array(n).fill(7), shape: [n] } };
    runs.push(async () => (await kernels.back(args)).slope.read());
    expectSameBits("the scatter", (await runs.at(-1)()).data, cpu.back(args).slope.data);
  }
  const [small, large] = await medians(runs, 3);
  report("scatter to one element, 2^20 / 2^16", `${ms(large)} and ${ms(small)}; n log n gives 20`, large / small, 25);
}

export async function derivativeRows(device) {
  await pullback(device, 1024);
  await scatter(device);
  await throughTime(device, Number(process.env.STEPS ?? 10_000));
}
