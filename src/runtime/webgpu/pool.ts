/** Buffers that calls have finished with, kept for later calls on the same device. */
import { stateOf } from "./device.js";

/** The most that a device's pool keeps. Past either limit, the buffers that have waited longest are destroyed. */
export const POOL = { bytes: 2 ** 28, buffers: 256 } as const;

/** A buffer with its descriptor, which is far quicker to read than the buffer's own properties. */
export interface PooledBuffer {
  readonly buffer: GPUBuffer;
  readonly size: number;
  readonly usage: number;
}

/** A kept buffer, with whatever it last held, or else a new one. */
export function takeBuffer(device: GPUDevice, label: string, size: number, usage: number): PooledBuffer {
  const pool = (stateOf(device).pool ??= []);
  const found = pool.findIndex((it) => it.size === size && it.usage === usage);
  if (found < 0) return { buffer: device.createBuffer({ label, size, usage }), size, usage };
  pool[found].buffer.label = label;
  return pool.splice(found, 1)[0];
}

/**
 * All their work must have been submitted; the queue runs it before that of any later call. Given in the order in which
 * they were taken, each gets the same use in the next such call, whose bind groups then exist already.
 */
export function keepBuffers(device: GPUDevice, buffers: Iterable<PooledBuffer>): void {
  const state = stateOf(device);
  const kept: PooledBuffer[] = [];
  let bytes = 0;
  for (const it of [...buffers, ...(state.pool ?? [])]) {
    if (bytes + it.size > POOL.bytes || kept.length === POOL.buffers) it.buffer.destroy();
    else {
      kept.push(it);
      bytes += it.size;
    }
  }
  state.pool = kept;
}
