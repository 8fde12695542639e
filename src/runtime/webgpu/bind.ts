/** Checks a GPU call's arguments against the manifest, and fixes its sizes and scalars. */
import { argument, ArgumentError, boolArgument, expectNames, expectShape, hostArray } from "../host/arguments.js";
import { elementCount, numberArgument, shapeOf, showShape, sizeFrom, type HostArray } from "../host/arguments.js";
import { DeviceError, stateOf, USAGE, type DeviceData } from "./device.js";
import { deviceBytes, type ScalarType } from "../numerics/formats.js";
import type { HostValues } from "../host/host-values.js";
import type { ArrayId, KernelSpec } from "../host/manifest.js";

export function deviceData(
  device: GPUDevice,
  name: string,
  value: unknown,
  type: ScalarType,
  rank: number,
): DeviceData {
  const { buffer, type: given } = Object(value) as DeviceData;
  const shape = shapeOf(name, value, rank);
  if (given !== type) throw new ArgumentError(`\`${name}\` holds ${given} on the device, and the kernel takes ${type}`);
  const usage = USAGE.storage | USAGE.copySource;
  if ((buffer?.usage & usage) !== usage) {
    throw new ArgumentError(`the buffer of \`${name}\` needs the usages STORAGE and COPY_SRC`);
  }
  if (stateOf(device).destroyed.has(buffer)) throw new DeviceError(`the buffer of \`${name}\` is destroyed`);
  if (buffer.size < deviceBytes(type, elementCount(name, shape))) {
    throw new ArgumentError(
      `the buffer of \`${name}\` has ${buffer.size} bytes, too few for shape ${showShape(shape)}`,
    );
  }
  return { buffer, type, shape };
}

/** Sets the call's variables in `values`, and returns its arrays. */
export function bindArguments(
  device: GPUDevice,
  kernel: KernelSpec,
  args: object,
  values: HostValues,
): Map<ArrayId, HostArray | DeviceData> {
  expectNames(
    args,
    kernel.parameters.map(({ name }) => name),
  );
  const arrays = new Map<ArrayId, HostArray | DeviceData>();
  const inputs = kernel.parameters.filter((parameter) => "array" in parameter);
  for (const { name, array } of inputs) {
    const value = argument(args, name);
    const spec = kernel.arrays[array];
    const onDevice = "buffer" in Object(value) && "shape" in Object(value);
    arrays.set(
      array,
      onDevice
        ? deviceData(device, name, value, spec.type, spec.shape.length)
        : hostArray(name, value, spec.type, spec.shape.length),
    );
  }
  const givenShape = (array: ArrayId): readonly number[] => arrays.get(array)?.shape ?? [];
  for (const { value, array, axis, offset } of kernel.sizes) {
    values.set(value, sizeFrom(kernel.arrays[array].name, givenShape(array), axis, offset));
  }
  for (const parameter of kernel.parameters) {
    if ("array" in parameter) continue;
    const { name, type, value } = parameter;
    const fallback = parameter.default === undefined ? undefined : values.get(parameter.default);
    if (type === "Bool") values.set(value, boolArgument(args, name, fallback as boolean | undefined));
    else values.set(value, numberArgument(args, name, type, fallback as number | undefined));
  }
  for (const { name, array, declared } of inputs) {
    const wanted = kernel.arrays[array].shape.map((size) => values.number(size));
    expectShape(name, givenShape(array), wanted, declared);
  }
  return arrays;
}

/** The caller's buffers to write outputs into. `taken` holds the buffers of the inputs. */
export function bindTargets(
  device: GPUDevice,
  kernel: KernelSpec,
  into: object,
  values: HostValues,
  taken: Set<GPUBuffer>,
): Map<ArrayId, GPUBuffer> {
  const targets = new Map<ArrayId, GPUBuffer>();
  for (const [name, value] of Object.entries(into)) {
    const output = kernel.outputs.find((candidate) => candidate.name === name);
    if (!output) throw new ArgumentError(`there is no output \`${name}\``);
    if (value === undefined) continue;
    const spec = kernel.arrays[output.array];
    const { buffer, shape } = deviceData(device, `into.${name}`, value, spec.type, spec.shape.length);
    const wanted = spec.shape.map((size) => values.number(size));
    expectShape(`into.${name}`, shape, wanted, "the output's shape");
    if (!(buffer.usage & USAGE.copyTarget)) throw new ArgumentError(`\`into.${name}\` needs the usage COPY_DST`);
    if (taken.has(buffer)) throw new ArgumentError(`the buffer of \`into.${name}\` is also an input or another output`);
    taken.add(buffer);
    targets.set(output.array, buffer);
  }
  return targets;
}
