// The WebGPU stacks that the tests and the benchmark run on.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { prefixOf } from "./toolchains.js";

const machine = process.arch === "arm64" ? "aarch64" : "x86_64";

export const LAVAPIPE_PREFIX = prefixOf("lavapipe");

const system = existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "";

/** Debian 12 has software drivers whose quirks the tests know. Elsewhere, or if an adapter is named, they use the machine's own. */
export const HAS_KNOWN_DRIVERS = /^VERSION_CODENAME=bookworm$/m.test(system) && !process.env.STENCILC_ADAPTER;

/** `driver` is what VK_ICD_FILENAMES must name. */
const KNOWN_STACKS = [
  { name: "Dawn on SwiftShader", runtime: "node", driver: "/usr/lib/chromium/vk_swiftshader_icd.json" },
  {
    name: "Dawn on lavapipe 26",
    runtime: "node",
    driver: join(LAVAPIPE_PREFIX, `share/vulkan/icd.d/lvp_icd.${machine}.json`),
  },
  { name: "Deno on lavapipe 22", runtime: "deno", driver: `/usr/share/vulkan/icd.d/lvp_icd.${machine}.json` },
];

const OWN_DAWN = { name: "Dawn on this machine's adapter", runtime: "node", driver: undefined };
const OWN_DENO = { name: "Deno on this machine's adapter", runtime: "deno", driver: undefined };

/** Always Dawn, Dawn and Deno, so that a test can take one by its position. */
export const STACKS = HAS_KNOWN_DRIVERS ? KNOWN_STACKS : [OWN_DAWN, OWN_DAWN, OWN_DENO];

/** Each Dawn stack once. */
export const DAWN_STACKS = [...new Set(STACKS.slice(0, 2))];

/** A stack with a driver of its own has only that adapter. */
export function environmentFor({ driver }) {
  const chosen = driver === undefined ? {} : { VK_ICD_FILENAMES: driver, STENCILC_ADAPTER: "" };
  return { ...process.env, ...chosen, XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR ?? "/tmp" };
}
