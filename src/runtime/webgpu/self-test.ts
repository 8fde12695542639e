/** Finds out which of a device's own float operations give the language's bits, which need guards, and which need integers. */
import { compileInBackground, DeviceError, download, stateOf, storageBuffer, uploaded, watched } from "./device.js";
import { add_f32, bits_f32, div_f32, f32, float_i32, fma_f32, frombits_u32 } from "../numerics/scalar.js";
import { mul_f32, sqrt_f32, sub_f32 } from "../numerics/scalar.js";

export const TESTED_OPERATIONS = ["add", "mul", "div", "sqrt", "fma"] as const;

export type TestedOperation = (typeof TESTED_OPERATIONS)[number];

/** From the fastest to the surest. A guarded `fma` is all integers already. */
export type Lowering = "native" | "guarded" | "integer";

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
}

/** The operation that it judges, if only one; its WGSL; and its value. `u` is the same in all threads. */
export type Probe = readonly [TestedOperation | null, string, (a: number, b: number, c: number, u: number) => number];

/** Drivers rewrite by context, so each operation appears in the contexts that invite a rewrite. */
export const PROBES: readonly Probe[] = [
  ["add", "add_f32(a, c)", (a, _b, c) => add_f32(a, c)],
  ["add", "sub_f32(a, b)", (a, b) => sub_f32(a, b)],
  ["add", "sub_f32(a, a)", (a) => sub_f32(a, a)],
  ["add", "sub_f32(add_f32(a, b), a)", (a, b) => sub_f32(add_f32(a, b), a)],
  ["add", "normal_add(abs_f32(a), abs_f32(c))", (a, _b, c) => add_f32(Math.abs(a), Math.abs(c))],
  ["mul", "mul_f32(a, b)", (a, b) => mul_f32(a, b)],
  ["mul", "mul_f32(a, literal(0u))", (a) => a * 0],
  ["mul", "mul_f32(mul_f32(a, u), literal(0x3dcccccdu))", (a, _b, _c, u) => mul_f32(mul_f32(a, u), f32(0.1))],
  ["mul", "normal_mul(literal(0xc0400000u), a)", (a) => mul_f32(-3, a)],
  ["div", "div_f32(a, b)", (a, b) => div_f32(a, b)],
  ["div", "div_f32(a, u)", (a, _b, _c, u) => div_f32(a, u)],
  ["div", "div_f32(c, u)", (_a, _b, c, u) => div_f32(c, u)],
  ["div", "div_f32(literal(0x3f800000u), c)", (_a, _b, c) => div_f32(1, c)],
  ["sqrt", "sqrt_f32(a)", (a) => sqrt_f32(a)],
  ["sqrt", "sqrt_f32(abs_f32(c))", (_a, _b, c) => sqrt_f32(Math.abs(c))],
  ["fma", "fma_f32(a, b, c)", (a, b, c) => fma_f32(a, b, c)],
  ["fma", "fma_f32(u, b, fma_f32(u, c, a))", (a, b, c, u) => fma_f32(u, b, fma_f32(u, c, a))],
  ["fma", "fma_f32(a, b, neg_f32(mul_f32(a, b)))", (a, b) => fma_f32(a, b, -mul_f32(a, b))],
  [null, "add_f32(mul_f32(a, b), c)", (a, b, c) => add_f32(mul_f32(a, b), c)],
  [null, "add_f32(mul_f32(a, c), mul_f32(b, c))", (a, b, c) => add_f32(mul_f32(a, c), mul_f32(b, c))],
  [null, "mul_f32(sqrt_f32(a), sqrt_f32(a))", (a) => mul_f32(sqrt_f32(a), sqrt_f32(a))],
  ["add", "float_i32(bitcast<i32>(b))", (_a, b) => float_i32(bits_f32(b))],
];

/** Triples of operands, as bits, after a first word that is 0 and a second that is `u`. */
export function selfTestOperands(): Uint32Array {
  let seed = 1;
  const word = (): number => (seed = (Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0);
  const near = (exponent: number, spread: number): number =>
    frombits_u32(((word() & 0x807fffff) | ((127 + exponent + ((word() >>> 8) % spread)) << 23)) >>> 0);
  const nudged = (x: number): number => frombits_u32(bits_f32(f32(x)) + ((word() >>> 8) % 3) - 1);
  const special = [0, -0, 1, -1, Infinity, -Infinity, NaN, f32(3.4028234e38), 2 ** -126, -(2 ** -126), 2 ** 127];
  const operands = special.flatMap((a) => special.flatMap((b) => special.flatMap((c) => [a, b, c])));
  for (let k = 0; k < 512; k++) {
    const [x, y, small, large] = [near(-4, 8), near(-4, 8), near(-66, 6), near(60, 6)];
    const halfway = Math.abs(y) + 2 ** (Math.floor(Math.log2(Math.abs(y))) - 24);
    operands.push(x, y, near(-4, 8));
    operands.push(near(-126, 254), near(-126, 254), near(-126, 254));
    // Sums, products and quotients on either side of the smallest normal number.
    operands.push(near(-126, 3), near(-126, 3), near(-126, 3));
    operands.push(small, nudged(2 ** -126 / small), k % 2 ? 0 : near(-126, 2));
    operands.push(nudged(2 ** -126 * large), large, near(120, 8));
    // Quotients, roots and fused sums that are nearly halfway between two floats.
    operands.push(f32(halfway * x), x, f32(halfway * halfway));
    operands.push(f32(1 + (k + 1) * 2 ** -12), f32(1 + 2 ** -12), near(-90, 60));
  }
  return new Uint32Array([0, bits_f32(3), ...operands.map(bits_f32)]);
}

/** The same form, with a subnormal in each triple. */
export function subnormalOperands(): Uint32Array {
  const tiny = [1, 0x400000, 0x7fffff, 0x80000001, 0x807fffff];
  const others = [...tiny, ...[0, -0, 1, -3, 2 ** -126, -(2 ** -125), 2 ** 100, Infinity, NaN].map(bits_f32)];
  const triples = tiny.flatMap((a) => others.flatMap((b) => [a, b, b, b, a, a]));
  return new Uint32Array([0, bits_f32(2 ** 100), ...triples]);
}

/** The overrides to turn on. */
export function overridesFor(lowering: (operation: TestedOperation) => Lowering): string[] {
  return TESTED_OPERATIONS.flatMap((name) => (lowering(name) === "guarded" ? [] : `${lowering(name)}_${name}`));
}

export function probePipeline(device: GPUDevice, shader: string, lowerings: Lowerings): Promise<GPUComputePipeline> {
  const constants = Object.fromEntries(overridesFor((name) => lowerings[name]).map((name) => [name, 1]));
  return watched(device, () => {
    const compute = { module: device.createShaderModule({ code: shader }), entryPoint: "self_test", constants };
    return compileInBackground(device, { layout: "auto", compute });
  });
}

/** How many results of each probe are wrong. */
export async function runProbes(
  device: GPUDevice,
  pipeline: GPUComputePipeline,
  operands: Uint32Array,
): Promise<number[]> {
  const samples = (operands.length - 2) / 3;
  const { data } = await watched(device, async () => {
    const input = uploaded(device, "operands", "UInt32", { data: operands, shape: [operands.length] });
    const output = storageBuffer(device, "results", 4 * samples * PROBES.length);
    const entries = [input, output].map((buffer, binding) => ({ binding, resource: { buffer } }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(samples / 64));
    pass.end();
    device.queue.submit([encoder.finish()]);
    const results = download(device, { buffer: output, type: "UInt32", shape: [PROBES.length, samples] });
    return results.finally(() => [input, output].forEach((buffer) => buffer.destroy()));
  });
  const values = new Float32Array(operands.buffer).map(f32);
  return PROBES.map(([, , expected], probe) => {
    let wrong = 0;
    for (let k = 0; k < samples; k++) {
      const value = expected(values[3 * k + 2], values[3 * k + 3], values[3 * k + 4], values[1]);
      if (data[k * PROBES.length + probe] !== bits_f32(value)) wrong++;
    }
    return wrong;
  });
}

export async function examineDevice(device: GPUDevice, shader: string): Promise<SelfTestReport> {
  const operands = selfTestOperands();
  const lowerings = Object.fromEntries(TESTED_OPERATIONS.map((name) => [name, "native"])) as Lowerings;
  let pipeline = await probePipeline(device, shader, lowerings);
  const hardware = await runProbes(device, pipeline, operands);
  const countsOf = (all: number[], name: TestedOperation): number[] => all.filter((_, k) => PROBES[k][0] === name);
  let wrong = hardware;
  while (wrong.some(Boolean)) {
    const open = TESTED_OPERATIONS.filter((name) => lowerings[name] !== (name === "fma" ? "guarded" : "integer"));
    const guilty = open.filter((name) => countsOf(wrong, name).some(Boolean));
    if (open.length === 0) break;
    // Where only a mixed expression is wrong, no operation can be trusted.
    for (const name of guilty.length > 0 ? guilty : open)
      lowerings[name] = lowerings[name] === "native" ? "guarded" : "integer";
    pipeline = await probePipeline(device, shader, lowerings);
    wrong = await runProbes(device, pipeline, operands);
  }
  const operations = TESTED_OPERATIONS.map((name) => {
    const counts = countsOf(hardware, name);
    const of = (counts.length * (operands.length - 2)) / 3;
    return [name, { wrong: counts.reduce((a, b) => a + b), of, lowering: lowerings[name] }];
  });
  const isNative = lowerings.add === "native" && lowerings.mul === "native";
  const ofSubnormals = isNative ? await runProbes(device, pipeline, subnormalOperands()) : [];
  return {
    operations: Object.fromEntries(operations),
    flushesOperands:
      isNative && PROBES.every(([, code], k) => ofSubnormals[k] === 0 || /div|sqrt|fma|float/.test(code)),
    failures: PROBES.filter((_, k) => wrong[k] > 0).map(([, text]) => text),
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
