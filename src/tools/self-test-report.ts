/** A self-test's results as text, for `doctor` and for the playground. */
import { TESTED_OPERATIONS, type TestedOperation } from "../runtime/webgpu/probes.js";
import type { SelfTestReport } from "../runtime/webgpu/self-test.js";

const UNLESS_TINY = "hardware, and again with a flush where values are tiny";
const FLUSHED = "hardware, then an explicit flush";
const BY_FMA = "hardware estimate, corrected by fma";
const BY_INTEGERS = "hardware estimate, corrected by an integer remainder";

const ROWS: Readonly<Record<TestedOperation, readonly [label: string, fused: string, guarded: string]>> = {
  add: ["+ -", UNLESS_TINY, FLUSHED],
  mul: ["*", UNLESS_TINY, FLUSHED],
  div: ["/", BY_FMA, BY_INTEGERS],
  sqrt: ["sqrt", BY_FMA, BY_INTEGERS],
  fma: ["fma", UNLESS_TINY, "in integers"],
};

/** One row for each operation: how often the hardware was wrong, and what `auto` does about it. */
export function loweringRows(operations: SelfTestReport["operations"]): string[] {
  return TESTED_OPERATIONS.map((operation) => {
    const { wrong, of, lowering } = operations[operation];
    const [label, fused, guarded] = ROWS[operation];
    const how = {
      native: "native, behind a barrier",
      fused: `fused: ${fused}`,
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
