/** Finds a GPU through Dawn. Only this file loads it, and only when a command needs a device. */
import { spawnSync } from "node:child_process";
import { CliError, EXIT, reasonOf } from "./errors.js";

export interface OpenGpu {
  readonly device: GPUDevice;
  readonly name: string;
}

const HOW_TO_GET_ONE = [
  "WebGPU needs a Vulkan, Metal or Direct3D 12 driver. Without a graphics card, a software one will do. On Debian:",
  "apt-get install libvulkan1 chromium",
  "export VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json",
  "`stencilc run --on cpu` needs no GPU and gives the same bits.",
].join("\n");

/** Dawn crashes if the object that made a device is collected. */
const instances: GPU[] = [];

export class NoAdapter extends CliError {
  constructor(reason: string) {
    super(EXIT.noGpu, reason, HOW_TO_GET_ONE);
  }
}

/** Dawn writes its own traces to stderr where it finds no driver, so a silent child looks first. */
function hasAdapter(flags: readonly string[]): boolean {
  const script = `const gpu = (await import(process.argv[1])).create(process.argv.slice(2));
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const words = ["--input-type=module", "-e", script, import.meta.resolve("webgpu"), ...flags];
  return spawnSync(process.execPath, words, { stdio: "ignore" }).status === 0;
}

/** A device with the adapter's largest buffers. `wanted` is a part of the adapter's name. */
export async function openGpu(wanted?: string): Promise<OpenGpu> {
  const none = wanted === undefined ? "there is no GPU adapter" : `no GPU adapter's name has "${wanted}" in it`;
  const flags = wanted === undefined ? [] : [`adapter=${wanted}`];
  if (!hasAdapter(flags)) throw new NoAdapter(none);
  try {
    const { create } = await import("webgpu");
    const gpu = create(flags);
    instances.push(gpu);
    const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
    // Dawn offers an adapter that computes nothing where it finds no other.
    if (!adapter || /^null/i.test(adapter.info.device)) throw new NoAdapter(none);
    const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
    const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
    return { device, name: [adapter.info.device, adapter.info.description].filter(Boolean).join(", ") };
  } catch (error) {
    throw error instanceof NoAdapter ? error : new NoAdapter(`${none} (${reasonOf(error).trim()})`);
  }
}

/** Node does not exit while a device lives. */
export async function using<T>({ device }: OpenGpu, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    device.destroy();
  }
}
