/** Applies a file's scale and offset, and turns its marks for missing values into NaN. */
import { FileError } from "../file-array.js";
import { isFloat, type Dtype, type Numbers } from "../numbers.js";

export interface Packing {
  /** The stored values that stand for no data. */
  readonly missing: readonly (number | bigint)[];
  readonly scale: number;
  readonly offset: number;
  /** Whether the scale and the offset are applied in float32. */
  readonly isSingle?: boolean;
}

export const isPacked = ({ scale, offset }: Packing): boolean => scale !== 1 || offset !== 0;

export function unpackedDtype(stored: Dtype, packing: Packing): Dtype {
  if (!isPacked(packing)) return stored;
  return packing.isSingle ? "float32" : "float64";
}

/** The marks as `data` would hold them. */
function marksFor(data: Numbers, { missing }: Packing): (number | bigint)[] {
  const marks = missing.filter((mark) => mark === mark);
  if (data instanceof BigInt64Array || data instanceof BigUint64Array)
    return marks.filter((mark) => Number.isInteger(Number(mark))).map(BigInt);
  return marks.map((mark) => (data instanceof Float32Array ? Math.fround(Number(mark)) : Number(mark)));
}

export function asFloat64(data: Numbers): Float64Array {
  if (data instanceof Float64Array) return data;
  const isBig = data instanceof BigInt64Array || data instanceof BigUint64Array;
  return isBig ? Float64Array.from<bigint>(data, Number) : new Float64Array(data);
}

/** Floats are changed in place. Integers stay as they are unless some are missing or all are scaled. */
export function unpack(dtype: Dtype, data: Numbers, packing: Packing): Numbers {
  const { scale, offset, isSingle } = packing;
  const marks = marksFor(data, packing).filter((mark) => data.indexOf(mark as never) >= 0);
  if (marks.length === 0 && !isPacked(packing)) return data;
  const values = isFloat(dtype) && !isPacked(packing) ? (data as Float32Array | Float64Array) : asFloat64(data);
  for (const mark of marks) for (let k = 0; k < data.length; k++) if (data[k] === mark) values[k] = NaN;
  if (!isPacked(packing)) {
    const inexact = dtype.endsWith("int64") ? values.findIndex((value, k) => value === value && value != data[k]) : -1;
    if (inexact < 0) return values;
    throw new FileError(`it has missing values, so it is read as floats, and none equals its element ${data[inexact]}`);
  }
  if (!isSingle) {
    for (let k = 0; k < values.length; k++) values[k] = values[k] * scale + offset;
    return values;
  }
  const singles = new Float32Array(values.length);
  for (let k = 0; k < values.length; k++) singles[k] = Math.fround(values[k] * scale) + offset;
  return singles;
}
