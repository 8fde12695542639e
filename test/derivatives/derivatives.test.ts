import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { elementsOf, valuesOf } from "../../src/runtime/numerics/formats.js";
import { checkpointStride, Tape } from "../../src/runtime/host/tape.js";
import { field } from "../support/examples.js";
import { compiled, compiledFile, everywhere, floats, hashOf, ints, mismatch, STACKS } from "../support/harness.js";

test.each([
  ["Float32", Float32Array, "b49669fbe4144acb"],
  ["Float64", Float64Array, "645c5c2cb50b48c8"],
])("in %s, the pullback of the residual on a ramp gives one result in 1,000 runs", async (Float, Floats, hash) => {
  const options = { kernel: "adjoint", defines: { Float } };
  const kernel = await compiledFile("test/conformance/programs/derivatives.stc", options);
  const args = { H: field([32, 8], (i, j) => 2000 * (i + j), Floats), r̄: field([32, 8], () => 1, Floats) };
  const { outcomes } = await kernel.gpuCalls(STACKS[1], Array(1000).fill(args), [], true);
  expect([outcomes.length, ...new Set(outcomes.map(({ H̄ }) => H̄)), hashOf(kernel.cpu(args).H̄)]).toEqual([
    1000,
    hash,
    hash,
  ]);
});

test("slopes at kinks, ties and zeros", async () => {
  const SLOPES = [
    ["sqrt((x - 1)^2 + (2x - 2)^2)^2", 0],
    ["hypot(x - 1, 0) + norm([x - 1, 0])^2", 0],
    ["(x - 1)^n", 0],
    ["(x - 1)^(n - 2)", 1],
    ["(x - 1)^(n - 3) + x", 1],
    ["(x - 1)^Float(n) + (x - 1)^0.0 + 0^x", 0],
    ["x > 2 ? log(x - 1) * sqrt(-x) : 3x", 3],
    ["ifelse(x > 2, log(x - 1) / (x - 1), 3x)", 3],
    ["(x > 2) * (x / 0)", 0],
    ["abs(x - 1) + sign(x - 1) + floor(x)", 0],
    ["clamp(x, 1, 2) + 2clamp(x, 0, 1) + 4clamp(x, 2, 3)", 3],
    ["max(x, 1) + 2max(1, x) + 4min(x, 1) + 8min(1, x)", 5],
    ["maximum([x, 2x - 1, 0]) + 4minimum(k * x - k for k in 1:n)", 5],
    ["mod(3x, 3) + rem(x, 0.25)", 4],
    ["tanh(20x) * exp(40)", 80],
    ["gradient(y -> (3y - 3)^2, x)", 18],
    ["x * gradient(y -> x + y, 1)", 1],
    ["Float32(Float64(x)^2) + Float32(3Float16(x))", 5],
    ["prod(x - k for k in 1:n)", 2],
    ["7", 0],
  ];
  const lines = SLOPES.map(
    ([code], k) =>
      `y${k} = [k == 1 ? gradient(x -> ${code}, at[1]) : pushforward(x -> ${code}, at[1], 1) for k in 1:2]`,
  );
  const kernel = await compiled(
    `@kernel function k(at::Float[1], n::Int32)\n${lines.join("\n")}\nreturn ${SLOPES.map((_, k) => `y${k}`)}\nend`,
  );
  const outputs = await everywhere(kernel, { at: floats([1]), n: 3 }, [STACKS[0]]);
  const rounded = (x) => Math.round(x * 1e4) / 1e4 + 0;
  expect(SLOPES.map(([code], k) => [code, ...[...outputs[`y${k}`].data].map(rounded)])).toEqual(
    SLOPES.map(([code, slope]) => [code, slope, slope]),
  );
});

test("structs, constants and untyped arguments have derivatives of their own form", async () => {
  const kernel = await compiled(`struct Body\n mass::Float\n at::NTuple{2, Float}\nend
    const SLOPE = gradient(x -> x^3, 2)
    @kernel function k(m::Float[n])
      body = gradient(b -> b.mass * b.at[2], Body(3, (4, 5)))
      each = map(b -> b.mass, gradient(all -> sum(b -> b.mass^2, all), [Body(x, (0, 0)) for x in m]))
      scalars = [body.mass, body.at[1], body.at[2], SLOPE]
      return scalars, each
    end`);
  expect(await everywhere(kernel, { m: floats([1, 2]) })).toEqual({
    scalars: floats([5, 0, 3, 12]),
    each: floats([2, 4]),
  });
});

test("a derivative fails where its function does", async () => {
  const kernel = await compiled(`@kernel function k(v::Float[m], n::Int32)
    whole = gradient(u -> u[n], v)
    cells = [gradient(x -> x * v[floor(Int32, x)], y) for y in v]
    return whole, cells
  end`);
  expect((await everywhere(kernel, { v: floats([1, 2]), n: 3 })).error).toContain(".stc:2:");
  expect((await everywhere(kernel, { v: floats([1, 3]), n: 1 })).error).toContain(".stc:3:");
});

test.each([
  ["bits, backward", "f(x) =\n reinterpret(Float32, reinterpret(UInt32, x) >> 1)", "gradient.(f, v)", 2],
  ["bits, forward", "f(x) =\n Float(reinterpret(Int32, x))", "pushforward.(f, v, 1)", 2],
  ["an integer argument", "f(x) =\n x", "gradient(f, m)", 4],
  ["an integer result", "f(x) =\n floor(Int32, x)", "gradient(f, v[1])", 4],
  ["a gradient of an array", "f(x) =\n 2x", "gradient(f, v)", 4],
  ["a cotangent of another form", "f(x) =\n 2x", "pullback(f, v, 1)", 4],
])("%s is an error at its line", async (_, definition, call, line) => {
  const { diagnostics } = await compile(`${definition}\n@kernel function k(v::Float[m])\n y = ${call}\n return y\nend`);
  expect(diagnostics.map(({ code, location }) => [code, location.line])).toEqual([["derivative", line]]);
});

test("both modes go through a while in a cell", async () => {
  const kernel = await compiled(`f(x) = (y = x; while y < 9; y *= x; end; y)
  @kernel function k(v::Float[m])
    forward = pushforward.(f, v, 1)
    whole = gradient(u -> sum(f.(u)), v)
    cells = gradient.(f, v)
    return forward, whole, cells
  end`);
  const slopes = floats([32, 6]);
  expect(await everywhere(kernel, { v: floats([2, 3]) })).toEqual({ forward: slopes, whole: slopes, cells: slopes });
});

test("a scatter adds what lands on an element by the tree, however much that is", async () => {
  const kernel = await compiled(`@kernel function k(x::Float[m], K::Int32[n], w::Float[n])
    back = pullback(u -> [u[k] for k in K], x, w)
    total = sum(w)
    return back, total
  end`);
  const count = 1_100_003;
  const args = { x: floats([0, 0, 0]), K: ints(Array(count).fill(2)), w: field([count], (k) => Math.sin(k)) };
  const { back, total } = await everywhere(kernel, args, STACKS.slice(1));
  expect([...back.data]).toEqual([0, total, 0]);
  expect((await everywhere(kernel, { ...args, K: ints([]), w: floats([]) })).back).toEqual(floats([0, 0, 0]));
});

test("long trees and recurrences take time in proportion", async () => {
  const kernel = await compiled(`@kernel function k(x::Float[n])
    product, fold = gradient(prod, x), gradient(u -> foldl((a, b) -> a * b, u), x)
    return product, fold
  end`);
  const x = field([100_001], (k) => (k === 70_000 ? 4 : k === 9 ? 0.5 : 1));
  const { product, fold } = await everywhere(kernel, { x }, STACKS.slice(1));
  for (const slopes of [product, fold])
    expect(hashOf(slopes)).toBe(hashOf({ data: x.data.map((factor) => 2 / factor) }));
});

describe("through time", () => {
  const source = `${readFileSync("examples/heat.stc", "utf8")}
    @kernel function k(T::Float[nx, ny], κ::Float, steps::Int32)
      dT, dκ = gradient(p -> sum(abs2, heat(p[1], p[2], steps)), (T, κ))
      return dT, dκ
    end`;
  const T = field([16, 16], (i, j) => Math.sin(i * j));

  test("no memory budget changes a bit", async () => {
    // A field is a KiB, so these keep 200, 5 and 1 of them.
    const kernels = await Promise.all(
      [1024, 0.005, 0].map((checkpointMemory) => compiled(source, { kernel: "k", schedule: { checkpointMemory } })),
    );
    for (const steps of [0, 1, 45]) {
      const expected = kernels[0].interpret({ T, κ: 0.2, steps });
      for (const [k, kernel] of kernels.entries())
        expect(mismatch(await everywhere(kernel, { T, κ: 0.2, steps }, [STACKS[k]]), expected)).toBeUndefined();
    }
  });

  test("Float16 has the slopes of Float32, to its own precision", async () => {
    const [half, single] = await Promise.all(
      ["Float16", "Float32"].map((Float) => compiled(source, { kernel: "k", defines: { Float } })),
    );
    const { dT, dκ } = await everywhere(
      half,
      { T: { ...T, data: elementsOf("Float16", T.data) }, κ: 0.125, steps: 3 },
      [STACKS[0]],
    );
    const expected = single.cpu({ T, κ: 0.125, steps: 3 });
    expect(dκ / expected.dκ).toBeCloseTo(1, 2);
    expect(Math.max(...valuesOf(dT.data).map((x, k) => Math.abs(x - expected.dT.data[k])))).toBeLessThan(0.005);
  });

  test.each([
    [10_000, 200, 19_800],
    [100, 200, 99],
    [1000, 10, 3636],
    [30, 1, 435],
  ])("a tape visits %i states backward with %i kept, in the least steps possible", (count, room, least) => {
    const tape = new Tape();
    let [steps, held, most] = [0, 0, 0];
    const offer = (position, target) =>
      tape.offer(position, target, room, () => ((most = Math.max(most, ++held)), position));
    offer(0, count - 1);
    for (let target = count - 1; target >= 0; target--) {
      const [from, state] = tape.resume(target, (copy) => copy);
      if (state !== from || from > target) throw new Error(`no state for ${target}`);
      held -= Number(from === target);
      for (let position = from; position < target; position++, steps++) offer(position, target);
    }
    expect([held, most <= room, steps <= least, checkpointStride(2, room)]).toEqual([0, true, true, 1]);
  });
});

test.each([":clamp", ":wrap", ":mirror"])(
  "on a grid that a parameter sizes, %s is gathered, with the bits that it has on an argument",
  async (boundary) => {
    const slope = `slope = gradient(A -> sum(abs2, δˣₐ(δˣ(pad(A, 1; boundary = ${boundary})))) +
        sum([sum(st3x3(A, i, j; boundary = ${boundary}))^2 for i in axes(A, 1), j in axes(A, 2)]), H)`;
    const [made, given] = await Promise.all([
      compiled(
        `@kernel function k(n::Int32, m::Int32)\n H = rand(Float, n, m; seed = 1)\n ${slope}\n return slope, H\nend`,
        { schedule: { small: 2 ** 30 } },
      ),
      compiled(`@kernel function k(H::Float[n, m])\n ${slope}\n return slope, H\nend`, {
        schedule: { small: 2 ** 30 },
      }),
    ]);
    expect(made.file(".json")).not.toContain('"keys"');
    for (const [n, m] of [
      [9, 7],
      [2, 1],
      [1, 3],
    ]) {
      const got = made.cpu({ n, m });
      expect(mismatch(got, given.cpu({ H: got.H }))).toBeUndefined();
    }
  },
);

test("a size that wraps round is not taken for a large one", async () => {
  const kernel = await compiled("@kernel function k(n::Int32)\n A = [i <= n ? 1 : 2 for i in 1:2n]\n return A\nend", {
    schedule: { small: 2 ** 30 },
  });
  expect([2, 1 - 2 ** 31].map((n) => [...kernel.cpu({ n }).A.data])).toEqual([
    [1, 1, 2, 2],
    [2, 2],
  ]);
});
