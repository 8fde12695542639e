// A sample of the seeded programs, with the answers that Julia 1.12 gave. `npm run julia` compares many more.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { sourcesHash } from "../pinned/pin.js";
import { compiled, everywhere, inTurn } from "../support/harness.js";
import { FAMILIES } from "./answers.js";
import { CALLS, randomProgram } from "./programs.js";

const sampleOf = ({ stored }) => JSON.parse(readFileSync(stored, "utf8"));

describe.for(Object.entries(FAMILIES))("%s", ([, family]) => {
  const { sources, answers } = sampleOf(family);
  const seeds = [...answers.keys()];

  test("the programs are those that Julia ran", () =>
    expect(sourcesHash(seeds.map((seed) => ({ source: family.generate(seed) })))).toBe(sources));

  test.for(seeds)("program %i gives Julia's answers", (seed) =>
    expect(family.difference(family.generate(seed), answers[seed])).toBeUndefined(),
  );
});

test.for([0, 1, 2, 3, 4, 5, 6, 7])("program %i gives Julia's answer on a GPU", async (seed) => {
  const [p, q, n] = CALLS[0];
  const { y } = await everywhere(await compiled(randomProgram(seed)), { p, q, n }, inTurn(seed));
  expect(String(y)).toBe(sampleOf(FAMILIES.scoping).answers[seed].split(" ")[0]);
});
