/** Turns a manifest and its shader into functions. */
import { KernelCall, type GpuCallOptions } from "./call.js";
import { watched, type DeviceData } from "./device.js";
import type { Operations } from "./host-values.js";
import type { DispatchStep, Manifest } from "./manifest.js";
import { safeOverrides } from "./self-test.js";
import type { Pipeline } from "./submitter.js";

export interface GpuProgram {
  readonly manifest: Manifest;
  readonly shader: string;
  /** Present where the arithmetic is `auto`. */
  readonly selfTestShader?: string;
  readonly operations: Operations;
}

export type GpuKernel = (args: object, options?: GpuCallOptions) => Promise<Record<string, DeviceData>>;

export async function loadProgram(device: GPUDevice, program: GpuProgram): Promise<Record<string, GpuKernel>> {
  const { manifest, shader, selfTestShader, operations } = program;
  const safe = selfTestShader ? await safeOverrides(device, selfTestShader) : [];
  const constants = Object.fromEntries(manifest.overrides.map((name) => [name, Number(safe.includes(name))]));
  // Some drivers inline a fallback before they see that it is never taken, which slows every compilation.
  const code = shader.replace(/^ {2}if (integer_\w+) .*\n/gm, (line, name: string) =>
    safe.includes(name) ? line : "",
  );
  const module = await watched(device, () => device.createShaderModule({ label: manifest.shader, code }));

  // Drivers compile slowly, and a call on a small or empty array needs only some of the entry points.
  const pipelines = new Map<string, Pipeline>();
  const pipelineFor = ({ entryPoint, bindings }: DispatchStep): Pipeline => {
    const known = pipelines.get(entryPoint);
    if (known) return known;
    const visibility = 4;
    const entries = bindings.map(({ binding, access }): GPUBindGroupLayoutEntry => {
      return { binding, visibility, buffer: { type: access === "read" ? "read-only-storage" : "storage" } };
    });
    entries.push({ binding: 0, visibility, buffer: { type: "uniform", hasDynamicOffset: true } });
    const layout = device.createBindGroupLayout({ entries });
    const pipeline = device.createComputePipeline({
      label: entryPoint,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint, constants },
    });
    const made = { pipeline, layout };
    pipelines.set(entryPoint, made);
    return made;
  };

  const kernels = manifest.kernels.map((kernel): [string, GpuKernel] => [
    kernel.name,
    (args, options = {}) => new KernelCall(device, kernel, operations, pipelineFor, options).run(args),
  ]);
  return Object.fromEntries(kernels);
}
