/** A GPU for a command, or the advice on how to get one. */
import { hasAdapter, openDevice } from "./dawn.js";
import { reasonOf, ToolError } from "../errors.js";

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

export class NoAdapter extends ToolError {
  constructor(reason: string) {
    super("noGpu", reason, HOW_TO_GET_ONE);
  }
}

/**
 * Starts to look for an adapter in another process, so that the caller can compile meanwhile. The function that it
 * returns opens the device. `wanted` is a part of the adapter's name.
 */
export function lookForGpu(wanted?: string): () => Promise<OpenGpu> {
  const isThere = hasAdapter(wanted);
  // A failure is reported when the device is opened, and not at all if it never is.
  isThere.catch(() => {});
  return async () => {
    const device = await openDevice(wanted, isThere).catch((error: unknown) => {
      throw new NoAdapter(reasonOf(error));
    });
    const { device: name, description } = device.adapterInfo;
    return { device, name: [name, description].filter(Boolean).join(", ") };
  };
}

export function openGpu(wanted?: string): Promise<OpenGpu> {
  return lookForGpu(wanted)();
}

/** Frees the device when the work is done, so that nothing that is still queued holds the command up. */
export async function destroyAfter<T>({ device }: OpenGpu, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    device.destroy();
  }
}
