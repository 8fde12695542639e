// Fused arithmetic: its quotient and root for every estimate, and its first pass under every way to underflow.
import { describe, expect, test } from "vitest";
import { hardDividend, hardRadicands } from "../../src/runtime/webgpu/probe-operands.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { compiled, compiledFile, floats, hashOf, mismatch, STACKS, tiled } from "../support/harness.js";
import { hardOperands } from "../support/operands.js";
import { estimatesOffBy, NO_SECOND_PASS, SIMULATED, WITH_FMA } from "../support/simulated.js";

const FOR_CARDS = { target: "gpu" };

async function expectSameBits(kernel, calls, faults) {
  const { outcomes, report } = await kernel.gpuCalls(WITH_FMA, calls, faults);
  calls.forEach((args, k) => expect(mismatch(outcomes[k], kernel.cpu(args)), `call ${k}`).toBeUndefined());
  return report;
}

/** How far a value is from halfway between two floats, in ULP. */
function fromTie(value) {
  const ulps = value / 2 ** (Math.floor(Math.log2(value)) - 23);
  return Math.abs((ulps % 1) - 0.5);
}

test("the self-test's hard roots and quotients lie within a ten-thousandth of an ULP of a tie", () => {
  const roots = [-2047, -7, 1, 9, 17, 2041].flatMap(hardRadicands);
  const quotients = [0x800001, 0xabcdef, 0xfffffd].flatMap((b) => [1, 7].map((gap) => hardDividend(b, gap) / b));
  expect(Math.max(...[...roots.map(Math.sqrt), ...quotients].map(fromTie))).toBeLessThan(1e-4);
});

describe("from every estimate within 2.5 ULP, a first pass alone rounds correctly", () => {
  // A sum of scrambled bits stands for all the results, which would be slow to send back.
  const digest = "digest(x, k) = reinterpret(UInt32, x) * (2UInt32(k) + 1)";
  const everyEstimate = async (source) => {
    const kernel = await compiled(`${digest}\n${source}`, { arithmetic: "fused", schedule: { small: 2 ** 30 } });
    const expected = kernel.cpu();
    for (let ulps = -4; ulps <= 4; ulps++) {
      const faults = [...estimatesOffBy(`${ulps >>> 0}u`), ...NO_SECOND_PASS];
      expect(
        mismatch((await kernel.gpuCalls(WITH_FMA, [{}], faults)).outcomes[0], expected),
        `${ulps}`,
      ).toBeUndefined();
    }
  };

  test("the root of every significand, at both parities of the exponent", () =>
    everyEstimate(`@kernel function roots(first::Int32 = 0x3f800000 - 1)
      total = sum(digest(sqrt(reinterpret(Float32, first + k)), k) for k in 1:2^24)
      return total
    end`));

  test("quotients by the 64 floats on either side of a power of two, of either sign", () =>
    everyEstimate(`near(k) = reinterpret(Float32, 0x4b000000 - 64 + (k & 127) + ((UInt32(k) & 128) << 24))
    @kernel function quotients(first::Int32 = 0x3f800000)
      total = sum(digest(reinterpret(Float32, first + 1021 * (k >> 8)) / near(UInt32(k)), k) for k in 1:2^21)
      return total
    end`));

  test("the two hardest quotients by every odd divisor", () =>
    everyEstimate(`function hardest(b, gap)
      inverse = UInt32(b)
      for _ in 1:4
        inverse *= 2 - inverse * UInt32(b)
      end
      low = Int32((inverse * UInt32(gap)) & 0x1ffffff)
      halfway = max(low, 2^25 - low)
      return fma(Float32(b), Float32(halfway - 1), Float32(b)) / Float32(b)
    end
    @kernel function quotients(first::Int32 = 2^23 - 1)
      total = sum(digest(hardest(first + 2k, 1), k) + digest(hardest(first + 2k, 3), 3k) for k in 1:2^22)
      return total
    end`));
});

test("a root that is wrong for only the hardest radicands is not trusted", async () => {
  const kernel = await compiled("@kernel function k(A::Float[n])\n B = sqrt.(A)\n return B\nend", FOR_CARDS);
  const wrongAtTies = `let r = pin(sqrt(a));
    let gap = pin(fma(bitcast<f32>(r), bitcast<f32>(r + 1u), -a)) & MAGNITUDE;
    return r + u32((a > 1.0) & (a < 4.0) & (gap < 0x29000000u));`;
  const A = floats([1, -7, 9, 17].flatMap(hardRadicands).map((it) => it * 2 ** -48));
  const report = await expectSameBits(kernel, [{ A }], [["return pin(sqrt(a));", wrongAtTies]]);
  expect(report.operations.sqrt.lowering).toBe("fused");
  expect(report.operations.sqrt.wrong).toBeLessThan(20);
});

test("a device whose fma rounds twice is refused under fused", async () => {
  const kernel = await compiled("@kernel function k(A::Float[n])\n B = A ./ 3\n return B\nend", {
    arithmetic: "fused",
  });
  await expect(kernel.gpu(STACKS[0], { A: floats([1]) })).rejects.toThrow(/DeviceError: fused arithmetic needs an fma/);
});

/** Fields whose magnitudes lie about each power of two from `least` up, with zeros and repeats, so that sums cancel. */
function fieldsFrom(least, shape, names = ["A"]) {
  const random = randomSource(3);
  const length = shape.reduce((a, b) => a * b);
  const draw = (exponent) => {
    const digits = [0, 1, 1 + 2 ** -23, 2 - 2 ** -23, 1 + random(), 1 + random()][Math.floor(6 * random())];
    return (random() < 0.3 ? -1 : 1) * digits * 2 ** exponent;
  };
  const field = (exponent) =>
    floats(
      Array.from({ length }, () => draw(exponent)),
      shape,
    );
  return Array.from({ length: 1 - least }, (_, k) => Object.fromEntries(names.map((name) => [name, field(-k)])));
}

const LOOPS = `
function halvings(x)
    k = 0
    while x != 0
        x, k = x * 0.37, k + 1
    end
    return k
end
@kernel function loops(A::Float[n, n], B::Float[n, n])
    C = A * B
    D = @fma A * B
    total, running = dot(A, B), cumsum(A .* B; dims = 2)
    decay = scanl((s, x) -> 0.1s + x, A; dims = 2)
    K = halvings.(A)
    for _ in 1:2
        A[2:end-1, :] .= A[2:end-1, :] .* B[2:end-1, :] .+ B[1:end-2, :]
    end
    return C, D, total, running, decay, K, A
end`;

const QUOTIENTS = `
flux(W) = δˣₐ(W) ./ (1e-30 .+ avˣ(W) .^ 2)
@kernel function quotients(A::Float[nx, ny], B::Float[nx, ny])
    F = [flux(st3x3(A, i, j))[1, 1] - flux(st3x3(A, i, j))[2, 3] for i in 1:nx, j in 1:ny]
    masked = ifelse.(B .> 0, A ./ B, 0)
    signs = (A ./ B .< 1) .+ (sqrt.(A .* B) .> A)
    slope = gradient(X -> sum(sqrt.(X .^ 2 .+ B .^ 2) ./ B), A)
    return F, masked, signs, slope
end`;

describe.each(SIMULATED)("on a device that $name", ({ faults, lowerings }) => {
  const { a, b, c } = hardOperands("Float32", 150_000);
  const hard = { a: floats(a), b: floats(b), c: floats(c) };

  test.each(["auto", "fused"])("%s gives the bits of each operation on hard operands", async (arithmetic) => {
    // Apart, so that a doubt about one result does not send the others to the second pass.
    const all = ["a + c", "a - b", "a * b", "fma(a, b, c)", "a / b", "sqrt(a)", "a * b + c", "a * 3e-30", "exp(a)"];
    const kernel = await compiled(
      `${all.map((code, k) => `f${k}(a, b, c) = ${code}`).join("\n")}
      @kernel function k(a::Float[m], b::Float[m], c::Float[m], which::Int32)
        y = a
        ${all.map((_, k) => `if which == ${k}\n for _ in 1:1+which÷99\n y = f${k}.(y, b, c)\n end\n end`).join("\n")}
        return y
      end`,
      { ...FOR_CARDS, arithmetic, schedule: { small: 2 ** 30 } },
    );
    const calls = all.map((_, which) => ({ ...hard, which }));
    const { outcomes, report } = await kernel.gpuCalls(WITH_FMA, calls, faults, true);
    expect(outcomes.map(({ y }) => y)).toEqual(calls.map((args) => hashOf(kernel.cpu(args).y)));
    expect(Object.values(report.operations).map(({ lowering }) => lowering)).toEqual(lowerings);
  });

  test("stencils, loops, scans and updates in place keep their bits as their data shrinks to nothing", async () => {
    const plain = { ...FOR_CARDS, schedule: { small: 2 ** 30 } };
    const residual = await compiledFile("examples/residual.stc", plain);
    await expectSameBits(residual, fieldsFrom(-130, [9, 7], ["H"]), faults);
    await expectSameBits(await compiled(LOOPS, plain), fieldsFrom(-130, [5, 5], ["A", "B"]), faults);
    await expectSameBits(await compiled(QUOTIENTS, plain), fieldsFrom(-130, [6, 5], ["A", "B"]), faults);
  });
});

describe("ordinary data needs no second pass", () => {
  const random = randomSource(5);
  const field = () =>
    floats(
      Array.from({ length: 24 * 20 }, (_, k) => (k % 7 ? random() - 0.3 : 0)),
      [24, 20],
    );
  const faults = [...SIMULATED[0].faults, ...NO_SECOND_PASS];

  test("in the residual", async () => {
    const kernel = await compiledFile("examples/residual.stc", FOR_CARDS);
    await expectSameBits(kernel, [{ H: field() }, { H: floats(Array(12).fill(0), [4, 3]) }], faults);
    // The control: tiny data does need it.
    const tiny = {
      H: floats(
        field().data.map((x) => x * 1e-20),
        [24, 20],
      ),
    };
    const { outcomes } = await kernel.gpuCalls(WITH_FMA, [{ H: field() }, tiny], faults);
    expect(mismatch(outcomes[1], outcomes[0])).toBeDefined();
    expect(mismatch(outcomes[1], kernel.cpu(tiny))).toBeDefined();
  });

  test("in a march that divides by what it carries, or where a mask hides a division by zero", async () => {
    const source = `flux(a, b) = (b - a) / (1 + a * a + b * b)
    cell(W) = flux(W[2, 2], W[2, 3]) / (2 + W[2, 1]) - flux(W[2, 1], W[2, 2]) + ifelse(W[2, 2] != 0, 1 / W[2, 2], 0)
    @kernel function k(A::Float[nx, ny])
      B = [cell(st3x3(A, i, j)) for i in 1:nx, j in 1:ny]
      return B
    end`;
    const kernel = await tiled(source, { arithmetic: "fused", schedule: { cells: [2, 1], vectors: "none" } });
    expect(kernel.file(".wgsl")).toContain("_kept");
    await expectSameBits(kernel, [{ A: field() }], faults);
  });
});
