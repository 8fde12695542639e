// Recording into an application's encoder, and the arrays that go with it.
import { expect, test, vi } from "vitest";
import { device, loaded } from "../support/device.js";
import { field } from "../support/examples.js";
import { compiled, compiledFile, floats, ints, mismatch } from "../support/harness.js";

const heat = await compiledFile("examples/heat.stc");
const gather = await compiled("@kernel function k(K::Int32[n])\n x = [K[k] for k in K]\n return x\nend");
const { allocate, upload, wrap } = await import(heat.gpuModule);
const T = field([20, 13], (i, j) => Math.sin(i * j));
const like = ({ shape }) => allocate(device, "Float32", shape);

function submitted(record) {
  const encoder = device.createCommandEncoder();
  const result = record(encoder);
  device.queue.submit([encoder.finish()]);
  return result;
}

test("calls with different scalars are all right, in one encoder or in several that are submitted in any order", async () => {
  const [gpu, from] = [await loaded(heat), upload(device, "Float32", T)];
  const encoders = [0, 1, 2].map(() => device.createCommandEncoder());
  const calls = [0, 1, 2, 3, 4, 5, 0, 1].map((steps, k) => {
    const [scalars, to] = [{ steps, κ: 0.01 * (k + 1) }, like(T)];
    return { scalars, to, call: gpu.heat.record(encoders[k % 3], { T: from, ...scalars }, { into: { T: to } }) };
  });
  device.queue.submit(encoders.map((encoder) => encoder.finish()).reverse());
  for (const { scalars, to, call } of calls) {
    await call.status();
    expect(mismatch({ T: await to.read() }, heat.cpu({ T, ...scalars }))).toBeUndefined();
  }
});

test("10,000 frames create nothing after the first few, and end with the reference's bits", async () => {
  const gpu = await loaded(heat);
  let [now, next, expected, spies] = [upload(device, "Float32", T), like(T), T, []];
  for (let frame = 0; frame < 10_000; frame++) {
    if (frame === 12)
      spies = ["createBuffer", "createComputePipeline", "createBindGroup"].map((name) => vi.spyOn(device, name));
    const scalars = { κ: 1e-8 * frame, steps: 3 };
    submitted((encoder) => gpu.heat.record(encoder, { T: now, ...scalars }, { into: { T: next } })).release();
    [now, next, expected] = [next, now, heat.cpu({ T: expected, ...scalars }).T];
  }
  expect(spies.map((spy) => spy.mock.calls.length)).toEqual([0, 0, 0]);
  expect(mismatch({ T: await now.read() }, { T: expected })).toBeUndefined();
});

test("temporaries of sizes that are no longer used are destroyed, and those of an open recording are not", async () => {
  const gpu = await loaded(heat);
  const [held, to] = [device.createCommandEncoder(), like(T)];
  const open = gpu.heat.record(held, { T: upload(device, "Float32", T), steps: 5 }, { into: { T: to } });
  const pairs = Array.from({ length: 30 }, (_, k) => [0, 1].map(() => like({ shape: [30 + k, 9] })));
  const create = device.createBuffer.bind(device);
  const alive = new Set();
  device.createBuffer = (descriptor) => {
    const buffer = create(descriptor);
    const destroy = buffer.destroy.bind(buffer);
    alive.add(Object.assign(buffer, { destroy: () => (alive.delete(buffer), destroy()) }));
    return buffer;
  };
  for (const [a, b] of pairs)
    submitted((encoder) => gpu.heat.record(encoder, { T: a, steps: 5 }, { into: { T: b } })).release();
  expect(alive.size).toBeLessThan(12);
  device.queue.submit([held.finish()]);
  await open.status();
  expect(mismatch({ T: await to.read() }, heat.cpu({ T, steps: 5 }))).toBeUndefined();
});

test("a recording takes a gradient through time, with several outputs and a scalar among them", async () => {
  const kernel = await compiled(`function flow(A, steps)
    for _ in 1:steps
        A = A .+ 0.1 .* circshift(A, 1) .^ 2
    end
    return sum(A)
end
@kernel function k(A::Float[n], steps::Int32)
    total, slope, same = flow(A, steps), gradient(X -> flow(X, steps), A), A
    return total, slope, same
end`);
  const [gpu, A] = [await loaded(kernel), floats([0.1, -0.2, 0.3, 0.4, -0.5])];
  const into = { total: allocate(device, "Float32", []), slope: like(A), same: like(A) };
  await submitted((encoder) => gpu.k.record(encoder, { A: upload(device, "Float32", A), steps: 7 }, { into })).status();
  const got = { total: await into.total.read(), slope: await into.slope.read(), same: await into.same.read() };
  expect(mismatch(got, kernel.cpu({ A, steps: 7 }))).toBeUndefined();
});

test("each recording has its own status", async () => {
  const gpu = await loaded(gather);
  const into = { x: allocate(device, "Int32", [2]) };
  const [good, bad] = [ints([2, 1]), ints([2, 3])].map((K) => ({ K: upload(device, "Int32", K) }));
  for (let round = 0; round < 3; round++) {
    const calls = submitted((encoder) => [bad, good].map((args) => gpu.k.record(encoder, args, { into })));
    await expect(calls[0].status()).rejects.toMatchObject({ name: "KernelError", place: "main.stc:2:7" });
    await expect(calls[1].status()).resolves.toBeUndefined();
  }
});

test("wrong calls are clear errors, and leave the encoder usable", async () => {
  const [gpu, from, to, gone] = [await loaded(heat), upload(device, "Float32", T), like(T), like(T)];
  gone.destroy();
  const call = submitted((encoder) => {
    const record = (args, into) => () => gpu.heat.record(encoder, args, { into });
    expect(record({ T }, { T: to })).toThrow("takes device arrays");
    expect(record({ T: from }, {})).toThrow("`into.T`");
    expect(record({ T: from }, { T: from })).toThrow("also an input");
    expect(record({ T: from }, { T: like({ shape: [3, 3] }) })).toThrow("has shape [3, 3]");
    expect(record({ T: gone }, { T: to })).toThrow("`T` is destroyed");
    expect(record({ T: from, steps: 1e9 }, { T: to })).toThrow("at most 65536");
    return record({ T: from, steps: 2 }, { T: to })();
  });
  await call.status();
  expect(mismatch({ T: await to.read() }, heat.cpu({ T, steps: 2 }))).toBeUndefined();
});

test("a status tells if its commands never ran, and a lost device is an error", async () => {
  const [gpu, from] = [await loaded(gather), upload(device, "Int32", ints([2, 1]))];
  const record = (encoder) => gpu.k.record(encoder, { K: from }, { into: { x: allocate(device, "Int32", [2]) } });
  const early = record(device.createCommandEncoder());
  await expect(early.status()).rejects.toThrow("not submitted");
  early.release();
  await expect(early.status()).rejects.toThrow("was released");
  from.buffer.destroy();
  device.pushErrorScope("validation");
  await expect(submitted(record).status()).rejects.toThrow("destroyed buffer");
  device.destroy();
  await device.lost;
  expect(() => record(device.createCommandEncoder())).toThrow("device was lost");
});

test("a kernel that reads back has no `record`", async () => {
  expect((await loaded(await compiledFile("examples/ice.stc"))).ice.record).toBeUndefined();
});

test("an application's own buffer serves as an input and as an output", async () => {
  const [from, to] = [0, 1].map(() => device.createBuffer({ size: 4096, usage: 128 | 8 | 4 }));
  device.queue.writeBuffer(from, 0, T.data);
  const [a, b] = [from, to].map((buffer) => wrap(device, buffer, "Float32", T.shape));
  await (await loaded(heat)).heat({ T: a }, { into: { T: b } });
  expect(mismatch({ T: await b.read() }, heat.cpu({ T }))).toBeUndefined();
  expect(() => wrap(device, from, "Float64", [32, 32])).toThrow("too few");
  expect(() => wrap(device, from, "f32", [2])).toThrow("the type is one of");
  expect(() => wrap(device, device.createBuffer({ size: 8, usage: 8 }), "Int32", [2])).toThrow("STORAGE");
});

test("an array at the start of a buffer that is too large to bind serves in calls and in recordings", async () => {
  const size = device.limits.maxStorageBufferBindingSize + 4;
  const [from, to] = [size, 4098].map((size) => device.createBuffer({ size, usage: 128 | 8 | 4 }));
  device.queue.writeBuffer(from, 0, T.data);
  const [a, b] = [from, to].map((buffer) => wrap(device, buffer, "Float32", T.shape));
  const gpu = await loaded(heat);
  await gpu.heat({ T: a, steps: 1 }, { into: { T: b } });
  await submitted((encoder) => gpu.heat.record(encoder, { T: b, steps: 2 }, { into: { T: a } })).status();
  await submitted((encoder) => gpu.heat.record(encoder, { T: a, steps: 2 }, { into: { T: b } })).status();
  expect(mismatch({ T: await b.read() }, heat.cpu({ T, steps: 5 }))).toBeUndefined();
});
