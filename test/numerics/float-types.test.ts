// Float16 and Float64 through the whole language, and `exactsum`.
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { randomSource } from "../../src/tools/run/samples.js";
import { elementsOf, roundTo, valuesOf } from "../../src/runtime/numerics/formats.js";
import { exactly, FORMATS, plus, rounded, twoTo } from "../support/exact.js";
import { field } from "../support/examples.js";
import { compiled, compiledFile, everywhere, inTurn, mismatch, STACKS } from "../support/harness.js";
import { hardOperands } from "../support/operands.js";

const array = (type, values, shape = [values.length]) => ({ data: elementsOf(type, values), shape });

test("values of the other float types", async () => {
  const VALUES = [
    ["d + 0.2", 0.30000000000000004],
    ["h + 0.2", 0.2998046875],
    ["Float64(h) + d", 0.0999755859375 + 0.1],
    ["Float16(n * 30000)", Infinity],
    ["Float64(n) / 7", 3 / 7],
    ["reinterpret(NTuple{2, UInt32}, d)[1]", 0x9999999a],
    ["reinterpret(Tuple{UInt32, UInt32}, d * NaN)[2]", 0x7ff80000],
    ["reinterpret(Float64, (UInt32(n), 0))", 1.5e-323],
    ["reinterpret(UInt32, -h)", 0xae66],
    ["reinterpret(UInt32, -(h * NaN))", 0x7e00],
    ["reinterpret(Float16, UInt32(n) + 0x70000)", 3 * 2 ** -24],
    ["eps(d) + floatmin(d) * 0", 2 ** -56],
    ["eps(0d)", 5e-324],
    ["eps(0h)", 2 ** -24],
    ["floatmax(h) - eps(Float16)", 65504],
    ["floatmax(d)", Number.MAX_VALUE],
    ["exponent(d * 1e-320)", -1067],
    ["1 ÷ d + 10fld(-1, d) + 100cld(1, d)", 909],
    ["mod(-1, d)", 5.551115123125783e-17],
    ["d^n + d^-n", 0.1 * 0.1 * 0.1 + 1 / (0.1 * 0.1 * 0.1)],
    ["@fma d * 10 - 1", 2 ** -54],
    ["rand(Float64; seed = 0) + 0d", (0x6627e8d5 * 2 ** 21 + (0xe169c58d >>> 11)) / 2 ** 53],
    ["rand(Float16; seed = 0) + 0h", (0x6627e8d5 >>> 21) / 2 ** 11],
    ["exactsum((1e100, d, -1e100))", 0.1],
    ["exactsum(abs, [n, -n])", 6],
  ];
  const names = VALUES.map((_, k) => `y${k}`);
  const lines = VALUES.map(([code], k) => `${names[k]} = ${code}`);
  const kernel = await compiled(
    `@kernel function k(h::Float16, d::Float64, n::Int32)\n${lines.join("\n")}\nreturn ${names}\nend`,
  );
  const outputs = await everywhere(kernel, { h: 0.1, d: 0.1, n: 3 });
  expect(VALUES.map(([code], k) => [code, outputs[names[k]]])).toEqual(VALUES);
});

test.each(["Float16", "Float64"])("%s scalars steer a loop on the host, and relaxed builds run", async (Float) => {
  const source = `@kernel function k(A::Float[nx, ny], limit::Float)
    trips = 0
    while maximum(A) > limit && sum(A) > tanh(limit)
      A, trips = 0.5 .* A .+ 0.01 .* inv.(1 .+ A) .^ trips, trips + 1
    end
    return A, trips
  end`;
  const args = { A: array(Float, field([5, 3], (i, j) => i * j).data, [5, 3]), limit: 0.1 };
  expect((await everywhere(await compiled(source, { defines: { Float } }), args, inTurn(1))).trips).toBe(8);
  const relaxed = await compiled(source, { defines: { Float }, arithmetic: "relaxed" });
  expect((await relaxed.gpu(STACKS[2], args)).trips).toBe(8);
});

test.each(readdirSync("examples").filter((name) => name.endsWith(".stc")))("%s compiles in Float64", async (name) => {
  const { manifest } = await compiledFile(`examples/${name}`, { defines: { Float: "Float64" } });
  expect(manifest.kernels[0].arrays.map(({ type }) => type)).not.toContain("Float32");
});

test("in Float64 the Stokes example converges further than Float32 can hold", async () => {
  const [ρg, η] = [(i, j) => Number(i > 4 && j > 5), () => 1].map((f) => field([10, 10], f, Float64Array));
  const kernel = await compiledFile("examples/stokes.stc", { defines: { Float: "Float64" } });
  expect(kernel.cpu({ ρg, η, tolerance: 1e-11 }).error).toBeLessThanOrEqual(1e-11);
  await everywhere(kernel, { ρg, η, limit: 25 }, inTurn(0, []));
});

describe.each(["Float16", "Float32", "Float64"])("exactsum in %s", (type) => {
  const source = `@kernel function k(A::Float[n, m], some::Int32[1])
    total, columns = exactsum(A), exactsum(A; dims = 1, init = 1)
    part = exactsum(A[i] for i in 1:some[1])
    return total, columns, part
  end`;
  const exact = (values) =>
    values.every(Number.isFinite)
      ? rounded(type, values.map(exactly).reduce(plus, [0n, 0]))
      : values.filter((x) => !Number.isFinite(x)).reduce((a, b) => a + b);

  test("is the exact sum, rounded once, however it is split", async () => {
    const { precision, least, greatest } = FORMATS[type];
    const random = randomSource(5);
    const wild = [...hardOperands(type, 6000).a].filter(Number.isFinite);
    const [tie, tiny, huge] = [twoTo(-precision), twoTo(least), twoTo(greatest)];
    const cancelling = (...rest) => [...wild, ...rest, ...wild.map((x) => -x).sort(() => random() - 0.5)];
    const lists = [
      ...[[], [-0], [1, tie], [1, tie, tiny], [-1, -tie, tiny], [huge, huge, -huge], [huge, huge], [1.5 * tiny, -tiny]],
      ...[
        [Infinity, 1],
        [-Infinity, huge, huge],
        [Infinity, -Infinity],
        [1, NaN],
      ],
      ...[cancelling(), cancelling(1, tie, tiny), cancelling(-tiny), cancelling(-Infinity), cancelling(NaN, 1)],
      Array.from({ length: 70_001 }, () => roundTo(type, random() - 0.49)),
    ];
    const calls = lists.map((list) => {
      const columns = list.length % 2 ? 1 : 2;
      return { A: array(type, list, [list.length / columns, columns]), some: array("Int32", [list.length >> 1]) };
    });
    for (const schedule of [{}, { block: 2 }]) {
      const kernel = await compiled(source, { defines: { Float: type }, schedule });
      const expected = calls.map(kernel.cpu);
      expected.forEach(({ total, columns, part }, k) => {
        const [list, [rows]] = [lists[k], calls[k].A.shape];
        const wanted = [list, list.slice(0, list.length >> 1), [1, ...list.slice(0, rows)]].map(exact);
        expect([total, part, valuesOf(columns.data)[0]], `list ${k}`).toEqual(wanted);
      });
      for (const stack of inTurn(schedule.block ? 2 : 1))
        (await kernel.gpuCalls(stack, calls)).outcomes.forEach((got, k) =>
          expect(mismatch(got, expected[k]), `list ${k}`).toBeUndefined(),
        );
    }
  });
});
