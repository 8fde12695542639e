/** A WebGPU device in Node, from Dawn. Only this file loads Dawn, and only when a device is wanted. */
import { DeviceError } from "../../runtime/webgpu/device.js";
import { chooseAdapter } from "./adapters.js";

/** Dawn crashes if the object that made a device is collected. Holding it does not keep the process alive. */
const instances: GPU[] = [];

/** `name` is an adapter's whole name. */
async function requestAdapter(name?: string): Promise<GPUAdapter | null> {
  const gpu = (await import("webgpu")).create(name === undefined ? [] : [`adapter=${name}`]);
  instances.push(gpu);
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  // Dawn offers an adapter that computes nothing where it finds no other.
  return adapter && !/^null/i.test(adapter.info.device) ? adapter : null;
}

/**
 * Dawn's binding polls without pause while a promise of its own is pending, which takes a whole core from the threads
 * that compile pipelines. This makes the event loop sleep a millisecond in each turn while any is being compiled.
 */
function sleepWhileCompiling(device: GPUDevice): void {
  const compile = device.createComputePipelineAsync.bind(device);
  const neverChanged = new Int32Array(new SharedArrayBuffer(4));
  let pending = 0;
  const sleep = (): void => {
    if (pending === 0) return;
    Atomics.wait(neverChanged, 0, 0, 1);
    setImmediate(sleep);
  };
  device.createComputePipelineAsync = (descriptor) => {
    const pipeline = compile(descriptor);
    if (pending++ === 0) setImmediate(sleep);
    return pipeline.finally(() => pending--);
  };
}

export function limitsOf({ limits }: GPUAdapter | GPUDevice): Record<string, number> {
  const listed: Record<string, number> = {};
  for (const name in limits) listed[name] = Reflect.get(limits, name);
  return listed;
}

/** `names` are what `adapterNames` gives, and `wanted` is a part of one of them. */
export async function openDevice(names: readonly string[], wanted?: string): Promise<GPUDevice> {
  const refuse = (cause: Error): never => {
    throw new DeviceError(`the GPU adapter could not be opened: ${cause.message.trim()}`, { cause });
  };
  const adapter = await requestAdapter(chooseAdapter(names, wanted)).catch(refuse);
  if (!adapter) throw new DeviceError("there is no GPU adapter");
  const device = await adapter.requestDevice({ requiredLimits: limitsOf(adapter) }).catch(refuse);
  sleepWhileCompiling(device);
  return device;
}
