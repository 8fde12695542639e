/** The number types, and how each lies in memory. */
import { bits_f16, f16, fromhalfbits_u32 } from "./floats.js";
import { f32 } from "./scalar.js";

export const FLOAT_TYPES = ["Float16", "Float32", "Float64"] as const;

export type FloatType = (typeof FLOAT_TYPES)[number];

export type ScalarType = FloatType | "Int32" | "UInt32" | "Bool";

export type Elements = Uint16Array | Float32Array | Float64Array | Int32Array | Uint32Array | Uint8Array;

/** What holds a host array. For Float16 it holds the bits. */
export const ELEMENTS = {
  Float16: Uint16Array,
  Float32: Float32Array,
  Float64: Float64Array,
  Int32: Int32Array,
  UInt32: Uint32Array,
  Bool: Uint8Array,
} as const;

/** What holds the elements as the numbers that they are worth. */
export const VALUES = { ...ELEMENTS, Float16: Float32Array } as const;

export function isFloatType(type: ScalarType): type is FloatType {
  return type.startsWith("Float");
}

export function roundTo(type: FloatType, x: number): number {
  return type === "Float32" ? f32(x) : type === "Float16" ? f16(x) : x;
}

/** The numbers that Float16 bits stand for. */
export function decodeFloat16(bits: Uint16Array): Float32Array {
  return new Float32Array(bits).map(fromhalfbits_u32);
}

/** The bits of the Float16 nearest to each number. */
export function encodeFloat16(values: ArrayLike<number>): Uint16Array {
  return new Uint16Array(values.length).map((_, k) => bits_f16(f16(values[k])));
}

/** A host array's elements as numbers. */
export function valuesOf(data: Elements): Elements {
  return data.BYTES_PER_ELEMENT === 2 ? decodeFloat16(data as Uint16Array) : data;
}

/** The reverse of `valuesOf`. */
export function elementsOf(type: ScalarType, values: ArrayLike<number>): Elements {
  return type === "Float16" ? encodeFloat16(values) : new ELEMENTS[type](values);
}

/** The bytes that some elements take in a device buffer. A binding is whole words, and cannot be empty. */
export function deviceBytes(type: ScalarType, count: number): number {
  return 4 * Math.ceil(Math.max(1, count) * (type === "Float16" ? 0.5 : type === "Float64" ? 2 : 1));
}
