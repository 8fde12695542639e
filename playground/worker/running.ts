/** Runs a kernel on either back end, and hashes its outputs. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Built } from "../../src/build.js";
import { cpuRunner, gpuRunner } from "../../src/tools/run/execute.js";
import type { Output, Runner } from "../../src/tools/run/runners.js";
import { signatureOf, withSource } from "../../src/tools/run/signature.js";
import { selfTestShader } from "../../src/codegen/wgsl/library.js";
import type { CallOptions } from "../../src/runtime/host/arguments.js";
import { DeviceError } from "../../src/runtime/webgpu/device.js";
import { selfTest as testDevice, type SelfTestReport } from "../../src/runtime/webgpu/self-test.js";
import type { Job, Outcome } from "../protocol.js";
import { buildSource } from "./compiling.js";

type AnyRunner = Runner<Output[] | Promise<Output[]>>;

/** The last kernel that this worker ran, which a slider or an animation will run again. */
let last: { readonly key: string; readonly built: Built; readonly runner: AnyRunner } | undefined;

let opened: GPUDevice | undefined;

async function openDevice(): Promise<GPUDevice | undefined> {
  if (opened) return opened;
  const found = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  opened = await found?.requestDevice();
  void opened?.lost.then(() => (opened = last = undefined));
  return opened;
}

async function device(): Promise<GPUDevice> {
  return (await openDevice()) ?? Promise.reject(new DeviceError("the browser no longer offers a GPU"));
}

export async function adapter(): Promise<string | undefined> {
  const info = (await openDevice())?.adapterInfo;
  if (!info) return undefined;
  return info.description || [info.vendor, info.architecture, info.device].filter(Boolean).join(" ") || "unnamed";
}

export async function selfTest(): Promise<SelfTestReport> {
  return testDevice(await device(), selfTestShader());
}

async function run(
  { source, kernel, args }: Job,
  options: CallOptions,
  runnerFor: (built: Built) => AnyRunner | Promise<AnyRunner>,
): Promise<Outcome> {
  const key = JSON.stringify([source, kernel]);
  if (last?.key !== key) {
    const built = buildSource(source, kernel);
    last = { key, built, runner: await runnerFor(built) };
  }
  const { built, runner } = last;
  const started = performance.now();
  try {
    const results = await runner(args, options);
    const milliseconds = performance.now() - started;
    const outputs = results.map((output) => {
      const { buffer, byteOffset, byteLength } = output.data;
      return { ...output, sha256: bytesToHex(sha256(new Uint8Array(buffer, byteOffset, byteLength))) };
    });
    return { outputs, milliseconds };
  } catch (error) {
    throw withSource(error, signatureOf(built.kernels[0].kernel));
  }
}

export function runOnCpu(job: Job, options: CallOptions): Promise<Outcome> {
  return run(job, options, (built) => cpuRunner(built, built.kernels[0]));
}

export function runOnGpu(job: Job, options: CallOptions): Promise<Outcome> {
  return run(job, options, async (built) => gpuRunner(await device(), built));
}
