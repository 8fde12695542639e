/** Tests each derivative in a kernel where it is taken, on the CPU and with every float a Float64. */
import { build, type BuiltKernel } from "../../build.js";
import { CompileError, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { FAILED_TESTS } from "../../lower/builtins/derivatives.js";
import { valuesOf } from "../../runtime/numerics/formats.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { cpuRunner } from "../run/execute.js";
import type { Arguments } from "../run/runners.js";
import { signatureOf, withSource } from "../run/signature.js";

export interface DerivativeReport {
  /** The tests that every derivative passed. */
  readonly passed: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

const TESTS = { adjoint: "the dot-product test", differences: "Float64 differences" } as const;

function widened({ kernel }: BuiltKernel, args: Arguments): Arguments {
  const isWide = (name: string): boolean =>
    kernel.parameters.some(({ node }) => node.name === name && node.type === "Float64");
  return new Map(
    [...args].map(([name, value]) => [
      name,
      typeof value === "object" && isWide(name) ? { ...value, data: new Float64Array(valuesOf(value.data)) } : value,
    ]),
  );
}

export function testDerivatives({ program, job }: OneKernel, calls: readonly Arguments[]): DerivativeReport {
  const [passed, diagnostics]: [string[], Diagnostic[]] = [[], []];
  for (const derivativeTest of ["adjoint", "differences"] as const) {
    let kernel: BuiltKernel | undefined;
    try {
      const built = build({ ...program, derivativeTest }, job.options);
      [kernel] = built.kernels;
      const run = cpuRunner(built, kernel);
      for (const args of calls) run(widened(kernel, args));
      passed.push(TESTS[derivativeTest]);
    } catch (thrown) {
      const error = kernel ? withSource(thrown, signatureOf(kernel.kernel)) : thrown;
      if (!(error instanceof CompileError)) throw error;
      const [found] = error.diagnostics;
      if (found.message !== FAILED_TESTS[derivativeTest]) {
        const message = `${TESTS[derivativeTest]} could not be run: ${found.message}`;
        diagnostics.push({ ...found, severity: "warning", code: "derivative", message });
      } else if (derivativeTest === "adjoint") diagnostics.push({ ...found, code: "derivative" });
      else {
        const help =
          "a function with jumps or kinks at these inputs does that: `floor`, a tie, or a loop that tests for convergence";
        diagnostics.push({ ...found, severity: "warning", code: "derivative", help });
      }
    }
  }
  return { passed, diagnostics };
}
