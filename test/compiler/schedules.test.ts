// Each strategy: that it fires, and that it gives the interpreter's bits at the sizes where it starts and ends.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { cellNodes } from "../../src/ir/nodes.js";
import { nestRoots } from "../../src/schedule/cpu/form.js";
import { addressOf } from "../../src/schedule/gpu/form.js";
import { codeOf, countLoads, countLoops, countOperations, cpuForm, gpuForm } from "../support/forms.js";
import { lastShader, loopBody, shadersOf, stepsOfKind } from "../support/forms.js";
import { inTurn, mismatch, tiled } from "../support/harness.js";

const example = (name) => readFileSync(`examples/${name}.stc`, "utf8");
const kernel = (parameters, body) => `@kernel function k(${parameters})\n${body}\nend`;
const passes = (steps) => stepsOfKind(steps, "call").length;

/** A kernel with tiles at any size, and the scheduled form that its shaders are printed from. */
async function scheduled(source, options = {}) {
  const form = gpuForm(source, { ...options, schedule: { small: 0, ...options.schedule } });
  return { ...(await tiled(source, options)), form };
}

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
  const it = await scheduled(example("laplacian").replace("A, i, j)", `A, i, j; boundary = ${boundary})`), {
    target: "gpu",
  });
  expect(lastShader(it.form, "vectors").stage.stores.map(({ lanes }) => lanes?.length)).toEqual([3, 3, 3, 3]);
  await agrees(
    it,
    GRIDS.map((shape) => ({ A: array(shape) })),
  );
});

test("on a graphics card, neighbouring threads store neighbouring words or vectors", async () => {
  const it = await scheduled(example("residual"), { target: "gpu" });
  expect(shadersOf(it.form).map(({ part, cells }) => [part, cells])).toEqual([
    ["vectors", [4, 4]],
    ["interior", [1, 4]],
    ["rim", [1, 1]],
  ]);
});

test("vectors of each type, in place and at an offset", async () => {
  const body = `K[2:end-1, :] .+= ifelse.(M[3:end, :], 1, 2)\nB = Float16.(A) .+ circshift(Float16.(A), (1, 0))\nN = .!M\nreturn K, B, N`;
  const it = await scheduled(kernel("K::Int32[nx, ny], M::Bool[nx, ny], A::Float[nx, ny]", body), {
    schedule: { cells: [4, 2] },
  });
  const asVectors = shadersOf(it.form).flatMap(({ bindings }) => bindings.filter(({ vectors }) => vectors));
  expect(new Set(asVectors.map(({ array }) => array.type))).toEqual(new Set(["Int32", "Bool", "Float16", "Float32"]));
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
  const it = await scheduled(SEVEN, {
    schedule: { cells: [4, 2, 1], preferMarch: true, march: 16, workgroup: 4, rows: 2 },
  });
  const { march } = lastShader(it.form, "interior");
  expect([march.axis, march.carried.length]).toEqual([2, 16]);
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
  const it = await scheduled(source, { schedule });
  const shader = lastShader(it.form, "interior");
  expect(new Set(shader.fill.stores.map(({ value }) => value.array.name))).toEqual(new Set([name]));
  expect([countLoads(shader, name), countLoads(shader, `${name}_block`) > 0]).toEqual([0, true]);
  await agrees(
    it,
    shapes.map((shape) => ({ [name]: array(shape) })),
  );
});

test("heat takes several steps a pass, and any number of steps is right", async () => {
  const it = await scheduled(example("heat"), { schedule: { cells: [4, 4] } });
  expect(passes(loopBody(it.form))).toBe(2);
  expect(passes(loopBody(gpuForm(example("heat"), { schedule: { steps: 1 } })))).toBe(1);
  await agrees(
    it,
    [7, 6, 1, 0, 5].map((steps, k) => ({ T: array(GRIDS[k]), steps })),
  );
});

test("steps in one pass see their own counter and scalars, and arrays that trade places", async () => {
  const it = await scheduled(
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
  expect(passes(loopBody(it.form))).toBe(2);
  await agrees(
    it,
    [40, 37, 3, 1].map((n, k) => ({ u: array([n]), c: array([n]), steps: 8 - k })),
  );
});

test("a step on a staggered grid takes two passes, in place", async () => {
  const it = await scheduled(example("waves"), { schedule: { cells: [4, 2] } });
  expect([
    passes(loopBody(it.form)),
    loopBody(it.form).filter((step) => ["allocate", "copy"].includes(step.kind)),
  ]).toEqual([2, []]);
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
  const it = await scheduled(kernel("A::Float[nx, ny]", body), { schedule: { cells: [2, 2], recompute: -1 } });
  await agrees(
    it,
    [...GRIDS.slice(1, 4), [1, 3]].map((shape) => ({ A: array(shape) })),
  );
});

test("a lattice's streaming and collision are one pass, with one load for each choice", async () => {
  const it = await scheduled(
    kernel(
      "f::Float[nx, 3], wall::Bool[nx]",
      `g = [wall[mod1(i - q + 2, nx)] ? f[i, 4 - q] : f[mod1(i - q + 2, nx), q] for i in 1:nx, q in 1:3]
      h = [g[i, q] / 2 + exp(dot(g[i, :], [-1, 0, 1])) / 4 for i in 1:nx, q in 1:3]\nreturn h`,
    ),
    { schedule: { cells: [2], recompute: 0 } },
  );
  const shader = lastShader(it.form, "interior");
  expect([passes(it.form.steps), countLoads(shader, "f"), countOperations(codeOf(shader), "div")]).toEqual([1, 6, 0]);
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
    const it = await scheduled(source, { schedule: { accumulators: 8 } });
    const shader = lastShader(it.form, "interior");
    expect([countLoops(shader), shader.stage.stores.length >= 4]).toEqual([1, true]);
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
  const it = await scheduled(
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
  const shader = lastShader(it.form, "interior");
  expect([countLoops(shader), shader.stage.stores.length]).toEqual([3, 4]);
  await agrees(
    it,
    [
      [5, 6],
      [4, 1],
    ].map(([n, m]) => ({ A: array([n, m]), w: array([m]) })),
  );
});

test("a convolution and both its gradients", async () => {
  const it = await scheduled(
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
  const it = await scheduled(kernel("x::Float[n], y::Float[n]", body), {
    target: "gpu",
    schedule: { block: 8, cooperate: false },
  });
  const readers = stepsOfKind(it.form.steps, "call").filter(({ arrays }) => arrays.some(({ name }) => name === "x"));
  expect([passes(readers), countLoads(lastShader(it.form, "vectors"), "x")]).toEqual([1, 2]);
  await agrees(
    it,
    [600, 64, 67, 5].map((n) => ({ x: array([n]), y: array([n]) })),
  );
});

test("a scan's blocks are written out", async () => {
  const source = kernel("A::Float[n, m]", "B, C = cumsum(A; dims = 1), accumulate(-, A; dims = 2)\nreturn B, C");
  const it = await scheduled(source, { schedule: { block: 4 } });
  const shader = lastShader(it.form, "interior");
  expect([shader.stage.scan, countLoops(shader), shader.stage.stores.length]).toEqual([undefined, 0, 4]);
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
  const it = await scheduled(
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
  const it = await scheduled(
    kernel("K::Int32[n], d::Int32", "a, b, c, e = K .÷ d, K .% d, mod.(K, d), mod1.(K, d)\nreturn a, b, c, e"),
    { schedule: { small: 2 ** 20 } },
  );
  const divisions = shadersOf(it.form).flatMap(({ divisions }) => [...divisions]);
  const byInverse = divisions.filter(([, { kind }]) => kind === "inverse").map(([{ op }]) => op);
  expect(new Set(byInverse)).toEqual(new Set(["div", "rem", "mod", "mod1"]));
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
  const it = await scheduled(kernel("A::Float[n]", body), { schedule: { recompute: -1, merge: false } });
  expect(it.form.procedures.map(({ parts }) => parts[0].storesOutput)).toEqual([false, true]);
  await agrees(it, [{ A: { data: Float32Array.of(0, -0, Infinity, -Infinity, NaN, -NaN, 1, 2), shape: [8] } }]);
});

test("the reference has a loop without clamps, which computes each flux along x once", () => {
  const [interior, rim] = cpuForm(example("residual")).procedures[0].parts;
  const nodes = cellNodes(nestRoots({ ...interior, row: { ...interior.row, first: [] } }));
  const loads = nodes.filter(({ kind }) => kind === "read").length;
  expect([interior.part, rim.part]).toEqual(["interior", "rim"]);
  expect([countOperations(nodes, "min", "max"), countOperations(nodes, "sqrt"), loads]).toEqual([0, 3, 3]);
});

test.each([":clamp", ":wrap", ":mirror", "0"])(
  "with boundary = %s, a tile shares its loads and has no boundary logic",
  (boundary) => {
    const source = example("residual").replace("st3x3(H, i, j)", `st3x3(H, i, j; boundary = ${boundary})`);
    const shader = lastShader(
      gpuForm(source, { schedule: { cells: [4, 4], edges: false, preferMarch: false } }),
      "interior",
    );
    const nodes = codeOf(shader);
    expect(countOperations(nodes, "min", "max", "select", "mod", "mod1")).toBe(0);
    const reads = nodes.filter(({ kind }) => kind === "read");
    expect(reads.filter(({ array, indices }) => !addressOf(shader, array, indices).isInRange)).toEqual([]);
    // A 4×4 tile has 6×6 loads and 2·4·5 faces.
    expect([countLoads(shader, "H"), countOperations(nodes, "sqrt")]).toEqual([36, 40]);
  },
);

test("like stages share their shaders and their loops, though their arrays, sizes and scalars differ", async () => {
  const source = kernel(
    "A::Float[nx, ny], B::Float[mx, my], a::Float, b::Float, steps::Int32",
    `for step in 1:steps
        A[2:end-1, :] .+= a .* δˣₐ(δˣₐ(A))
        B[2:end-1, :] .+= (b * step) .* δˣₐ(δˣₐ(B))
    end
    return A, B`,
  );
  const it = await scheduled(source, { schedule: { cells: [4, 2] } });
  for (const { procedures } of [it.form, cpuForm(source)])
    expect(procedures.map(({ spans }) => spans.length)).toEqual([2, 2]);
  await agrees(
    it,
    GRIDS.slice(0, 4).map((shape, k) => ({ A: array(shape), B: array(GRIDS[3 - k]), a: 0.25, b: 0.125, steps: 3 })),
  );
});

test.each([
  ["a constant", "2 .* circshift(B, 1)"],
  ["an offset", "3 .* circshift(B, 2)"],
  ["the order of operands", "circshift(B, 1) .* 3"],
])("stages that differ in %s share nothing", (_, other) => {
  const procedures = (second) =>
    gpuForm(kernel("A::Float[n], B::Float[m]", `C, D = 3 .* circshift(A, 1), ${second}\nreturn C, D`)).procedures
      .length;
  expect([procedures("3 .* circshift(B, 1)"), procedures(other)]).toEqual([1, 2]);
});

test("like stages share their code whatever the order of their stores", async () => {
  const body = "P, Q = 2 .* A, circshift(A, 1) .- A\nS, R = circshift(B, 1) .- B, 2 .* B\nreturn P, Q, S, R";
  const it = await scheduled(kernel("A::Float[n], B::Float[m]", body));
  expect(it.form.procedures.map(({ spans, written }) => [spans.length, written.length])).toEqual([[2, 2]]);
  await agrees(it, [{ A: array([24]), B: array([13]) }]);
});

test("a footprint says how far from its cell a stage reads each array", () => {
  const source = kernel(
    "A::Float[nx, ny], w::Float[3], K::Int32[nx, ny]",
    "B = [w[2] * (A[max(i - 2, 1), j] + A[i, min(j + 1, ny)]) + w[clamp(K[i, j], 1, 3)] for i in 1:nx, j in 1:ny]\nreturn B",
  );
  const near = (axis, low, high) => ({ kind: "near", axis, low, high });
  for (const { procedures } of [gpuForm(source), cpuForm(source)]) {
    const { margins, reads } = procedures.at(-1).footprint;
    expect(margins).toEqual([
      [2, 0],
      [0, 1],
    ]);
    expect(Object.fromEntries([...reads].map(([{ name }, reaches]) => [name, reaches]))).toEqual({
      A: [near(0, -2, 0), near(1, 0, 1)],
      K: [near(0, 0, 0), near(1, 0, 0)],
      w: [{ kind: "any" }],
    });
  }
});

test("each back end fuses by its own costs", () => {
  // A Float64 division is one instruction on a CPU, and a long routine in WGSL.
  const source = kernel("A::Float64[n]", "B = A ./ (A .+ 1) ./ 3\nC = B[1:end-2] .+ B[2:end-1] .+ B[3:end]\nreturn C");
  const buffers = [gpuForm(source), cpuForm(source)].map(({ steps }) => stepsOfKind(steps, "allocate").length);
  expect(buffers).toEqual([2, 1]);
});

test("independent calls of an elementary function are one call in a loop", async () => {
  const cell = (x) => `sin(${x}) + sin(2${x}) * sin(3${x}) - sin(sin(4${x})) + atan(${x}, 2) * atan(3, ${x})`;
  const source = kernel("A::Float[nx, ny]", `f(x) = ${cell("x")}\nB = δʸₐ(f.(A))\nreturn B`);
  const it = await scheduled(source, { schedule: { recompute: 20_000, tileCost: 20_000, cells: [4, 1], march: 4 } });
  // The outer call of sin(sin(…)) waits for the inner one, so it has a loop of its own.
  const vectors = lastShader(it.form, "vectors");
  expect([vectors.march !== undefined, countOperations(codeOf(vectors), "sin"), vectors.reportsCutOff]).toEqual([
    true,
    2,
    false,
  ]);
  expect(countOperations(codeOf(vectors), "angle")).toBe(1);
  await agrees(it, [{ A: array([8, 7]) }]);
});

test("calls inside a cell's own loop stay as they are", () => {
  const source = kernel(
    "A::Float64[n, m]",
    "B = [foldl(+, exp(A[i, p]) + exp(-A[i, p]) for p in 1:m) for i in 1:n, _ in 1:m]\nreturn B",
  );
  const calls = shadersOf(gpuForm(source)).map((shader) => countOperations(codeOf(shader), "exp"));
  expect(Math.max(...calls)).toBe(2);
});
