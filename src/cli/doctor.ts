/** `stencilc doctor [--full [EXAMPLE…]]`. */
import { selfTestShader } from "../codegen/wgsl/library.js";
import { selfTest } from "../runtime/webgpu/self-test.js";
import { destroyAfter, openGpu } from "../tools/run/gpu.js";
import { selfTestLines } from "../tools/self-test-report.js";
import { EXIT, type Report } from "./report.js";

export interface DoctorCommand {
  readonly adapter?: string;
  /** The examples to run, or true for all. */
  readonly full?: true | readonly string[];
  readonly output?: string;
}

export async function doctorCommand({ adapter, full, output = "." }: DoctorCommand, report: Report): Promise<number> {
  const more = full && (await import("./doctor-full.js"));
  const names = more?.chooseExamples(full === true ? [] : (full ?? [])) ?? [];
  const gpu = await openGpu(adapter);
  const { device, name, adapters } = gpu;
  return destroyAfter(gpu, async () => {
    const largestArray = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    const tested = await selfTest(device, selfTestShader());
    const isUsable = tested.failures.length === 0;
    const examples = await more?.examineExamples(device, isUsable ? names : []);
    const ok = isUsable && (examples ?? []).every(({ problems }) => problems.length === 0);
    const findings = { ok, adapter: name, adapters, largestArray, ...tested, examples };
    const lines = [
      `adapter: ${name}`,
      ...(adapters.length > 1 ? [`--adapter chooses among: ${adapters.join("; ")}`] : []),
      `largest array: ${Math.floor(largestArray / 2 ** 20)} MiB`,
      "",
      ...selfTestLines(tested),
    ];
    if (more && examples) {
      const path = await more.writeReport(output, device, findings);
      lines.push("", ...more.exampleLines(examples), "", `The report to send is ${path}.`);
    }
    const status = await report.result(findings, lines);
    return isUsable ? status : EXIT.noGpu;
  });
}
