// The audit, called in process.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { audit } from "../../src/tools/audit/audit.js";
import { Machine } from "../../src/tools/audit/machine.js";
import { valueAt } from "../../src/tools/audit/outputs.js";
import { build, referenceFunction } from "../../src/build.js";
import { readIncluded } from "../../src/tools/files.js";
import { drawArguments, randomSource } from "../../src/tools/run/samples.js";
import { loadProgram } from "../../src/lower/modules.js";
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import { randomDraft } from "../julia/drafts.js";
import { CASES } from "../support/cases.js";
import { BY_GATHER, BY_SCATTER, kernelFor, RULES } from "../support/derivatives.js";
import { field, HALFAR_START, halfarDome } from "../support/examples.js";
import { randomProgram } from "../support/programs.js";

const built = (source, options = {}) => {
  const settings = { read: readIncluded, ...options };
  return build(loadProgram(source, settings), settings);
};

function audited(source, args = {}, options = {}) {
  const program = loadProgram(source, { read: readIncluded, ...options });
  const result = audit(program, build(program, options), new Map(Object.entries(args)), options);
  return {
    ...result,
    verdicts: Object.fromEntries(result.outputs.map(({ verdict }) => [verdict.name, verdict])),
    places: result.findings.map(({ kind, location }) => `${kind} ${location.line}:${location.column}`),
  };
}

/** Its lines count from 2. */
const kernel = (parameters, ...lines) => `@kernel function k(${parameters})\n${lines.join("\n")}\nend`;

const example = (name, args, options = {}) =>
  audited(readFileSync(`examples/${name}.stc`, "utf8"), args, { path: `examples/${name}.stc`, ...options });

const floats = (...data) => ({ data: Float32Array.from(data), shape: [data.length] });

function expectQuiet({ findings, outputs }) {
  expect(findings.map(({ message }) => message)).toEqual([]);
  expect(outputs.filter(({ verdict }) => !verdict.ok).map(({ verdict }) => verdict)).toEqual([]);
}

describe("the residual's pullback", () => {
  const adjoint = CASES.find(({ name }) => name === "adjoint");
  const ones = ({ H }, Elements = Float32Array) => ({ H, r̄: field(H.shape, () => 1, Elements) });
  const lineTexts = ({ findings }) => new Set(findings.map(({ location }) => location.lineText.trim()));

  test("of ones is noise, which comes from the flux difference", async () => {
    const wide = CASES.find(({ name }) => name === "adjoint-f64");
    for (const result of [
      audited(adjoint.source, ones(await adjoint.args()), adjoint.options),
      audited(wide.source, ones(await wide.args(), Float64Array), wide.options),
      example("noise", { n: 12 }, { kernel: "flux_gradient" }),
    ]) {
      expect(result.verdicts.H̄).toMatchObject({ ok: false, digits: 0, exactlyZero: true });
      expect(lineTexts(result)).toEqual(new Set(["return δˣ(qx) + δʸ(qy)"]));
      expect(result.findings[0]).toMatchObject({ kind: "cancellation", derivative: true, exact: "0" });
    }
  });

  test("of a random cotangent raises no alarm", async () => {
    const result = audited(adjoint.source, await adjoint.args(), adjoint.options);
    expectQuiet(result);
    expect(result.verdicts.H̄.digits).toBeGreaterThan(6);
  });
});

describe("is quiet about", () => {
  const bump = (i, j) => Math.exp(-(((i - 9) / 3) ** 2) - ((j - 7) / 4) ** 2);
  const disc = (i, j) => Number(Math.hypot(i - 4.5, j - 4.5) < 2);
  test.each([
    ["heat", { T: field([17, 17], (i, j) => Math.sin((Math.PI * (i - 1)) / 8) * Math.sin((Math.PI * (j - 1)) / 16)) }],
    ["heat", { T: field([90, 3], (i) => Number(i === 1)), κ: 0.01, steps: 60 }],
    ["residual", { H: field([16, 16], bump) }],
    ["ice", { H: halfarDome(12, HALFAR_START), Δx: 0.25, duration: 0.1 }],
    ["stokes", { ρg: field([8, 8], disc), η: field([8, 8], (i, j) => 1 + disc(i, j)) }],
    ["multigrid", { f: field([7, 7], bump) }],
    ["gray-scott", { n: 12, steps: 30 }],
    ["training", { n: 6, steps: 8 }],
  ])("the %s example", (name, args) => expectQuiet(example(name, args)));

  // An audit stops if its own run has other bits than the reference.
  const constructs = Object.entries({ ...BY_GATHER, ...BY_SCATTER, ...RULES });
  /** On these inputs the first has gradients near 1e-38, and in the second one element cancels to a ten-thousandth. */
  const REAL_LOSSES = { "a loop in a cell": "underflow", "a gradient of a scatter": "cancellation" };
  test.each(constructs.filter((_, k) => process.env.THOROUGH || k % 10 === 0))(
    "derivatives through %s",
    (name, code) => {
      const random = randomSource(3);
      const [A, v] = [[7, 6], [7]].map((shape) => field(shape, () => 0.25 + random()));
      const K = field([7, 6], () => 1 + 5 * random(), Int32Array);
      const result = audited(kernelFor(code), { A, v, s: 0.625, K, n: 3 });
      if (name in REAL_LOSSES) expect(result.findings[0].kind).toBe(REAL_LOSSES[name]);
      else expectQuiet(result);
    },
  );

  test.each([
    ["a cancellation that is diluted", "y = 5 + ((x + 1e-6) - x)"],
    ["one that is never used", "unused = log(1 + x * 1e-9)\ny = x"],
    ["one in an arm that is not taken", "y = x > 2 ? (x + 1e-9) - x : x"],
    ["an exact one", "y = (x + 0.5) - x"],
    ["a difference that is zero, whatever the shadow rounds", "y = x / 3 * 3 - x"],
    ["a NaN in an arm that is not taken", "y = x < 0 ? sqrt(-x) : x"],
    ["a NaN that is tested for", "y = isnan(log(-x)) ? 0 : log(-x)"],
    ["an overflow that does not matter", "y = 1 + 1 / (1 + exp(200x))"],
    ["a flush that does not matter", "y = x + (x * 1e-30) * 1e-30"],
    ["an infinity that is meant", "y = min(x, Inf) - Inf"],
    ["a close call between equal arms", "y = x + 1e-9 > x ? 2x : x + x"],
    ["a Float32 result that is widened", "y = Float64(x / 3)"],
    ["a compensated sum", "y, c = 0.0, 0.0\nfor _ in 1:20_000\nv = x / 10 - c\nt = y + v\nc, y = (t - y) - v, t\nend"],
    ["an exact sum", "y = exactsum([1e30, 1e15, x, -1e30, -1e15])"],
  ])("%s", (_, code) => expectQuiet(audited(kernel("x::Float = 1", code, "return y"))));
});

describe("names, with its fix,", () => {
  test("log(1 + x*x) alone", () => {
    const { findings, verdicts } = audited(kernel("x::Float", "z = x + 1", "y = log(1 + x*x)", "return y, z"), {
      x: 1e-4,
    });
    expect(verdicts).toMatchObject({ y: { digits: 0, ok: false }, z: { digits: 7.2, ok: true } });
    expect(findings).toMatchObject([
      { place: "main.stc:3:5", operands: ["1"], help: expect.stringContaining("log1p") },
    ]);
    expect(findings[0].notes[1]).toMatch(/`1 \+ x\*x` at main.stc:3:9 .* 1 \+ 9.999999e-9 gives 1 /);
  });

  const million = "x = rand(Float, 1_000_000; seed = 1)";
  const moments = "x = 300 .+ rand(Float, 500; seed = 1)";
  test.each([
    ["b::Float = 1e4", "y = (-b + sqrt(b*b - 4)) / 2", "cancellation 2:6", "conjugate"],
    ["b::Float64 = 1e8", "y = (-b + sqrt(b*b - 4)) / 2", "cancellation 2:6", "conjugate"],
    ["", `${moments}\ny = mean(x .^ 2) - mean(x)^2`, "cancellation 3:5", "subtract the mean"],
    ["", `${million}\ny = foldl(+, x)`, "absorption 3:5", "exactsum"],
    ["n::Int32 = 50_000", "y = scanl(+, fill(0.1, n))", "absorption 2:5", "cumsum"],
    ["", "x = 1f-4\ny = log(1 + x*x)", "amplification 3:5", "log1p"],
    ["z::Float = 0", "x = Float(1e-8)\ny = z + ((1 + x) - 1) + 0", "cancellation 3:10", "Float64"],
    ["x::Float16 = 0.1", "y = foldl(+, fill(x, 3000))", "absorption 2:5", "`sum`"],
    ["x::Float64 = 1e-13", "y = exp(x) - 1", "cancellation 2:5", "expm1"],
    ["x::Float64 = 1e-30", "y = log(1 + x*x)", "amplification 2:5", "log1p"],
    ["x::Float = 1e-4", "y = 1 - cos(x)", "cancellation 2:5", "2sin"],
    ["x::Float = 1e25", "y = x / sqrt(x^2 + 9)", "nonfinite 2:14", "hypot"],
    ["x::Float = 1e-25", "y = sqrt(x^2 + (x / 1e9)^2)", "underflow 2:10", "hypot"],
    ["x::Float64 = 1e-200", "y = sqrt(x^2 + (x / 1e9)^2)", "underflow 2:10", "hypot"],
    ["a::Float = 1.0001, b::Float = 0.9999", "y = a*b - 1", "cancellation 2:5", "@fma"],
    ["x::Float = 1e8", "y = sum([x, 1, -x, 1])", "cancellation 2:5", "exactsum"],
    ["x::Float = 1e-6", "y = (3 + x) - 3", "cancellation 2:5", "Float64"],
    ["x::Float = 1e-30", "y = (x * x) * 1e30", "underflow 2:6", "Float64"],
    ["x::Float = 1e-9", "y = δˣₐ([1, 1 + 300x])", "cancellation 2:5", "Float64"],
  ])("(%s) %s", (parameters, code, place, fix) => {
    const { places, findings } = audited(kernel(parameters, code, "return y"));
    expect([places, findings[0].help]).toEqual([[place], expect.stringContaining(fix)]);
  });

  test.each([
    ["y = log1p(x*x)", 1e-4],
    ["y = expm1(x)", 1e-9],
    ["y = x / hypot(x, 3)", 1e25],
    ["y = @fma x*0.9999 - 1", 1.0001],
    ["y = 2 / (-x - sqrt(x*x - 4))", 1e4],
  ])("and accepts %s", (code, x) => expectQuiet(audited(kernel("x::Float", code, "return y"), { x })));
});

test("counts the digits that an exact calculation gives", () => {
  const x = Math.fround(1e-5);
  const computed = Math.fround(1 + x) - 1;
  const { y } = audited(kernel("x::Float", "y = (1 + x) - 1", "return y"), { x }).verdicts;
  expect(y.digits).toBe(Math.floor(-10 * Math.log10(Math.abs(computed - x) / computed)) / 10);
  const source = kernel("x::Float = 1e-2", "y = (1 + x) - 1", "return y");
  expect([audited(source).places, audited(source, {}, { digits: 7 }).places]).toEqual([[], ["cancellation 2:5"]]);
});

test("ranks by what reaches the output, and gives the worst cell with its operands", () => {
  const source = kernel(
    "x::Float[n]",
    "a = (x .+ 1) .- 1",
    "b = (x .+ 4096) .- 4096",
    "y = 1e-3 .* a .+ b",
    "z = a",
    "return z, y",
  );
  const { places, findings, verdicts } = audited(source, { x: floats(1, 2, 1e-5, 3) });
  expect(places).toEqual(["cancellation 3:5", "cancellation 2:5"]);
  expect(findings[0]).toMatchObject({ operands: ["4096", "4096"], reaches: [{ output: "y", elements: 1, cell: [3] }] });
  expect(findings[1].reaches).toMatchObject([{ output: "z" }]);
  expect(verdicts.y).toMatchObject({ worstDigits: 0, inaccurate: 1 });
});

test("finds one bad element in a large array", () => {
  const x = field([100, 100], (i, j) => (i === 17 && j === 3 ? 1e-4 : 1));
  const { findings } = audited(kernel("x::Float[n, m]", "y = log.(1 .+ x .* x)", "return y"), { x });
  expect(findings).toMatchObject([{ reaches: [{ cell: [17, 3] }] }]);
});

describe("names the first NaN or infinity, and its step,", () => {
  const root = (count) => `function f(x)\nfor t in 1:${count}\nx = sqrt(t == 4 ? x - x : x) + 1\nend\nreturn x\nend`;
  const spread = "function f(A)\nfor t in 1:n\nA = sqrt.(A .- minimum(A) * (t == 4)) .+ 1\nend\nreturn sum(A)\nend";
  test.each([
    ["in a short loop", "y = x\nfor _ in 1:20\ny = y * y\nend", 4, [7], false],
    ["in a while", "y = x\nwhile y < Inf\ny = y * y\nend", 4, [7], false],
    ["in nested loops", "y = fill(x, n)\nfor s in 1:n, t in 1:n\ny = y ./ (10s + t - 23)\nend", 4, [2, 3], false],
    ["in a scan", "y = scanl((p, q) -> p * p, fill(x, n))", 2, [8], false],
    ["in a pullback through a time loop", `${spread}\ny = gradient(f, x .+ (1:5))`, 4, [4], true],
    ["in a pushforward", `${spread}\ny = pushforward(u -> f(u) + sqrt(u[1] - 4), x .+ (1:5), ones(5))`, 8, [], true],
    ["in a pullback through a loop in a cell", `${root("n")}\ny = gradient(f, x)`, 4, [4], true],
    ["in one through a short loop", `${root("9")}\ny = gradient(f, x)`, 4, [4], true],
  ])("%s", (_, code, line, steps, derivative) => {
    const [first] = audited(kernel("x::Float = 3, n::Int32 = 12", code, "return y")).findings;
    expect(first).toMatchObject({ kind: "nonfinite", location: { line }, steps, derivative });
  });

  test("in the forward pass that checkpoints run again", () => {
    const code = "function f(A)\nfor t in 1:n\nA = sin.(A) .+ (t == 9 ? log(A[1] - 9) : 0)\nend\nreturn sum(A)\nend";
    const source = kernel("x::Float[m], n::Int32 = 30", code, "y = gradient(f, x)", "return y");
    for (const checkpointMemory of [0, 1024]) {
      const [first] = audited(source, { x: floats(1, 2) }, { schedule: { checkpointMemory } }).findings;
      expect(first).toMatchObject({ operation: "log", steps: [9], derivative: false });
    }
  });

  test("in unstable heat, at the step after which the reference first has one", () => {
    const args = { T: field([8, 8], (i, j) => Math.sin(i * j)), κ: 3 };
    const [first] = example("heat", args).findings;
    const { kernels, schedule } = built(readFileSync("examples/heat.stc", "utf8"));
    const isFinite = (steps) =>
      referenceFunction(kernels[0], schedule)({ ...args, steps }).T.data.every(Number.isFinite);
    expect([isFinite(first.steps[0] - 1), isFinite(first.steps[0]), first.location.line]).toEqual([true, false, 4]);
  });

  test("where a comparison or a conversion swallows it, or the call then fails", () => {
    for (const code of ["y = sqrt(x) > 1", "y = floor(Int32, sqrt(x))", "y = sqrt(x)\n@assert isfinite(y)"]) {
      const { findings, failure } = audited(kernel("x::Float = -1", code, "return y"));
      expect([findings, failure !== undefined]).toMatchObject([
        [{ operation: "sqrt", operands: ["-1"] }],
        code.includes("@assert"),
      ]);
    }
  });

  test("but blames an argument's own NaN on no expression", () => {
    const result = audited(kernel("x::Float[n]", "y = 2x", "return y"), { x: floats(1, NaN) });
    expectQuiet(result);
    expect([result.verdicts.y.nonfinite, result.notes]).toEqual([1, [expect.stringContaining("`x`")]]);
  });
});

test("reports a subnormal argument only where it matters", () => {
  const x = floats(1e-40);
  expectQuiet(audited(kernel("x::Float[n]", "y = x .+ 1", "return y"), { x }));
  expect(audited(kernel("x::Float[n]", "y = x .* 1e30", "return y"), { x }).findings).toMatchObject([
    { kind: "underflow", message: "reading `x` flushes to zero" },
  ]);
});

describe("where the shadow decides otherwise", () => {
  test("each output is laid at the decision that changes it", () => {
    const lines = ["s = 1 + x", "a = s > 1", "b = floor(Int32, (s - 1) * 1e9)", "c = s == 1 ? 2 : 1 + 1 * (x > 0)"];
    const { findings, verdicts } = audited(kernel("x::Float = 1e-8", ...lines, "return a, b, c"));
    expect(findings.map(({ location, reaches }) => [location.line, reaches.map(({ output }) => output)])).toEqual([
      [3, ["a"]],
      [4, ["b"]],
    ]);
    expect(verdicts).toMatchObject({ a: { decided: 1, ok: false }, c: { decided: 0, ok: true } });
  });

  test("it takes its own arm of a branch, and its own number of trips", () => {
    const arms = audited(kernel("A::Float[n]", "y = sum(A) > 1 ? 2A : -A", "return y"), { A: floats(1, 1e-9) });
    expect([arms.places, arms.verdicts.y.digits]).toEqual([["decision 2:5"], 0]);
    const trips = audited(
      kernel("dt::Float = 0.001", "t, n = 0.0, 0", "while t < 3", "t, n = t + dt, n + 1", "end", "return n"),
    );
    expect([trips.places, trips.findings[0].notes.at(-1)]).toEqual([["decision 3:7"], "n is 3001 in place of 3000"]);
  });

  test("a path that fails or never ends is given up, and named", () => {
    for (const code of ["y = x\n@assert x + 1e-9 == x", "y = x\nwhile y + 1 != y\ny *= 2\nend"]) {
      const { places, notes } = audited(kernel("x::Float = 1", code, "return y"));
      expect(places).toEqual([expect.stringMatching(/^decision 3:/)]);
      if (code.includes("@assert")) expect(notes).toEqual([expect.stringContaining("the program's path")]);
    }
  });

  test("a few close calls in a large array are counted, and raise no alarm", () => {
    const x = field([5000], (i) => (i === 7 ? 1e-9 : 0.5));
    const result = audited(kernel("x::Float[n]", "y = x .+ 1 .> 1", "z = 3.0 .* y", "return y, z"), { x });
    expectQuiet(result);
    expect(result.verdicts).toMatchObject({ y: { decided: 1 }, z: { decided: 1, digits: 7.2 } });
  });
});

test("holds as many floats for 400 steps as for 2, and refuses what it has no room for", () => {
  const T = field([10, 10], (i, j) => i * j);
  for (const steps of [2, 400]) expectQuiet(example("heat", { T, steps }, { mostElements: 300 }));
  expect(() => example("heat", { T }, { mostElements: 99 })).toThrow(/room for 99 floats/);
});

test("keeps a derivative's checkpoints within its room, however many steps there are", () => {
  const code = "function f(A)\nfor _ in 1:n\nA = A .+ 1e-3 .* A .* circshift(A, 1)\nend\nreturn sum(A)\nend";
  const source = kernel(
    "x::Float[m], n::Int32",
    code,
    "y = x",
    "for _ in 1:3",
    "y = y .- 0.1 .* gradient(f, y)",
    "end",
    "return y",
  );
  expectQuiet(audited(source, { x: floats(0.5, 0.7, 0.9, 1), n: 300 }, { mostElements: 200 }));
});

describe("the program's side has the reference's bits", () => {
  function expectSameBits({ kernels: [it], schedule }, args) {
    const expected = referenceFunction(it, schedule)(Object.fromEntries(args));
    for (const output of new Machine(it, schedule).run(args)) {
      const wanted = expected[output.name];
      const values = typeof wanted === "object" ? [...valuesOf(wanted.data)] : [Number(wanted)];
      expect(
        values.map((_, k) => valueAt(output, k)),
        output.name,
      ).toEqual(values);
    }
  }

  const SLOW =
    /^(elementary-f64|stokes|heat|second-order|adjoint.*|residual-.*|boundary-.*|order-.*|contraction-on|sums-[17f].*|brackets-two|heat-.*)$/;
  test.each(CASES.filter(({ fails, name }) => !fails && (process.env.THOROUGH || !SLOW.test(name))))(
    "$name",
    async (it) => expectSameBits(built(it.source, it.options), new Map(Object.entries(await it.args()))),
  );

  const [first, last] = (process.env.SEEDS ?? "3-5").split("-").map(Number);
  test.each(Array.from({ length: last - first + 1 }, (_, k) => first + k))("random program %i", (seed) => {
    const [source, options] = [
      randomProgram(seed),
      { defines: { Float: ["Float32", "Float16", "Float64"][seed % 3] } },
    ];
    const program = built(source, options);
    const { kernel } = program.kernels[0];
    const A = field([6, 5], (i, j) => Math.sin(i * j));
    const shaped = new Map([["K", { data: Int32Array.from(A.data, (x) => 3 + 2 * x), shape: A.shape }]]);
    for (const trial of [1, 2]) {
      const args = drawArguments(kernel, shaped, seed, trial);
      expectSameBits(program, args);
      expect(audited(source, Object.fromEntries(args), options).failure).toBeUndefined();
    }
  });
});

test.each([0, 1, 2, 3])("draft %i and its derivatives are audited", (seed) =>
  expect(Object.keys(audited(randomDraft(seed), { n: 6 }).verdicts)).toEqual(["val", "backward", "forward"]),
);
