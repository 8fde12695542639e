/** Chooses where `stencilc run` runs a kernel, and makes it ready there. docs/cli.md gives the rules. */
import { targetOf } from "../../runtime/webgpu/device.js";
import type { CompiledKernel } from "../cache/compiled-kernel.js";
import { BuildError, buildProgram } from "../native/compiler.js";
import { runProgram } from "../native/runner.js";
import { destroyAfter, NoAdapter, type OpenGpu } from "./gpu.js";
import { deviceRunner, awaitedReferenceRunner, type Output, type Runner } from "./runners.js";

export interface Choice {
  readonly on: "gpu" | "native" | "cpu";
  readonly adapter?: string;
  /** To be called once. */
  readonly run: Runner<Promise<Output[]>>;
}

export interface Wishes {
  /** "notNative" is the GPU, or the reference if there is none. */
  readonly on: Choice["on"] | "notNative" | "any";
  readonly threads?: number;
  readonly openGpu: () => Promise<OpenGpu>;
  readonly onNote: (note: string) => void;
}

function onReference(kernel: CompiledKernel): Choice {
  return {
    on: "cpu",
    run: async (...call) => awaitedReferenceRunner(await kernel.referenceCode(), kernel.signature)(...call),
  };
}

function onGpu(kernel: CompiledKernel, gpu: OpenGpu): Choice {
  const { device, name } = gpu;
  const run: Choice["run"] = (...call) =>
    destroyAfter(gpu, async () => (await deviceRunner(device, await kernel.gpuProgram(targetOf(device))))(...call));
  return { on: "gpu", adapter: name, run };
}

async function inNativeCode(kernel: CompiledKernel, threads?: number): Promise<Choice> {
  const path = await buildProgram(await kernel.nativeProgram());
  return { on: "native", run: (args, options) => runProgram([path], kernel.signature, args, { ...options, threads }) };
}

/** Turns a failure of one class into a value. */
async function unless<T, Failure>(kind: new (...parts: never[]) => Failure, work: Promise<T>): Promise<T | Failure> {
  return work.catch((error: unknown) => (error instanceof kind ? error : Promise.reject(error)));
}

export async function chooseBackEnd(kernel: CompiledKernel, { on, threads, openGpu, onNote }: Wishes): Promise<Choice> {
  if (on === "cpu") return onReference(kernel);
  if (on === "gpu") return onGpu(kernel, await openGpu());
  if (on === "native") return inNativeCode(kernel, threads);

  let gpu = on === "any" && kernel.hasFloat64 ? undefined : await unless(NoAdapter, openGpu());
  const open = gpu instanceof NoAdapter ? undefined : gpu;
  if (on === "any" && !(open && targetOf(open.device) === "gpu")) {
    const native = await unless(BuildError, inNativeCode(kernel, threads));
    if (!(native instanceof BuildError)) {
      open?.device.destroy();
      const why = gpu instanceof NoAdapter ? gpu.message : gpu ? "there is no graphics card" : "the kernel has Float64";
      onNote(`${why}, so this runs as native code, which gives the same bits`);
      return native;
    }
    onNote(`${native.message}, so this does not run as native code`);
  }
  gpu ??= await unless(NoAdapter, openGpu());
  if (gpu instanceof NoAdapter) {
    onNote(`${gpu.message}, so this runs on the CPU, which gives the same bits`);
    return onReference(kernel);
  }
  if (on === "any") onNote(`this runs on ${gpu.name}`);
  return onGpu(kernel, gpu);
}
