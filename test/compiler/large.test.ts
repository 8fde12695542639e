// Sizes at which work is split: over workgroups, over dispatches, and over bindings.
import { expect, test } from "vitest";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { field } from "../support/examples.js";
import { compiled, everywhere, floats, HAS_KNOWN_DRIVERS, inTurn, mismatch, STACKS } from "../support/harness.js";

function noise(...shape) {
  const random = randomSource(shape[0]);
  return field(shape, () => drawElement(random, "Float32", 1));
}

const f = Math.fround;

/** The tree of numerics.md, from the top: the longest power of two first. */
function tree(x, from, to) {
  if (to - from === 1) return x[from];
  const middle = from + 2 ** (31 - Math.clz32(to - from - 1));
  return f(tree(x, from, middle) + tree(x, middle, to));
}

function prefix(x, k) {
  const run = k & -k;
  return run === k ? tree(x, 0, k) : f(prefix(x, k - run) + tree(x, k - run, k));
}

const SUMS = "@kernel function k(x::Float[n])\n total, running = sum(x), cumsum(x)\n return total, running\nend";

test.each([0, 1, 2, 3, 7, 255, 256, 257, 1025, 65_537, 5_000_000])(
  "sums and scans of %i elements, at three workgroup sizes",
  async (n) => {
    const x = noise(n);
    const kernels = await Promise.all(
      [32, 64, 256].map((workgroup) => compiled(SUMS, { schedule: { workgroup, block: 4 * workgroup } })),
    );
    const expected = kernels[0].cpu({ x });
    expect(expected.total).toBe(n === 0 ? 0 : tree(x.data, 0, n));
    for (const k of [1, 255, 256, 257, 512, 768, 65_536, n - 1, n].filter((k) => k >= 1 && k <= n))
      expect(expected.running.data[k - 1]).toBe(prefix(x.data, k));
    for (const [k, kernel] of kernels.entries()) {
      for (const stack of n > 100_000 ? [STACKS[k]] : STACKS)
        expect(mismatch(await kernel.gpu(stack, { x }), expected), stack.name).toBeUndefined();
    }
  },
);

test("folds of 200,000 elements are right where a driver cuts loops off", async () => {
  const x = noise(200_000);
  const kernel = await compiled(`@kernel function k(x::Float[n])
    total, running, columns = foldl(+, x), scanl(+, x), foldl(+, [x[i] * j for i in 1:n, j in 1:2]; dims = 1)
    steps = 0
    while steps < n && x[steps+1] < 1000
        steps += 1
    end
    part = sum(x[i] for i in 1:steps-1)
    return total, running, columns, steps, part
end`);
  const { total, running, columns, steps, part } = await everywhere(kernel, { x });
  const serial = x.data.reduce((a, b) => f(a + b));
  expect([total, running.data.at(-1), ...columns.data, steps, part]).toEqual([
    serial,
    serial,
    serial,
    2 * serial,
    200_000,
    tree(x.data, 0, 199_999),
  ]);
});

test.runIf(HAS_KNOWN_DRIVERS)("a loop that a driver cuts off inside a cell fails the call", async () => {
  const kernel = await compiled(
    "@kernel function k(x::Float[n], m::Int32)\n y = [foldl(+, x[k] * (i + j) for k in 1:n) for i in 1:m, j in 1:m]\n return y\nend",
  );
  const args = { x: noise(70_000), m: 2 };
  await everywhere(kernel, args, STACKS.slice(0, 2));
  expect((await kernel.gpu(STACKS[2], args)).error).toContain("cut off a long loop");
});

test("a 1-D array of 20 million elements runs, with more workgroups than one dispatch holds", async () => {
  const source =
    "@kernel function k(n::Int32)\n x = [Float(i % 1000) for i in 1:n]\n y = δˣₐ(x .* x)\n ends = [y[1], y[end], sum(y)]\n return ends\nend";
  const kernel = await compiled(source, { schedule: { recompute: -1 } });
  expect([...(await everywhere(kernel, { n: 20_000_000 }, [STACKS[1]])).ends.data.subarray(0, 2)]).toEqual([
    3,
    -(999 ** 2),
  ]);
});

test("twelve inputs and outputs, and tuples of seven, fit eight bindings, inside loops too", async () => {
  const names = [..."abcdefghpqrs"];
  const kernel = await compiled(`@kernel function k(${names.map((name) => `${name}::Float[n]`).join(", ")})
    mixed = [foldl(+, ${names.map((name) => `${name}[t]`).join(" * ")} for t in 1:i) for i in 1:n]
    wide = [(${names
      .slice(0, 7)
      .map((name) => `${name}[i]`)
      .join(", ")}) for i in 1:n]
    totals, running = [reduce((x, y) -> x .+ y, wide)...], map(sum, accumulate((x, y) -> x .+ y, wide))
    total = ${names.join(" + ")}
    ${names.join(", ")} = ${names.map((name) => `${name} ./ total`).join(", ")}
    return ${names.join(", ")}, mixed, totals, running
end`);
  const args = Object.fromEntries(names.map((name, k) => [name, floats(Array(300).fill(k + 1))]));
  const { mixed, totals, running, s } = await everywhere(kernel, args, inTurn(0));
  expect([mixed.data[1], totals.data[6], running.data[299], s.data[0]]).toEqual([
    2 * 479001600,
    2100,
    8400,
    f(12 / 78),
  ]);
});

test("a sum over all pairs keeps its partial totals few", async () => {
  const kernel = await compiled(
    "@kernel function k(x::Float[n])\n y = [sum(abs(x[i] - x[j]) for j in 1:n) for i in 1:n]\n return y\nend",
    { schedule: { block: 2, small: 0 } },
  );
  // In blocks of 2, the totals would be more than a device binds by default.
  expect((await everywhere(kernel, { x: field([8500], (i) => i % 2) }, [STACKS[1]])).y.data[0]).toBe(4250);
});

test("a scalar loop that ends early does not go on through its count", async () => {
  const kernel = await compiled(
    "@kernel function k(x::Float)\n for _ in 1:typemax(Int32)\n x += 1\n x > 10_000 && break\n end\n return x\nend",
  );
  expect(await everywhere(kernel, { x: 0 })).toEqual({ x: 10_001 });
});

const MARCHED = {
  "a window": "R = [sum(sqrt.(abs.(st3x3(A, i, j)))) for i in 1:nx, j in 1:ny]",
  "differences of differences": "R = δʸ(δʸ(sqrt.(abs.(δʸ(A) ./ δʸ(B)))))",
  "rows far apart": "S = sqrt.(abs.(A ./ B))\n R = S[:, 4:end] .- S[:, 1:end-3] .* S[:, 2:end-2]",
  "a choice, and the row's number":
    "S = [A[i, j] > 0 ? A[i, j] / j : sqrt(abs(B[i, j])) for i in 1:nx, j in 1:ny]\n R = δʸ(S)",
};

test.each(Object.keys(MARCHED))("a thread that walks along an axis gives the same bits for %s", async (name) => {
  const source = `@kernel function k(A::Float[nx, ny], B::Float[nx, ny])\n ${MARCHED[name]}\n return R\nend`;
  const kernel = await compiled(source, { schedule: { small: 0, tileCost: 60, march: 16, recompute: 2000 } });
  expect(kernel.file(".wgsl")).toContain("_kept");
  for (const shape of [
    [9, 5],
    [10, 20],
    [7, 53],
  ]) {
    const B = field(shape, (i, j) => 1 + i / 3 + j);
    expect((await everywhere(kernel, { A: noise(...shape), B })).R.data.length).toBeGreaterThan(0);
  }
});
