/** `stencilc doctor`. */
import { selfTestShader } from "../codegen/wgsl/library.js";
import { selfTest } from "../runtime/webgpu/self-test.js";
import { EXIT } from "./errors.js";
import { openGpu, using } from "../tools/run/gpu.js";
import { selfTestLines } from "../tools/self-test-report.js";
import type { SharedOptions } from "./options.js";

export { loweringRows } from "../tools/self-test-report.js";

export async function doctorCommand({ adapter, json }: Pick<SharedOptions, "adapter" | "json">): Promise<number> {
  const gpu = await openGpu(adapter);
  const largestArray = Math.min(gpu.device.limits.maxStorageBufferBindingSize, gpu.device.limits.maxBufferSize);
  const report = await using(gpu, () => selfTest(gpu.device, selfTestShader()));
  const ok = report.failures.length === 0;
  const lines = [
    `adapter: ${gpu.name}`,
    `largest array: ${Math.floor(largestArray / 2 ** 20)} MiB`,
    "",
    ...selfTestLines(report),
  ];
  console.log(json ? JSON.stringify({ ok, adapter: gpu.name, largestArray, ...report }) : lines.join("\n"));
  return ok ? EXIT.done : EXIT.noGpu;
}
