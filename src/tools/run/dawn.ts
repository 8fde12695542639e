/** A WebGPU device in Node, from Dawn. Only this file loads Dawn, and only when a device is wanted. */
import { spawnSync } from "node:child_process";
import { DeviceError } from "../../runtime/webgpu/device.js";

export interface DeviceOptions {
  /** A part of the adapter's name, where the machine has several. */
  readonly adapter?: string;
}

/** Dawn crashes if the object that made a device is collected. Holding it does not keep the process alive. */
const instances: GPU[] = [];

/** Dawn writes its own traces to stderr where it finds no driver, so a silent child looks first. */
function hasAdapter(flags: readonly string[]): boolean {
  const script = `const gpu = (await import(process.argv[1])).create(process.argv.slice(2));
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const words = ["--input-type=module", "-e", script, import.meta.resolve("webgpu"), ...flags];
  return spawnSync(process.execPath, words, { stdio: "ignore" }).status === 0;
}

async function requestAdapter(flags: string[]): Promise<GPUAdapter | null> {
  if (!hasAdapter(flags)) return null;
  const gpu = (await import("webgpu")).create(flags);
  instances.push(gpu);
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  // Dawn offers an adapter that computes nothing where it finds no other.
  return adapter && !/^null/i.test(adapter.info.device) ? adapter : null;
}

/**
 * A device with every limit as high as its adapter allows. The process ends when nothing waits for the device, whether
 * or not it is destroyed. Throws a `DeviceError` where there is no adapter.
 */
export async function requestDevice({ adapter: wanted }: DeviceOptions = {}): Promise<GPUDevice> {
  const none = wanted === undefined ? "there is no GPU adapter" : `no GPU adapter's name has "${wanted}" in it`;
  const refuse = (cause: Error): never => {
    throw new DeviceError(`${none} (${cause.message.trim()})`, { cause });
  };
  const adapter = await requestAdapter(wanted === undefined ? [] : [`adapter=${wanted}`]).catch(refuse);
  if (!adapter) throw new DeviceError(none);
  const requiredLimits: Record<string, number> = {};
  for (const name in adapter.limits) requiredLimits[name] = Reflect.get(adapter.limits, name);
  return adapter.requestDevice({ requiredLimits }).catch(refuse);
}
