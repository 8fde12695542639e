/** `stencilc doctor`. */
import { selfTestShader } from "../codegen/wgsl/library.js";
import { selfTest } from "../runtime/webgpu/self-test.js";
import { destroyAfter, openGpu } from "../tools/run/gpu.js";
import { selfTestLines } from "../tools/self-test-report.js";
import { EXIT, type Report } from "./report.js";

export async function doctorCommand(adapter: string | undefined, report: Report): Promise<number> {
  const gpu = await openGpu(adapter);
  const largestArray = Math.min(gpu.device.limits.maxStorageBufferBindingSize, gpu.device.limits.maxBufferSize);
  const tested = await destroyAfter(gpu, () => selfTest(gpu.device, selfTestShader()));
  const ok = tested.failures.length === 0;
  await report.result({ ok, adapter: gpu.name, largestArray, ...tested }, [
    `adapter: ${gpu.name}`,
    `largest array: ${Math.floor(largestArray / 2 ** 20)} MiB`,
    "",
    ...selfTestLines(tested),
  ]);
  return ok ? EXIT.done : EXIT.noGpu;
}
