/** Measures one float output against its shadow. */
import { FORMATS } from "../../lower/values/literals.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { Field } from "./tracked.js";
import { relativeError, toNumber } from "./wide.js";

/** Errors are relative, and at most 1. Those of NaNs and infinities are NaN. */
export interface Accuracy {
  /** Each element's error beside the largest element of the output. */
  readonly overall: Float64Array;
  /** Each element's error beside its own size, or beside its neighbours' where it is small by chance. */
  readonly local: Float64Array;
  /** Whether the exact output has both signs, so that some elements are near zero by chance. */
  readonly isSigned: boolean;
  /** Whether the exact output is zero, as far as the shadow can tell. */
  readonly isZero: boolean;
}

/** Along a shorter axis, elements are taken for unrelated cases and not for neighbours. */
const SHORTEST_GRID = 8;

/** An element this much smaller than both its neighbours is taken for a point where the field touches zero. */
const DIP = 1e-12;

/** The relative accuracy that the shadow still has after a long computation. */
const SHADOW_BITS = 90;

export function largest(errors: Float64Array): number {
  return errors.reduce((most, error) => (error > most ? error : most), 0);
}

/** The size to measure an element by. Beside a change of sign, a field is no more exact than its neighbours are. */
function yardstick(exact: Float64Array, shape: readonly number[], offset: number): number {
  const own = exact[offset];
  let stride = 1;
  let isChance = false;
  let most = Math.abs(own);
  for (const size of shape) {
    const index = Math.floor(offset / stride) % size;
    if (size >= SHORTEST_GRID) {
      const [before, after] = [
        exact[index > 0 ? offset - stride : offset],
        exact[index < size - 1 ? offset + stride : offset],
      ];
      isChance ||=
        before * own < 0 || after * own < 0 || Math.abs(own) < DIP * Math.min(Math.abs(before), Math.abs(after));
      most = Math.max(most, Math.abs(before) || 0, Math.abs(after) || 0);
    }
    stride *= size;
  }
  return isChance ? most : Math.abs(own);
}

/** `truth` gives the field that holds the exact value of an element. */
export function measure(
  type: FloatType,
  shape: readonly number[],
  computed: Field,
  truth: (offset: number) => Field,
): Accuracy {
  const [exact, errors, gaps] = [0, 1, 2].map(() => new Float64Array(computed.length));
  let scale = 0;
  let noise = 0;
  let negatives = 0;
  let positives = 0;
  let isZero = true;
  for (let k = 0; k < computed.length; k++) {
    const { value } = computed.get(k);
    const shadow = truth(k).get(k).exact;
    exact[k] = toNumber(shadow);
    errors[k] = Number.isFinite(value) ? relativeError(value, shadow) : NaN;
    gaps[k] = Number.isFinite(exact[k])
      ? errors[k] * Math.max(Math.abs(value), Math.abs(exact[k]))
      : errors[k] * Infinity;
    if (Number.isFinite(exact[k]) && Number.isFinite(value)) scale = Math.max(scale, Math.abs(exact[k]));
    negatives += Number(exact[k] < 0);
    positives += Number(exact[k] > 0);
    if (Number.isFinite(value)) noise = Math.max(noise, Math.abs(value));
    isZero &&= shadow.scale === 0 && Number.isFinite(shadow.hi);
  }
  // Just above underflow every field loses digits, and that matters only if the whole output is there.
  const { least, precision } = FORMATS[type];
  const floor = Math.min(scale, 2 ** (least + 4 + (type === "Float32" ? precision : 0)));
  const beside = (k: number, size: number): number => Math.min(1, scale === 0 ? errors[k] : gaps[k] / size);
  return {
    overall: errors.map((_, k) => beside(k, scale)),
    local: errors.map((error, k) => {
      if (error === 0) return 0;
      const isExactZero = exact[k] === 0 && truth(k).get(k).exact.hi === 0;
      return beside(k, isExactZero ? scale : Math.min(scale, Math.max(floor, yardstick(exact, shape, k))));
    }),
    isSigned: 10 * Math.min(negatives, positives) >= negatives + positives,
    isZero: isZero && scale <= noise * 2 ** (precision - SHADOW_BITS),
  };
}

/**
 * Whether more elements have lost their own digits than chance explains. Where values pass through zero, one in n is
 * n times smaller than the rest, and so has n times their relative error.
 */
export function losesElements({ local, isSigned }: Accuracy, tolerance: number): boolean {
  const worst = local
    .filter((error) => error > tolerance)
    .sort()
    .reverse();
  if (!isSigned && worst[0] >= 0.5) return true;
  return worst.some((error, k) => (error * (k + (isSigned ? 0.1 : 1))) / local.length > tolerance);
}

/** Decimal digits, to one place and rounded down. */
export function digitsOf(type: FloatType, error: number): number {
  const digits = -Math.log10(Math.max(error, 2 ** -FORMATS[type].precision));
  return Math.max(0, Math.floor(10 * digits) / 10);
}
