// The device that the GPU rows run on.
import { setTimeout } from "node:timers";
import { globals } from "webgpu";
import { createDawn } from "../test/support/dawn.js";

/** Opens whichever adapter Dawn finds, and prints its name. */
export async function openDevice() {
  // Mesa would otherwise keep compiled shaders from one run to the next.
  process.env.MESA_SHADER_CACHE_DISABLE = "true";
  Object.assign(globalThis, globals, { dawn: await createDawn() });
  const adapter = await globalThis.dawn.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("there is no GPU adapter");
  // Dawn polls through setImmediate for as long as the device is busy, which takes a core from a software driver.
  if (adapter.info.isFallbackAdapter) globalThis.setImmediate = (poll) => setTimeout(poll, 1);
  const device = await adapter.requestDevice();
  console.log(`\n${adapter.info.device}, ${adapter.info.description}`);
  return device;
}
