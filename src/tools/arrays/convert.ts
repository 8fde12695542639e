/** Reads a file's array as the type that a parameter takes. */
import { elementCount, type HostArray } from "../../runtime/host/arguments.js";
import { bits_f16, f16 } from "../../runtime/numerics/floats.js";
import { ELEMENTS, isFloatType, roundTo, type ScalarType } from "../../runtime/numerics/formats.js";
import { f32 } from "../../runtime/numerics/scalar.js";
import { ToolError } from "../errors.js";
import type { FileArray } from "./file-array.js";
import { gather } from "./gather.js";
import { dtypeFor } from "./npy.js";
import { isFloat, widthOf, type Dtype, type Numbers } from "./numbers.js";

/** A parameter, and the file that is given for it. */
export interface Target {
  readonly name: string;
  readonly type: ScalarType;
  readonly path: string;
}

/** Whether an element of `type` holds this number unchanged. */
export function holds(type: ScalarType, value: number | bigint): boolean {
  const number = Number(value);
  if (isFloatType(type))
    return roundTo(type, number) === number && (typeof value === "number" || BigInt(number) === value);
  return type === "Bool" ? number === 0 || number === 1 : (type === "Int32" ? number | 0 : number >>> 0) === number;
}

/** The types of which every value fits. */
const ALWAYS_HELD: Readonly<Record<ScalarType, readonly Dtype[]>> = {
  Float16: ["bool", "int8", "uint8"],
  Float32: ["bool", "int8", "uint8", "int16", "uint16", "float16"],
  Float64: ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "float32", "float64"],
  Int32: ["bool", "int8", "uint8", "int16", "uint16", "int32"],
  UInt32: ["bool", "uint8", "uint16", "uint32"],
  Bool: ["bool"],
};

/** Negative for the bits of a subnormal Float32, and for no others. Zero minus one becomes the largest magnitude. */
const subnormalSign = (word: number): number => (((word - 1) | 0) & 0x7fffffff) - 0x7fffff;

/** The language's Float32 has no subnormal numbers, so they become zeros. They are rare, so it tests four at once. */
function flushSubnormals(data: Float32Array): void {
  const words = new Int32Array(data.buffer, data.byteOffset, data.length);
  const { length } = words;
  let k = 0;
  for (; k + 4 <= length; k += 4) {
    const signs =
      subnormalSign(words[k]) | subnormalSign(words[k + 1]) | subnormalSign(words[k + 2]) | subnormalSign(words[k + 3]);
    if (signs < 0) break;
  }
  for (; k < length; k++) if (subnormalSign(words[k]) < 0) words[k] &= 0x80000000;
}

/** Rounds the elements in place, and returns how many changed. */
function roundAll(data: Float32Array | Float64Array, round: (x: number) => number): number {
  let changed = 0;
  for (let k = 0; k < data.length; k++) {
    const value = data[k];
    data[k] = round(value);
    if (data[k] !== value && value === value) changed++;
  }
  return changed;
}

function float16Bits(data: ArrayLike<number>): Uint16Array {
  const bits = new Uint16Array(data.length);
  for (let k = 0; k < bits.length; k++) bits[k] = bits_f16(data[k]);
  return bits;
}

function refusal({ name, type, path }: Target, dtype: Dtype, value: number | bigint): ToolError {
  if (value !== value && !isFloat(dtype)) {
    const message = `${path} has missing values, and \`${name}\` takes ${type}, which has no NaN`;
    return new ToolError("fault", message, "fill them in first, or declare the parameter as a float");
  }
  const message = `${path} holds ${dtype}, \`${name}\` takes ${type}, and no ${type} equals its element ${value}`;
  return new ToolError("fault", message, "convert the array first, with `astype` in NumPy");
}

/** The same elements as plain numbers. A missing integer is NaN, which a float type holds. */
function unchanged(target: Target, dtype: Dtype, data: Numbers): Float64Array {
  const { type } = target;
  const takesNaN = isFloatType(type);
  const numbers = new Float64Array(data.length);
  for (let k = 0; k < data.length; k++) {
    const value = data[k];
    if (!holds(type, value) && !(takesNaN && value !== value)) throw refusal(target, dtype, value);
    numbers[k] = Number(value);
  }
  return numbers;
}

/** Floats are rounded to a narrower type, with a note. Any other change of a value is an error. */
export async function convertArray(
  array: FileArray,
  target: Target,
  onNote: (note: string) => void,
  pieceSize?: number,
): Promise<HostArray> {
  const { dtype, shape } = array;
  const { name, type, path } = target;
  const data = new ELEMENTS[type](elementCount(name, shape));
  const narrows = isFloatType(type) && isFloat(dtype) && widthOf(dtype) > data.BYTES_PER_ELEMENT;
  let changed = 0;
  const valuesIn = (piece: Numbers): Numbers => {
    if (narrows) changed += roundAll(piece as Float32Array | Float64Array, type === "Float16" ? f16 : f32);
    else if (type === "Float32" && dtype === "float32") flushSubnormals(piece as Float32Array);
    else {
      const fits = dtype === dtypeFor(type) || ALWAYS_HELD[type].includes(dtype);
      if (!fits || (piece instanceof Float64Array && !isFloatType(type))) return unchanged(target, dtype, piece);
    }
    return piece;
  };
  const convert = type === "Float16" ? (piece: Numbers) => float16Bits(valuesIn(piece) as Float64Array) : valuesIn;
  // The bits of a Float16 must not be read into place as if they were uint16.
  const pieces: FileArray["pieces"] = (size, whole) => array.pieces(size, type === "Float16" ? undefined : whole);
  await gather({ ...array, pieces }, data, convert, pieceSize);
  if (narrows) {
    const counts = `${changed} of ${data.length} elements change`;
    onNote(`${path} holds ${dtype}, which is rounded to ${type} for \`${name}\` (${counts})`);
  }
  return { data, shape };
}
