// Runs generated GPU modules under Node or Deno: one JSON request a line on stdin, one reply a line on stdout.
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers";
import { createDawn, FASTEST } from "./dawn.js";
import { decode, encode, hashOf } from "./wire.js";

// Dawn polls through setImmediate for as long as the device is busy, which takes a core from the driver.
if (!globalThis.Deno) globalThis.setImmediate = (poll) => setTimeout(poll, 1);

const gpu = globalThis.navigator?.gpu ?? (globalThis.dawn = await createDawn());

/** A device with WebGPU's default limits. Each fault replaces a piece of every shader that it compiles. */
async function openDevice(faults) {
  const adapter = await gpu.requestAdapter(FASTEST);
  // Deno 2.9 panics on `device.adapterInfo` once the adapter has been collected, so the device keeps it.
  const device = Object.assign(await adapter.requestDevice(), { adapter });
  const compile = device.createShaderModule.bind(device);
  const faulty = (code) => faults.reduce((text, [from, to]) => text.replace(from, to), code);
  device.createShaderModule = (descriptor) => compile({ ...descriptor, code: faulty(descriptor.code) });
  return device;
}

const devices = new Map();

async function serve({ module, kernel, calls, faults = [], hashed }) {
  const key = JSON.stringify(faults);
  if (!devices.has(key)) devices.set(key, await openDevice(faults));
  const device = devices.get(key);
  const kernels = await (await import(module)).load(device);
  const outcomes = [];
  for (const args of calls) {
    try {
      const outputs = [];
      for (const [name, value] of Object.entries(await kernels[kernel](args))) {
        const read = await value.read();
        outputs.push([name, hashed ? hashOf(read) : read]);
        value.destroy();
      }
      outcomes.push({ outputs });
    } catch (error) {
      outcomes.push({ error: `${error.name}: ${error.message}` });
    }
  }
  const reports = globalThis[Symbol.for("stencilc.devices.1")].get(device).reports;
  return { outcomes, report: await [...reports.values()][0] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await serve(decode(line)).catch((error) => ({ error: `${error.name}: ${error.message}` }));
  process.stdout.write(`${encode(reply)}\n`);
}
process.exit(0);
