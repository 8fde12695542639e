// A stand-in for a device that computes nothing, and takes a given time over it on vitest's fake clock.
import { vi } from "vitest";

/**
 * `millisecondsFor(entryPoint, workgroups)` is the time of a dispatch. Each answer comes `late` milliseconds after the
 * work before it is done, and holds zeros.
 */
export function timedDevice(millisecondsFor, { late = 0, isFallbackAdapter = false } = {}) {
  const submissions = [];
  const nothing = () => {};
  let busyUntil = 0;
  const encoder = () => {
    let entryPoint;
    let milliseconds = 0;
    const pass = {
      setPipeline: (pipeline) => (entryPoint = pipeline.label),
      setBindGroup: nothing,
      dispatchWorkgroups: (workgroups) => (milliseconds += millisecondsFor(entryPoint, workgroups)),
      end: nothing,
    };
    return { beginComputePass: () => pass, copyBufferToBuffer: nothing, finish: () => milliseconds };
  };
  const device = {
    adapterInfo: { isFallbackAdapter },
    limits: { maxStorageBufferBindingSize: 2 ** 30, maxBufferSize: 2 ** 30 },
    lost: new Promise(nothing),
    pushErrorScope: nothing,
    popErrorScope: async () => null,
    createShaderModule: nothing,
    createBindGroupLayout: () => ({}),
    createPipelineLayout: nothing,
    createBindGroup: () => ({}),
    createComputePipeline: ({ label }) => ({ label }),
    createComputePipelineAsync: async ({ label }) => ({ label }),
    createCommandEncoder: encoder,
    createBuffer: (descriptor) => ({
      ...descriptor,
      mapAsync: () => new Promise((resolve) => setTimeout(resolve, Math.max(0, busyUntil - Date.now()) + late)),
      getMappedRange: () => new ArrayBuffer(descriptor.size),
      unmap: nothing,
      destroy: nothing,
    }),
    queue: {
      writeBuffer: nothing,
      submit: ([milliseconds]) => {
        submissions.push(milliseconds);
        busyUntil = Math.max(Date.now(), busyUntil) + milliseconds;
      },
    },
  };

  /** The time that a call takes, the device's part of it, and its longest submission. */
  const timeOf = async (call) => {
    const started = Date.now();
    let ended;
    await Promise.all([call().then(() => (ended = Date.now())), vi.runAllTimersAsync()]);
    const times = submissions.splice(0);
    return { elapsed: ended - started, busy: times.reduce((a, b) => a + b), longest: Math.max(...times), times };
  };
  return { device, timeOf };
}
