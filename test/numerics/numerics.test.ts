import { describe, expect, test } from "vitest";
import { loweringRows } from "../../src/tools/self-test-report.js";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { DEFINITIONS } from "../../src/ir/operations.js";
import { selfTestOperands } from "../../src/runtime/webgpu/probe-operands.js";
import { compiled, everywhere, floats, HAS_KNOWN_DRIVERS, ints, mismatch, STACKS } from "../support/harness.js";

/** The self-test's hard cases, and as many more from another seed. */
function operands() {
  const hard = new Float32Array(selfTestOperands().buffer).subarray(2);
  const random = randomSource(7);
  const drawn = Array.from({ length: 3 * 8000 }, (_, k) => drawElement(random, "Float32", 1 + (Math.floor(k / 3) % 3)));
  const all = [...hard, ...drawn];
  const [a, b, c] = [0, 1, 2].map((part) => floats(all.filter((_, k) => k % 3 === part)));
  return {
    a,
    b,
    c,
    n: ints(Array.from(a.data, (_, k) => (k % 2 ? drawElement(random, "Int32", 2) : Math.round(600 * random() - 300)))),
  };
}

const ARGS = operands();

function elementwise(expressions, options) {
  const lines = expressions.map((_, k) => `y${k} = broadcast${k}.(a, b, c, n)`);
  const definitions = expressions.map((code, k) => `broadcast${k}(a, b, c, n) = ${code}`);
  const outputs = expressions.map((_, k) => `y${k}`).join(", ");
  const source = `${definitions.join("\n")}\n@kernel function k(a::Float[m], b::Float[m], c::Float[m], n::Int32[m])\n${lines.join("\n")}\nreturn ${outputs}\nend`;
  return compiled(source, { schedule: { cells: [1] }, ...options });
}

test("every operation has a meaning", () => {
  expect([...DEFINITIONS.values()].filter(({ evaluate }) => typeof evaluate !== "function")).toEqual([]);
});

test.each(["auto", "guarded", "integer"])(
  "under %s, every stack gives the reference's bits for every operation",
  async (arithmetic) => {
    const others = [
      ...[
        "a - a",
        "a + c",
        "a * b",
        "a / b",
        "fma(a, b, c)",
        "a % b",
        "a ÷ b",
        "fld(a, b)",
        "sqrt(a) * sqrt(c)",
        "a * a + b * b",
        "-1.5a",
        "a / a",
        "a + -a",
        "a * b - b * a",
        "fma(a, b, -(a * b))",
        "fma(a, 3, c) + a * 3",
        "fma(a, a, a)",
        "a / 3 + b / 3",
        "cld(a, b)",
        "mod(a, b)",
      ],
      ...[
        "floor(a)",
        "ceil(a)",
        "trunc(a)",
        "round(a * 2^20)",
        "round(n / 2)",
        "min(a, b)",
        "max(a, b)",
        "copysign(a, b * c)",
        "sign(a)",
        "eps(a)",
      ],
      ...[
        "ldexp(a, n)",
        "a^n",
        "1.0001^n",
        "(-0.73)^n",
        "0.5^n",
        "Float(n)",
        "Float(UInt32(n))",
        "trunc(Int32, a)",
        "round(UInt32, a)",
        "reinterpret(Float32, n)",
      ],
      ...[
        "(a < b) + 2(a <= b) + 4(a == b)",
        "n ÷ (trunc(Int32, c) | 1)",
        "mod(n, trunc(Int32, c) | 1)",
        "UInt32(n) << n",
        "reinterpret(Int32, a) >> n",
        "n^(n & 63)",
      ],
    ];
    const outputs = await everywhere(await elementwise(others, { arithmetic }), ARGS);
    expect(outputs.error).toBeUndefined();
  },
);

describe.runIf(HAS_KNOWN_DRIVERS).each(STACKS)("$name", (stack) => {
  /** Moves an ordinary result by −4 to 4 ULP, depending on its bits. */
  const pushed = (call) => [
    `return pin(${call});`,
    `let r = pin(${call}); return select(r, r + ((r * 2654435761u) >> 16u) % 9u - 4u, is_ordinary(r) & ((r & MAGNITUDE) - 0x00800010u < 0x7e000000u));`,
  ];
  const FAULTS = [pushed("a / b"), pushed("sqrt(a)")];

  test.each(["auto", "guarded"])("with quotients and roots up to 4 ULP off, %s is exact", async (arithmetic) => {
    const kernel = await elementwise(["a / b", "sqrt(c)", "1 / sqrt(abs(a))"], { arithmetic });
    for (const [from] of FAULTS) expect(kernel.file(".wgsl")).toContain(from);
    const { outcomes, report } = await kernel.gpuCalls(stack, [ARGS], FAULTS);
    expect(mismatch(outcomes[0], kernel.cpu(ARGS))).toBeUndefined();
    if (arithmetic === "guarded") return;
    for (const operation of [report.operations.div, report.operations.sqrt])
      expect([operation.lowering, operation.wrong > 1000]).toEqual([stack === STACKS[1] ? "fused" : "guarded", true]);
  });

  /** Takes a sum one place back wherever rounding moved it away from zero. */
  const TOWARD_ZERO = [
    "return pin(a + b);",
    `let sum = pin(a + b);
     let part = pin(bitcast<f32>(sum) - a);
     let left = pin(a - bitcast<f32>(pin(bitcast<f32>(sum) - bitcast<f32>(part))));
     let error = pin(bitcast<f32>(left) + bitcast<f32>(pin(b - bitcast<f32>(part))));
     return sum - u32(is_ordinary(flushed(error)) & ((error ^ sum) >= SIGN));`,
  ];
  const WITH_SUMS = ["a + c", "a * b - c", "Float(n)", "fma(a, b, c)", "exp(a)", "Float32(Float16(a) * Float16(c))"];

  test("where + rounds toward zero, guarded is wrong, and auto turns to integers and is exact", async () => {
    const [guarded, auto] = await Promise.all(
      ["guarded", "auto"].map((arithmetic) => elementwise(WITH_SUMS, { arithmetic })),
    );
    expect(mismatch((await guarded.gpuCalls(stack, [ARGS], [TOWARD_ZERO])).outcomes[0], auto.cpu(ARGS))).toMatch(/^y0/);
    const { outcomes, report } = await auto.gpuCalls(stack, [ARGS], [TOWARD_ZERO]);
    expect(mismatch(outcomes[0], auto.cpu(ARGS))).toBeUndefined();
    expect(report.operations.add.lowering).toBe("integer");
    expect(loweringRows(report.operations)[0]).toMatch(/^\+ - .* integer: the hardware is wrong/);
    expect(["mul", "div", "sqrt"].map((name) => report.operations[name].lowering)).not.toContain("integer");
  });

  test("where every float instruction is broken, auto is exact", async () => {
    const kernel = await elementwise(["a + c", "a * b", "a / b", "sqrt(c)", "fma(a, b, c)"]);
    const calls = ["pin(a + b)", "pin(a * b)", "pin(a / b)", "pin(sqrt(a))", "bitcast<u32>(fma(a, b, c))"];
    const broken = calls.map((call) => [`return ${call};`, `return ${call} & ~255u;`]);
    const { outcomes, report } = await kernel.gpuCalls(stack, [ARGS], broken);
    expect(mismatch(outcomes[0], kernel.cpu(ARGS))).toBeUndefined();
    expect(Object.values(report.operations).map(({ lowering }) => lowering)).toEqual([
      ...Array(4).fill("integer"),
      "guarded",
    ]);
  });

  test("inputs keep their flush unless the device's sum and product take subnormals for zeros", async () => {
    const kernel = await elementwise(["a + c", "a * b"]);
    expect(kernel.file(".wgsl")).toContain("operand(");
    const seesThem = ["return pin(a * b);", "return pin(a * b) ^ u32(flushed(bitcast<u32>(b)) != bitcast<u32>(b));"];
    const tiny = (array) => ({ ...array, data: array.data.map((x, k) => (k % 3 ? x : x * 1e-39)) });
    const args = { ...ARGS, a: tiny(ARGS.a), b: tiny(ARGS.b) };
    const replies = [await kernel.gpuCalls(stack, [args]), await kernel.gpuCalls(stack, [args], [seesThem])];
    expect(replies.map(({ outcomes }) => mismatch(outcomes[0], kernel.cpu(args)))).toEqual([undefined, undefined]);
    expect(replies.map(({ report }) => report.flushesOperands)).toEqual([stack.runtime === "node", false]);
  });

  test("a device that is wrong even in integers is refused", async () => {
    const kernel = await elementwise(["a + b"]);
    await expect(
      kernel.gpuCalls(stack, [ARGS], [["const THE_NAN = 0x7fc00000u", "const THE_NAN = 0u"]]),
    ).rejects.toThrow(/DeviceError: this device cannot give exact results/);
  });
});

test.each(["Float16", "Float32", "Float64"])("under integer, %s takes no float instruction", async (Float) => {
  const all = [
    "a + b * c / sqrt(a)",
    "fma(a, b, n) % c",
    "a ÷ b + a^n",
    "sin(a)^b",
    "exactsum((a, b))",
    "Float32(a) + Float32(Float16(b))",
  ];
  const code = (await elementwise(all, { arithmetic: "integer", defines: { Float } })).file(".wgsl");
  expect(code.replace(/\/\/.*|\/\*.*?\*\//g, "")).not.toMatch(/\bf(16|32)\b|vec\df|\d\.\d|override/);
});

test.runIf(HAS_KNOWN_DRIVERS)("auto leaves to the hardware what it gets right, and only that", async () => {
  const kernel = await elementwise(["a + b"]);
  const native = async (stack) =>
    Object.entries((await kernel.gpuCalls(stack, [])).report.operations)
      .filter(([, it]) => it.lowering === "native")
      .map(([name]) => name);
  expect(await native(STACKS[0])).toEqual(["add", "mul", "div", "sqrt"]);
  expect(await native(STACKS[2])).toEqual(["sqrt"]);
});

test("an input that is only passed through loses its subnormals and NaN payloads", async () => {
  const kernel = await compiled("@kernel function k(A::Float[n])\n B = A\n B[1] = 2\n return A, B\nend");
  const A = { data: new Float32Array(Uint32Array.of(1, 0x80000001, 0xffc00123).buffer), shape: [3] };
  const outputs = await everywhere(kernel, { A });
  expect([outputs.A, outputs.B].map(({ data }) => [...new Uint32Array(data.buffer)])).toEqual([
    [0, 0x80000000, 0x7fc00000],
    [0x40000000, 0x80000000, 0x7fc00000],
  ]);
});
