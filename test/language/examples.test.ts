// Each example against an answer that does not come from the compiler, and with the same bits on every stack.
import { expect, test } from "vitest";
import { codes, field, HALFAR_START, halfarDome } from "../support/examples.js";
import { compiledFile, everywhere, hashOf, inTurn } from "../support/harness.js";

const { sin, cos, PI } = Math;
const example = (name) => compiledFile(`examples/${name}.stc`);
const total = ({ data }) => data.reduce((a, b) => a + b, 0);
const largestGap = (a, b) => a.data.reduce((most, x, k) => Math.max(most, Math.abs(x - b.data[k])), 0);

test("the residual of a slope along x is its flux difference", async () => {
  const { r } = await everywhere(await example("residual"), { H: field([40, 21], (i) => 2 * i) });
  // The slope is 2, so r = 4 · 8 · ((i+1)³ − 2i³ + (i−1)³) = 192 i.
  expect([...r.data.subarray(401, 439)]).toEqual(Array.from({ length: 38 }, (_, k) => 192 * (k + 2)));
});

test("the Laplacian of i² + 3j² is 8", async () => {
  const { L } = await everywhere(await example("laplacian"), { A: field([23, 17], (i, j) => i * i + 3 * j * j) });
  expect([...L.data.subarray(24, 45)]).toEqual(Array(21).fill(8));
});

test("a heat mode decays at its eigenvalue", async () => {
  const mode = (scale) => field([33, 17], (i, j) => scale * sin((PI * (i - 1)) / 32) * sin((PI * (j - 1)) / 16));
  const { T } = await everywhere(await example("heat"), { T: mode(1), steps: 60 });
  expect(largestGap(T, mode((1 - 0.8 * (sin(PI / 64) ** 2 + sin(PI / 32) ** 2)) ** 60))).toBeLessThan(1e-5);
});

test("an ice dome follows Halfar's solution and keeps its volume", async () => {
  const ice = await example("ice");
  const args = { H: halfarDome(41, HALFAR_START), Δx: 3 / 41 };
  const [{ H }, exact] = [ice.cpu({ ...args, duration: 1 }), halfarDome(41, HALFAR_START + 1)];
  expect(H.data[840] / exact.data[840]).toBeCloseTo(1, 1.7);
  expect(total(H) / total(args.H)).toBeCloseTo(1, 5);
  await everywhere(ice, { ...args, duration: 0.02 }, inTurn(1));
});

test("Gray-Scott without feed or kill only turns U into V", async () => {
  const kernel = await example("gray-scott");
  const before = kernel.cpu({ n: 32, steps: 0 });
  const after = await everywhere(kernel, { n: 32, steps: 40, feed: 0, kill: 0 });
  expect((total(after.U) + total(after.V)) / (total(before.U) + total(before.V))).toBeCloseTo(1, 6);
  expect(total(after.V)).toBeGreaterThan(1.5 * total(before.V));
});

test("a standing sound wave has the frequency of the scheme", async () => {
  const mode = (scale) =>
    field(
      [12, 10, 9],
      (i, j, k) => scale * cos((PI * (i - 0.5)) / 12) * cos((PI * (j - 0.5)) / 10) * cos((PI * (k - 0.5)) / 9),
    );
  const { P } = await everywhere(await example("waves"), { P: mode(1), steps: 30 });
  const frequency = 2 * Math.asin(0.5 * Math.hypot(sin(PI / 24), sin(PI / 20), sin(PI / 18)));
  expect(largestGap(P, mode(cos(30 * frequency)))).toBeLessThan(1e-5);
});

test("Stokes flow under a sinusoidal load is the load over 4π²", async () => {
  const stokes = await example("stokes");
  const args = {
    ρg: field([24, 24], (i, j) => cos((PI * (i - 0.5)) / 24) * sin((PI * (j - 0.5)) / 24)),
    η: field([24, 24], () => 1),
  };
  const { Vy, error } = stokes.cpu({ ...args, tolerance: 1e-4 });
  const exact = field([24, 25], (i, j) => (-cos((PI * (i - 0.5)) / 24) * sin((PI * (j - 1)) / 24)) / (4 * PI * PI));
  expect(error).toBeLessThanOrEqual(1e-4);
  expect(largestGap(Vy, exact) * 4 * PI * PI).toBeLessThan(0.01);
  await everywhere(stokes, { ...args, limit: 60 }, inTurn(2));
});

test("lattice Boltzmann gives Poiseuille's parabola", async () => {
  const kernel = await example("lattice-boltzmann");
  const solid = field([12, 17], (_, j) => j === 1, Uint8Array);
  const exact = field([12, 17], (_, j) => (j === 1 ? 0 : (1e-4 / 0.2) * (j - 1.5) * (17.5 - j)));
  expect(largestGap(kernel.cpu({ solid, force: 1e-4, steps: 3000 }).ux, exact) / Math.max(...exact.data)).toBeLessThan(
    0.01,
  );
  await everywhere(kernel, { solid, steps: 5 }, inTurn(1));
});

test("multigrid CG solves a Poisson problem in a few iterations", async () => {
  const kernel = await example("multigrid");
  const bubble = (i) => (i / 32) * (1 - i / 32);
  const f = field([31, 31], (i, j) => 2 * (bubble(i) + bubble(j)));
  const { u, iterations } = await everywhere(kernel, { f }, inTurn(0));
  expect(
    largestGap(
      u,
      field([31, 31], (i, j) => bubble(i) * bubble(j)),
    ),
  ).toBeLessThan(1e-6);
  expect(iterations).toBeLessThan(10);
  expect(kernel.cpu({ f: field([30, 30], () => 1) }).error).toContain("the grid does not halve often enough");
});

test("brackets match only in the right order", async () => {
  const kernel = await example("brackets");
  const { depth, balanced } = await everywhere(kernel, { text: codes("(a(b))()") });
  expect([[...depth.data], balanced]).toEqual([[1, 1, 2, 2, 1, 0, 1, 0], true]);
  expect((await everywhere(kernel, { text: codes(")(") })).balanced).toBe(false);
});

test("an inversion finds the sliding field that made its observations", async () => {
  const kernel = await example("inversion");
  const { truth, β } = kernel.cpu();
  expect([Math.max(...truth.data) > 0.99, Math.min(...truth.data) < -0.99, largestGap(truth, β) < 1e-3]).toEqual([
    true,
    true,
    true,
  ]);
  await everywhere(kernel, { iterations: 2 }, inTurn(0, []));
});

test("a convolution layer learns a hidden one in 100 steps, and ends in one hash", async () => {
  const { W, hidden, losses } = await everywhere(await example("training"), {}, inTurn(2));
  expect(largestGap(W, hidden)).toBeLessThan(1e-3);
  expect(losses.data[99] / losses.data[0]).toBeLessThan(1e-6);
  expect(hashOf(W)).toBe("20e90f8c0668e24c");
});

test("three orders of a product are all near the true one, and all differ", async () => {
  const [A, B] = [field([9, 200], (i, k) => sin(i * k)), field([200, 7], (k, j) => cos(k + j * j))];
  const exact = field([9, 7], (i, j) =>
    total(field([200], (k) => A.data[i - 1 + 9 * (k - 1)] * B.data[k - 1 + 200 * (j - 1)], Float64Array)),
  );
  const { serial, fused, pairwise } = await everywhere(await example("products"), { A, B });
  for (const product of [serial, fused, pairwise]) expect(largestGap(product, exact)).toBeLessThan(1e-4);
  expect(new Set([serial, fused, pairwise].map(hashOf)).size).toBe(3);
});

test("a steady glacier gives back the snowfall that made it", async () => {
  const kernel = await example("steady-glacier");
  const { weights, truth } = kernel.cpu({ cells: 16 });
  expect(largestGap(weights, truth)).toBeLessThan(2e-3);
  await everywhere(kernel, { cells: 5, iterations: 1 }, inTurn(1, []));
});

test("a waveform inversion finds the patch that the waves crossed", async () => {
  const kernel = await example("waveform");
  expect(kernel.cpu().error).toBeLessThan(0.1);
  await everywhere(kernel, { steps: 20, iterations: 1 }, inTurn(2, []));
});

test("particles ring at the plasma frequency, and two beams grow at the rate of linear theory", async () => {
  const kernel = await example("particles");
  const { energy: ringing } = kernel.cpu({ count: 4096, drift: 0, steps: 64, Δt: 0.05 });
  // The first step is a whole kick, so the field goes as cos(t + Δt / 2).
  const exact = field([64], (k) => ringing.data[0] * cos(0.05 * (k - 0.5)) ** 2);
  expect(largestGap(ringing, exact) / ringing.data[0]).toBeLessThan(0.02);
  const { energy } = kernel.cpu({ count: 4096, steps: 161 });
  const rate = Math.sqrt((Math.sqrt(1 + 8 * 0.36) - 1) / 2 - 0.36);
  expect(Math.log(energy.data[160] / energy.data[120]) / 8 / rate).toBeCloseTo(1, 1);
  await everywhere(kernel, { count: 500, steps: 3 }, inTurn(0));
});
