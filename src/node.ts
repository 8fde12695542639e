/** `stencilc/node`: a WebGPU device in Node, from Dawn. */
import { adapterNames, wantedAdapter } from "./tools/run/adapters.js";
import { openDevice } from "./tools/run/dawn.js";

export interface DeviceOptions {
  /** A part of the adapter's name, in any case, where the machine has several. By default it is `STENCILC_ADAPTER`. */
  readonly adapter?: string;
}

/**
 * A device with every limit as high as its adapter allows. The process ends when nothing waits for the device, whether
 * or not it is destroyed. Throws a `DeviceError` where there is no adapter, or where Dawn cannot be loaded.
 */
export async function requestDevice({ adapter }: DeviceOptions = {}): Promise<GPUDevice> {
  return openDevice(await adapterNames(), wantedAdapter(adapter));
}
