/** Buffers and errors on a GPUDevice. The flags are spelled out because not every host has them as globals. */
import { ArgumentError, elementCount, showShape, type HostArray } from "../host/arguments.js";
import type { Target } from "../host/manifest.js";
import type { PooledBuffer } from "./pool.js";
import { deviceBytes, ELEMENTS, valuesOf, type Elements, type ScalarType } from "../numerics/formats.js";

export const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128 } as const;

export const STORAGE_USAGE = USAGE.storage | USAGE.copySource | USAGE.copyTarget;

/** The device is lost, out of memory, or cannot give the exact bits. */
export class DeviceError extends Error {
  override readonly name = "DeviceError";
}

/** An array is larger than the device can bind. */
export class DeviceLimitError extends ArgumentError {}

/** An array in a storage buffer: first index fastest, no padding. A Bool is a word, a Float16 half of one. */
export interface DeviceData<Type extends ScalarType = ScalarType> {
  readonly buffer: GPUBuffer;
  readonly type: Type;
  readonly shape: readonly number[];
}

/** A result on the device. The caller owns it. */
export interface DeviceValue<Type extends ScalarType, Read> extends DeviceData<Type> {
  read(): Promise<Read>;
  destroy(): void;
}

export type HostArrayOf<Type extends ScalarType> = HostArray<(typeof ELEMENTS)[Type]["prototype"]>;

export type DeviceArray<Type extends ScalarType = ScalarType> = DeviceValue<Type, HostArrayOf<Type>>;

export type DeviceScalar<Type extends ScalarType> = DeviceValue<Type, Type extends "Bool" ? boolean : number>;

export type ArrayInput<Type extends ScalarType> = HostArrayOf<Type> | DeviceData<Type>;

/** The start of a buffer, as it is bound. An application's buffer may be larger than any binding can be. */
export interface Region {
  readonly buffer: GPUBuffer;
  readonly size: number;
}

export const lastRegions = new WeakMap<GPUBuffer, Region>();

/** It gives the same object for as long as the buffer is used with one size, and bind groups are found by that. */
export function regionOf(buffer: GPUBuffer, size: number): Region {
  if (lastRegions.get(buffer)?.size !== size) lastRegions.set(buffer, { buffer, size });
  return lastRegions.get(buffer) as Region;
}

/** Modules from any release share it, and whichever comes first makes it. So a field that was added later is optional. */
export interface DeviceState {
  lost?: string;
  /** Only modules from release 0.1 read it. */
  budget: number;
  /** The most bytes in an array. The device's own limits are slow to read. */
  largestArray?: number;
  /** The most recently used come first. */
  pool?: PooledBuffer[];
  /** Results of the self-test, by its shader. */
  readonly reports: Map<string, Promise<unknown>>;
  /** WebGPU does not tell whether a buffer is destroyed, so those that went through `destroy()` here are noted. */
  readonly destroyed: WeakSet<GPUBuffer>;
}

/** Shared by all generated modules in a program, so that a device is tested once. */
export function stateOf(device: GPUDevice): DeviceState {
  const shared = globalThis as unknown as Record<symbol, WeakMap<GPUDevice, DeviceState> | undefined>;
  const states = (shared[Symbol.for("stencilc.devices.1")] ??= new WeakMap<GPUDevice, DeviceState>());
  const known = states.get(device);
  if (known) return known;
  const state: DeviceState = { budget: 2 ** 30, reports: new Map(), destroyed: new WeakSet() };
  states.set(device, state);
  void device.lost.then((info) => (state.lost = info.message || info.reason));
  return state;
}

export function expectAlive(device: GPUDevice): void {
  const { lost } = stateOf(device);
  if (lost !== undefined) throw new DeviceError(`the GPU device was lost: ${lost}`);
}

/** Runs `work`, then waits for its result and for whatever the device has to say about it. */
export async function watched<T>(device: GPUDevice, work: () => T | Promise<T>): Promise<T> {
  stateOf(device);
  // A driver that cannot compile a valid shader reports an `internal` error, after which each use is a `validation` one.
  const filters = ["validation", "internal", "out-of-memory"] as const;
  for (const filter of filters) device.pushErrorScope(filter);
  const result = (async () => work())();
  const [outcome, ...scopes] = await Promise.allSettled([result, ...filters.map(() => device.popErrorScope())]);
  // An error scope reports success on a lost device, and `lost` may settle just after a failed read.
  if (outcome.status === "rejected") await new Promise((resolve) => setTimeout(resolve));
  expectAlive(device);
  for (const scope of scopes) {
    if (scope.status === "fulfilled" && scope.value) throw new DeviceError(`the GPU refused: ${scope.value.message}`);
  }
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

/** Has the driver compile a pipeline on a thread of its own, where it can. */
export function compileInBackground(
  device: GPUDevice,
  descriptor: GPUComputePipelineDescriptor,
): Promise<GPUComputePipeline> {
  return device.createComputePipelineAsync(descriptor).catch((error: Error) => {
    throw new DeviceError(`the GPU refused: ${error.message}`);
  });
}

/** Which default schedule suits a device: that for graphics cards, or that for rasterisers that run on the CPU. */
export function targetOf({ adapterInfo }: GPUDevice): Target {
  return (adapterInfo as { isFallbackAdapter?: boolean } | undefined)?.isFallbackAdapter ? "software" : "gpu";
}

/** The bytes that an array takes, if the device can bind them. */
export function byteSize(device: GPUDevice, name: string, type: ScalarType, shape: readonly number[]): number {
  const bytes = deviceBytes(type, elementCount(name, shape));
  const limit = (stateOf(device).largestArray ??= Math.min(
    device.limits.maxStorageBufferBindingSize,
    device.limits.maxBufferSize,
  ));
  if (bytes <= limit) return bytes;
  throw new DeviceLimitError(
    `\`${name}\` of shape ${showShape(shape)} takes ${bytes} bytes, and this device binds at most ${limit} ` +
      "(maxStorageBufferBindingSize, maxBufferSize)",
  );
}

export function storageBuffer(device: GPUDevice, label: string, size: number): GPUBuffer {
  return device.createBuffer({ label, size, usage: STORAGE_USAGE });
}

export function readbackBuffer(device: GPUDevice, size: number): GPUBuffer {
  return device.createBuffer({ label: "readback", size, usage: USAGE.mapRead | USAGE.copyTarget });
}

export async function mappedCopy(readback: GPUBuffer): Promise<ArrayBuffer> {
  await readback.mapAsync(USAGE.mapRead).catch((error: Error) => {
    throw new DeviceError(`the GPU did not return its results: ${error.message}`);
  });
  const bytes = readback.getMappedRange().slice(0);
  readback.unmap();
  return bytes;
}

export function fromWords(type: ScalarType, bytes: ArrayBuffer, start: number, count: number): Elements {
  if (type === "Bool") return new Uint8Array(new Uint32Array(bytes, 4 * start, count));
  return new ELEMENTS[type](bytes, 4 * start, count);
}

export function writeArray(device: GPUDevice, buffer: GPUBuffer, type: ScalarType, data: Elements): void {
  let words = type === "Bool" ? new Uint32Array(data) : data;
  if (words.byteLength % 4 !== 0) (words = new Uint16Array(data.length + 1)).set(data);
  if (words.length > 0)
    device.queue.writeBuffer(buffer, 0, words.buffer as ArrayBuffer, words.byteOffset, words.byteLength);
}

export function uploaded(device: GPUDevice, name: string, type: ScalarType, { data, shape }: HostArray): GPUBuffer {
  const buffer = storageBuffer(device, name, byteSize(device, name, type, shape));
  writeArray(device, buffer, type, data);
  return buffer;
}

export async function download(device: GPUDevice, { buffer, type, shape }: DeviceData): Promise<HostArray> {
  const bytes = await watched(device, async () => {
    const readback = readbackBuffer(device, byteSize(device, buffer.label, type, shape));
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, readback, 0, readback.size);
    device.queue.submit([encoder.finish()]);
    return mappedCopy(readback).finally(() => readback.destroy());
  });
  return { data: fromWords(type, bytes, 0, elementCount(buffer.label, shape)), shape };
}

export function deviceValue(
  device: GPUDevice,
  value: DeviceData,
): DeviceValue<ScalarType, HostArray | number | boolean> {
  const read = async (): Promise<HostArray | number | boolean> => {
    const array = await download(device, value);
    if (value.shape.length > 0) return array;
    return value.type === "Bool" ? array.data[0] !== 0 : valuesOf(array.data)[0];
  };
  const destroy = (): void => {
    stateOf(device).destroyed.add(value.buffer);
    value.buffer.destroy();
  };
  return { ...value, read, destroy };
}
