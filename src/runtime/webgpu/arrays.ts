/** The ways in which an application makes a device array. */
import { ArgumentError, hostArray, shapeOf } from "../host/arguments.js";
import { deviceData } from "./bind.js";
import { byteSize, deviceValue, storageBuffer, uploaded } from "./device.js";
import type { DeviceArray, DeviceScalar, HostArrayOf } from "./device.js";
import { ELEMENTS, type ScalarType } from "../numerics/formats.js";

/** With the shape [] it is a scalar. */
export type Shaped<Type extends ScalarType, Shape> = Shape extends readonly [] ? DeviceScalar<Type> : DeviceArray<Type>;

export function expectType(type: ScalarType): void {
  const types = Object.keys(ELEMENTS);
  if (!types.includes(type)) throw new ArgumentError(`the type is one of ${types.join(", ")}, and not ${type}`);
}

/** Copies a host array to the device, to pass to many calls or to write results into. */
export function upload<Type extends ScalarType>(
  device: GPUDevice,
  type: Type,
  array: HostArrayOf<Type>,
): DeviceArray<Type> {
  expectType(type);
  const buffer = uploaded(device, "array", type, hostArray("array", array, type, array?.shape?.length));
  return deviceValue(device, { buffer, type, shape: [...array.shape] }) as DeviceArray<Type>;
}

/** A device array of zeros. */
export function allocate<Type extends ScalarType, const Shape extends readonly number[]>(
  device: GPUDevice,
  type: Type,
  shape: Shape,
): Shaped<Type, Shape> {
  expectType(type);
  const bytes = byteSize(device, "array", type, shapeOf("array", { shape }, shape?.length));
  return wrap(device, storageBuffer(device, "array", bytes), type, shape);
}

/** The application's own buffer as a device array. It needs the usages STORAGE and COPY_SRC, and COPY_DST to be written. */
export function wrap<Type extends ScalarType, const Shape extends readonly number[]>(
  device: GPUDevice,
  buffer: GPUBuffer,
  type: Type,
  shape: Shape,
): Shaped<Type, Shape> {
  expectType(type);
  deviceData(device, buffer?.label || "array", { buffer, type, shape }, type, shape?.length);
  return deviceValue(device, { buffer, type, shape: [...shape] }) as Shaped<Type, Shape>;
}
