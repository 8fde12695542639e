// How a time loop's time and memory grow.
import { buffersMadeBy, example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";

const HEAT_BY_CELL = `
@kernel function heat(T::Float[nx, ny], κ::Float = 0.2, steps::Int32 = 100)
    step(T, i, j) = T[i, j] + κ * (((T[i+1, j] - T[i, j]) - (T[i, j] - T[i-1, j])) + ((T[i, j+1] - T[i, j]) - (T[i, j] - T[i, j-1])))
    for _ in 1:steps
        T = [1 < i < nx && 1 < j < ny ? step(T, i, j) : T[i, j] for i in 1:nx, j in 1:ny]
    end
    return T
end`;

export async function loopRows(device) {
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
