/** A self-test's results as text, for `doctor` and for the playground. */
import { TESTED_OPERATIONS, type SelfTestReport, type TestedOperation } from "../runtime/webgpu/self-test.js";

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
    const { wrong, of, lowering } = operations[operation];
    const [label, guarded] = ROWS[operation];
    const how = {
      native: "native, behind a barrier",
      guarded: `guarded: ${guarded}`,
      integer: "integer: the hardware is wrong even when guarded",
    };
    return label.padEnd(11) + `${wrong} of ${of}`.padEnd(23) + how[lowering];
  });
}

export function selfTestLines({ operations, flushesOperands, failures }: SelfTestReport): string[] {
  return [
    `${"operation".padEnd(11)}${"wrong in hardware".padEnd(23)}lowering under auto`,
    ...loweringRows(operations),
    "",
    `Subnormal inputs to + - * are flushed by ${flushesOperands ? "the hardware" : "the shader"}.`,
    "These are for Float32, and Float16 builds on them. Float64 is always in integers.",
    failures.length === 0
      ? "This device gives the exact bits."
      : `This device is refused. Even in integers, it gets these wrong: ${failures.join("; ")}`,
  ];
}
