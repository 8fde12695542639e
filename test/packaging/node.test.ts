// `stencilc/node`, each time in a process of its own, which must end by itself.
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { DAWN_STACKS as DAWN, environmentFor } from "../../scripts/stacks.js";
import { CAN_HIDE_GPU, compiledFile, floats } from "../support/harness.js";

function runScript(stack, script) {
  const words = [
    "--expose-gc",
    "--input-type=module",
    "-e",
    `import { requestDevice } from "stencilc/node"; ${script}`,
  ];
  const options = { env: environmentFor(stack), encoding: "utf8", timeout: 120_000 };
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, words, options);
  expect({ status, signal }, stderr).toEqual({ status: 0, signal: null });
  return { printed: JSON.parse(stdout), stderr };
}

test.each(DAWN)(
  "on $name, the process ends with a device that was never destroyed and is still at work",
  async (stack) => {
    const heat = await compiledFile("examples/heat.stc");
    const { printed } = runScript(
      stack,
      `import { allocate, load } from ${JSON.stringify(heat.gpuModule)};
    const device = (globalThis.kept = await requestDevice());
    gc();
    const gpu = await load(device);
    const { T } = await gpu.heat({ T: { data: Float32Array.of(1, 2, 3, 4, 9, 6, 7, 8, 5), shape: [3, 3] }, steps: 2 });
    console.log(JSON.stringify([...(await T.read()).data]));
    const [encoder, field] = [device.createCommandEncoder(), () => allocate(device, "Float32", [256, 256])];
    gpu.heat.record(encoder, { T: field(), steps: 50 }, { into: { T: field() } });
    device.queue.submit([encoder.finish()]);`,
    );
    expect(printed).toEqual([...heat.cpu({ T: floats([1, 2, 3, 4, 9, 6, 7, 8, 5], [3, 3]), steps: 2 }).T.data]);
  },
);

test.each(DAWN)("on $name, the device has each of its adapter's limits", (stack) => {
  const { printed } = runScript(
    stack,
    `const listed = ({ limits }) => { const all = {}; for (const name in limits) all[name] = limits[name]; return all; };
    const { createDawn, FASTEST } = await import("./test/support/dawn.js");
    const adapter = await (globalThis.dawn = await createDawn()).requestAdapter(FASTEST);
    console.log(JSON.stringify([await requestDevice(), adapter, await adapter.requestDevice()].map(listed)));`,
  );
  const [ours, adapters, defaults] = printed;
  expect(ours).toEqual(adapters);
  expect(ours.maxStorageBuffersPerShaderStage).toBeGreaterThan(defaults.maxStorageBuffersPerShaderStage);
});

test.each([
  ...(CAN_HIDE_GPU ? [[{ driver: "/no/such/driver.json" }, {}, "there is no GPU adapter"]] : []),
  [
    DAWN[0],
    { adapter: "abacus" },
    expect.stringMatching(/^no GPU adapter's name has "abacus" in it; this machine has ".+"$/),
  ],
])("without an adapter it throws a DeviceError, and prints nothing (%#)", (stack, options, message) => {
  const script = `await requestDevice(${JSON.stringify(options)}).catch((e) => console.log(JSON.stringify([e.name, e.message])));`;
  expect(runScript(stack, script)).toEqual({ printed: ["DeviceError", message], stderr: "" });
});
