/** Runs generated code on either back end, with host arrays in and out. It needs nothing of the compiler. */
import { evaluateReference, type Results } from "../../codegen/typescript/evaluate.js";
import type { HostArray } from "../../runtime/host/arguments.js";
import type { WatchOptions } from "../../runtime/host/watcher.js";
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

export type Runner<Result> = (args: Arguments, options?: WatchOptions) => Result;

function asArray(type: ScalarType, result: Results[string]): HostArray {
  return typeof result === "object" ? result : { data: finished(elementsOf(type, [Number(result)])), shape: [] };
}

function outputsOf({ outputs }: Signature, results: Results): Output[] {
  return outputs.map(({ name, type }) => ({ name, type, ...asArray(type, results[name]) }));
}

/** `code` is what `referenceCode` gives. */
export function referenceRunner(code: string, signature: Signature): Runner<Output[]> {
  const reference = evaluateReference(code);
  return (args, options) => outputsOf(signature, reference(Object.fromEntries(args), options));
}

/** The same for any kernel. The reference of one that resumes gives a promise. */
export function awaitedReferenceRunner(code: string, signature: Signature): Runner<Promise<Output[]>> {
  const reference = evaluateReference(code);
  // An output named `then` is no function, so the results are never taken for a promise.
  return async (args, options) => outputsOf(signature, await reference(Object.fromEntries(args), options));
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
