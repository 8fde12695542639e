/** `stencilc verify FILE [NAME=VALUE…]`. */
import { counted } from "../diagnostics/diagnostic.js";
import { renderDiagnostic } from "../diagnostics/render.js";
import { withExecutor, type ExecutorOptions } from "../tools/executors/open.js";
import { associativityWarnings } from "../tools/verify/associativity.js";
import { testDerivatives } from "../tools/verify/derivatives.js";
import { runTrials, type Trials } from "../tools/verify/trials.js";
import { buildCall } from "./call.js";
import type { SharedOptions } from "./options.js";
import { printNote, type Report } from "./report.js";

export interface VerifyCommand extends SharedOptions, ExecutorOptions {
  readonly repeat?: number;
  readonly seed: number;
}

function agreementText(adapter: string, { compared, failed, skipped }: Trials["tally"]): string {
  return [
    `the CPU and ${adapter} give the same bits in ${counted(compared, "run")}`,
    ...(failed > 0 ? [`in ${failed} more, both failed`] : []),
    ...(skipped > 0 ? [`${skipped} took too long`] : []),
  ].join("; ");
}

function mismatchLines({ mismatches, firstDifference }: Trials): string[] {
  const narrowed = firstDifference
    ? ["", renderDiagnostic({ ...firstDifference, severity: "error", code: "mismatch" })]
    : ["no one operation can be named: either only the bits of NaNs differ, or no piece differs when run alone"];
  return [...mismatches, ...narrowed];
}

export async function verifyCommand(
  path: string,
  words: readonly string[],
  { seed, repeat, ...options }: VerifyCommand,
  report: Report,
): Promise<number> {
  const { kernel, signature, given } = await buildCall(path, words, options, report);
  const { name, ...trials } = await withExecutor(options, async (executor) => ({
    name: executor.name,
    ...(await runTrials(executor, kernel, given, { seed, repeat, onNote: printNote })),
  }));
  const { tally, mismatches, firstDifference, tameCalls } = trials;
  const { chosen } = kernel;
  const derivatives = chosen.derivatives > 0 && tameCalls.length > 0 ? testDerivatives(kernel, tameCalls) : undefined;
  const found = [...associativityWarnings(chosen, tameCalls), ...(derivatives?.diagnostics ?? [])];
  await report.warn(found);

  const agree = mismatches.length === 0;
  const passed = derivatives?.passed.length
    ? `; ${counted(chosen.derivatives, "derivative")} passed ${new Intl.ListFormat("en-GB").format(derivatives.passed)}`
    : "";
  const data = {
    ok: agree && found.every(({ severity }) => severity === "warning"),
    kernel: signature.name,
    adapter: name,
    seed,
    ...tally,
    mismatches,
    firstDifference,
    derivativeTests: derivatives?.passed,
  };
  const lines = agree
    ? [`${signature.name}: ${agreementText(name, tally)}${passed}`]
    : [`${signature.name}: the CPU and ${name} differ`, ...mismatchLines(trials)];
  return report.result(data, lines);
}
