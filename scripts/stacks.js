// The software WebGPU stacks that the tests and the benchmark run on.
import { homedir } from "node:os";
import { join } from "node:path";

const machine = process.arch === "arm64" ? "aarch64" : "x86_64";

export const LAVAPIPE_PREFIX = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "stencilc", "lavapipe");

/** `driver` is what VK_ICD_FILENAMES must name. */
export const STACKS = [
  { name: "Dawn on SwiftShader", runtime: "node", driver: "/usr/lib/chromium/vk_swiftshader_icd.json" },
  {
    name: "Dawn on lavapipe 26",
    runtime: "node",
    driver: join(LAVAPIPE_PREFIX, `share/vulkan/icd.d/lvp_icd.${machine}.json`),
  },
  { name: "Deno on lavapipe 22", runtime: "deno", driver: `/usr/share/vulkan/icd.d/lvp_icd.${machine}.json` },
];

export function environmentFor({ driver }) {
  return { ...process.env, VK_ICD_FILENAMES: driver, XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR ?? "/tmp" };
}
