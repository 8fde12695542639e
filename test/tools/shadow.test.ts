// The shadow's arithmetic, against exact integers and series that share nothing with it.
import { expect, test } from "vitest";
import { abs, digitsOf, lengthOf } from "../../scripts/fixed-point.js";
import { TRUE_VALUES } from "../../scripts/true-values.js";
import { WIDE_FUNCTIONS } from "../../src/tools/audit/wide-functions.js";
import * as W from "../../src/tools/audit/wide.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { elementary } from "../../src/lower/routines.js";

/** Numbers are [m, e], worth m × 2^e. */
const plus = ([m, e], [n, f]) => (e < f ? [m + (n << BigInt(f - e)), e] : [(m << BigInt(e - f)) + n, f]);
const times = ([m, e], [n, f]) => [m * n, e + f];
const exactOf = ({ hi, lo, scale }) => times(plus(digitsOf(hi), digitsOf(lo)), [1n, scale]);

function correctBits(got, [m, e]) {
  const [gap, f] = plus(got, [-m, e]);
  return gap === 0n ? Infinity : lengthOf(m) + e - lengthOf(abs(gap)) - f;
}

test("arithmetic keeps 88 bits at any exponent", () => {
  const random = randomSource(1);
  const draw = (scale) => W.scaledBy(W.div(W.wide(random() - 0.3), W.wide(1 + random())), scale);
  for (let k = 0; k < 1000; k++) {
    const scale = [0, 395, -395, 5000, -5000][k % 5];
    const [a, b] = [draw(scale), draw(scale + Math.floor(20 * random()))];
    const [x, y, root] = [a, b, W.sqrt(W.abs(a))].map(exactOf);
    expect(correctBits(exactOf(W.add(a, b)), plus(x, y))).toBeGreaterThanOrEqual(88);
    expect(correctBits(exactOf(W.mul(a, b)), times(x, y))).toBeGreaterThanOrEqual(88);
    expect(correctBits(times(exactOf(W.div(a, b)), y), x)).toBeGreaterThanOrEqual(88);
    expect(correctBits(times(root, root), exactOf(W.abs(a)))).toBeGreaterThanOrEqual(87);
  }
});

test("it keeps a tiny term, and drops its own noise", () => {
  const [tiny, three] = [W.wide(1e-70), W.wide(3)];
  expect(W.toNumber(W.sub(W.add(W.ONE, tiny), W.ONE))).toBe(1e-70);
  for (const x of [0.1, 7, 1e300].map((it) => W.wide(it))) {
    expect(W.compare(W.mul(W.div(x, three), three), x)).toBe(0);
    expect(W.compare(W.mul(W.sqrt(x), W.sqrt(x)), x)).toBe(0);
  }
  const below = W.sub(W.wide(2.5), tiny);
  expect(
    [W.floor(W.sub(three, tiny)), W.round(below), W.round(W.wide(3.5)), W.trunc(W.neg(below))].map(W.toNumber),
  ).toEqual([2, 2, 4, -2]);
});

const POSITIVE = /^(log|log2|log10|power)$/;

function inDomain(name, x) {
  if (name === "acosh") return 1.001 + Math.abs(x);
  return /^(asin|acos|atanh)$/.test(name) ? x % 1 : x;
}

test.each(Object.keys(WIDE_FUNCTIONS))("%s keeps 85 bits, and has the language's special values", (name) => {
  const random = randomSource(2);
  const sizes = [
    1e-30,
    1e-5,
    0.3,
    1,
    3,
    40,
    ...(/^(sin|cos|tan|log.*|cbrt|atan|hypot|angle)$/.test(name) ? [1e9, 1e300] : []),
  ];
  for (const size of sizes.flatMap((it) => Array(6).fill(it))) {
    const isNegative = !POSITIVE.test(name) && !(name === "log1p" && size >= 1) && random() < 0.5;
    const [x, y] = [inDomain(name, size * (0.5 + random() / 2) * (isNegative ? -1 : 1)), 8 * random() - 4];
    const got = WIDE_FUNCTIONS[name](W.wide(x), W.wide(y));
    expect(
      correctBits(exactOf(got), TRUE_VALUES[name](...(TRUE_VALUES[name].length > 1 ? [x, y] : [x]))),
      `${x} ${y}`,
    ).toBeGreaterThanOrEqual(85);
  }
  const { evaluate, operands } = elementary(name, "Float32");
  const special = [0, -0, 1, -1, 2, -3, Infinity, -Infinity, NaN];
  for (const x of special) {
    for (const y of operands.length > 1 ? special : [0]) {
      const [got, wanted] = [Math.fround(W.toNumber(WIDE_FUNCTIONS[name](W.wide(x), W.wide(y)))), evaluate(x, y)];
      if (Number.isFinite(wanted))
        expect(Math.abs(got - wanted), `${x} ${y}`).toBeLessThanOrEqual(2e-7 * Math.abs(wanted));
      else expect(got, `${x} ${y}`).toBe(wanted);
    }
  }
});
