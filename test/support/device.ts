// A device in this process, new for each test of the file that imports it.
import { afterEach, beforeEach } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { createDawn, FASTEST } from "./dawn.js";
import { STACKS } from "./harness.js";

Object.assign(process.env, environmentFor(STACKS[1]));
const dawn = await createDawn();
export let device;
beforeEach(async () => void (device = await (await dawn.requestAdapter(FASTEST)).requestDevice()));
afterEach(() => device.destroy());

export const loaded = async (kernel) => (await import(kernel.gpuModule)).load(device);
