/** The number types of array files, and how their bytes become numbers. */
import { decodeFloat16, type Elements } from "../../runtime/numerics/formats.js";

/** What holds the elements of each type as they lie in a file. The types have NumPy's names. */
export const STORED = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

/** What holds them as the numbers that they are worth. */
export const DECODED = { ...STORED, float16: Float32Array } as const;

export type Dtype = keyof typeof STORED;

export type Numbers = (typeof STORED)[Dtype]["prototype"];

/** Any of those holders, for code that copies elements without looking at them. */
export type Slots = Record<number, number | bigint>;

export const isFloat = (dtype: Dtype): boolean => dtype.startsWith("float");

export const widthOf = (dtype: Dtype): number => STORED[dtype].BYTES_PER_ELEMENT;

/** Undefined where there is no such type. */
export function dtypeOf(kind: string | undefined, bits: number): Dtype | undefined {
  const name = kind === "bool" && bits === 8 ? kind : `${kind}${bits}`;
  return Object.hasOwn(STORED, name) ? (name as Dtype) : undefined;
}

export function bytesIn(data: Numbers): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** The bytes of an array of any size. Node has no byte view over 4 GiB, and hashes or writes under 2 GiB at a time. */
export function* bytePieces(data: Numbers, size: number = 2 ** 22): Generator<Uint8Array> {
  for (let start = 0; start < data.length; start += size) yield bytesIn(data.subarray(start, start + size));
}

/** Reverses the bytes of each element, in place. */
export function swapBytes(data: Numbers): void {
  const width = data.BYTES_PER_ELEMENT;
  if (width === 1) return;
  const swap = width === 2 ? "swap16" : width === 4 ? "swap32" : "swap64";
  for (const { buffer, byteOffset, length } of bytePieces(data)) Buffer.from(buffer, byteOffset, length)[swap]();
}

let everyFloat16: Float32Array | undefined;

/** Decodes Float16 bits by table, which is several times faster than one by one. */
export function widenFloat16(bits: Uint16Array): Float32Array {
  const table = (everyFloat16 ??= decodeFloat16(new Uint16Array(2 ** 16).map((_, k) => k)));
  const values = new Float32Array(bits.length);
  for (let k = 0; k < bits.length; k++) values[k] = table[bits[k]];
  return values;
}

/** A part of a host array as numbers. */
export function numbersIn(data: Elements): Elements {
  return data instanceof Uint16Array ? widenFloat16(data) : data;
}

/** Turns elements as they lie in a file into numbers. It works in place, except for float16. */
export function decodeElements(dtype: Dtype, stored: Numbers, bigEndian: boolean): Numbers {
  if (bigEndian) swapBytes(stored);
  if (dtype === "bool") for (let k = 0; k < stored.length; k++) stored[k] = stored[k] ? 1 : 0;
  return dtype === "float16" ? widenFloat16(stored as Uint16Array) : stored;
}
