/**
 * The operations that jump: comparisons, roundings to whole numbers, signs and bits. The program and its shadow must
 * take one path, so one of them answers for both, and the site keeps the times when they disagree.
 */
import { exponent_f64 } from "../../runtime/numerics/floats.js";
import { roundTo } from "../../runtime/numerics/formats.js";
import type { Operation } from "../../ir/nodes.js";
import { ARITHMETIC, general } from "./arithmetic.js";
import { originOf, sourceAmong } from "./blame.js";
import { eventAt, exactly, Tracked, type Site } from "./tracked.js";
import * as W from "./wide.js";
import { toNumber, wide, type Wide } from "./wide.js";

const MOST_FLIPS = 256;

/** Notes that the answers differ, and says whether the shadow's counts. */
function overrules(site: Site, operands: readonly Tracked[], answer: number, shadow: Wide): boolean {
  if (site.flips.length < MOST_FLIPS)
    site.flips.push(eventAt(site, "decision", operands, answer, shadow, 0, sourceAmong(operands)));
  return site.cursor.follows(site) === "shadow";
}

/** Notes an operand that is not finite, and says whether the answer that a NaN gives is to be changed. */
function avoidsNaN(site: Site, operand: Tracked): boolean {
  const origin = originOf(operand);
  if (origin?.kind !== "nonfinite") return false;
  site.metNonfinite ??= origin;
  // These are `isnan` and `isfinite`, whose answer for a NaN is meant.
  const { op, args } = site.node as Operation;
  const isTest = op === "eq" || args.some((arg) => arg.kind === "constant" && !Number.isFinite(arg.value));
  if (isTest || !Number.isNaN(operand.value)) return false;
  site.metNaN ??= origin;
  return site.cursor.follows(site) === "notNaN";
}

function comparisonResult(site: Site, a: Tracked, b: Tracked, answer: boolean, shadow: boolean): boolean {
  if (!Number.isFinite(a.value - b.value) && (avoidsNaN(site, a) || avoidsNaN(site, b))) return !answer;
  return answer !== shadow && overrules(site, [a, b], Number(answer), wide(Number(shadow))) ? shadow : answer;
}

/** For an integer result. */
function integerResult(site: Site, a: Tracked, shadow: number): number {
  const answer = site.evaluate(a.value);
  if (avoidsNaN(site, a)) return answer + 1;
  return answer !== shadow && a.error > 0 && overrules(site, [a], answer, wide(shadow)) ? shadow : answer;
}

const truncated = (site: Site, a: Tracked): number => integerResult(site, a, site.evaluate(toNumber(W.trunc(a.exact))));

function bitsOf(site: Site, a: Tracked): number {
  return integerResult(site, a, site.evaluate(roundTo(site.type, toNumber(a.exact))));
}

/** For a float result that is a whole number. From 1 / unit up, every float is one, and nothing jumps. */
function wholeFloatResult(
  site: Site,
  value: number,
  shadow: (...operands: Wide[]) => Wide,
  operands: readonly Tracked[],
): Tracked {
  if (!(Math.abs(value) * site.unit < 1)) return general(site, value, shadow, operands);
  const exact = shadow(...operands.map((it) => it.exact));
  if (toNumber(exact) === value || !overrules(site, operands, value, exact)) return exactly(value);
  return new Tracked(roundTo(site.type, toNumber(exact)), exact, 0, undefined, 0);
}

const rounding =
  (shadow: (a: Wide) => Wide) =>
  (site: Site, a: Tracked): Tracked =>
    wholeFloatResult(site, site.evaluate(a.value), shadow, [a]);

export const DECISIONS = {
  eq: (site: Site, a: Tracked, b: Tracked): boolean =>
    comparisonResult(site, a, b, a.value === b.value, W.compare(a.exact, b.exact) === 0),
  lt: (site: Site, a: Tracked, b: Tracked): boolean =>
    comparisonResult(site, a, b, a.value < b.value, W.compare(a.exact, b.exact) < 0),
  le: (site: Site, a: Tracked, b: Tracked): boolean =>
    comparisonResult(site, a, b, a.value <= b.value, W.compare(a.exact, b.exact) <= 0),
  int: truncated,
  uint: truncated,
  bits: bitsOf,
  low: bitsOf,
  high: bitsOf,
  exponent(site: Site, a: Tracked): number {
    const { hi, scale } = a.exact;
    return integerResult(site, a, hi === 0 || !Number.isFinite(hi) ? site.evaluate(hi) : exponent_f64(hi) + scale);
  },
  floor: rounding(W.floor),
  ceil: rounding(W.ceil),
  trunc: rounding(W.trunc),
  round: rounding(W.round),
  quot(site: Site, a: Tracked, b: Tracked, away: boolean): Tracked {
    const cut = (q: Wide): Wide => (W.isNegative(q) === away ? W.floor(q) : W.ceil(q));
    return wholeFloatResult(site, site.evaluate(a.value, b.value, Number(away)), (x, y) => cut(W.div(x, y)), [a, b]);
  },
  rem(site: Site, a: Tracked, b: Tracked): Tracked {
    const value = site.evaluate(a.value, b.value);
    if (!Number.isFinite(value) || a.error + b.error === 0)
      return general(site, value, () => wide(a.value % b.value), [a, b]);
    if (!Number.isFinite(b.value)) return a;
    const taken = W.round(W.div(W.sub(wide(a.value), wide(value)), wide(b.value)));
    const wanted = W.trunc(W.div(a.exact, b.exact));
    const restFor = (q: Wide) => (x: Wide, y: Wide) => W.sub(x, W.mul(q, y));
    if (W.compare(taken, wanted) === 0) return general(site, value, restFor(taken), [a, b]);
    const exact = restFor(wanted)(a.exact, b.exact);
    if (!overrules(site, [a, b], value, exact)) return general(site, value, restFor(taken), [a, b]);
    return new Tracked(roundTo(site.type, toNumber(exact)), exact, 0, undefined, 0);
  },
  copysign(site: Site, a: Tracked, b: Tracked): Tracked {
    const answer = b.value < 0 || 1 / b.value < 0;
    const shadow = W.isNegative(b.exact);
    const size = ARITHMETIC.abs(site, a);
    const isOverruled =
      answer !== shadow &&
      a.value !== 0 &&
      overrules(site, [a, b], answer ? -size.value : size.value, shadow ? W.neg(size.exact) : size.exact);
    return (isOverruled ? shadow : answer) ? ARITHMETIC.neg(site, size) : size;
  },
};
