/** Lets kernels take and give records as nested objects. */
import type { Manifest } from "../host/manifest.js";
import { flatFields, nestedFields } from "../host/records.js";
import type { GpuKernel } from "./load.js";

export function withRecords(kernels: Record<string, GpuKernel>, manifest: Manifest): Record<string, unknown> {
  const wrapped = manifest.kernels.map(({ name, parameters, outputs }) => {
    const kernel = kernels[name];
    const [inputNames, outputNames] = [parameters, outputs].map((all) => all.map((it) => it.name));
    const flatOptions = <Options extends { readonly into?: object }>(options?: Options): Options =>
      ({ ...options, into: flatFields(options?.into ?? {}, outputNames) }) as Options;
    const call = async (args: object, options?: Parameters<GpuKernel>[1]): Promise<unknown> => {
      const results = await kernel(flatFields(args, inputNames), flatOptions(options));
      return nestedFields<unknown>(Object.entries(results), Object.fromEntries, (items) => items);
    };
    const { record } = kernel;
    const recorded: GpuKernel["record"] =
      record && ((encoder, args, options) => record(encoder, flatFields(args, inputNames), flatOptions(options)));
    return [name, record ? Object.assign(call, { record: recorded }) : call];
  });
  return Object.fromEntries(wrapped);
}
