// The GPU rows, on whichever adapter Dawn finds. Arguments choose among the groups at the end.
import { create, globals } from "webgpu";
import { plainKernel, WORKGROUPS } from "./baselines.js";
import { derivativeRows } from "./derivatives.js";
import { buffersMadeBy, example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";
import { numberRows } from "./numbers.js";

// Mesa would otherwise keep compiled shaders from one run to the next.
process.env.MESA_SHADER_CACHE_DISABLE = "true";
Object.assign(globalThis, globals, { dawn: create([]) });
const adapter = await globalThis.dawn.requestAdapter({ powerPreference: "high-performance" });
if (!adapter) throw new Error("there is no GPU adapter");
const device = await adapter.requestDevice();
console.log(`\n${adapter.info.device}, ${adapter.info.description}`);

async function stencil(name, input, output) {
  const { cpu, gpu } = await modulesOf(example(name));
  const kernels = await gpu.load(device);
  for (const size of [2048, 4096]) {
    const field = noise(size);
    const [src, dst] = [0, 1].map(() => gpu.upload(device, "Float32", field));
    const exact = () =>
      kernels[name]({ [input]: src }, { into: { [output]: dst } }).then(() => device.queue.onSubmittedWorkDone());
    const plain = (kind) => WORKGROUPS.map((shape) => plainKernel(device, kind, shape, size, src.buffer, dst.buffer));
    const times = await medians([...plain("copy"), ...plain(name), exact]);
    expectSameBits(name, (await dst.read()).data, cpu[name]({ [input]: field })[output].data);
    const [copy, byHand] = [0, 1].map(() => Math.min(...times.splice(0, WORKGROUPS.length)));
    report(
      `${name} ${size}², exact / plain`,
      `exact ${ms(times[0])}, plain ${ms(byHand)}, copy ${ms(copy)}`,
      times[0] / byHand,
      1,
    );
    [src, dst].forEach((array) => array.destroy());
  }
}

const HEAT_BY_CELL = `
@kernel function heat(T::Float[nx, ny], κ::Float = 0.2, steps::Int32 = 100)
    step(T, i, j) = T[i, j] + κ * (((T[i+1, j] - T[i, j]) - (T[i, j] - T[i-1, j])) + ((T[i, j+1] - T[i, j]) - (T[i, j] - T[i, j-1])))
    for _ in 1:steps
        T = [1 < i < nx && 1 < j < ny ? step(T, i, j) : T[i, j] for i in 1:nx, j in 1:ny]
    end
    return T
end`;

async function heat() {
  const [whole, byCell] = await Promise.all([example("heat"), HEAT_BY_CELL].map((source) => modulesOf(source)));
  const [a, b] = await Promise.all([whole, byCell].map(({ gpu }) => gpu.load(device)));
  const field = noise(512);
  const [small, large] = [field, noise(512, 5120)].map((array) => whole.gpu.upload(device, "Float32", array));
  const expected = whole.cpu.heat({ T: field, steps: 20 }).T.data;
  for (const kernels of [a, b])
    expectSameBits("heat", (await (await kernels.heat({ T: small, steps: 20 })).T.read()).data, expected);

  const run = (kernels, T, steps) => async () => (await kernels.heat({ T, steps })).T.destroy();
  const runs = [run(a, small, 20), run(a, large, 20), run(a, small, 200)];
  const [arrays, cells] = await medians([run(a, small, 20), run(b, small, 20)], 31);
  report("heat 512², whole arrays / cells", `20 steps: ${ms(arrays)} and ${ms(cells)}`, arrays / cells, 1.1);
  const [base, wider, longer] = await medians(runs);
  report("heat, time at 10× the cells", `${ms(base)} to ${ms(wider)}`, wider / base, 12);
  report("heat, time at 10× the steps", `${ms(base)} to ${ms(longer)}`, longer / base, 12);
  const made = [];
  for (const each of runs) made.push(await buffersMadeBy(device, each));
  const [bytes, widerBytes, longerBytes] = made.map((sizes) => sizes.reduce((x, y) => x + y));
  report(
    "heat, field buffers",
    "besides the caller's input",
    made[2].filter((size) => size >= field.data.byteLength).length,
    2,
  );
  report("heat, memory at 10× the cells", `${bytes} to ${widerBytes} bytes`, widerBytes / bytes, 10);
  report("heat, memory at 10× the steps", `${bytes} to ${longerBytes} bytes`, longerBytes / bytes, 1);
}

const GROUPS = {
  stencils: () => stencil("residual", "H", "r").then(() => stencil("laplacian", "A", "L")),
  heat,
  numbers: () => numberRows(device),
  derivatives: () => derivativeRows(device),
};

try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS)) await GROUPS[name]();
} finally {
  device.destroy();
}
