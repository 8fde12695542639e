/** Shaders that only copy, to show what bandwidth a device has. */
import { storageBuffer } from "../../runtime/webgpu/device.js";
import type { Work } from "./executor.js";

/** For each copy kernel, the vectors that a thread copies and their stride. Graphics cards like the first two, and rasterisers the last. */
const COPIES = [
  [1, 1],
  [4, 256],
  [4, 1],
] as const;

/** Copy kernels that each read and write about `bytes` in all, and the exact number. */
export function copyKernels(device: GPUDevice, bytes: number): [Work[], number] {
  const most = Math.min(device.limits.maxStorageBufferBindingSize, 65535 * 4096);
  const size = 16384 * Math.max(1, Math.floor(Math.min(bytes / 2, most) / 16384));
  const entries = ["from", "to"].map((label, binding) => ({
    binding,
    resource: { buffer: storageBuffer(device, label, size) },
  }));
  const works = COPIES.map(([each, apart]): Work => {
    const moves = Array.from({ length: each }, (_, k) => `after[at + ${k * apart}u] = before[at + ${k * apart}u];`);
    const code = `@group(0) @binding(0) var<storage, read> before: array<vec4u>;
      @group(0) @binding(1) var<storage, read_write> after: array<vec4u>;
      @compute @workgroup_size(256)
      fn copy(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
        let at = group.x * ${256 * each}u + local * ${apart > 1 ? 1 : each}u;
        ${moves.join("\n")}
      }`;
    const pipeline = device.createComputePipeline({
      layout: "auto",
      compute: { module: device.createShaderModule({ code }) },
    });
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    return (times) => {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      for (let k = 0; k < times; k++) pass.dispatchWorkgroups(size / 4096 / each);
      pass.end();
      device.queue.submit([encoder.finish()]);
      return device.queue.onSubmittedWorkDone();
    };
  });
  return [works, 2 * size];
}
