/** Tests each derivative in a kernel where it is taken, on the CPU. docs/derivatives.md describes the tests. */
import { build } from "../../build.js";
import { CompileError, diagnostic, placeOf, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { reachable, rootsOf, type Kernel, type Site } from "../../ir/nodes.js";
import type { DerivativeTest } from "../../lower/modules.js";
import { KernelError } from "../../runtime/host/arguments.js";
import { valuesOf } from "../../runtime/numerics/formats.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { cpuRunner } from "../run/execute.js";
import type { Arguments } from "../run/runners.js";
import { signatureOf, withSource } from "../run/signature.js";
import { TimedOut, withTimeLimit } from "./time-limit.js";

export interface DerivativeReport {
  /** The names of the tests that every derivative passed. */
  readonly passed: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Each test's name, and what is said of a derivative that fails it. */
const TESTS: Readonly<Record<DerivativeTest, { name: string } & Pick<Diagnostic, "severity" | "message" | "help">>> = {
  adjoint: { name: "the dot-product test", severity: "error", message: "this derivative fails the dot-product test" },
  differences: {
    name: "Float64 differences",
    severity: "warning",
    message: "this derivative differs from finite differences",
    help: "a function with jumps or kinks at these inputs does that: `floor`, a tie, or a loop that tests for convergence",
  },
  precision: {
    name: "the precision test",
    severity: "warning",
    message: "this derivative is far from what Float64 gives for the same inputs",
    help: "an intermediate value overflows, underflows or cancels, and `stencilc audit` names it; rescale the inputs, or use Float64",
  },
};

const OWN_RULE = {
  severity: "warning",
  message: "this derivative uses a rule from `@adjoint`, and differs from the derivative of the function's body",
  help: "forward mode goes through the body; that is expected where the rule is meant to differ, as for rounding or clipping",
} as const;

/** A `while` that ends in the program's own type may never end in Float64. */
const TIME_LIMIT_MS = 120_000;

/** The arguments, with a Float64 array wherever the kernel now takes one. */
function widened({ parameters }: Kernel, args: Arguments): Arguments {
  const isWide = (name: string): boolean =>
    parameters.some(({ node }) => node.name === name && node.type === "Float64");
  return new Map(
    [...args].map(([name, value]) => [
      name,
      typeof value === "object" && isWide(name) ? { ...value, data: new Float64Array(valuesOf(value.data)) } : value,
    ]),
  );
}

/** The first derivative to fail the test, apart from those at the `untested` places. Other failures are thrown. */
function firstFailure(
  { program, job }: OneKernel,
  test: DerivativeTest,
  untested: ReadonlySet<string>,
  calls: readonly Arguments[],
): Site | undefined {
  const testing = { ...program, derivativeTest: { test, untested }, widensFloats: test !== "precision" };
  const built = build(testing, job.options);
  const [{ kernel }] = built.kernels;
  const run = cpuRunner(built, built.kernels[0]);
  try {
    for (const args of calls) withTimeLimit(TIME_LIMIT_MS, () => run(widened(kernel, args)));
    return undefined;
  } catch (error) {
    const site = error instanceof KernelError && error.site ? kernel.sites[error.site - 1] : undefined;
    if (site?.isDerivativeTest) return site;
    throw withSource(error, signatureOf(kernel));
  }
}

/** A failed test ends the call, so the kernel runs again without each derivative that has failed. */
function runTest(kernel: OneKernel, test: DerivativeTest, calls: readonly Arguments[]): Diagnostic[] {
  const { name, severity, message, help } = TESTS[test];
  const failed = new Set<string>();
  const found: Diagnostic[] = [];
  try {
    for (let site; (site = firstFailure(kernel, test, failed, calls));) {
      failed.add(placeOf(site.span));
      const said = site.usesOwnRule && test !== "precision" ? OWN_RULE : { message, help, severity };
      found.push({ ...diagnostic("derivative", said.message, site.span, said.help), severity: said.severity });
    }
  } catch (error) {
    if (!(error instanceof CompileError || error instanceof TimedOut)) throw error;
    const cause = error instanceof CompileError ? error.diagnostics[0] : undefined;
    found.push({
      ...cause,
      severity: "warning",
      code: "derivative",
      message: `${name} could not be run: ${error.message}`,
    });
  }
  return found.sort((a, b) => (a.location?.line ?? 0) - (b.location?.line ?? 0));
}

function hasNarrowFloats(kernel: Kernel): boolean {
  return reachable(rootsOf(kernel)).some((node) => "type" in node && ["Float16", "Float32"].includes(node.type));
}

export function testDerivatives(kernel: OneKernel, calls: readonly Arguments[]): DerivativeReport {
  const tests: DerivativeTest[] = ["adjoint", "differences"];
  if (hasNarrowFloats(kernel.chosen.kernel)) tests.push("precision");
  const found = tests.map((test) => runTest(kernel, test, calls));
  // A rule that differs from its function's body fails two tests.
  const distinct = new Map(found.flat().map((it) => [JSON.stringify([it.message, it.location]), it]));
  return {
    passed: tests.filter((_, k) => found[k].length === 0).map((test) => TESTS[test].name),
    diagnostics: [...distinct.values()],
  };
}
