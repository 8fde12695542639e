/** Turns a manifest and its shader into functions. */
import { callKernel, type GpuCallOptions } from "./call.js";
import { expectAlive, type DeviceData } from "./device.js";
import type { Operations } from "../host/host-values.js";
import type { Manifest } from "../host/manifest.js";
import { DeviceWatcher } from "./device-watcher.js";
import { Pipelines } from "./pipelines.js";
import { isRecordable, Recorder } from "./record.js";
import { expectFused, safeOverrides } from "./self-test.js";

export interface GpuProgram {
  readonly manifest: Manifest;
  readonly shader: string;
  /** Present where the arithmetic is `auto` or `fused`. */
  readonly selfTestShader?: string;
  readonly operations: Operations;
}

export interface GpuKernel {
  (args: object, options?: GpuCallOptions): Promise<Record<string, DeviceData>>;
  record?: Recorder["record"];
}

export function loadProgram(device: GPUDevice, program: GpuProgram): Promise<Record<string, GpuKernel>> {
  return loadKernels(device, program, (options) => new DeviceWatcher(options));
}

/** A module whose kernels neither print nor save gives no `watcherFor`, so that a bundle can leave that code out. */
export async function loadKernels(
  device: GPUDevice,
  program: GpuProgram,
  watcherFor?: (options: GpuCallOptions) => DeviceWatcher,
): Promise<Record<string, GpuKernel>> {
  const { manifest, shader, selfTestShader, operations } = program;
  expectAlive(device);
  if (selfTestShader && manifest.arithmetic === "fused") await expectFused(device, selfTestShader);
  const safe = selfTestShader && manifest.arithmetic === "auto" ? await safeOverrides(device, selfTestShader) : [];
  const constants = Object.fromEntries(manifest.overrides.map((name) => [name, Number(safe.includes(name))]));
  // Some drivers inline a line's calls before they see that it never runs, which slows every compilation.
  const code = shader.replace(/^ *if ((?:integer|fused)_[\w |]+) [{&].*\n/gm, (line, names: string) =>
    names.split(" | ").every((name) => constants[name] === 0) ? "" : line,
  );
  const pipelines = new Pipelines(device, code, constants);
  const kernels = manifest.kernels.map((kernel): [string, GpuKernel] => {
    const loaded = { device, kernel, operations, pipelines };
    const call: GpuKernel = (args, options = {}) => callKernel(loaded, args, options, watcherFor?.(options));
    const recorder = new Recorder(loaded);
    if (isRecordable(kernel.steps)) call.record = (encoder, args, options) => recorder.record(encoder, args, options);
    return [kernel.name, call];
  });
  return Object.fromEntries(kernels);
}
