import { describe, expect, test } from "vitest";
import { drawElement, randomSource } from "../src/cli/samples.js";
import { DEFINITIONS } from "../src/ir/operations.js";
import { selfTestOperands } from "../src/runtime/self-test.js";
import { EXACT } from "./support/exact.js";
import { compiled, everywhere, floats, ints, mismatch, STACKS } from "./support/harness.js";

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

test("the reference rounds as exact arithmetic says", async () => {
  const outputs = (await elementwise(Object.keys(EXACT))).cpu(ARGS);
  const ordinary = (x) => Number.isFinite(x) && Math.abs(x) >= 2 ** -126;
  const rows = Array.from(ARGS.a.data, (a, k) => [k, [a, ARGS.b.data[k], ARGS.c.data[k]]]).filter(([, row]) =>
    row.every(ordinary),
  );
  expect(rows.length).toBeGreaterThan(5000);
  Object.entries(EXACT).forEach(([code, model], y) => {
    expect(
      rows.find(([k, row]) => !Object.is(outputs[`y${y}`].data[k], model(...row))),
      code,
    ).toBeUndefined();
  });
});

test.each(["auto", "guarded"])(
  "under %s, every stack gives the reference's bits for every operation",
  async (arithmetic) => {
    const others = [
      ...[
        "a - a",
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
    const outputs = await everywhere(await elementwise([...Object.keys(EXACT), ...others], { arithmetic }), ARGS);
    expect(outputs.error).toBeUndefined();
  },
);

describe.each(STACKS)("$name", (stack) => {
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
      expect([operation.native, operation.wrong > 1000]).toEqual([false, true]);
  });

  test("a device that is wrong even when guarded is refused", async () => {
    const kernel = await elementwise(["a + b"]);
    await expect(kernel.gpuCalls(stack, [ARGS], [["return pin(a + b);", "return pin(a + b) & ~1u;"]])).rejects.toThrow(
      /DeviceError: this device cannot give exact results/,
    );
  });
});

test("auto leaves to the hardware what it gets right, and only that", async () => {
  const kernel = await elementwise(["a + b"]);
  const native = async (stack) =>
    Object.entries((await kernel.gpuCalls(stack, [])).report.operations)
      .filter(([, it]) => it.native)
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
