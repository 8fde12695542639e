/** Judges each output, and lists the events that are to blame for those that fall short. */
import { cellNodes, reachable, type ArrayNode, type Node } from "../../ir/nodes.js";
import { FORMATS } from "../../lower/values/literals.js";
import {
  FLOAT_TYPES,
  isFloatType,
  type Elements,
  type FloatType,
  type ScalarType,
} from "../../runtime/numerics/formats.js";
import { digitsOf, largest, losesElements, measure, type Accuracy } from "./accuracy.js";
import { rewriteFor } from "./advice.js";
import type { TrackedOutput } from "./machine.js";
import { Field, type Event } from "./tracked.js";
import { relativeError, type Wide } from "./wide.js";

/** What the audit says of an output. The digits are absent for integers and Bools. */
export interface Verdict {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly number[];
  readonly ok: boolean;
  /** The correct decimal digits of the largest error beside the largest element. */
  readonly digits?: number;
  /** Those of the worst element, beside its own size. */
  readonly worstDigits?: number;
  readonly wantedDigits?: number;
  /** Whether it is judged by its elements' own digits, since too many small ones have lost theirs. */
  readonly byElement?: boolean;
  /** The elements that have fewer than are wanted. */
  readonly inaccurate: number;
  /** The elements that are NaN or infinite. */
  readonly nonfinite: number;
  /** The elements that the shadow's own decisions would change. */
  readonly decided: number;
  /** Whether every element is 0, as far as the shadow can tell. */
  readonly exactlyZero: boolean;
}

/** What one event, or a decision yet to be found, did to one element. */
export interface Harm {
  readonly event?: Event;
  readonly offset: number;
  /** The element's relative error, and the event's share in it. */
  readonly error: number;
  readonly share: number;
}

export interface Judged {
  readonly output: TrackedOutput;
  /** The same output where the shadow decides. */
  readonly truth: TrackedOutput;
  readonly verdict: Verdict;
  /** Each element's error, as the verdict measures it. */
  readonly errors: Float64Array;
  readonly harms: () => Iterable<Harm>;
}

/** Rounding puts a few elements of any large array on the other side of a threshold. */
const CLOSE_CALLS = 1e-3;

/** By default an output may lose half of its digits, and no more than this many. */
const MOST_LOST = 5;

/** The roundings of error allowed where a rewrite that costs nothing, such as `log1p`, would remove them. */
const MENDABLE = 100;

/** The roundings of error allowed in a running sum of `LONG_SUM` terms or more. */
const MENDABLE_SUM = 10;
const LONG_SUM = 10_000;

/** A measure of convergence is a small difference by design, and its size is all that counts. */
const CONVERGENCE = 0.1;

/** The narrowest type that the program computes in on its way to an array. */
function narrowestType(array: ArrayNode): FloatType {
  const used = new Set(reachable([array]).flatMap((node) => (node.kind === "operation" ? [node.type] : [])));
  return FLOAT_TYPES.find((type) => used.has(type) || type === array.type) as FloatType;
}

function count(length: number, holds: (offset: number) => boolean): number {
  let total = 0;
  for (let k = 0; k < length; k++) total += Number(holds(k));
  return total;
}

export function exactAt({ data }: TrackedOutput, offset: number): Wide | number {
  return data instanceof Field ? data.get(offset).exact : data[offset];
}

export function valueAt({ data }: TrackedOutput, offset: number): number {
  return data instanceof Field ? data.get(offset).value : data[offset];
}

/** Whether the shadow of an element in `other` is far from its shadow in `output`, beside the program's own error. */
export function isChanged(output: TrackedOutput, other: TrackedOutput, offset: number): boolean {
  const { data } = output;
  if (!(data instanceof Field)) return data[offset] !== (other.data as Elements)[offset];
  const { value, exact, error } = data.get(offset);
  const { exact: there } = (other.data as Field).get(offset);
  if (!Number.isFinite(value)) return false;
  return Number.isNaN(exact.hi) ? !Number.isNaN(there.hi) : relativeError(value, there) > 4 * error;
}

function judgeDiscrete(output: TrackedOutput, truth: TrackedOutput): Judged {
  const { name, type, shape, data } = output;
  const errors = new Float64Array(data.length).map((_, k) => Number(isChanged(output, truth, k)));
  const decided = count(data.length, (k) => errors[k] > 0);
  const ok = decided <= CLOSE_CALLS * data.length;
  const verdict = { name, type, shape, ok, inaccurate: 0, nonfinite: 0, decided, exactlyZero: false };
  function* harms(): Iterable<Harm> {
    for (let offset = 0; !ok && offset < data.length; offset++)
      if (errors[offset] > 0) yield { offset, error: 1, share: 1 };
  }
  return { output, truth, verdict, errors, harms };
}

/** Whether an output is a scalar that a loop goes on to shrink until it is small enough. */
function measuresConvergence(array: ArrayNode): boolean {
  const scalar = (node: Node): Node => {
    if (node.kind === "map" && node.shape.length === 0) return scalar(node.body);
    return node.kind === "read" && node.indices.length === 0 ? scalar(node.array) : node;
  };
  const result = scalar(array);
  if ((result.kind !== "result" && result.kind !== "arrayResult") || result.of.kind !== "loop") return false;
  const variable = result.of.carried[result.position];
  return cellNodes([result.of.condition]).some(
    (test) => test.kind === "operation" && (test.op === "lt" || test.op === "le") && scalar(test.args[1]) === variable,
  );
}

/** The relative error that an output may have by default. */
function toleranceFor(array: ArrayNode, field: Field, { overall, local }: Accuracy): number {
  if (measuresConvergence(array)) return CONVERGENCE;
  const unit = 2 ** -FORMATS[narrowestType(array)].precision;
  const limits = [overall, local].map((errors) => {
    const { blame, explained } = field.get(errors.indexOf(largest(errors)));
    if (!blame || explained === 0) return Infinity;
    const [{ event }] = blame;
    const isLong = event.site.loops.some(({ isSerial }, k) => isSerial && (event.counters?.[k] ?? 0) >= LONG_SUM);
    if (event.kind === "absorption") return isLong && errors === overall ? MENDABLE_SUM : Infinity;
    return rewriteFor(event) ? MENDABLE : Infinity;
  });
  return unit * Math.min(unit ** -0.5, 10 ** MOST_LOST, ...limits);
}

/** `digits` are those wanted, if not the default. */
export function judge(array: ArrayNode, output: TrackedOutput, truth: TrackedOutput, digits?: number): Judged {
  const { name, type, shape, data } = output;
  if (!isFloatType(type) || !(data instanceof Field)) return judgeDiscrete(output, truth);
  const byShadow = measure(type, shape, data, () => truth.data as Field);
  const tolerance = digits === undefined ? toleranceFor(array, data, byShadow) : 10 ** -digits;
  const isDecided = (k: number): boolean =>
    truth !== output && byShadow.local[k] > tolerance && isChanged(output, truth, k);
  const decided = count(data.length, isDecided);
  const areCloseCalls = decided > 0 && decided <= CLOSE_CALLS * data.length;
  const accuracy = areCloseCalls
    ? measure(type, shape, data, (k) => (isDecided(k) ? output : truth).data as Field)
    : byShadow;

  const { overall, local } = accuracy;
  // A solver spreads the errors of its large values over the places where a signed field dies away.
  const isEvolved = accuracy.isSigned && reachable([array]).some((node) => node.kind === "loop" && node.host);
  const errors = !isEvolved && losesElements(accuracy, tolerance) ? local : overall;
  const nonfinite = count(data.length, (k) => Number.isNaN(overall[k]));
  const isMade = (k: number): boolean => Number.isNaN(overall[k]) && data.get(k).blame?.[0].event.kind === "nonfinite";
  const verdict = {
    name,
    type,
    shape,
    ok: largest(errors) <= tolerance && count(data.length, isMade) === 0,
    digits: nonfinite > 0 && nonfinite === data.length ? 0 : digitsOf(type, largest(overall)),
    worstDigits: nonfinite > 0 && nonfinite === data.length ? 0 : digitsOf(type, largest(local)),
    wantedDigits: Math.round(-10 * Math.log10(tolerance)) / 10,
    byElement: errors === local && largest(overall) <= tolerance,
    inaccurate: count(data.length, (k) => errors[k] > tolerance),
    nonfinite,
    decided,
    exactlyZero: accuracy.isZero && data.length > 0,
  };
  const field = data;
  function* harms(): Iterable<Harm> {
    for (let offset = 0; offset < field.length; offset++) {
      const error = Number.isNaN(errors[offset]) ? 1 : errors[offset];
      if (error <= tolerance) continue;
      const { blame = [], explained } = field.get(offset);
      if (!areCloseCalls && isDecided(offset)) yield { offset, error, share: 1 };
      else if (explained > 0) for (const { event, share } of blame) yield { event, offset, error, share };
    }
  }
  return { output, truth, verdict, errors, harms };
}
