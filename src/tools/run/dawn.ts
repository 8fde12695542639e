/** A WebGPU device in Node, from Dawn. Only this file loads Dawn, and only when a device is wanted. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { DeviceError } from "../../runtime/webgpu/device.js";

/** Dawn crashes if the object that made a device is collected. Holding it does not keep the process alive. */
const instances: GPU[] = [];

const flagsFor = (adapter?: string): string[] => (adapter === undefined ? [] : [`adapter=${adapter}`]);

/** Dawn writes its own traces to stderr where it finds no driver, so a silent child process looks first. */
export async function hasAdapter(wanted?: string): Promise<boolean> {
  const script = `const gpu = (await import(process.argv[1])).create(process.argv.slice(2));
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const words = ["--input-type=module", "-e", script, import.meta.resolve("webgpu"), ...flagsFor(wanted)];
  const [status] = await once(spawn(process.execPath, words, { stdio: "ignore" }), "exit");
  return status === 0;
}

async function requestAdapter(wanted: string | undefined, isThere: Promise<boolean>): Promise<GPUAdapter | null> {
  if (!(await isThere)) return null;
  const gpu = (await import("webgpu")).create(flagsFor(wanted));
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

/** `isThere` is what `hasAdapter` gives for the same `wanted`. */
export async function openDevice(wanted: string | undefined, isThere: Promise<boolean>): Promise<GPUDevice> {
  const none = wanted === undefined ? "there is no GPU adapter" : `no GPU adapter's name has "${wanted}" in it`;
  const refuse = (cause: Error): never => {
    throw new DeviceError(`${none} (${cause.message.trim()})`, { cause });
  };
  const adapter = await requestAdapter(wanted, isThere).catch(refuse);
  if (!adapter) throw new DeviceError(none);
  const requiredLimits: Record<string, number> = {};
  for (const name in adapter.limits) requiredLimits[name] = Reflect.get(adapter.limits, name);
  const device = await adapter.requestDevice({ requiredLimits }).catch(refuse);
  sleepWhileCompiling(device);
  return device;
}
