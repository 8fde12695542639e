// What the other float types, integer arithmetic and exact sums cost, against plain Float32.
import { performance } from "node:perf_hooks";
import { example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";

const SUMS = (name) => `@kernel function total(x::Float[n])\n s = ${name}(x)\n return s\nend`;

function inType(type, { data, shape }, { encodeFloat16 }) {
  return {
    data: type === "Float16" ? encodeFloat16(data) : type === "Float64" ? Float64Array.from(data) : data,
    shape,
  };
}

/** A call of the residual into an existing buffer, and the milliseconds from loading to its first result. */
async function residual(device, type, arithmetic) {
  const { cpu, gpu } = await modulesOf(example("residual"), { defines: { Float: type }, arithmetic });
  const [small, H] = [64, 1024].map((size) => inType(type, noise(size), cpu));
  const start = performance.now();
  const kernels = await gpu.load(device);
  await (await kernels.residual({ H: small })).r.read();
  const ready = performance.now() - start;
  const [from, r] = [0, 1].map(() => gpu.upload(device, type, H));
  const run = () => kernels.residual({ H: from }, { into: { r } }).then(() => device.queue.onSubmittedWorkDone());
  await run();
  expectSameBits(`the residual in ${type}`, (await r.read()).data, cpu.residual({ H }).r.data);
  return { run, ready };
}

async function total(device, type, name, count) {
  const { cpu, gpu } = await modulesOf(SUMS(name), { defines: { Float: type } });
  const spread = noise(count, 1).data.map((x, k) => (x - 1.5) * 2 ** (((k * 7919) % 61) - 30));
  const x = inType(type, { data: spread, shape: [count] }, cpu);
  const [kernels, onDevice] = [await gpu.load(device), gpu.upload(device, type, x)];
  const run = async () => (await kernels.total({ x: onDevice })).s.read();
  expectSameBits(name, Float64Array.of(await run()), Float64Array.of(cpu.total({ x }).s));
  return run;
}

export async function numberRows(device) {
  const rows = [
    ["Float32", "auto"],
    ["Float64", "auto", 25],
    ["Float32", "integer", 12],
    ["Float16", "auto", 3],
  ];
  const kernels = [];
  for (const [type, arithmetic] of rows) kernels.push(await residual(device, type, arithmetic));
  const times = await medians(
    kernels.map(({ run }) => run),
    9,
  );
  rows.forEach(([type, arithmetic, goal], k) => {
    const what = `residual 1024², ${arithmetic === "auto" ? type : arithmetic} / Float32`;
    if (goal) report(what, `${ms(times[k])} and ${ms(times[0])}`, times[k] / times[0], goal);
  });
  report("Float64 residual, seconds to start", "from `load` to the first result", kernels[1].ready / 1000, 10);
  for (const [type, power] of [
    ["Float32", 24],
    ["Float64", 22],
  ]) {
    const runs = [await total(device, type, "exactsum", 2 ** power), await total(device, type, "sum", 2 ** power)];
    const [exact, tree] = await medians(runs, 9);
    report(`${type} 2^${power}, exactsum / sum`, `${ms(exact)} and ${ms(tree)}`, exact / tree, 4);
  }
}
