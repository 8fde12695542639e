// A sample of the seeded programs, with the answers that Julia 1.12 gave. `npm run julia` compares many more.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sourcesHash } from "../pinned/pin.js";
import { compiled, everywhere, inTurn } from "../support/harness.js";
import { answerOf } from "./answers.js";
import { CALLS, randomProgram } from "./programs.js";

const { sources, answers } = JSON.parse(readFileSync("test/julia/answers.json", "utf8"));
const SEEDS = [...answers.keys()];

test("the programs are those that Julia ran", () =>
  expect(sourcesHash(SEEDS.map((seed) => ({ source: randomProgram(seed) })))).toBe(sources));

test.for(SEEDS)("program %i gives Julia's answers", (seed) =>
  expect(answerOf(randomProgram(seed))).toBe(answers[seed]),
);

test.for(SEEDS.slice(0, 8))("program %i gives Julia's answer on a GPU", async (seed) => {
  const [p, q, n] = CALLS[0];
  const { y } = await everywhere(await compiled(randomProgram(seed)), { p, q, n }, inTurn(seed));
  expect(String(y)).toBe(answers[seed].split(" ")[0]);
});
