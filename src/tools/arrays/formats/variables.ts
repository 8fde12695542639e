/** The conventions that NetCDF and HDF5 files share: which variable is the data, its packing and its coordinates. */
import { posix } from "node:path";
import { chooseName, FileError, type Coordinate, type FileArray, type Piece } from "../file-array.js";
import { readWhole } from "../gather.js";
import { dtypeOf, STORED, widthOf, type Dtype, type Numbers } from "../numbers.js";
import { asFloat64, unpack, unpackedDtype, type Packing } from "./packing.js";

export type Attribute = string | Numbers;

export interface Variable {
  /** With its groups, and no slash in front: `group/name`. */
  readonly name: string;
  /** Undefined for text, records and the like. */
  readonly dtype?: Dtype;
  /** In the file's order, in which the last is the fastest. */
  readonly sizes: readonly number[];
  /** The name of the variable that would hold the coordinates of each dimension. */
  readonly dimensions: () => readonly (string | undefined)[];
  readonly isCoordinate: boolean;
  /** Whether the NetCDF library wrote it, and so left its default fill value wherever nothing was stored. */
  readonly isNetCdf: boolean;
  readonly attribute: (name: string) => Attribute | undefined;
  /** Reads the elements as `dtype`, which has the width of the variable's own. */
  readonly pieces: (dtype: Dtype, size: number) => Iterable<Piece>;
}

/** Our own files have this attribute on each variable. They have no missing values, whatever bits they hold. */
export const TYPE_ATTRIBUTE = "stencilc_type";

/** Bytes have no default fill value. */
const DEFAULT_FILLS: Readonly<Partial<Record<Dtype, number | bigint>>> = {
  int16: -32767,
  uint16: 65535,
  int32: -2147483647,
  uint32: 4294967295,
  int64: -9223372036854775806n,
  uint64: 18446744073709551614n,
  float32: 9.969209968386869e36,
  float64: 9.969209968386869e36,
};

/** The attributes by which a variable names others that describe it. */
const REFERENCES = ["coordinates", "bounds", "climatology", "grid_mapping"];

const COORDINATE_ATTRIBUTES = ["units", "calendar", "standard_name", "long_name", "positive"];

function textOf(variable: Variable, name: string): string | undefined {
  const value = variable.attribute(name);
  return typeof value === "string" ? value : undefined;
}

function numbersOf(variable: Variable, name: string): (number | bigint)[] {
  const value = variable.attribute(name) ?? [];
  if (typeof value !== "string") return [...value];
  if (Number.isFinite(parseFloat(value)) && Number.isFinite(Number(value))) return [Number(value)];
  if (/^nan$/i.test(value)) return [NaN];
  throw new FileError(`the \`${name}\` of \`${variable.name}\` is "${value}", which is not a number`);
}

function factorOf(variable: Variable, name: string): number | undefined {
  const values = numbersOf(variable, name).map(Number);
  if (values.length <= 1 && values.every(Number.isFinite)) return values[0];
  throw new FileError(`the \`${name}\` of \`${variable.name}\` is ${values.join(", ")}, and must be one finite number`);
}

/** The classic format has only signed integers, so attributes mark the unsigned ones and xarray's booleans. */
function meantDtype(variable: Variable, dtype: Dtype): Dtype {
  if (dtype === "int8" && textOf(variable, "dtype") === "bool") return "bool";
  const unsigned = textOf(variable, "_Unsigned")?.toLowerCase();
  if (!dtype.includes("int") || (unsigned !== "true" && unsigned !== "false")) return dtype;
  return dtypeOf(unsigned === "true" ? "uint" : "int", 8 * widthOf(dtype))!;
}

function packingOf(variable: Variable, own: Dtype, meant: Dtype): Packing {
  const fills = numbersOf(variable, "_FillValue");
  const byDefault = DEFAULT_FILLS[own];
  if (fills.length === 0 && byDefault !== undefined && variable.isNetCdf && !variable.attribute(TYPE_ATTRIBUTE))
    fills.push(byDefault);
  const asMeant = (mark: number | bigint): number | bigint => {
    if (own === meant || !Number.isInteger(Number(mark))) return mark;
    return BigInt[meant.startsWith("int") ? "asIntN" : "asUintN"](8 * widthOf(own), BigInt(mark));
  };
  const factors = ["scale_factor", "add_offset"].flatMap((name) => variable.attribute(name) ?? []);
  return {
    missing: [...fills, ...numbersOf(variable, "missing_value")].map(asMeant),
    scale: factorOf(variable, "scale_factor") ?? 1,
    offset: factorOf(variable, "add_offset") ?? 0,
    // The unpacked type is that of the two attributes, unless it cannot hold the stored values.
    isSingle: factors.every((it) => it instanceof STORED.float32) && (widthOf(own) <= 2 || own === "float32"),
  };
}

function arrayOf(variable: Variable): FileArray {
  const { name, dtype: own, sizes } = variable;
  if (!own) throw new FileError(`\`${name}\` does not hold real numbers or booleans`);
  const meant = meantDtype(variable, own);
  const packing = packingOf(variable, own, meant);
  return {
    name,
    dtype: unpackedDtype(meant, packing),
    shape: sizes.toReversed(),
    *pieces(size) {
      for (const { start, data } of variable.pieces(meant, size)) yield { start, data: unpack(meant, data, packing) };
    },
  };
}

async function coordinatesOf(variable: Variable, variables: readonly Variable[]): Promise<Coordinate[]> {
  const coordinates: Coordinate[] = [];
  const shape = variable.sizes.toReversed();
  for (const [axis, dimension] of variable.dimensions().toReversed().entries()) {
    const found = variables.find(({ name }) => name === dimension);
    if (!found?.dtype || !found.isCoordinate || found.sizes.join() !== String(shape[axis])) continue;
    const texts = COORDINATE_ATTRIBUTES.map((name) => [name, textOf(found, name)]).filter(([, text]) => text);
    const values = asFloat64((await readWhole(arrayOf(found))).data);
    coordinates.push({ name: posix.basename(found.name), axis, values, attributes: Object.fromEntries(texts) });
  }
  return coordinates;
}

/** Leaves out the variables that only describe others: coordinates, their bounds, and map projections. */
function dataAmong(variables: readonly Variable[]): Variable[] {
  const named = new Set(
    variables.flatMap((it) => REFERENCES.flatMap((name) => textOf(it, name)?.split(/[\s:/]+/) ?? [])),
  );
  const describes = (it: Variable): boolean =>
    it.isCoordinate || named.has(posix.basename(it.name)) || it.attribute("grid_mapping_name") !== undefined;
  return variables.filter((it) => it.dtype && !describes(it));
}

/** Opens the wanted variable, or without a name the only one that holds data. */
export function openVariable(path: string, wanted: string | undefined, variables: readonly Variable[]): FileArray {
  const written = wanted?.replace(/^\/+/, "");
  const numeric = variables.filter(({ dtype, name }) => dtype || name === written);
  const data = wanted === undefined ? dataAmong(variables) : [];
  const [names, likely] = [numeric, data.length > 0 ? data : numeric].map((some) => some.map(({ name }) => name));
  const chosen = chooseName(path, written, names, likely);
  const variable = numeric[names.indexOf(chosen)];
  return { ...arrayOf(variable), coordinates: () => coordinatesOf(variable, variables) };
}
