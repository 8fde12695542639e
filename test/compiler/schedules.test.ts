// Each strategy: that it fires, and that it gives the interpreter's bits at the sizes where it starts and ends.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { inTurn, mismatch, tiled } from "../support/harness.js";

const example = (name) => readFileSync(`examples/${name}.stc`, "utf8");
const kernel = (parameters, body) => `@kernel function k(${parameters})\n${body}\nend`;
const flat = (steps) =>
  steps.flatMap((step) => [step, ...flat([...(step.body ?? []), ...(step.yes ?? []), ...(step.no ?? [])])]);
const dispatches = (steps) => flat(steps).filter((step) => step.do === "dispatch");
const stepsOf = ({ manifest }) => manifest.kernels[0].steps;
const passes = (steps) => new Set(dispatches(steps).map(({ entryPoint }) => entryPoint.replace(/_[a-z]+$/, ""))).size;
const loopBody = (it) => stepsOf(it).find((step) => step.do === "loop").body;
const count = (text, pattern) => text.match(pattern)?.length ?? 0;

/** The code of the last entry point of a kind. */
const entry = (it, part) =>
  it
    .file(".wgsl")
    .match(new RegExp(`\nfn \\w+_${part}\\([^]*?\n}`, "g"))
    .at(-1);

const random = randomSource(6);
let calls = 0;

/** Every other array has values beside underflow, and now and then a special one. */
function array(shape, type = "Float32") {
  const isAwkward = calls++ % 3 === 2;
  const draw = () => drawElement(random, type, !isAwkward ? 1 : random() < 0.02 ? 2 : 3);
  return { data: elementsOf(type, Array.from({ length: shape.reduce((a, b) => a * b) }, draw)), shape };
}

let turn = 0;

async function agrees(it, argumentLists) {
  const expected = argumentLists.map(it.interpret);
  expect(expected[0].error).toBeUndefined();
  const all = [argumentLists.map(it.cpu)];
  for (const stack of inTurn(turn++)) all.push((await it.gpuCalls(stack, argumentLists)).outcomes);
  for (const outcomes of all)
    expect(outcomes.map((outcome, k) => mismatch(outcome, expected[k]))).toEqual(expected.map(() => undefined));
}

const GRIDS = [
  [24, 13],
  [23, 12],
  [4, 9],
  [8, 1],
  [0, 5],
];

test.each([":clamp", ":wrap", ":mirror", "1.5"])("vector tiles with boundary = %s", async (boundary) => {
  const it = await tiled(example("laplacian").replace("A, i, j)", `A, i, j; boundary = ${boundary})`), {
    target: "gpu",
  });
  expect([/L_vectors\[.*\] = vec4\(/g, /\bL\w*\[/g].map((pattern) => count(entry(it, "vectors"), pattern))).toEqual([
    4, 4,
  ]);
  await agrees(
    it,
    GRIDS.map((shape) => ({ A: array(shape) })),
  );
});

test("on a graphics card, neighbouring threads store neighbouring words or vectors", async () => {
  const it = await tiled(example("residual"), { target: "gpu" });
  expect(it.file(".wgsl").match(/\d+ × \d+ cells a thread.*/g)).toEqual([
    "4 × 4 cells a thread, in vectors.",
    "1 × 4 cells a thread.",
  ]);
});

test("vectors of each type, in place and at an offset", async () => {
  const body = `K[2:end-1, :] .+= ifelse.(M[3:end, :], 1, 2)\nB = Float16.(A) .+ circshift(Float16.(A), (1, 0))\nN = .!M\nreturn K, B, N`;
  const it = await tiled(kernel("K::Int32[nx, ny], M::Bool[nx, ny], A::Float[nx, ny]", body), {
    schedule: { cells: [4, 2] },
  });
  expect(it.file(".wgsl")).toMatch(/K\w*: array<vec4<i32>>/);
  await agrees(
    it,
    GRIDS.map((shape) => ({ K: array(shape, "Int32"), M: array(shape, "Bool"), A: array(shape) })),
  );
});

const SEVEN = kernel(
  "A::Float[nx, ny, nz]",
  `star(W) = W[1, 2, 2] + W[3, 2, 2] + W[2, 1, 2] + W[2, 3, 2] + W[2, 2, 1] + W[2, 2, 3] - 6W[2, 2, 2]
   L = [star(st3x3x3(A, i, j, k)) for i in 1:nx, j in 1:ny, k in 1:nz]\nreturn L`,
);
const BOXES = [
  [8, 6, 21],
  [11, 7, 9],
  [4, 2, 2],
];

test("a plane of cells marches along the slowest axis", async () => {
  const it = await tiled(SEVEN, {
    schedule: { cells: [4, 2, 1], preferMarch: true, march: 16, workgroup: 4, rows: 2 },
  });
  expect(count(entry(it, "interior"), /var A_kept/g)).toBe(16);
  await agrees(
    it,
    BOXES.map((shape) => ({ A: array(shape) })),
  );
});

test.each([
  [example("residual"), "H", GRIDS],
  [SEVEN, "A", BOXES],
])("a workgroup loads its block once (%#)", async (source, name, shapes) => {
  const schedule = { cells: [1, 2, 2], workgroup: 32, rows: 4, workgroupMemory: true, vectors: "none" };
  const it = await tiled(source, { schedule });
  const [before, after] = entry(it, "interior").split("workgroupBarrier();");
  expect([before.includes("return"), after.includes(`${name}[`), after.includes("_block[")]).toEqual([
    false,
    false,
    true,
  ]);
  await agrees(
    it,
    shapes.map((shape) => ({ [name]: array(shape) })),
  );
});

test("heat takes several steps a pass, and any number of steps is right", async () => {
  const it = await tiled(example("heat"), { schedule: { cells: [4, 4] } });
  expect(passes(loopBody(it))).toBe(2);
  expect(passes(loopBody(await tiled(example("heat"), { schedule: { steps: 1 } })))).toBe(1);
  await agrees(
    it,
    [7, 6, 1, 0, 5].map((steps, k) => ({ T: array(GRIDS[k]), steps })),
  );
});

test("steps in one pass see their own counter and scalars, and arrays that trade places", async () => {
  const it = await tiled(
    kernel(
      "u::Float[n], c::Float[n], steps::Int32",
      `old, t = zero(u), 0.5
      for step in 1:steps
          u, old = 0.5 .* (circshift(u, 1) .+ circshift(u, -1)) .- t .* c .* old .+ step, u .* 0.75
          t *= 0.9
      end
      return u, old, t`,
    ),
    { schedule: { steps: 3 } },
  );
  expect(passes(loopBody(it))).toBe(2);
  await agrees(
    it,
    [40, 37, 3, 1].map((n, k) => ({ u: array([n]), c: array([n]), steps: 8 - k })),
  );
});

test("a step on a staggered grid takes two passes, in place", async () => {
  const it = await tiled(example("waves"), { schedule: { cells: [4, 2] } });
  expect([passes(loopBody(it)), loopBody(it).filter((step) => ["allocate", "copy"].includes(step.do))]).toEqual([
    2,
    [],
  ]);
  await agrees(
    it,
    [...BOXES, [1, 1, 3]].map((shape) => ({ P: array(shape), steps: 2 })),
  );
});

test.each([
  ["B = 2 .* A\nA[2:end-1, :] .+= B[2:end-1, :]\nC = A .+ 1\nreturn A, B, C"],
  ["A[2:end, :] .*= 2\nB = δˣₐ(A)\nA[:, 2:end] .= 0\nreturn A, B"],
  ["A .+= 1\nB = δʸₐ(A)\nA[:, 1:end-1] .-= B\nC = A[:, 2:end] .* B\nreturn A, B, C"],
  ["for _ in 1:size(A, 2)\nB = A .* A\nA[1:end-1, :] .= B[2:end, :]\nA = A .- reverse(B; dims = 1)\nend\nreturn A"],
])("stages share a pass only where no cell could tell (%#)", async (body) => {
  const it = await tiled(kernel("A::Float[nx, ny]", body), { schedule: { cells: [2, 2], recompute: -1 } });
  await agrees(
    it,
    [...GRIDS.slice(1, 4), [1, 3]].map((shape) => ({ A: array(shape) })),
  );
});

test("a lattice's streaming and collision are one pass, with one load for each choice", async () => {
  const it = await tiled(
    kernel(
      "f::Float[nx, 3], wall::Bool[nx]",
      `g = [wall[mod1(i - q + 2, nx)] ? f[i, 4 - q] : f[mod1(i - q + 2, nx), q] for i in 1:nx, q in 1:3]
      h = [g[i, q] / 2 + exp(dot(g[i, :], [-1, 0, 1])) / 4 for i in 1:nx, q in 1:3]\nreturn h`,
    ),
    { schedule: { cells: [2], recompute: 0 } },
  );
  const code = entry(it, "interior");
  expect([passes(stepsOf(it)), count(code, /\bf(_\d)?\[/g), count(code, /div_f32/g)]).toEqual([1, 6, 0]);
  await agrees(
    it,
    [12, 9, 1].map((n) => ({ f: array([n, 3]), wall: array([n], "Bool") })),
  );
});

test.each(["A * B", "@fma A * B", "[sum(A[i, p] * B[p, j] for p in 1:k) for i in 1:m, j in 1:n]"])(
  "a tile of %s runs one loop",
  async (product) => {
    const source = kernel("A::Float[m, k], B::Float[k, n]", `C = ${product}\nreturn C`).replace(
      "function k",
      "function product",
    );
    const it = await tiled(source, { schedule: { accumulators: 8 } });
    expect([count(entry(it, "interior"), /for \(var step/g), count(entry(it, "interior"), /\bC\w*\[/g) >= 4]).toEqual([
      1,
      true,
    ]);
    const sizes = [
      [8, 12, 6],
      [9, 19, 5],
      [4, 1, 4],
      [4, 0, 4],
    ];
    await agrees(
      it,
      sizes.map(([m, k, n]) => ({ A: array([m, k]), B: array([k, n]) })),
    );
  },
);

test("nested loops, and loops that need each other, are tiled too", async () => {
  const it = await tiled(
    kernel(
      "A::Float[n, m], w::Float[m]",
      `function cell(i, j)
          top = maximum(A[i, p] + w[j] for p in 1:m)
          total = 0.0
          for p in 1:m, q in 1:m
              total += (A[i, p] - top) * w[q]
          end
          return total + top
      end
      C = [cell(i, j) for i in 1:n, j in 1:m]\nreturn C`,
    ),
    { schedule: { accumulators: 8, vectors: "none" } },
  );
  expect([count(entry(it, "interior"), /for \(var step/g), count(entry(it, "interior"), /\bC\[/g)]).toEqual([3, 4]);
  await agrees(
    it,
    [
      [5, 6],
      [4, 1],
    ].map(([n, m]) => ({ A: array([n, m]), w: array([m]) })),
  );
});

test("a convolution and both its gradients", async () => {
  const it = await tiled(
    `layer(X, W) = [sum(X[i+p-1, j+q-1, c] * W[p, q, c, f] for p in 1:3, q in 1:3, c in axes(W, 3))
                    for i in 1:size(X, 1)-2, j in 1:size(X, 2)-2, f in axes(W, 4)]
    ${kernel(
      "X::Float[nx + 2, ny + 2, nc], W::Float[3, 3, nc, nf], G::Float[nx, ny, nf]",
      "Y = layer(X, W)\ndX, dW = pullback(p -> layer(p...), (X, W), G)\nreturn Y, dX, dW",
    )}`,
    { schedule: { accumulators: 8, tileCost: 400, block: 8 } },
  );
  await agrees(it, [{ X: array([9, 7, 2]), W: array([3, 3, 2, 3]), G: array([7, 5, 3]) }]);
});

test("several reductions take one pass over what feeds them", async () => {
  const body = "d = x .* y .+ 1\na, b, c = sum(d), maximum(abs, d), count(d .> 0)\nreturn a, b, c";
  const it = await tiled(kernel("x::Float[n], y::Float[n]", body), { target: "gpu", schedule: { block: 8 } });
  const readers = dispatches(stepsOf(it)).filter(({ bindings }) => bindings.some((binding) => binding.array === 0));
  expect([passes(readers), count(entry(it, "vectors"), /\bx\w*\[/g)]).toEqual([1, 2]);
  await agrees(
    it,
    [600, 64, 67, 5].map((n) => ({ x: array([n]), y: array([n]) })),
  );
});

test("a scan's blocks are written out", async () => {
  const source = kernel("A::Float[n, m]", "B, C = cumsum(A; dims = 1), accumulate(-, A; dims = 2)\nreturn B, C");
  const it = await tiled(source, { schedule: { block: 4 } });
  expect(entry(it, "interior")).not.toContain("for (");
  await agrees(
    it,
    [
      [72, 5],
      [13, 18],
      [4, 4],
    ].map((shape) => ({ A: array(shape) })),
  );
});

test.each(["Float32", "Float16", "Float64"])("scaling by constants keeps every bit of %s", async (Float) => {
  const tiny = { Float32: "2.0^-126", Float16: "2.0^-14", Float64: "2.0^-1022" }[Float];
  const terms = [
    "x * 1",
    "-1 * x",
    "x / -1",
    "x / 4",
    "x / 0.125",
    `x / ${tiny}`,
    `x / (2 / ${tiny})`,
    "x / 3",
    "3x",
    "x^2 + x^2",
  ];
  const it = await tiled(
    kernel("A::Float[n]", `B = [(x = A[i]; (${terms.join(", ")})[q]) for i in 1:n, q in 1:10]\nreturn B`),
    {
      defines: { Float },
      arithmetic: "guarded",
      schedule: { small: 2 ** 20 },
    },
  );
  const data = elementsOf(
    Float,
    Array.from({ length: 600 }, (_, k) => drawElement(random, Float, 1 + (k % 3))),
  );
  await agrees(it, [{ A: { data, shape: [600] } }]);
});

test("division by a parameter is right for every sign and size", async () => {
  const it = await tiled(
    kernel("K::Int32[n], d::Int32", "a, b, c, e = K .÷ d, K .% d, mod.(K, d), mod1.(K, d)\nreturn a, b, c, e"),
    { schedule: { small: 2 ** 20 } },
  );
  expect(it.file(".wgsl")).toContain("div_by(");
  const edges = [1, -1, 2, 3, -7, 641, 65537, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)];
  const near = edges.flatMap((d) => [d, d - 1, -d, 0, d * Math.floor(2 ** 31 / Math.abs(d)) - 1]);
  const K = {
    data: Int32Array.from([...near, ...Array.from({ length: 200 }, () => random() * 2 ** 32)]),
    shape: [250],
  };
  await agrees(
    it,
    edges.map((d) => ({ K, d })),
  );
});

test("a NaN in a temporary is the one NaN in every output", async () => {
  const body =
    "B = A ./ A .- A\nC, bits = circshift(B, 1), reinterpret.(UInt32, reverse(B))\nD = copysign.(1, B)\nreturn C, bits, D";
  const it = await tiled(kernel("A::Float[n]", body), { schedule: { recompute: -1, merge: false } });
  expect(entry(it, "interior")).toContain("bits_f32");
  await agrees(it, [{ A: { data: Float32Array.of(0, -0, Infinity, -Infinity, NaN, -NaN, 1, 2), shape: [8] } }]);
});

test("the reference has a loop without clamps, which computes each flux along x once", async () => {
  const [inner] = /away from the edges[^]*?for \(let i = ([^]*?)at the edges/
    .exec((await tiled(example("residual"))).file(".cpu.ts"))
    .slice(1);
  expect([count(inner, /Math\.(min|max)/g), count(inner, /Math\.sqrt/g), count(inner, /\bH\[/g)]).toEqual([0, 3, 3]);
});
