/** Turns a manifest and its shader into functions. */
import { callKernel, type GpuCallOptions } from "./call.js";
import { expectAlive, type DeviceData } from "./device.js";
import type { Operations } from "../host/host-values.js";
import type { Manifest } from "../host/manifest.js";
import { Pipelines } from "./pipelines.js";
import { isRecordable, Recorder } from "./record.js";
import { safeOverrides } from "./self-test.js";

export interface GpuProgram {
  readonly manifest: Manifest;
  readonly shader: string;
  /** Present where the arithmetic is `auto`. */
  readonly selfTestShader?: string;
  readonly operations: Operations;
}

export interface GpuKernel {
  (args: object, options?: GpuCallOptions): Promise<Record<string, DeviceData>>;
  record?: Recorder["record"];
}

export async function loadProgram(device: GPUDevice, program: GpuProgram): Promise<Record<string, GpuKernel>> {
  const { manifest, shader, selfTestShader, operations } = program;
  expectAlive(device);
  const safe = selfTestShader ? await safeOverrides(device, selfTestShader) : [];
  const constants = Object.fromEntries(manifest.overrides.map((name) => [name, Number(safe.includes(name))]));
  // Some drivers inline a fallback before they see that it is never taken, which slows every compilation.
  const code = shader.replace(/^ {2}if (integer_\w+) .*\n/gm, (line, name: string) =>
    safe.includes(name) ? line : "",
  );
  const pipelines = new Pipelines(device, code, constants);
  const kernels = manifest.kernels.map((kernel): [string, GpuKernel] => {
    const loaded = { device, kernel, operations, pipelines };
    const call: GpuKernel = (args, options = {}) => callKernel(loaded, args, options);
    const recorder = new Recorder(loaded);
    if (isRecordable(kernel.steps)) call.record = (encoder, args, options) => recorder.record(encoder, args, options);
    return [kernel.name, call];
  });
  return Object.fromEntries(kernels);
}
