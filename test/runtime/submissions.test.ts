// How a call is cut into submissions, on devices whose speed and delay are simulated. No real time is measured.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { compiled, compiledFile } from "../support/harness.js";
import { timedDevice } from "../support/timed-device.js";

// These devices could pass no self-test, and `guarded` has none.
const OPTIONS = { arithmetic: "guarded", target: "gpu" };
const moduleOf = async (kernel) => import((await kernel).gpuModule);
const heat = await moduleOf(compiledFile("examples/heat.stc", OPTIONS));
const escapeTime = await moduleOf(compiledFile("bench/workloads/escape-time.stc", OPTIONS));
const stokes = await moduleOf(compiledFile("examples/stokes.stc", OPTIONS));
const field = (device, size) => heat.allocate(device, "Float32", [size, size]);

beforeEach(() => void vi.useFakeTimers({ loopLimit: 1e6 }));
afterEach(() => void vi.useRealTimers());

describe.each([
  { kind: "a rasteriser", isFallbackAdapter: true, size: 512, steps: 3000, perWorkgroup: 0.02 },
  { kind: "a card", isFallbackAdapter: false, size: 4096, steps: 20_000, perWorkgroup: 2e-5 },
])("on $kind", ({ isFallbackAdapter, size, steps, perWorkgroup }) => {
  test.each([0, 103])("answers that are %i ms late leave the device busy, in short submissions", async (late) => {
    const { device, timeOf } = timedDevice((_, workgroups) => workgroups * perWorkgroup, { late, isFallbackAdapter });
    const gpu = await heat.load(device);
    const { elapsed, busy, longest } = await timeOf(() => gpu.heat({ T: field(device, size), steps }));
    expect(busy).toBeGreaterThan(2000);
    expect(elapsed / busy).toBeLessThan(1.3);
    expect(longest).toBeLessThan(400);
  });
});

test("late answers to a loop that reads back do not shrink its submissions", async () => {
  const submissionsOfFifthCall = async (late) => {
    const { device, timeOf } = timedDevice((_, workgroups) => workgroups * 1e-4, { late });
    const gpu = await stokes.load(device);
    const args = { ρg: field(device, 1024), η: field(device, 1024), tolerance: -1, limit: 500 };
    for (let call = 0; call < 4; call++) await timeOf(() => gpu.stokes(args));
    return (await timeOf(() => gpu.stokes(args))).times.length;
  };
  expect(await submissionsOfFifthCall(103)).toBe(await submissionsOfFifthCall(0));
});

test("a device that proves slow gets shorter submissions", async () => {
  const { device, timeOf } = timedDevice((_, workgroups) => workgroups * 0.5, { isFallbackAdapter: true });
  const gpu = await heat.load(device);
  const { times } = await timeOf(() => gpu.heat({ T: field(device, 512), steps: 1000 }));
  expect(times[0]).toBeGreaterThan(400);
  expect(Math.max(...times.slice(-20))).toBeLessThan(250);
});

test("the device has work before the host has encoded the whole call", async () => {
  const { device, timeOf } = timedDevice(() => 1);
  const gpu = await heat.load(device);
  const { times } = await timeOf(() => gpu.heat({ T: field(device, 8), steps: 2000 }));
  expect(times.slice(0, 4)).toEqual([64, 128, 256, 512]);
});

describe("a loop in each cell", () => {
  // A small integrated GPU, at 2e11 operations a second. An iteration takes about 12, in each of 128 threads.
  const PER_ITERATION = (128 * 12) / 2e8;

  test.each([1000, 100_000, 1_000_000])(
    "with the limit %i stays under half a watchdog's 2 s, even after many cells that end at once",
    async (limit) => {
      let iterations = 1;
      const { device, timeOf } = timedDevice((_, workgroups) => workgroups * iterations * PER_ITERATION);
      const gpu = await escapeTime.load(device);
      const call = () => gpu.mandel({ C: field(device, 2048), limit });
      for (let k = 0; k < 20; k++) await timeOf(call);
      iterations = limit;
      const { busy, longest } = await timeOf(call);
      expect(busy).toBeCloseTo((2048 ** 2 / 128) * limit * PER_ITERATION);
      expect(longest).toBeLessThan(1000);
      expect(gpu.mandel.record).toBeTypeOf("function");
    },
  );

  test.each([
    ["k = 0", "k < limit", "k += 1"],
    ["k = 0", "limit >= k", "k += 2"],
    ["k = limit", "k > 0", "k -= 1"],
  ])("is taken to be as long as `%s; while %s; %s` allows", async (start, condition, step) => {
    vi.useRealTimers();
    const source = `function f(z, limit)\n ${start}\n while z < 4 && ${condition}\n z = z * z + 0.1\n ${step}\n end\n return z\nend
@kernel function k(C::Float[nx, ny], limit::Int32)\n Z = f.(C, limit)\n return Z\nend`;
    const module = await moduleOf(compiled(source, OPTIONS));
    vi.useFakeTimers();
    const { device, timeOf } = timedDevice((_, workgroups) => workgroups);
    const firstDispatch = async (limit) => {
      const gpu = await module.load(device);
      return (await timeOf(() => gpu.k({ C: field(device, 2048), limit }))).times[0];
    };
    expect((await firstDispatch(10)) / (await firstDispatch(100))).toBeCloseTo(10, 0);
  });
});

test("what one kernel measures leaves another's submissions as they were", async () => {
  const { device, timeOf } = timedDevice((entryPoint, workgroups) => (entryPoint.startsWith("heat") ? 0 : workgroups));
  const firstDispatch = async () => {
    const gpu = await escapeTime.load(device);
    return (await timeOf(() => gpu.mandel({ C: field(device, 512), limit: 100 }))).times[0];
  };
  const before = await firstDispatch();
  await timeOf(async () => (await heat.load(device)).heat({ T: field(device, 4096), steps: 5000 }));
  expect([before < 512 ** 2 / 128, await firstDispatch()]).toEqual([true, before]);
});
