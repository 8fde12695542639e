/** The float operations on tracked numbers, by their names in the IR. Each takes its site first. */
import type { Elementary } from "../../ir/operations.js";
import { ExactSum } from "../../runtime/numerics/exact-sum.js";
import { f16 } from "../../runtime/numerics/floats.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import { f32 } from "../../runtime/numerics/scalar.js";
import { blamed, TOLERATED } from "./blame.js";
import { blamedOn, eventAt, NOTHING, Tracked, type Site } from "./tracked.js";
import { WIDE_FUNCTIONS, wholePower } from "./wide-functions.js";
import * as W from "./wide.js";
import { relativeError, toNumber, wide, type Wide } from "./wide.js";

type Shadow = (...operands: Wide[]) => Wide;

const rounded = ({ bits }: Site, x: number): number => (bits === 24 ? f32(x) : bits === 53 ? x : f16(x));

const isAccurate = (site: Site, value: number, error: number): boolean =>
  error <= TOLERATED * site.unit && Math.abs(value) < Infinity;

/** The relative error of an operation's own rounding. Only below the normal range is it worth working out. */
function ownError(site: Site, value: number, shadow: Shadow, operands: readonly Tracked[]): number {
  if (Math.abs(value) >= site.floatmin) return site.unit / 2;
  return Math.max(site.unit / 2, relativeError(value, shadow(...operands.map((it) => wide(it.value)))));
}

const sizeOf = (value: number, exact: Wide): number => Math.max(Math.abs(value), Math.abs(toNumber(exact)));

/** What the error of a term, times `factor`, does to a sum of size `size`. */
function effectOnSum({ value, exact, error }: Tracked, size: number, factor: number = 1): number {
  const effect = (error * sizeOf(value, exact) * factor) / size;
  return effect < Infinity ? effect : error;
}

function inaccurateSum(
  site: Site,
  value: number,
  exact: Wide,
  error: number,
  a: Tracked,
  b: Tracked,
  shadow: Shadow,
): Tracked {
  const size = sizeOf(value, exact);
  const operands = [a, b];
  const effects =
    size > 0
      ? [effectOnSum(a, size), effectOnSum(b, size)]
      : operands.map((it) => Math.abs(toNumber(W.div(W.sub(it.exact, wide(it.value)), exact))));
  return blamed(site, value, exact, error, operands, effects, ownError(site, value, shadow, operands));
}

/** It remembers having dropped over half the digits of a term, in case something magnifies that. */
function accurateSum(site: Site, value: number, exact: Wide, error: number, a: Tracked, b: Tracked): Tracked {
  const ratio = a.value / b.value;
  const absorbs = error > 0 && (ratio * ratio < site.unit || ratio * ratio * site.unit > 1);
  const larger = Math.abs(ratio) < 1 ? b : a;
  const isNew = absorbs && larger.error < error / 2;
  const blame = isNew ? [{ event: eventAt(site, "absorption", [a, b], value, exact), share: 1 }] : undefined;
  return new Tracked(value, exact, error, blame, 0);
}

/** For an operation whose relative error is about the sum of its operands'. */
function product(site: Site, value: number, exact: Wide, shadow: Shadow, a: Tracked, b?: Tracked): Tracked {
  const error = relativeError(value, exact);
  if (isAccurate(site, value, error)) {
    const chief = b && b.error > a.error ? b : a;
    return new Tracked(
      value,
      exact,
      error,
      chief.explained === 0 && 2 * chief.error > error ? chief.blame : undefined,
      0,
    );
  }
  const operands = b ? [a, b] : [a];
  return blamed(site, value, exact, error, operands, [a.error, b?.error ?? 0], ownError(site, value, shadow, operands));
}

/** For any other. The effect of an operand is found by giving the shadow the program's value of it alone. */
export function general(site: Site, value: number, shadow: Shadow, operands: readonly Tracked[]): Tracked {
  const exacts = operands.map((it) => it.exact);
  const exact = shadow(...exacts);
  const error = relativeError(value, exact);
  if (isAccurate(site, value, error)) return new Tracked(value, exact, error, undefined, 0);
  const effects = operands.map((it, k) => {
    if (it.error === 0 || operands.length === 1) return it.error && error;
    const moved = shadow(...exacts.with(k, wide(it.value)));
    const effect = Math.abs(
      toNumber(W.div(W.sub(moved, exact), W.compare(W.abs(moved), W.abs(exact)) > 0 ? moved : exact)),
    );
    return effect <= 2 ? effect : it.error;
  });
  return blamed(site, value, exact, error, operands, effects, ownError(site, value, shadow, operands));
}

function extreme(site: Site, sign: number, a: Tracked, b: Tracked): Tracked {
  const value = sign < 0 ? Math.min(a.value, b.value) : Math.max(a.value, b.value);
  const order = sign * W.compare(a.exact, b.exact);
  const isFirst = order === 0 ? W.isNegative(a.exact) === sign < 0 : order > 0 || Number.isNaN(a.exact.hi);
  const [taken, other] = isFirst ? [a, b] : [b, a];
  if (Object.is(value, taken.value)) return taken;
  const effects = [taken.error, other.error];
  const error = relativeError(value, taken.exact);
  if (isAccurate(site, value, error)) return new Tracked(value, taken.exact, error, undefined, 0);
  return blamed(site, value, taken.exact, error, [taken, other], effects, site.unit / 2);
}

const chain: Shadow = (a, b) => (a.hi === 0 || b.hi === 0 ? W.ZERO : W.mul(a, b));
const over: Shadow = (a, b) => (a.hi === 0 || Math.abs(b.hi) === Infinity ? W.ZERO : W.div(a, b));
const fused: Shadow = (a, b, c) => W.add(W.mul(a, b), c);
const same: Shadow = (a) => a;

function converted(site: Site, from: Tracked | number): Tracked {
  const a = typeof from === "number" ? new Tracked(from, wide(from), 0, undefined, 0) : from;
  return product(site, rounded(site, a.value), a.exact, same, a);
}

const elementary = Object.entries(WIDE_FUNCTIONS).map(([op, shadow]) => [
  op,
  (site: Site, a: Tracked, b?: Tracked): Tracked =>
    general(site, site.evaluate(a.value, b?.value ?? 0), shadow, b ? [a, b] : [a]),
]);

export const ARITHMETIC = {
  ...(Object.fromEntries(elementary) as Record<Elementary, (site: Site, a: Tracked, b?: Tracked) => Tracked>),
  add(site: Site, a: Tracked, b: Tracked): Tracked {
    const value = rounded(site, a.value + b.value);
    const exact = W.add(a.exact, b.exact);
    const error = relativeError(value, exact);
    return isAccurate(site, value, error)
      ? accurateSum(site, value, exact, error, a, b)
      : inaccurateSum(site, value, exact, error, a, b, W.add);
  },
  sub(site: Site, a: Tracked, b: Tracked): Tracked {
    const value = rounded(site, a.value - b.value);
    const exact = W.sub(a.exact, b.exact);
    const error = relativeError(value, exact);
    return isAccurate(site, value, error)
      ? accurateSum(site, value, exact, error, a, b)
      : inaccurateSum(site, value, exact, error, a, b, W.sub);
  },
  fma(site: Site, a: Tracked, b: Tracked, c: Tracked): Tracked {
    const value = site.evaluate(a.value, b.value, c.value);
    const exact = fused(a.exact, b.exact, c.exact);
    const error = relativeError(value, exact);
    if (isAccurate(site, value, error)) return new Tracked(value, exact, error, undefined, 0);
    const size = sizeOf(value, exact);
    const operands = [a, b, c];
    const effects = [
      effectOnSum(a, size, sizeOf(b.value, b.exact)),
      effectOnSum(b, size, sizeOf(a.value, a.exact)),
      effectOnSum(c, size),
    ];
    return blamed(site, value, exact, error, operands, effects, ownError(site, value, fused, operands));
  },
  mul: (site: Site, a: Tracked, b: Tracked): Tracked =>
    product(site, rounded(site, a.value * b.value), W.mul(a.exact, b.exact), W.mul, a, b),
  div: (site: Site, a: Tracked, b: Tracked): Tracked =>
    product(site, rounded(site, a.value / b.value), W.div(a.exact, b.exact), W.div, a, b),
  chain: (site: Site, a: Tracked, b: Tracked): Tracked =>
    product(
      site,
      a.value === 0 || b.value === 0 ? 0 : rounded(site, a.value * b.value),
      chain(a.exact, b.exact),
      chain,
      a,
      b,
    ),
  over: (site: Site, a: Tracked, b: Tracked): Tracked =>
    product(site, site.evaluate(a.value, b.value), over(a.exact, b.exact), over, a, b),
  sqrt: (site: Site, a: Tracked): Tracked =>
    product(site, rounded(site, Math.sqrt(a.value)), W.sqrt(a.exact), W.sqrt, a),
  pow: (site: Site, a: Tracked, n: number): Tracked =>
    general(site, site.evaluate(a.value, n), (x) => wholePower(x, n), [a]),
  ldexp: (site: Site, a: Tracked, n: number): Tracked =>
    general(site, site.evaluate(a.value, n), (x) => W.scaledBy(x, n), [a]),
  neg: (_: Site, a: Tracked): Tracked => new Tracked(-a.value, W.neg(a.exact), a.error, a.blame, a.explained),
  abs(_: Site, { value, exact, blame, explained }: Tracked): Tracked {
    const size = W.abs(exact);
    return new Tracked(Math.abs(value), size, relativeError(Math.abs(value), size), blame, explained);
  },
  min: (site: Site, a: Tracked, b: Tracked): Tracked => extreme(site, -1, a, b),
  max: (site: Site, a: Tracked, b: Tracked): Tracked => extreme(site, 1, a, b),
  half: converted,
  float: converted,
  double: converted,
  frombits: fromBits,
  fromhalfbits: fromBits,
  fromwords: fromBits,
};

function fromBits(site: Site, ...words: number[]): Tracked {
  const value = site.evaluate(...words);
  return new Tracked(value, wide(value), 0, undefined, 0);
}

/** An element of an argument. The shadow sees a Float32 subnormal as it was given. */
export function given(site: Site, stored: number = 0): Tracked {
  const value = rounded(site, stored);
  const exact = wide(stored);
  if (value === stored && Math.abs(value) < Infinity) return new Tracked(value, exact, 0, undefined, 0);
  const operand = new Tracked(stored, exact, 0, undefined, 0);
  return blamedOn(eventAt(site, Number.isFinite(value) ? "underflow" : "given", [operand], value, exact));
}

/** `exactsum`. The shadow adds exactly too, or it would be the less accurate of the two. */
export class TrackedSum {
  private readonly values = new ExactSum();
  private readonly exacts = new ExactSum();
  /** The sum of the terms that binary64 cannot hold. */
  private extremes = W.ZERO;
  /** The first term that is not finite, or else that with the largest error. */
  private worst = NOTHING;
  private worstError = 0;
  private site?: Site;

  add(site: Site, term: Tracked): void {
    const { value, exact } = term;
    this.site = site;
    this.values.add(value);
    if (exact.scale > 1023 || exact.scale < -1074) this.extremes = W.add(this.extremes, exact);
    else for (const word of [exact.hi, exact.lo]) this.exacts.add(word * 2 ** exact.scale);
    const size = Number.isFinite(value) ? effectOnSum(term, 1) : Infinity;
    if (size > this.worstError) {
      this.worst = term;
      this.worstError = size;
    }
  }

  total(type: FloatType): Tracked {
    const { site, exacts, worst } = this;
    if (!site) return NOTHING;
    const value = this.values.total(type);
    const hi = exacts.total("Float64");
    exacts.add(-hi);
    const exact = W.add(wide(hi, exacts.total("Float64")), this.extremes);
    const error = relativeError(value, exact);
    if (isAccurate(site, value, error)) return new Tracked(value, exact, error, undefined, 0);
    return blamed(site, value, exact, error, [worst], [worst.error && error], worst.error ? site.unit / 2 : error);
  }
}
