// The GPU rows, on whichever adapter Dawn finds. Arguments choose among the groups.
import { derivativeRows } from "./derivatives.js";
import { openDevice } from "./device.js";
import { elementRows } from "./elements.js";
import { loopRows } from "./loops.js";
import { numberRows } from "./numbers.js";
import { frameRows, productRows, stencilRows, treeRows } from "./races.js";

const GROUPS = {
  stencils: stencilRows,
  trees: treeRows,
  products: productRows,
  frames: frameRows,
  loops: loopRows,
  elements: elementRows,
  numbers: numberRows,
  derivatives: derivativeRows,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
if (!chosen.every((name) => name in GROUPS)) throw new Error(`the groups are ${Object.keys(GROUPS).join(", ")}`);

const device = await openDevice();
for (const name of chosen) await GROUPS[name](device);
// jax-js keeps a device of its own, which would keep Node running.
process.exit(0);
