/** Runs a built kernel on either back end, with host arrays in and out. */
import { gpuProgram, referenceFunction, type Built, type BuiltKernel, type Results } from "../../build.js";
import { placeName } from "../../codegen/wgsl/manifest.js";
import { CompileError, diagnostic } from "../../diagnostics/diagnostic.js";
import type { ScalarType } from "../../ir/nodes.js";
import { KernelError, type CallOptions, type HostArray } from "../../runtime/host/arguments.js";
import { download } from "../../runtime/webgpu/device.js";
import { elementsOf } from "../../runtime/numerics/formats.js";
import { loadProgram, targetOf, type GpuProgram } from "../../runtime/webgpu/load.js";
import { finished } from "../../runtime/host/reference.js";
import type { Argument } from "./inputs.js";

/** A scalar output has the shape []. */
export interface Output extends HostArray {
  readonly name: string;
  readonly type: ScalarType;
}

export type Runner<Result> = (args: ReadonlyMap<string, Argument>, options?: CallOptions) => Result;

export function cpuRunner({ schedule }: Built, built: BuiltKernel): Runner<Output[]> {
  const reference = referenceFunction(built, schedule);
  const arrayOf = (type: ScalarType, result: Results[string]): HostArray =>
    typeof result === "object" ? result : finishedScalar(type, Number(result));
  return (args, options) => {
    const results = reference(Object.fromEntries(args), options);
    return built.kernel.outputs.map(({ name, array: { type } }) => ({ name, type, ...arrayOf(type, results[name]) }));
  };
}

function finishedScalar(type: ScalarType, value: number): HostArray {
  return { data: finished(elementsOf(type, [value])), shape: [] };
}

export async function gpuRunner(
  device: GPUDevice,
  built: Built,
  program: GpuProgram = gpuProgram(built, targetOf(device)),
): Promise<Runner<Promise<Output[]>>> {
  const [kernel] = Object.values(await loadProgram(device, program));
  return async (args, options) => {
    const results = await kernel(Object.fromEntries(args), { ...options, compileInParallel: true });
    const outputs: Output[] = [];
    try {
      for (const { name } of built.kernels[0].kernel.outputs)
        outputs.push({ name, type: results[name].type, ...(await download(device, results[name])) });
    } finally {
      for (const { buffer } of Object.values(results)) buffer.destroy();
    }
    return outputs;
  };
}

/** A failure of the program, as a diagnostic that shows its source line. Any other error is returned as it is. */
export function withSource(error: unknown, { kernel }: BuiltKernel): unknown {
  if (!(error instanceof KernelError)) return error;
  const site = kernel.sites.find(
    (candidate) =>
      placeName(candidate) === error.place &&
      candidate.message.every((part) => typeof part !== "string" || error.reason.includes(part)),
  );
  return new CompileError(diagnostic("failure", error.reason, site?.span));
}
