// The expected outputs were made by Julia.
import { describe, expect, test } from "vitest";
import { compile } from "../src/index.js";
import { CASES } from "./support/cases.js";
import { compiled, mismatch, STACKS } from "./support/harness.js";

const valid = CASES.filter(({ fails }) => !fails);

describe.each(["auto", "guarded"])("under %s", (arithmetic) => {
  test.each(valid)("$name", async ({ source, options, args, expected }) => {
    const kernel = await compiled(source, { ...options, arithmetic });
    const [given, wanted] = [args(), expected()];
    expect(mismatch(kernel.cpu(given), wanted), "the reference").toBeUndefined();
    const outcomes = await Promise.all(STACKS.map((stack) => kernel.gpu(stack, given)));
    outcomes.forEach((outcome, k) => expect(mismatch(outcome, wanted), STACKS[k].name).toBeUndefined());
  });

  test.each(CASES.filter(({ fails }) => fails))("$name", async ({ source, options, args, fails }) => {
    const [diagnostic] = (await compile(source, options)).diagnostics;
    if (diagnostic) return expect(diagnostic.location.line).toBe(fails);
    const kernel = await compiled(source, { ...options, arithmetic });
    for (const outcome of [
      kernel.cpu(args()),
      ...(await Promise.all(STACKS.map((stack) => kernel.gpu(stack, args())))),
    ]) {
      expect(outcome.error).toContain(`.stc:${fails}:`);
    }
  });
});

test.each(valid.filter(({ name }) => name !== "stokes"))(
  "the interpreter gives $name",
  async ({ source, options, args, expected }) => {
    expect(mismatch((await compiled(source, options)).interpret(args()), expected())).toBeUndefined();
  },
);

test.each(["order", "whole-range"])("under relaxed, %s runs and gives other bits on every stack", async (name) => {
  const { source, options, args, expected } = CASES.find((it) => it.name === name);
  const kernel = await compiled(source, { ...options, arithmetic: "relaxed" });
  for (const stack of STACKS)
    expect(mismatch(await kernel.gpu(stack, args()), expected()), stack.name).toMatch(/\] is |another NaN/);
});
