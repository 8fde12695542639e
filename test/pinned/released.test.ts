// These bits are a promise to users. scripts/pin.ts makes the hashes with the released compiler, never with today's.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as compiler from "./compiler.js";
import { outputHash, sourcesHash } from "./pin.js";
import { PINS } from "./pins.js";

const RELEASED = JSON.parse(readFileSync("test/pinned/released.json", "utf8"));

test("the pinned programs are those that the hashes were made from", () => {
  expect(sourcesHash(PINS)).toBe(RELEASED.sources);
  expect(PINS.map(({ name }) => name)).toEqual(Object.keys(RELEASED.outputs));
});

test("every frozen threshold has pins", () => {
  expect(new Set(PINS.flatMap(({ threshold }) => threshold ?? []))).toEqual(new Set(Object.keys(compiler.THRESHOLDS)));
});

test.for(PINS)("$name keeps its released bits", (pin) => {
  expect(outputHash(compiler, pin)).toBe(RELEASED.outputs[pin.name]);
});
