import { expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { CASES } from "../support/cases.js";
import { mismatch } from "../support/harness.js";
import { native } from "../support/native.js";

test.each(CASES)("$name has the reference's bits or failure, on 1, 2 and 3 threads", async (example) => {
  const { source, options, args, fails } = example;
  const [diagnostic] = fails ? (await compile(source, options)).diagnostics : [];
  if (diagnostic) return expect(diagnostic.location.line).toBe(fails);
  const kernel = await native(source, options);
  const expected = kernel.cpu(await args());
  for (const threads of [1, 2, 3]) {
    const outcome = await kernel.run(await args(), { threads });
    expect(mismatch(outcome, expected), `${threads} threads`).toBeUndefined();
    expect(outcome.error).toBe(expected.error);
  }
});
