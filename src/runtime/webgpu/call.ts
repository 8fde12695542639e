/** One call of a kernel on the GPU. */
import { KernelError, reportProgress, type CallOptions } from "../host/arguments.js";
import { bindArguments, bindTargets } from "./bind.js";
import { deviceValue, watched, writeArray, type DeviceData } from "./device.js";
import { HostValues } from "../host/host-values.js";
import type { LoadedKernel } from "./pipelines.js";
import type { Running } from "../host/steps.js";
import type { DeviceWatcher } from "./device-watcher.js";
import { DeviceSteps } from "./device-steps.js";
import { Submitter } from "./submitter.js";

export type Targets<Outputs> = {
  readonly [Name in keyof Outputs]: Outputs[Name] extends DeviceData
    ? Pick<Outputs[Name], keyof DeviceData>
    : Targets<Outputs[Name]>;
};

export interface GpuCallOptions<Outputs = Record<string, DeviceData>> extends CallOptions {
  /** Device arrays to write outputs into, instead of new ones. After a failure their contents are unspecified. */
  readonly into?: Partial<Targets<Outputs>>;
  /**
   * Lets the driver compile the call's new pipelines side by side before anything is submitted. The call's device arrays
   * must then be left alone until its promise settles.
   */
  readonly compileInParallel?: boolean;
}

export async function callKernel(
  loaded: LoadedKernel,
  args: object,
  options: GpuCallOptions,
  watcher?: DeviceWatcher,
): Promise<Record<string, DeviceData>> {
  const { device, kernel, operations } = loaded;
  const values = new HostValues(kernel, operations);
  const submitter = new Submitter(loaded, values, options, options.compileInParallel ?? false);
  const runner = new DeviceSteps(device, kernel, values, submitter, watcher);
  const { buffers } = runner;

  function* whole(): Running {
    reportProgress(options);
    for (const [id, array] of bindArguments(device, kernel, args, values)) {
      const { name, type } = kernel.arrays[id];
      if ("buffer" in array) buffers[id] = runner.regionIn(array.buffer, id);
      else {
        buffers[id] = submitter.newBuffer(name, runner.bytes(id));
        writeArray(device, buffers[id].buffer, type, array.data);
      }
    }
    const inputs = new Set(Object.values(buffers).map(({ buffer }) => buffer));
    runner.setTargets(bindTargets(device, kernel, options.into ?? {}, values, inputs));
    try {
      yield* runner.run();
    } catch (error) {
      // What was printed before a failure must still appear.
      if (error instanceof KernelError && submitter.hasPrints) yield* submitter.synchronise(runner.progress);
      throw error;
    }
    for (const [array, target] of runner.targets) {
      if (buffers[array] !== target) submitter.copy(buffers[array], target, runner.bytes(array));
    }
    if (submitter.hasStatus || runner.progress) yield* submitter.synchronise(runner.progress);
    else yield* submitter.submit();
  }

  const running = whole();
  try {
    // Error scopes form a stack that other calls share, so none stays open across a wait.
    for (let done: boolean | undefined, answer: unknown; !done;) {
      answer = await watched(device, () => {
        const next = running.next(answer);
        done = next.done;
        return next.value as unknown;
      });
    }
    const outputs = kernel.outputs.map(({ name, array }) => {
      const buffer = submitter.handOver(runner.targets.get(array) ?? buffers[array]);
      return [name, deviceValue(device, { buffer, type: kernel.arrays[array].type, shape: runner.shape(array) })];
    });
    submitter.keepBuffers();
    return Object.fromEntries(outputs);
  } catch (error) {
    submitter.destroyBuffers();
    throw error;
  } finally {
    watcher?.end();
  }
}
