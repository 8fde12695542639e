// The GPU rows, on whichever adapter Dawn finds. Arguments choose among the groups.
import { setTimeout } from "node:timers";
import { create, globals } from "webgpu";
import { derivativeRows } from "./derivatives.js";
import { loopRows } from "./loops.js";
import { numberRows } from "./numbers.js";
import { frameRows, productRows, stencilRows, treeRows } from "./races.js";

const GROUPS = {
  stencils: stencilRows,
  trees: treeRows,
  products: productRows,
  frames: frameRows,
  loops: loopRows,
  numbers: numberRows,
  derivatives: derivativeRows,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
if (!chosen.every((name) => name in GROUPS)) throw new Error(`the groups are ${Object.keys(GROUPS).join(", ")}`);

// Mesa would otherwise keep compiled shaders from one run to the next.
process.env.MESA_SHADER_CACHE_DISABLE = "true";
Object.assign(globalThis, globals, { dawn: create([]) });
const adapter = await globalThis.dawn.requestAdapter({ powerPreference: "high-performance" });
if (!adapter) throw new Error("there is no GPU adapter");
// Dawn polls through setImmediate for as long as the device is busy, which takes a core from a software driver.
if (adapter.info.isFallbackAdapter) globalThis.setImmediate = (poll) => setTimeout(poll, 1);
const device = await adapter.requestDevice();
console.log(`\n${adapter.info.device}, ${adapter.info.description}`);

for (const name of chosen) await GROUPS[name](device);
// jax-js keeps a device of its own, which would keep Node running.
process.exit(0);
