// The same bits from every compiler, processor and set of flags, or a refusal.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { argumentsFor as elementaryArguments, CALLS } from "../../scripts/ulps.js";
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { OF_MANY, OF_ONE, QUOTIENTS } from "../support/exact.js";
import { floats, HAS_KNOWN_DRIVERS, ints, mismatch } from "../support/harness.js";
import { nativeCode } from "../support/native.js";
import { elementwiseKernel, hardOperands } from "../support/operands.js";
import { drawer } from "../pinned/pin.js";

const SANITIZERS = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all";

const OTHER_COMPILERS = {
  Clang: { CC: "clang" },
  "Clang at -O0": { CC: "clang", CFLAGS: "-O0" },
  ...(process.arch === "x64" && {
    "GCC for the first x86-64": { CC: "gcc", CFLAGS: "-march=x86-64" },
    "GCC for AArch64": { CC: "aarch64-linux-gnu-gcc", launcher: ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] },
  }),
  "GCC with sanitizers": { CC: "gcc", CFLAGS: SANITIZERS },
};

const TOOLCHAINS = Object.entries({
  "cc at -O3 -march=native": {},
  "cc at -O0 without OpenMP": { CFLAGS: "-O0 -fno-openmp" },
  ...(HAS_KNOWN_DRIVERS && OTHER_COMPILERS),
});

const array = (data) => ({ data, shape: [data.length] });

function elementwise(expressions, Float, { a, b, c, n }) {
  const source = elementwiseKernel(expressions);
  const [x, y, z] = [a, b, c].map((values) => array(elementsOf(Float, values)));
  return [source, { defines: { Float } }, { a: x, b: y, c: z, n: array(n) }];
}

const basic = (Float) => () =>
  elementwise(
    Object.keys({ ...OF_MANY, ...OF_ONE, ...(Float !== "Float64" && QUOTIENTS) }),
    Float,
    hardOperands(Float, 200_000),
  );

const elementary = (Float) => () => {
  const drawn = Object.keys(CALLS).map((name) => elementaryArguments(name, Float, 500));
  const hard = hardOperands(Float, 4000);
  const [a, b] = [hard.a, hard.b].map((special, k) => [...drawn.flatMap((pair) => [...pair[k]]), ...special]);
  const calls = Object.values(CALLS).map((call) => call.replace(/\bx\b/g, "a").replace(/\by\b/g, "b"));
  return elementwise(calls, Float, { a, b, c: a, n: new Int32Array(a.length) });
};

/** Products and quotients whose exact values lie on both sides of 2^-126, closer than half a unit. Arm's flush decides before rounding. */
const besideUnderflow = (expressions) => () => {
  const a = Array.from({ length: 4096 }, (_, k) => (1 + (k >> 3) * 2 ** -23) * 2 ** -63);
  const b = a.map((x, k) => Math.fround(2 ** -126 / x) + ((k & 7) - 4) * 2 ** -87);
  return elementwise(expressions, "Float32", { a, b, c: a, n: new Int32Array(a.length) });
};

const MIXED = `@kernel function k(x::Float32[n], y::Float64[n], tiny::Float64)
    flushed = x .* 1f-10
    kept = y ./ 4 .+ tiny
    both = Float64.(x .* 1f-10) .+ y ./ 4
    total = sum(y) + tiny / 2
    return flushed, kept, both, total
end`;

const MIXED_ARGUMENTS = {
  x: floats(Array(40).fill(1e-30)),
  y: array(new Float64Array(40).fill(2 ** -1060)),
  tiny: 2 ** -1070,
};

const INTEGERS = `@kernel function k(a::Int32[n], b::Int32[n])
    d = ifelse.(b .== 0, 1, b)
    r1, r2, r3, r4, r5 = a .+ b, a .- b, a .* b, abs.(a), -a
    q1, q2, q3, q4, q5, q6 = a .÷ d, rem.(a, d), mod.(a, d), fld.(a, d), a .<< b, a .>> b
    return r1, r2, r3, r4, r5, q1, q2, q3, q4, q5, q6
end`;

const EDGES = [0, 1, -1, 2, 31, 32, -32, 33, 46341, 2 ** 31 - 1, -(2 ** 31)];

const SOLVER = `${readFileSync("examples/residual.stc", "utf8").replace("@kernel ", "").replace("H::Float[nx, ny])", "H)\n nx, ny = size(H)")}
function evolve(H, steps)
    for _ in 1:steps
        H = H .+ 0.001 .* residual(H)
    end
    return H
end
@kernel function k(H::Float[nx, ny], at::Int32[m], steps::Int32)
    slope = gradient(H -> sum(abs2, evolve(H, steps)) + sum(H[at[p]] for p in 1:m), H)
    running, product, exact = cumsum(H; dims = 2), H' * H, exactsum(H)
    return slope, running, product, exact
end`;

const PROGRAMS = {
  ...Object.fromEntries(
    ["Float16", "Float32", "Float64"].map((type) => [`the basic operations in ${type}`, basic(type)]),
  ),
  ...Object.fromEntries(
    ["Float32", "Float64"].map((type) => [`the elementary functions in ${type}`, elementary(type)]),
  ),
  "results beside underflow": besideUnderflow(["a * b", "a / (1 / b)", "fma(a, b, 0)"]),
  "the same in a stage with Float64": besideUnderflow(["Float32(Float64(a) * Float64(b))", "Float64(a * b) / 3"]),
  "Float64 subnormals beside Float32": () => [MIXED, {}, MIXED_ARGUMENTS],
  "integers that overflow": () => [
    INTEGERS,
    {},
    { a: ints(EDGES.flatMap((a) => EDGES.map(() => a))), b: ints(EDGES.flatMap(() => EDGES)) },
  ],
  "a gradient through time, with a scatter, a scan and a product": () => [
    SOLVER,
    { schedule: { checkpointMemory: 0.1, cache: 32 } },
    { H: drawer(1).floats(35, 120), at: drawer(2).integers(4000, 300), steps: 9 },
  ],
};

describe.each(Object.keys(PROGRAMS))("%s", (name) => {
  let prepared;
  test.each(TOOLCHAINS)("%s gives the reference's bits", async (_, toolchain) => {
    if (!prepared) {
      const [source, options, args] = PROGRAMS[name]();
      const kernel = nativeCode(source, options);
      prepared = { kernel, args, expected: kernel.cpu(args) };
    }
    const { kernel, args, expected } = prepared;
    expect(expected.error).toBeUndefined();
    expect(mismatch(await (await kernel.build(toolchain)).run(args, { threads: 3 }), expected)).toBeUndefined();
  });
});

test("the reference itself keeps those Float64 subnormals, and flushes the Float32 ones", () => {
  const { flushed, kept, both } = nativeCode(MIXED).cpu(MIXED_ARGUMENTS);
  expect([flushed, kept, both].map(({ data }) => data[0])).toEqual([0, 2 ** -1062 + 2 ** -1070, 2 ** -1062]);
});

const LOOSE_FLAGS = [
  "-ffast-math",
  "-Ofast",
  "-funsafe-math-optimizations",
  "-ffinite-math-only",
  "-freciprocal-math",
  "-fno-signed-zeros",
  "-ffp-contract=fast",
  "-ffast-math -fno-finite-math-only",
];

describe.each(HAS_KNOWN_DRIVERS ? ["gcc", "clang"] : ["cc"])("under %s", (CC) => {
  const expressions = ["a * b + c", "(a + b) - b", "a / 3", "a + 0", "isnan(a) ? b : c", "max(a, b)", "a * 0"];
  const [source, options, args] = elementwise(expressions, "Float32", hardOperands("Float32", 20_000));
  const kernel = nativeCode(source, options);
  test.each(LOOSE_FLAGS)("%s gives the right bits or a refusal", async (CFLAGS) => {
    const outcome = await kernel
      .build({ CC, CFLAGS })
      .then(({ run }) => run(args))
      .catch(({ message }) => message);
    if (typeof outcome === "string") expect(outcome).toMatch(/-ffast-math/);
    else expect(mismatch(outcome, kernel.cpu(args))).toBeUndefined();
  });
});
