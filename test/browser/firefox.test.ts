// The core and solvers conformance cases in Firefox, under `auto`. They overlap, since each answer takes it 100 ms.
import { afterAll, beforeAll, expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { CASES, outsideTolerance } from "../support/cases.js";
import { compiled, mismatch } from "../support/harness.js";
import { launchFirefox } from "./firefox.js";

const cases = CASES.filter(({ part }) => part === "core" || part === "solvers");

let firefox;
beforeAll(async () => void (firefox = await launchFirefox()));
afterAll(() => firefox?.close());

test.concurrent.each(cases.filter(({ fails }) => !fails))(
  "$name",
  async ({ source, options, args, expected, tolerance }) => {
    const kernel = await compiled(source, { ...options, target: "gpu" });
    const outcome = await firefox.run(kernel, await args());
    expect(mismatch(outcome, kernel.cpu(await args()))).toBeUndefined();
    const differs = tolerance.ulp || tolerance.relative ? outsideTolerance : mismatch;
    expect(differs(outcome, expected(), tolerance)).toBeUndefined();
  },
);

test.concurrent.each(cases.filter(({ fails }) => fails))("$name", async ({ source, options, args, fails }) => {
  const [diagnostic] = (await compile(source, options)).diagnostics;
  if (diagnostic) expect(diagnostic.location.line).toBe(fails);
  else expect((await firefox.run(await compiled(source, options), await args())).error).toContain(`.stc:${fails}:`);
});
