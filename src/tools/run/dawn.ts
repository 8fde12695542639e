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

/** A wait that has lasted this long is not made much longer by a millisecond. */
const LONG_WAIT_MS = 10;

/**
 * Dawn's binding polls without pause while a promise of its own is pending, which takes a whole core from the threads
 * that compile pipelines, and from a software driver. This makes the event loop sleep a millisecond in each turn of a
 * long wait for a pipeline or a result.
 */
function sleepInLongWaits(device: GPUDevice): void {
  const neverChanged = new Int32Array(new SharedArrayBuffer(4));
  let pending = 0;
  let since = 0;
  let next: NodeJS.Immediate | undefined;
  const sleep = (): void => {
    if (performance.now() - since > LONG_WAIT_MS) Atomics.wait(neverChanged, 0, 0, 1);
    next = setImmediate(sleep);
  };
  const waitFor = <T>(answer: Promise<T>): Promise<T> => {
    if (pending++ === 0) {
      since = performance.now();
      next = setImmediate(sleep);
    }
    return answer.finally(() => --pending === 0 && clearImmediate(next));
  };
  const compile = device.createComputePipelineAsync.bind(device);
  const createBuffer = device.createBuffer.bind(device);
  device.createComputePipelineAsync = (descriptor) => waitFor(compile(descriptor));
  device.createBuffer = (descriptor) => {
    const buffer = createBuffer(descriptor);
    const map = buffer.mapAsync.bind(buffer);
    return Object.assign(buffer, { mapAsync: (...args: Parameters<typeof map>) => waitFor(map(...args)) });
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
  sleepInLongWaits(device);
  return device;
}
