// The generated API as an application uses it, on a device in this process.
import { describe, expect, test, vi } from "vitest";
import { POOL } from "../../src/runtime/webgpu/pool.js";
import { device, loaded } from "../support/device.js";
import { field } from "../support/examples.js";
import { compiled, compiledFile, floats, ints, mismatch } from "../support/harness.js";

const heat = await compiledFile("examples/heat.stc");
const T = field([40, 30], (i, j) => Math.sin(i * j));

test("results stay on the device, feed the next call, and leave their inputs alone", async () => {
  const gpu = await loaded(heat);
  const first = await gpu.heat({ T, steps: 3 });
  const [second, third] = await Promise.all([4, 5].map((steps) => gpu.heat({ T: first.T, steps })));
  for (const [{ T: result }, steps] of [
    [first, 3],
    [second, 7],
    [third, 8],
  ])
    expect(mismatch({ T: await result.read() }, heat.cpu({ T, steps }))).toBeUndefined();
});

test("a call writes into a given array, unless that is also an input", async () => {
  const [gpu, { upload }] = [await loaded(heat), await import(heat.gpuModule)];
  const [from, to] = [upload(device, "Float32", T), upload(device, "Float32", T)];
  expect((await gpu.heat({ T: from, steps: 3 }, { into: { T: to } })).T.buffer).toBe(to.buffer);
  expect(mismatch({ T: await to.read() }, heat.cpu({ T, steps: 3 }))).toBeUndefined();
  await expect(gpu.heat({ T: from }, { into: { T: from } })).rejects.toThrow("also an input");
});

test.each([
  [{}, "`T` is missing"],
  [{ T, step: 1 }, "no parameter `step`"],
  [{ T, steps: 1.5 }, "no Int32 holds"],
  [{ T: T.data }, "with a `shape`"],
  [{ T: floats([1, 2]) }, "rank 2"],
  [{ T: { ...T, shape: [3, 3] } }, "does not fit its shape"],
  [{ T: { ...T, data: Float64Array.from(T.data) } }, "Float32Array"],
])("bad arguments are refused alike by both back ends (%#)", async (args, message) => {
  expect(() => heat.reference(args)).toThrow(message);
  await expect((await loaded(heat)).heat(args)).rejects.toThrow(message);
});

test("an array over the device's limit, a destroyed buffer and a lost device are clear errors", async () => {
  const big = await loaded(await compiled("@kernel function k(n::Int32)\n A = ones(n, n)\n return A\nend"));
  await expect(big.k({ n: 6000 })).rejects.toThrow(/`A` of shape \[6000, 6000\] takes 144000000 bytes.*134217728/);
  const gpu = await loaded(heat);
  const [kept, gone] = [await gpu.heat({ T }), await gpu.heat({ T })];
  gone.T.destroy();
  await expect(gpu.heat({ T: gone.T })).rejects.toThrow(/destroyed/);
  await expect(gpu.heat({ T, steps: 5000 }, { onProgress: () => device.destroy() })).rejects.toThrow(/device was lost/);
  await expect(kept.T.read()).rejects.toThrow(/device was lost/);
  await expect(gpu.heat({ T, steps: 0 })).rejects.toThrow(/device was lost/);
});

test("a time loop allocates nothing after its first steps, and submits many at once", async () => {
  const counts = async (steps) => {
    const gpu = await loaded(heat);
    const [buffers, groups] = ["createBuffer", "createBindGroup"].map((name) => vi.spyOn(device, name));
    const submit = vi.spyOn(device.queue, "submit");
    await gpu.heat({ T, steps });
    // Each submission in the queue has 16 bytes of its own for its answer.
    const made = buffers.mock.calls.filter(([{ label }]) => label !== "readback");
    const found = [made.length, groups.mock.calls.length, submit.mock.calls.length];
    vi.restoreAllMocks();
    for (const { buffer } of globalThis[Symbol.for("stencilc.devices.1")].get(device).pool.splice(0)) buffer.destroy();
    return found;
  };
  const [short, long] = [await counts(14), await counts(2000)];
  expect(long.slice(0, 2)).toEqual(short.slice(0, 2));
  expect(long[2]).toBeGreaterThan(2);
  expect(long[2]).toBeLessThan(20);
});

describe("temporaries", () => {
  test("serve the next call, which creates no buffer and no bind group", async () => {
    const [gpu, { upload }] = [await loaded(heat), await import(heat.gpuModule)];
    const into = { T: upload(device, "Float32", T) };
    await gpu.heat({ T, steps: 9 }, { into });
    const spies = ["createBuffer", "createBindGroup"].map((name) => vi.spyOn(device, name));
    for (const κ of [0.1, 0.2]) await gpu.heat({ T, κ, steps: 9 }, { into });
    expect(spies.map((spy) => spy.mock.calls.length)).toEqual([0, 0]);
    expect(mismatch({ T: await into.T.read() }, heat.cpu({ T, κ: 0.2, steps: 9 }))).toBeUndefined();
  });

  test("are not shared by calls that overlap", async () => {
    const gpu = await loaded(heat);
    await gpu.heat({ T, steps: 9 });
    const calls = [0.1, 0.15, 0.2].map((κ) => ({ T, κ, steps: 1500 }));
    const results = await Promise.all(calls.map((args) => gpu.heat(args)));
    for (const [k, args] of calls.entries())
      expect(mismatch({ T: await results[k].T.read() }, heat.cpu(args))).toBeUndefined();
  });

  test("leave no failure behind for a later call", async () => {
    const gpu = await loaded(await compiled("@kernel function k(K::Int32[n])\n x = [K[k] for k in K]\n return x\nend"));
    const [good, bad] = [[1], [2]].map((K) => ({ K: ints(K) }));
    for (let round = 0; round < 2; round++) {
      expect(await (await gpu.k(good)).x.read()).toEqual(good.K);
      await expect(gpu.k(bad)).rejects.toMatchObject({ name: "KernelError" });
    }
  });

  test.each([
    ["count", 400, 1],
    ["bytes", 12, 2 ** 23],
  ])("are kept only up to a limit in %s", async (_, calls, length) => {
    const gpu = await loaded(await compiled("@kernel function k(A::Float[n])\n x = A[1]\n return x\nend"));
    const alive = new Map();
    const create = device.createBuffer.bind(device);
    device.createBuffer = (descriptor) => {
      const buffer = create(descriptor);
      const destroy = buffer.destroy.bind(buffer);
      alive.set(buffer, descriptor.size);
      return Object.assign(buffer, { destroy: () => (alive.delete(buffer), destroy()) });
    };
    const data = new Float32Array(length + calls);
    for (let n = length; n < length + calls; n++)
      (await gpu.k({ A: { data: data.subarray(0, n), shape: [n] } })).x.destroy();
    expect(alive.size).toBeLessThanOrEqual(POOL.buffers);
    expect([...alive.values()].reduce((a, b) => a + b)).toBeLessThanOrEqual(POOL.bytes);
  });
});

test("a check that follows from sizes is made by the host, and only in an iteration that reaches it", async () => {
  const stokes = await compiledFile("examples/stokes.stc");
  const { body } = stokes.manifest.kernels[0].steps.find((step) => step.do === "loop");
  expect(body.filter((step) => step.do === "dispatch" && step.domain.length === 0)).toEqual([]);
  const gpu = await loaded(stokes);
  const thin = field([1, 4], () => 1);
  const args = (limit) => ({ ρg: thin, η: thin, limit });
  expect(await (await gpu.stokes(args(49))).iterations.read()).toBe(49);
  expect(stokes.cpu(args(49)).iterations).toBe(49);
  await expect(gpu.stokes(args(50))).rejects.toThrow("stokes.stc:21");
  expect(stokes.cpu(args(50)).error).toContain("stokes.stc:21");
});

test("a driver's internal error fails the call, ahead of the validation errors that follow from it", async () => {
  const gpu = await loaded(heat);
  const scopes = [];
  device.pushErrorScope = (filter) => void scopes.push(filter);
  const errors = { internal: { message: "out of registers" }, validation: { message: "invalid pipeline" } };
  device.popErrorScope = async () => errors[scopes.pop()] ?? null;
  await expect(gpu.heat({ T })).rejects.toMatchObject({
    name: "DeviceError",
    message: "the GPU refused: out of registers",
  });
});

test("a loop reads a scalar back only when it has changed", async () => {
  const gpu = await loaded(await compiledFile("examples/stokes.stc"));
  const submit = vi.spyOn(device.queue, "submit");
  await gpu.stokes({ ρg: T, η: field(T.shape, () => 1), tolerance: 0, limit: 200 });
  expect(submit.mock.calls.length).toBeLessThan(15);
});

test("both back ends report progress and honour an abort", async () => {
  for (const call of [heat.reference, (await loaded(heat)).heat]) {
    const [controller, seen] = [new AbortController(), []];
    const onProgress = (progress) => seen.push(progress) > 2 && controller.abort(new Error("enough"));
    await expect((async () => call({ T, steps: 1e9 }, { onProgress, signal: controller.signal }))()).rejects.toThrow(
      "enough",
    );
    expect(seen.map(({ steps }) => steps)).toEqual([1e9, 1e9, 1e9]);
    expect(seen[2].step).toBeGreaterThan(seen[0].step);
  }
});

test("a device is tested once, for all modules", async () => {
  const modules = vi.spyOn(device, "createShaderModule");
  const selfTests = () => modules.mock.calls.filter(([{ code }]) => code.includes("fn self_test")).length;
  await loaded(heat);
  const first = selfTests();
  await loaded(await compiledFile("examples/laplacian.stc"));
  expect([first > 0, selfTests()]).toEqual([true, first]);
});

describe("pipelines", () => {
  const spied = () =>
    Object.fromEntries(
      ["createComputePipeline", "createComputePipelineAsync"].map((name) => [name, vi.spyOn(device, name)]),
    );

  test("with compileInParallel, all that a submission needs are asked for at once, and each only once", async () => {
    const gpu = await loaded(heat);
    const { createComputePipeline, createComputePipelineAsync } = spied();
    const calls = [0, 1].map(() => gpu.heat({ T, steps: 5 }, { compileInParallel: true }));
    const askedAtOnce = createComputePipelineAsync.mock.calls.map(([{ label }]) => label);
    for (const call of calls) expect(await (await call).T.read()).toEqual(heat.cpu({ T, steps: 5 }).T);
    expect(askedAtOnce.length).toBeGreaterThan(1);
    expect(createComputePipelineAsync.mock.calls.map(([{ label }]) => label)).toEqual([...new Set(askedAtOnce)]);
    expect(createComputePipeline).not.toHaveBeenCalled();
  });

  test("without it, a short call is submitted before it returns, so calls that are not awaited keep their order", async () => {
    const gpu = await loaded(heat);
    const submit = vi.spyOn(device.queue, "submit");
    const call = gpu.heat({ T, steps: 5 });
    expect(submit).toHaveBeenCalledOnce();
    await call;
  });

  test("a pipeline that the driver refuses fails the call, and is asked for again by the next", async () => {
    const gpu = await loaded(heat);
    spied().createComputePipelineAsync.mockRejectedValueOnce(new Error("too complex"));
    const call = () => gpu.heat({ T, steps: 5 }, { compileInParallel: true });
    await expect(call()).rejects.toMatchObject({ name: "DeviceError", message: "the GPU refused: too complex" });
    expect(await (await call()).T.read()).toEqual(heat.cpu({ T, steps: 5 }).T);
  });
});
