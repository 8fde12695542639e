/** `stencilc doctor`. */
import { selfTestShader } from "../codegen/libraries.js";
import { selfTest, TESTED_OPERATIONS, type SelfTestReport, type TestedOperation } from "../runtime/self-test.js";
import { EXIT } from "./errors.js";
import { openGpu, using } from "./gpu.js";
import type { SharedOptions } from "./options.js";

const ROWS: Readonly<Record<TestedOperation, readonly [label: string, guarded: string]>> = {
  add: ["+ -", "hardware, then an explicit flush"],
  mul: ["*", "hardware, then an explicit flush"],
  div: ["/", "hardware estimate, corrected by an integer remainder"],
  sqrt: ["sqrt", "hardware estimate, corrected by an integer remainder"],
  fma: ["fma", "in integers"],
};

/** One row for each operation: how often the hardware was wrong, and what `auto` does about it. */
export function loweringRows(operations: SelfTestReport["operations"]): string[] {
  return TESTED_OPERATIONS.map((operation) => {
    const [{ wrong, of, lowering }, [label, guarded]] = [operations[operation], ROWS[operation]];
    const how = {
      native: "native, behind a barrier",
      guarded: `guarded: ${guarded}`,
      integer: "integer: the hardware is wrong even when guarded",
    };
    return label.padEnd(11) + `${wrong} of ${of}`.padEnd(23) + how[lowering];
  });
}

export async function doctorCommand({ adapter, json }: Pick<SharedOptions, "adapter" | "json">): Promise<number> {
  const gpu = await openGpu(adapter);
  const largestArray = Math.min(gpu.device.limits.maxStorageBufferBindingSize, gpu.device.limits.maxBufferSize);
  const { operations, failures } = await using(gpu, () => selfTest(gpu.device, selfTestShader()));
  const ok = failures.length === 0;
  const lines = [
    `adapter: ${gpu.name}`,
    `largest array: ${Math.floor(largestArray / 2 ** 20)} MiB`,
    "",
    `${"operation".padEnd(11)}${"wrong in hardware".padEnd(23)}lowering under auto`,
    ...loweringRows(operations),
    "",
    "These are for Float32, and Float16 builds on them. Float64 is always in integers.",
    ok
      ? "This device gives the exact bits."
      : `This device is refused. Even in integers, it gets these wrong: ${failures.join("; ")}`,
  ];
  console.log(json ? JSON.stringify({ ok, adapter: gpu.name, largestArray, operations, failures }) : lines.join("\n"));
  return ok ? EXIT.done : EXIT.noGpu;
}
