/** Names the dimensions and the variables of a NetCDF output, and gives each axis the coordinates that fit it. */
import type { HostArray } from "../../runtime/host/arguments.js";
import type { ScalarType } from "../../runtime/numerics/formats.js";
import type { Output } from "../run/runners.js";
import type { Coordinate } from "./file-array.js";

/** The snapshots of one value. All have the same type and shape. */
export interface Series {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly number[];
  readonly count: number;
  /** Snapshot `k`, from 0. Each is asked for once, in order. */
  readonly read: (k: number) => HostArray;
}

export interface NetCdfContents {
  readonly outputs: readonly Output[];
  readonly series: readonly Series[];
  /** Of two that fit an axis, the earlier is used. */
  readonly coordinates: readonly Coordinate[];
  readonly attributes: Readonly<Record<string, string>>;
}

export interface Dimension {
  readonly name: string;
  readonly size: number;
  readonly values?: Float64Array;
  readonly attributes: Readonly<Record<string, string>>;
}

export interface PlannedVariable {
  readonly name: string;
  /** In the file's order: time first, and the array's first axis last. */
  readonly dimensions: readonly Dimension[];
  /** An output is a series of one, with no time axis. */
  readonly series: Series;
}

export interface Layout {
  readonly dimensions: readonly Dimension[];
  readonly variables: readonly PlannedVariable[];
}

/** ParaView takes a dimension for time if its coordinate has the axis T. */
const TIME_ATTRIBUTES = { axis: "T", long_name: "number of the snapshot" };

/** The coordinates of each axis: an input's for the same axis and size, or else for another axis of that size. */
function matchCoordinates(shape: readonly number[], all: readonly Coordinate[]): (Coordinate | undefined)[] {
  const matched = shape.map((size, axis) => all.find((it) => it.axis === axis && it.values.length === size));
  shape.forEach((size, axis) => {
    const isFree = ({ name }: Coordinate): boolean => !matched.some((it) => it?.name === name);
    matched[axis] ??= all.find((it) => it.values.length === size && isFree(it));
  });
  return matched;
}

export function layOut({ outputs, series, coordinates }: NetCdfContents): Layout {
  const taken = new Set<string>();
  /** NetCDF's names are in Unicode's composed form. Dimensions and variables share them. */
  const claim = (wanted: string): string => {
    const stem = wanted.normalize().replace(/^[^\w\P{ASCII}]|[/\p{Cc}]/gu, "_");
    let name = stem;
    for (let k = 2; taken.has(name); k++) name = `${stem}_${k}`;
    taken.add(name);
    return name;
  };
  const outputNames = outputs.map(({ name }) => claim(name));
  const seriesNames = series.map(({ name }) => claim(taken.has(name.normalize()) ? `${name}_snapshots` : name));

  const dimensions = new Map<Coordinate | string, Dimension>();
  const dimensionFor = (key: Coordinate | string, make: () => Dimension): Dimension => {
    if (!dimensions.has(key)) dimensions.set(key, make());
    return dimensions.get(key)!;
  };
  const timeOf = (size: number): Dimension =>
    dimensionFor(`time ${size}`, () => {
      const values = Float64Array.from({ length: size }, (_, k) => k + 1);
      return { name: claim("time"), size, values, attributes: TIME_ATTRIBUTES };
    });
  const located = (it: Coordinate): Dimension =>
    dimensionFor(it, () => ({ ...it, name: claim(it.name), size: it.values.length }));
  const bare = (axis: number, size: number): Dimension =>
    dimensionFor(`${axis} ${size}`, () => ({ name: claim("xyz"[axis] ?? `axis${axis + 1}`), size, attributes: {} }));
  const axesOf = (shape: readonly number[]): Dimension[] =>
    matchCoordinates(shape, coordinates)
      .map((it, axis) => (it ? located(it) : bare(axis, shape[axis])))
      .reverse();

  // The snapshots' time and the inputs' coordinates get their names before any other axis can take them.
  for (const { count } of series) timeOf(count);
  for (const { shape } of [...outputs, ...series])
    for (const it of matchCoordinates(shape, coordinates)) if (it) located(it);
  const variables = [
    ...outputs.map((it, k) => ({
      name: outputNames[k],
      dimensions: axesOf(it.shape),
      series: { ...it, count: 1, read: () => it },
    })),
    ...series.map((it, k) => ({
      name: seriesNames[k],
      dimensions: [timeOf(it.count), ...axesOf(it.shape)],
      series: it,
    })),
  ];
  return { dimensions: [...dimensions.values()], variables };
}
