/** A WebGPU device as an executor. */
import { gpuProgram } from "../../build.js";
import type { Kernel } from "../../ir/nodes.js";
import { upload } from "../../runtime/webgpu/arrays.js";
import { byteSize, expectAlive, targetOf, type DeviceData } from "../../runtime/webgpu/device.js";
import { loadProgram, type GpuProgram } from "../../runtime/webgpu/load.js";
import { gpuRunner } from "../run/execute.js";
import type { OpenGpu } from "../run/gpu.js";
import { downloadOutputs, type Arguments } from "../run/runners.js";
import type { Executor, Trial, Work } from "./executor.js";
import { copyKernels } from "./gpu-copies.js";

function onDevice(device: GPUDevice, { parameters }: Kernel, args: Arguments): object {
  const arrays = parameters.flatMap(({ node: { kind, name, type } }) =>
    kind === "input" ? [[name, upload(device, type, args.get(name) as never)]] : [],
  );
  return Object.fromEntries([...args, ...arrays]);
}

async function startTrial(device: GPUDevice, program: GpuProgram, args: object): Promise<Trial> {
  const [kernel] = Object.values(await loadProgram(device, program));
  let iterations: number | undefined;
  const into: Record<string, DeviceData> = await kernel(args, { onProgress: ({ step }) => (iterations = step) });
  const outputs = await downloadOutputs(device, program, into);
  const work: Work = async (times) => {
    // Only short calls are repeated, so a recording of them is short enough for the GPU's watchdog.
    if (times === 1 || !kernel.record) for (let k = 0; k < times; k++) await kernel(args, { into });
    else {
      const encoder = device.createCommandEncoder();
      const calls = Array.from({ length: times }, () => kernel.record?.(encoder, args, { into }));
      device.queue.submit([encoder.finish()]);
      calls.forEach((call) => call?.release());
    }
    return device.queue.onSubmittedWorkDone();
  };
  return { outputs, iterations, work, destroy: () => Object.values(into).forEach(({ buffer }) => buffer.destroy()) };
}

export function gpuExecutor({ device, name }: Pick<OpenGpu, "device" | "name">): Executor {
  return {
    kind: "gpu",
    name,
    target: targetOf(device),
    runner: (built) => gpuRunner(device, built),
    expectFits: (...array) => void byteSize(device, ...array),
    withArguments: (args) => {
      let uploaded: object | undefined;
      return (built) => {
        const program = gpuProgram(built, targetOf(device));
        return {
          code: program.shader + JSON.stringify(program.manifest),
          start: () => startTrial(device, program, (uploaded ??= onDevice(device, built.kernels[0].kernel, args))),
        };
      };
    },
    copies: async (bytes) => copyKernels(device, bytes),
    expectAlive: () => expectAlive(device),
    destroy: () => device.destroy(),
  };
}
