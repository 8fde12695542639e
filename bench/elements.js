// What loops over elements cost, on the reference and on a GPU.
import { readFileSync } from "node:fs";
import { buffersMadeBy, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";

const modules = () => modulesOf(readFileSync(new URL("workloads/element-loops.stc", import.meta.url), "utf8"));

const vector = (n) => ({ ...noise(n, 1), shape: [n] });

function shotArguments() {
  const spread = (count, stride) => ({
    data: new Int32Array(count).map((_, k) => 1 + stride * (k + 1)),
    shape: [count],
  });
  const v = { data: vector(1000).data.map((x) => 0.1 * x), shape: [1000] };
  return { v, sources: spread(8, 111), receivers: spread(20, 47), steps: 300 };
}

/** `runner` takes a kernel's name and its arguments, and gives a function that makes the call. */
async function growthRows(runner, names, n) {
  for (const name of names) {
    const [small, large] = await medians([n, 10 * n].map((size) => runner(name, { u: vector(size) })));
    report(`${name}, time at 10× the elements`, `from ${n}: ${ms(small)} to ${ms(large)}`, large / small, 12);
  }
  const [summed, looped] = await medians(
    ["shots_summed", "shots_looped"].map((name) => runner(name, shotArguments())),
    3,
  );
  report("gradient of shots, generator / loop", `${ms(summed)} and ${ms(looped)}`, summed / looped, 3);
}

export async function referenceElementRows() {
  const { cpu } = await modules();
  await growthRows((name, args) => () => cpu[name](args), ["flux", "adjoint", "flux_adjoint", "deposit"], 40_000);
}

export async function elementRows(device) {
  const { cpu, gpu } = await modules();
  const kernels = await gpu.load(device);
  const read = async (name, args) => (await Object.values(await kernels[name](args))[0].read()).data;
  const field = noise(2048);
  const [A, L] = [field, field].map((array) => gpu.upload(device, "Float32", array));
  const forms = ["double_loop", "comprehension"];
  for (const name of forms) expectSameBits(name, await read(name, { A }), cpu.double_loop({ A: field }).L.data);
  const run = (name) => () => kernels[name]({ A }, { into: { L } }).then(() => device.queue.onSubmittedWorkDone());
  const [loop, whole] = await medians(forms.map(run), 21);
  report("Laplacian 2048², double loop / comprehension", `${ms(loop)} and ${ms(whole)}`, loop / whole, 1.2);

  const names = ["flux", "adjoint", "deposit"];
  for (const name of names)
    expectSameBits(name, await read(name, { u: vector(9999) }), Object.values(cpu[name]({ u: vector(9999) }))[0].data);
  await growthRows((name, args) => () => read(name, args), names, 40_000);

  const f = gpu.upload(device, "Float32", noise(128));
  const fields = [];
  for (const rate of [0.5, 0.99]) {
    const sizes = await buffersMadeBy(device, () => read("steady_slope", { f, rate }));
    fields.push(sizes.filter((size) => size >= 4 * 128 * 128).length);
  }
  report("fixedpoint's gradient, 40× the iterations", `${fields[0]} to ${fields[1]} fields`, fields[1] / fields[0], 1);
}
