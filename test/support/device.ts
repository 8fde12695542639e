// A device in this process, new for each test of the file that imports it.
import { afterEach, beforeEach } from "vitest";
import { STACKS } from "./harness.js";

process.env.VK_ICD_FILENAMES = STACKS[1].driver;
process.env.XDG_RUNTIME_DIR ??= "/tmp";
const dawn = (await import("webgpu")).create([]);
export let device;
beforeEach(async () => void (device = await (await dawn.requestAdapter()).requestDevice()));
afterEach(() => device.destroy());

export const loaded = async (kernel) => (await import(kernel.gpuModule)).load(device);
