/** Finds out which of a device's own float operations give the language's bits, which need guards, and which need integers. */
import { bits_f32, f32 } from "../numerics/scalar.js";
import {
  compileInBackground,
  DeviceError,
  download,
  stateOf,
  storageBuffer,
  uploaded,
  USAGE,
  watched,
} from "./device.js";
import { selfTestOperands, subnormalOperands } from "./probe-operands.js";
import { FUSED_PROBES, NO_RESULT, PROBES, TESTED_OPERATIONS, type Probe, type TestedOperation } from "./probes.js";

/** From the fastest to the surest. A guarded `fma` is all integers already. */
export type Lowering = "native" | "fused" | "guarded" | "integer";

export type Lowerings = Record<TestedOperation, Lowering>;

export interface SelfTestReport {
  /** For each operation, how many of the hardware's results were wrong, and how kernels will do it. */
  readonly operations: Record<
    TestedOperation,
    { readonly wrong: number; readonly of: number; readonly lowering: Lowering }
  >;
  /** Whether native sums and products take a subnormal operand for a zero, so that inputs to them need no flush. */
  readonly flushesOperands: boolean;
  /** The expressions that are wrong even in integers. A device with any is refused. */
  readonly failures: readonly string[];
  /** The expressions that are wrong under `fused`. */
  readonly fusedFailures: readonly string[];
}

/** The overrides to turn on. */
export function overridesFor(lowering: (operation: TestedOperation) => Lowering): string[] {
  return TESTED_OPERATIONS.flatMap((name) => (lowering(name) === "guarded" ? [] : `${lowering(name)}_${name}`));
}

export function probePipeline(
  device: GPUDevice,
  shader: string,
  entryPoint: string,
  overrides: readonly string[],
): Promise<GPUComputePipeline> {
  const constants = Object.fromEntries(overrides.map((name) => [name, 1]));
  return watched(device, () => {
    const compute = { module: device.createShaderModule({ code: shader }), entryPoint, constants };
    return compileInBackground(device, { layout: "auto", compute });
  });
}

/** How many results of each probe are wrong. */
export async function runProbes(
  device: GPUDevice,
  pipeline: GPUComputePipeline,
  probes: readonly Probe[],
  operands: Uint32Array,
): Promise<number[]> {
  const samples = (operands.length - 2) / 3;
  const { data } = await watched(device, async () => {
    const input = uploaded(device, "operands", "UInt32", { data: operands.subarray(2), shape: [3 * samples] });
    const output = storageBuffer(device, "results", 4 * samples * probes.length);
    const given = device.createBuffer({ size: 16, usage: USAGE.uniform | USAGE.copyTarget });
    device.queue.writeBuffer(given, 0, operands.slice(0, 2));
    const buffers = [input, output, given];
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(samples / 64));
    pass.end();
    device.queue.submit([encoder.finish()]);
    const results = download(device, { buffer: output, type: "UInt32", shape: [probes.length, samples] });
    return results.finally(() => buffers.forEach((buffer) => buffer.destroy()));
  });
  const values = new Float32Array(operands.buffer).map(f32);
  return probes.map(([, , expected], probe) => {
    let wrong = 0;
    for (let k = 0; k < samples; k++) {
      const value = expected(values[3 * k + 2], values[3 * k + 3], values[3 * k + 4], values[1]);
      const result = data[k * probes.length + probe];
      if (result !== bits_f32(value) && (result !== NO_RESULT || probes !== FUSED_PROBES)) wrong++;
    }
    return wrong;
  });
}

export async function failedFusedProbes(device: GPUDevice, shader: string, operands: Uint32Array): Promise<Probe[]> {
  const pipeline = await probePipeline(device, shader, "fused_test", ["fused_div", "fused_sqrt"]);
  const wrong = await runProbes(device, pipeline, FUSED_PROBES, operands);
  return FUSED_PROBES.filter((_, k) => wrong[k] > 0);
}

export async function examineDevice(device: GPUDevice, shader: string): Promise<SelfTestReport> {
  const operands = selfTestOperands();
  const lowerings = Object.fromEntries(TESTED_OPERATIONS.map((name) => [name, "native"])) as Lowerings;
  const compile = (): Promise<GPUComputePipeline> =>
    probePipeline(
      device,
      shader,
      "self_test",
      overridesFor((name) => lowerings[name]),
    );
  const [native, failedFused] = await Promise.all([compile(), failedFusedProbes(device, shader, operands)]);
  let pipeline = native;
  const hardware = await runProbes(device, pipeline, PROBES, operands);
  const countsOf = (all: number[], name: TestedOperation): number[] => all.filter((_, k) => PROBES[k][0] === name);
  let wrong = hardware;
  while (wrong.some(Boolean)) {
    const open = TESTED_OPERATIONS.filter((name) => lowerings[name] !== (name === "fma" ? "guarded" : "integer"));
    const guilty = open.filter((name) => countsOf(wrong, name).some(Boolean));
    if (open.length === 0) break;
    // Where only a mixed expression is wrong, no operation can be trusted.
    for (const name of guilty.length > 0 ? guilty : open)
      lowerings[name] = lowerings[name] === "native" ? "guarded" : "integer";
    pipeline = await compile();
    wrong = await runProbes(device, pipeline, PROBES, operands);
  }
  // A first pass falls back on the guarded operations, and needs the hardware's own sum, product and fma.
  const canFuse = lowerings.add !== "integer" && lowerings.mul !== "integer";
  for (const name of TESTED_OPERATIONS) {
    const fails = failedFused.some(([judged]) => judged === null || judged === name);
    if (canFuse && !fails && lowerings[name] === "guarded") lowerings[name] = "fused";
  }
  const operations = TESTED_OPERATIONS.map((name) => {
    const counts = countsOf(hardware, name);
    const of = (counts.length * (operands.length - 2)) / 3;
    return [name, { wrong: counts.reduce((a, b) => a + b), of, lowering: lowerings[name] }];
  });
  const isNative = lowerings.add === "native" && lowerings.mul === "native";
  const ofSubnormals = isNative ? await runProbes(device, pipeline, PROBES, subnormalOperands()) : [];
  return {
    operations: Object.fromEntries(operations),
    flushesOperands:
      isNative && PROBES.every(([, code], k) => ofSubnormals[k] === 0 || /div|sqrt|fma|float/.test(code)),
    failures: PROBES.filter((_, k) => wrong[k] > 0).map(([, text]) => text),
    fusedFailures: failedFused.map(([, text]) => text),
  };
}

/** Tests a device the first time that it is asked about. */
export function selfTest(device: GPUDevice, shader: string): Promise<SelfTestReport> {
  const { reports } = stateOf(device);
  if (!reports.has(shader)) reports.set(shader, examineDevice(device, shader));
  return reports.get(shader) as Promise<SelfTestReport>;
}

/** The names of the overrides that the device needs. Refuses a device that cannot be made exact. */
export async function safeOverrides(device: GPUDevice, shader: string): Promise<string[]> {
  const { operations, flushesOperands, failures } = await selfTest(device, shader);
  if (failures.length > 0) {
    throw new DeviceError(`this device cannot give exact results: even in integers, it gets ${failures[0]} wrong`);
  }
  return [...overridesFor((name) => operations[name].lowering), ...(flushesOperands ? ["native_operands"] : [])];
}

/** Refuses a device on which `--arithmetic fused` would give other bits. */
export async function expectFused(device: GPUDevice, shader: string): Promise<void> {
  const { operations, failures, fusedFailures } = await selfTest(device, shader);
  const inIntegers = TESTED_OPERATIONS.filter((name) => operations[name].lowering === "integer");
  const [wrong] = [...fusedFailures, ...failures, ...inIntegers];
  if (wrong === undefined) return;
  throw new DeviceError(
    `fused arithmetic needs an fma that rounds once, and this device gets ${wrong} wrong; leave out --arithmetic`,
  );
}
