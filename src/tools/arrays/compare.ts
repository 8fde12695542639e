/** Compares two arrays element by element, in units in the last place. */
import type { WholeArray } from "./gather.js";
import { counted } from "../../diagnostics/diagnostic.js";
import { showShape } from "../../runtime/host/arguments.js";
import { bits_f16, f16 } from "../../runtime/numerics/floats.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import { scratch } from "../../runtime/numerics/scalar.js";
import { countOf, indicesAt, showBytes, showElement, showNumber } from "../show.js";

/** One element on both sides. Numbers are text, since JSON has neither infinities nor 64-bit integers. */
export interface Pair {
  readonly cell: readonly number[];
  readonly values: readonly [string, string];
  readonly bits?: readonly [string, string];
  /** Absent where only one side is NaN or infinite. */
  readonly ulps?: number;
}

export interface Bin {
  /** The gaps that it counts, in ULPs. Absent for the elements that are NaN or infinite on one side only. */
  readonly from?: number;
  readonly to?: number;
  readonly count: number;
}

export interface Comparison {
  readonly name: string;
  readonly ok: boolean;
  readonly dtypes: readonly [string, string];
  readonly shapes: readonly [readonly number[], readonly number[]];
  /** Why no elements were compared. */
  readonly problem?: string;
  readonly elements: number;
  /** The elements whose bits differ, and those of them that are beyond the tolerance. */
  readonly differing: number;
  readonly beyond: number;
  readonly first?: Pair;
  readonly largest?: Pair;
  /** The largest difference, beside the largest magnitude. Near zero, a gap in ULPs says little. */
  readonly relative?: number;
  readonly histogram: readonly Bin[];
}

const FLOATS: Readonly<Record<string, FloatType>> = { float16: "Float16", float32: "Float32", float64: "Float64" };

/** Unlike the language's Float32, a file's may be subnormal. */
const ROUNDINGS = { Float16: f16, Float32: Math.fround, Float64: Number } as const;

function bytesOf(type: FloatType, x: number): Uint8Array {
  const data =
    type === "Float16" ? Uint16Array.of(bits_f16(x)) : type === "Float32" ? Float32Array.of(x) : Float64Array.of(x);
  return new Uint8Array(data.buffer);
}

/** The place of a float among those of its type, as a high and a low word. Both zeros are at 0. */
function rankOf(type: FloatType, x: number): [number, number] {
  const size = Math.abs(x);
  const sign = Math.sign(x);
  if (type === "Float16") return [0, sign * bits_f16(size)];
  if (type === "Float32") return (scratch.setFloat32(0, size), [0, sign * scratch.getUint32(0)]);
  scratch.setFloat64(0, size);
  return [sign * scratch.getUint32(0), sign * scratch.getUint32(4)];
}

/** For elements that differ. A NaN or an infinity is infinitely far from anything else. */
function gapOf(type: FloatType | undefined, a: number | bigint, b: number | bigint): number {
  if (!type) return Math.abs(Number(BigInt(a) - BigInt(b)));
  if (!Number.isFinite(a) || !Number.isFinite(b)) return Infinity;
  const [p, q] = [rankOf(type, Number(a)), rankOf(type, Number(b))];
  return Math.abs((p[0] - q[0]) * 2 ** 32 + (p[1] - q[1]));
}

/** Floats of a wider type are rounded to `type`. */
function elementsIn({ dtype, data }: WholeArray, type: FloatType | undefined): ArrayLike<number | bigint> {
  if (!type || FLOATS[dtype] === type) return data;
  return (data as Float32Array | Float64Array).map((value) => ROUNDINGS[type](value));
}

/** The largest gap of each bin: 0 is for zeros of opposite signs. */
const LIMITS = [0, 1, 2, 4, 16, 256, 2 ** 12, 2 ** 16, 2 ** 24, 2 ** 32, 2 ** 48, 2 ** 64];

function histogramOf(gaps: Float64Array): Bin[] {
  const counts = [...LIMITS, Infinity].map(() => 0);
  for (const gap of gaps)
    if (gap >= 0) counts[gap === Infinity ? LIMITS.length : LIMITS.findIndex((limit) => gap <= limit)]++;
  return counts
    .map((count, k) => (k < LIMITS.length ? { from: k > 0 ? LIMITS[k - 1] + 1 : 0, to: LIMITS[k], count } : { count }))
    .filter(({ count }) => count > 0);
}

/**
 * Also returns each element's gap, which is −1 where the bits agree. All NaNs count as one. Floats of two widths are
 * compared in the narrower, and agree only under a tolerance.
 */
export function compareArrays(name: string, a: WholeArray, b: WholeArray, ulps?: number): [Comparison, Float64Array?] {
  const { shape } = a;
  const types = [a, b].map(({ dtype }): FloatType | undefined => FLOATS[dtype]);
  const common = { name, dtypes: [a.dtype, b.dtype], shapes: [shape, b.shape], elements: countOf(shape) } as const;
  const problem =
    shape.join() !== b.shape.join()
      ? `the shapes are ${showShape(shape)} and ${showShape(b.shape)}`
      : !types[0] !== !types[1] && `one holds ${a.dtype} and the other ${b.dtype}`;
  if (problem) return [{ ...common, ok: false, problem, differing: 0, beyond: 0, histogram: [] }];

  const [type] = types.sort();
  const [left, right] = [a, b].map((array) => elementsIn(array, type));
  const gaps = new Float64Array(left.length).fill(-1);
  let differing = 0;
  let beyond = 0;
  let first = -1;
  let largest = -1;
  let difference = 0;
  let scale = 0;
  for (let k = 0; k < gaps.length; k++) {
    const size = Math.max(Math.abs(Number(left[k])), Math.abs(Number(right[k])));
    if (size < Infinity) scale = Math.max(scale, size);
    // Of integers, one side may be a bigint.
    if (type ? Object.is(left[k], right[k]) : left[k] == right[k]) continue;
    gaps[k] = gapOf(type, left[k], right[k]);
    if (size < Infinity)
      difference = Math.max(difference, type ? Math.abs(Number(left[k]) - Number(right[k])) : gaps[k]);
    if (differing++ === 0) first = k;
    if (largest < 0 || gaps[k] > gaps[largest]) largest = k;
    beyond += Number(gaps[k] > (ulps ?? -1));
  }
  const pairAt = (k: number): Pair => {
    const both = (show: (x: number | bigint) => string): [string, string] => [show(left[k]), show(right[k])];
    return {
      cell: indicesAt(shape, k),
      values: both((x) =>
        type ? showNumber(type, Number(x)) : a.dtype === "bool" && b.dtype === "bool" ? String(x === 1) : String(x),
      ),
      ...(type && { bits: both((x) => showBytes(bytesOf(type, Number(x)))) }),
      ...(gaps[k] < Infinity && { ulps: gaps[k] }),
    };
  };
  const found = differing > 0 && {
    first: pairAt(first),
    largest: pairAt(largest),
    relative: difference && difference / scale,
  };
  const ok = beyond === 0 && (a.dtype === b.dtype || ulps !== undefined);
  return [{ ...common, ok, differing, beyond, ...found, histogram: histogramOf(gaps) }, gaps];
}

const BAR = 40;

function showGap(gap: number): string {
  return gap > 1e6 ? gap.toPrecision(2).replace("+", "") : String(gap);
}

/** `sides` say where each array is from, as in "in the golden". */
export function comparisonLines(comparison: Comparison, sides: readonly [string, string], ulps?: number): string[] {
  const { name, dtypes, problem, elements, differing, beyond, first, largest, relative, histogram } = comparison;
  if (problem) return [`${name}: ${problem}`];
  const [unit, narrower] = dtypes[0] in FLOATS ? [" ULP", `; compared as ${dtypes.toSorted()[0]}`] : ["", ""];
  const types =
    dtypes[0] === dtypes[1]
      ? []
      : [`  the types differ: ${dtypes[0]} ${sides[0]} and ${dtypes[1]} ${sides[1]}${narrower}`];
  if (!first || !largest)
    return [`${name}: the same ${types.length > 0 ? "values" : "bits"} in ${counted(elements, "element")}`, ...types];

  const showPair = ({ cell, values, bits }: Pair): string =>
    `${showElement(name, cell)} is ${values.map((value, k) => `${value}${bits ? ` (${bits[k]})` : ""} ${sides[k]}`).join(" and ")}`;
  const most =
    largest.ulps === undefined ? "some in being NaN or infinite" : `by at most ${showGap(largest.ulps)}${unit}`;
  const allowed = ulps === undefined ? "" : `; ${beyond === 0 ? "none" : beyond} by more than ${ulps}`;
  const labels = histogram.map(({ from, to = 0 }) => {
    if (from === undefined) return "NaN or Inf";
    return to === 0 ? "sign of 0" : `${from === to ? "" : `${showGap(from)} to `}${showGap(to)}${unit}`;
  });
  const width = Math.max(...labels.map(({ length }) => length));
  const tallest = Math.max(...histogram.map(({ count }) => count));
  return [
    `${name}: ${differing} of ${counted(elements, "element")} ${differing === 1 ? "differs" : "differ"}, ${most}${allowed}`,
    ...types,
    `  first    ${showPair(first)}`,
    ...(largest.cell.join() === first.cell.join() ? [] : [`  largest  ${showPair(largest)}`]),
    ...(relative && elements > 1
      ? [`  the largest difference is ${relative.toExponential(1)} of the largest magnitude`]
      : []),
    ...(differing > 1 ? histogram : []).map(
      ({ count }, k) =>
        `  ${labels[k].padStart(width)}  ${String(count).padStart(String(tallest).length)}  ${"#".repeat(Math.ceil((BAR * count) / tallest))}`,
    ),
  ];
}
