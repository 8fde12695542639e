// The expected outputs were made by Julia.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { CASES, outsideTolerance } from "../support/cases.js";
import { compiled, everywhere, HAS_KNOWN_DRIVERS, inTurn, mismatch, STACKS } from "../support/harness.js";
import { SIMULATED, WITH_FMA } from "../support/simulated.js";

const valid = CASES.filter(({ fails }) => !fails);

const NO_TILES = { small: 2 ** 30 };

const differs = (got, wanted, tolerance) =>
  tolerance.ulp || tolerance.relative ? outsideTolerance(got, wanted, tolerance) : mismatch(got, wanted);

describe.each(["auto", "guarded", "integer"])("under %s", (arithmetic) => {
  // The later parts are slow to compile, and the tests of the basic operations cover each type under each arithmetic.
  const cases = valid.filter(({ part }) => arithmetic === "auto" || part === "core" || part === "solvers");

  test.each(cases)("$name", { timeout: 600_000 }, async ({ name, source, options, args, expected, tolerance }) => {
    // Tiles multiply the drivers' time to compile, and take no part in the arithmetic. So one stack in turn has them.
    const turn = cases.findIndex((it) => it.name === name);
    const tiled = arithmetic === "auto" ? inTurn(turn) : [];
    const builds = [[{ schedule: NO_TILES }, STACKS.filter((stack) => !tiled.includes(stack))]];
    if (tiled.length > 0) builds.push([{ target: turn % 2 ? "gpu" : "software", schedule: { small: 0 } }, tiled]);
    const outcomes = builds.map(async ([settings, stacks]) =>
      everywhere(await compiled(source, { ...options, arithmetic, ...settings }), await args(), stacks),
    );
    for (const outcome of await Promise.all(outcomes)) expect(differs(outcome, expected(), tolerance)).toBeUndefined();
  });

  test.each(CASES.filter(({ fails }) => fails))("$name", async ({ source, options, args, fails }) => {
    const [diagnostic] = (await compile(source, options)).diagnostics;
    if (diagnostic) return expect(diagnostic.location.line).toBe(fails);
    const kernel = await compiled(source, { ...options, arithmetic });
    for (const outcome of [
      kernel.cpu(await args()),
      ...(await Promise.all(STACKS.map(async (stack) => kernel.gpu(stack, await args())))),
    ]) {
      expect(outcome.error).toContain(`.stc:${fails}:`);
    }
  });
});

describe.runIf(HAS_KNOWN_DRIVERS)("with fused arithmetic", () => {
  const setups = [
    { name: "fused", arithmetic: "fused", faults: [] },
    ...SIMULATED.map(({ name, faults }) => ({ name: `auto on a device that ${name}`, arithmetic: "auto", faults })),
  ];

  // Each case takes one setup in turn, and all of them with THOROUGH=1.
  test.each(CASES)("$name", { timeout: 1_200_000 }, async (example) => {
    const { source, options, args, fails } = example;
    for (const { name, arithmetic, faults } of process.env.THOROUGH ? setups : [setups[CASES.indexOf(example) % 4]]) {
      const settings = { ...options, arithmetic, target: "gpu", schedule: NO_TILES };
      const [diagnostic] = fails ? (await compile(source, settings)).diagnostics : [];
      if (diagnostic) return expect(diagnostic.location.line).toBe(fails);
      const kernel = await compiled(source, settings);
      const [outcome] = (await kernel.gpuCalls(WITH_FMA, [await args()], faults)).outcomes;
      expect(mismatch(outcome, kernel.cpu(await args())), name).toBeUndefined();
      if (fails) expect(outcome.error, name).toContain(`.stc:${fails}:`);
    }
  });
});

test.each(valid.filter(({ name }) => name !== "stokes"))(
  "the interpreter agrees on $name",
  async ({ source, options, args }) => {
    const kernel = await compiled(source, { ...options, schedule: NO_TILES });
    expect(mismatch(kernel.interpret(await args()), kernel.cpu(await args()))).toBeUndefined();
  },
);

test.runIf(HAS_KNOWN_DRIVERS).each(["order", "whole-range"])(
  "under relaxed, %s runs and gives other bits on every stack",
  async (name) => {
    const { source, options, args, expected } = CASES.find((it) => it.name === name);
    const kernel = await compiled(source, { ...options, arithmetic: "relaxed" });
    for (const stack of STACKS)
      expect(mismatch(await kernel.gpu(stack, await args()), expected()), stack.name).toMatch(/\] is |another NaN/);
  },
);
