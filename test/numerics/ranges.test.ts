// Functions and slopes whose plain formula would wrap, overflow or underflow on the way to a result that fits.
import { describe, expect, test } from "vitest";
import { compiled, everywhere, floats, inTurn, mismatch } from "../support/harness.js";

const TOLERANCES = { Float16: 2 ** -8, Float32: 2 ** -20, Float64: 2 ** -48 };

/** `s` is 1 and `n` is 256, so that nothing is a constant. Returns what `rows` give, on every back end. */
async function valuesOf(type, rows, turn) {
  const names = rows.map((_, k) => `out${k}`);
  const lines = rows.map(([code], k) => `${names[k]} = ${code}`);
  const source = `const Float = ${type}\n@kernel function k(s::Float, n::Int32)\n${lines.join("\n")}\nreturn ${names}\nend`;
  const kernel = await compiled(source);
  const outputs = await everywhere(kernel, { s: 1, n: 256 }, inTurn(turn));
  expect(mismatch(kernel.interpret({ s: 1, n: 256 }), outputs)).toBeUndefined();
  return names.map((name) => (outputs[name].data ? [...outputs[name].data] : outputs[name]));
}

const GROUPS = [
  [
    "means of integers",
    "Float32",
    [
      ["mean(fill(40000, n, n))", 40000],
      ["mean(fill(-2_000_000_000, n))", -2e9],
      ["mean(fill(typemax(UInt32), n))", 2 ** 32],
      ["mean(UInt32(k) for k in 1:n)", 128.5],
      ["mean([isodd(k) ? typemax(Int32) : k < n ? -typemax(Int32) : 255 - typemax(Int32) for k in 1:n])", 255 / 256],
      ["mean((n << 22, n << 22, 1 << 30))", 2 ** 30],
      ["mean([(i << 29) + j for i in 1:3, j in 1:n]; dims = 2)", [1, 2, 3].map((i) => i * 2 ** 29 + 128.5)],
      ["[mean(1 << 30 for _ in 1:i) for i in 1:n÷64]", Array(4).fill(2 ** 30)],
      ["mean(k -> k > 64, 1:n)", 0.75],
      ["mean(n)", 256],
    ],
  ],
  [
    "means of floats, and `dims`",
    "Float32",
    [
      ["mean(fill(3e38s, n))", 3e38],
      ["mean((3e38s, 3e38, -3e38, -1e38))", 5e37],
      ["mean(fill(3e38s, 2, n); dims = 2)", [3e38, 3e38]],
      ["mean([3e38s, 3e38, -Inf])", -Infinity],
      ["Float(mean(fill(Float16(0.25), n, n)))", 0.25],
      ["Float(mean(fill(Float16(1000), n)))", 1000],
      ["mean(fill(2s, n, 3); dims = :)", 2],
      ["mean(fill(2s, n, 2); dims = (1, 1))", [2, 2]],
      ["mean(fill(2s, n, 2); dims = (2, 1, 2, 3))", [2]],
      ["gradient(mean, fill(3e38s, n))[1]", 1 / 256],
      ["pushforward(mean, fill(s, n), fill(3e38s, n))", 3e38],
      ["Float(gradient(mean, fill(Float16(s), n, n))[1])", 2 ** -16],
    ],
  ],
  [
    "norms",
    "Float32",
    [
      ["norm(s .* [3e19, 4e19])", 5e19],
      ["norm((3e-20s, 4e-20))", 5e-20],
      ["norm((3e-37s, 4e-37))", 5e-37],
      ["norm(fill(1e37s, n))", 1.6e38],
      ["norm(1e-25s for _ in 1:n)", 1.6e-24],
      ["norm((1e-18s, fill(1e-19s, 100)...))", Math.SQRT2 * 1e-18],
      [
        "[norm((x, 0, -x)) for x in s .* [0, 1e-30, 1, 1e30, Inf]]",
        [0, 1e-30, 1, 1e30, Infinity].map((x) => x * Math.SQRT2),
      ],
      ["norm(fill(50000, n))", 800000],
      ["norm(fill(UInt32(65536), n))", 2 ** 20],
      ["Float(norm(fill(Float16(300s), n)))", 4800],
      ["Float(norm(fill(Float16(2.0^-13 * s), n)))", 2 ** -9],
      ["norm((3e19, 4e19)) * s", 5e19],
    ],
  ],
  [
    "slopes of norms",
    "Float32",
    [
      ["gradient(norm, s .* [3e19, 4e19])", [0.6, 0.8]],
      ["gradient(norm, s .* [3e-25, 4e-25])", [0.6, 0.8]],
      ["gradient(v -> norm(v) + 2v[1], fill(1e30s, n))[1:2]", [2 + 1 / 16, 1 / 16]],
      ["pushforward(norm, s .* [3e19, 4e19], [1.0, 0.0])", 0.6],
      ["[gradient(x -> x > 0 ? norm((x, y)) : x, 0.75y) for y in s .* [-1, 1e-30, 1, 1e30]]", [1, 0.6, 0.6, 0.6]],
      ["gradient(v -> foldl((u, _) -> 1e25 .* (u ./ norm(u)), 1:n÷128; init = v)[1], [3e19s, 4e19])", [128000, -96000]],
      ["pushforward(x -> gradient(y -> norm((y, 4e19)), x), 3e19s, 1e19)", 0.128],
    ],
  ],
  [
    "slopes of negative powers, `mod1` and `atan`",
    "Float32",
    [
      [
        "[gradient(r -> r^-12, r) for r in s .* [2.0^-6, 1, 64, -64]]",
        [-12 * 2 ** 78, -12, -12 * 2 ** -78, 12 * 2 ** -78],
      ],
      ["[pushforward(r -> r^-12, r, 1) for r in s .* [2.0^-6, 64]]", [-12 * 2 ** 78, -12 * 2 ** -78]],
      ["[gradient(r -> r^(244 - n), r) for r in s .* [2.0^-6, 64]]", [-12 * 2 ** 78, -12 * 2 ** -78]],
      ["gradient(r -> 4(r^-12 - r^-6), s / 64)", -48 * 2 ** 78 + 24 * 2 ** 42],
      ["[gradient(r -> r / r^13, s / 64), pushforward(r -> 3 / r^12, 64s, 1)]", [-12 * 2 ** 78, -36 * 2 ** -78]],
      ["gradient(r -> 1e10 * r^-12, s / 32)", -12e10 * 2 ** 65],
      ["gradient(v -> sum(v .^ -2), fill(2.0^40 * s, n))[1]", -(2 ** -119)],
      ["gradient(r -> gradient(q -> q^-12, r), s / 64)", 156 * 2 ** 84],
      ["pushforward(r -> gradient(q -> q^-12, r), 64s, 1)", 156 * 2 ** -84],
      ["[gradient(x -> mod1(x, 4), x) for x in s .* [-4, 0, 1, 8]]", [1, 1, 1, 1]],
      ["[pushforward(x -> mod1(x, -4), 8s, 1), gradient(y -> mod1(8, y), 4s)]", [1, -1]],
      ["gradient(x -> 1e30atan(x), 1e25s)", 1e-20],
    ],
  ],
  [
    "Float64",
    "Float64",
    [
      ["[norm((3x, 4x)) for x in s .* [1e200, 1e-200, 2.0^-1000 / 2^70]]", [5e200, 5e-200, 5 * 2 ** -1070]],
      ["gradient(norm, s .* [3e200, 4e200])", [0.6, 0.8]],
      ["norm((3e200, 4e200)) * s", 5e200],
      ["mean(fill(1.5e308s, n))", 1.5e308],
      ["mean(fill(2_000_000_001, n, n))", 2_000_000_001],
      ["[gradient(r -> r^-12, r) for r in s .* [2.0^-60, 2.0^60]]", [-12 * 2 ** 780, -12 * 2 ** -780]],
    ],
  ],
  [
    "Float16 as the working precision",
    "Float16",
    [
      ["Float32(mean(fill(3, n, n)))", 3],
      ["Float32(mean(fill(true, n, n)))", 1],
      ["Float32(norm(fill(300, n)))", 4800],
      ["Float32(gradient(r -> r^-3, s / 8))", -12288],
    ],
  ],
];

describe.each(GROUPS.map((group, turn) => [...group, turn]))("%s", (_, type, rows, turn) => {
  test("are right to a few units in the last place", async () => {
    const isNear = (got, wanted) => got === wanted || Math.abs(got / wanted - 1) <= TOLERANCES[type];
    const values = await valuesOf(type, rows, turn);
    const wrong = rows.flatMap(([code, wanted], k) => {
      const [got, all] = [[values[k]].flat(), [wanted].flat()];
      return got.length === all.length && all.every((x, at) => isNear(got[at], x)) ? [] : [`${code} is ${got}`];
    });
    expect(wrong).toEqual([]);
  });
});

test("wherever nothing leaves the range, `mean` and `norm` are their plain formulas to the bit", async () => {
  const kernel = await compiled(`@kernel function k(v::Float[n])
    f(u) = norm(u) * mean(u)
    plain(u) = sqrt(sum(abs2, u)) * (sum(u) / n)
    a, b, da, db = f(v), plain(v), gradient(f, v), gradient(plain, v)
    return a, b, da, db
  end`);
  for (const scale of [0, -0, 1e-15, 1, -1e17]) {
    const { a, b, da, db } = kernel.cpu({ v: floats(Array.from({ length: 37 }, (_, k) => scale * Math.sin(k))) });
    expect([a, da]).toEqual([b, db]);
  }
});
