/** `stencilc/node`: a WebGPU device in Node, from Dawn. */
import { hasAdapter, openDevice } from "./tools/run/dawn.js";

export interface DeviceOptions {
  /** A part of the adapter's name, where the machine has several. */
  readonly adapter?: string;
}

/**
 * A device with every limit as high as its adapter allows. The process ends when nothing waits for the device, whether
 * or not it is destroyed. Throws a `DeviceError` where there is no adapter.
 */
export function requestDevice({ adapter }: DeviceOptions = {}): Promise<GPUDevice> {
  return openDevice(adapter, hasAdapter(adapter));
}
