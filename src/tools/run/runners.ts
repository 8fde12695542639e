/** Runs generated code on either back end, with host arrays in and out. It needs nothing of the compiler. */
import { evaluateReference, type Results } from "../../codegen/typescript/evaluate.js";
import type { CallOptions, HostArray } from "../../runtime/host/arguments.js";
import { finished } from "../../runtime/host/reference.js";
import { elementsOf, type ScalarType } from "../../runtime/numerics/formats.js";
import { download, type DeviceData } from "../../runtime/webgpu/device.js";
import { loadProgram, type GpuProgram } from "../../runtime/webgpu/load.js";
import type { Signature } from "./signature.js";

export type Argument = HostArray | number | boolean;

export type Arguments = ReadonlyMap<string, Argument>;

/** A scalar output has the shape []. */
export interface Output extends HostArray {
  readonly name: string;
  readonly type: ScalarType;
}

export type Runner<Result> = (args: Arguments, options?: CallOptions) => Result;

function asArray(type: ScalarType, result: Results[string]): HostArray {
  return typeof result === "object" ? result : { data: finished(elementsOf(type, [Number(result)])), shape: [] };
}

/** `code` is what `referenceCode` gives. */
export function referenceRunner(code: string, { outputs }: Signature): Runner<Output[]> {
  const reference = evaluateReference(code);
  return (args, options) => {
    const results = reference(Object.fromEntries(args), options);
    return outputs.map(({ name, type }) => ({ name, type, ...asArray(type, results[name]) }));
  };
}

/** The results of a call of the program's first kernel, in the order in which it returns them. */
export async function downloadOutputs(
  device: GPUDevice,
  { manifest }: GpuProgram,
  results: Readonly<Record<string, DeviceData>>,
): Promise<Output[]> {
  const outputs: Output[] = [];
  for (const { name } of manifest.kernels[0].outputs)
    outputs.push({ name, type: results[name].type, ...(await download(device, results[name])) });
  return outputs;
}

/** Runs the program's first kernel. */
export async function deviceRunner(device: GPUDevice, program: GpuProgram): Promise<Runner<Promise<Output[]>>> {
  const [kernel] = Object.values(await loadProgram(device, program));
  return async (args, options) => {
    const results = await kernel(Object.fromEntries(args), { ...options, compileInParallel: true });
    try {
      return await downloadOutputs(device, program, results);
    } finally {
      for (const { buffer } of Object.values(results)) buffer.destroy();
    }
  };
}
