/** `stencilc audit FILE NAME=VALUE…`. */
import { getHeapStatistics } from "node:v8";
import { audit, type Audit } from "../tools/audit/audit.js";
import type { Finding } from "../tools/audit/findings.js";
import type { Verdict } from "../tools/audit/outputs.js";
import { counted, type CompileError } from "../diagnostics/diagnostic.js";
import { printable, renderDiagnostic } from "../diagnostics/render.js";
import { requireArguments } from "../tools/run/inputs.js";
import { drawArguments } from "../tools/run/samples.js";
import { withSource } from "../tools/run/signature.js";
import { countOf, showElement } from "../tools/show.js";
import { writeFiles } from "../tools/write-files.js";
import { buildCall } from "./call.js";
import type { SharedOptions } from "./options.js";
import { withProgressBar } from "./progress.js";
import { printDiagnostics, type Report } from "./report.js";

export interface AuditCommand extends SharedOptions {
  readonly digits?: number;
  readonly seed?: number;
  readonly png?: boolean;
  readonly output?: string;
}

/** Findings after these get one line each. */
const IN_FULL = 5;

/** The most heap that an element and its blame take. */
const BYTES_AN_ELEMENT = 500;

function showDigits(digits: number): string {
  return digits < 1 ? "no digit is correct" : `${digits.toFixed(1)} digits are correct`;
}

function verdictLine(verdict: Verdict): string {
  const { name, type, shape, ok, digits, worstDigits = 0, wantedDigits = 0, inaccurate, nonfinite, decided } = verdict;
  const count = countOf(shape);
  const some = (n: number): string => (shape.length === 0 ? "it" : `${n} of ${counted(count, "element")}`);
  const parts: string[] = [];
  if (nonfinite > 0) parts.push(`${some(nonfinite)} ${nonfinite === 1 ? "is" : "are"} NaN or infinite`);
  if (count === 0) parts.push("empty");
  else if (digits === undefined) parts.push(...(decided === 0 ? ["exact"] : []));
  else if (nonfinite < count) {
    parts.push(
      `${nonfinite > 0 ? "in the rest " : ""}${showDigits(digits)}${verdict.byElement ? " beside the largest element" : ""}`,
    );
    if (verdict.byElement)
      parts.push(
        `${some(inaccurate)} ${inaccurate === 1 ? "has" : "have"} under ${wantedDigits}, and in the worst ${showDigits(worstDigits)}`,
      );
    if (verdict.exactlyZero && !ok) parts.push("the shadow finds zero, so this is rounding noise");
  }
  if (decided > 0) parts.push(`rounding decides ${some(decided)}`);
  return `${name}  ${showElement(type, shape)}  ${parts.join("; ")}`;
}

function findingText(finding: Finding, rank: number): string {
  const { kind, place, message } = finding;
  if (rank < IN_FULL) return `\n${renderDiagnostic({ ...finding, severity: "warning", code: kind })}`;
  return `${rank === IN_FULL ? "\n" : ""}${printable(`warning[${kind}]: ${place}: ${message}`)}`;
}

function auditLines(kernel: string, { outputs, findings, notes }: Audit): string[] {
  const short = outputs.filter(({ verdict }) => !verdict.ok).map(({ verdict }) => `\`${verdict.name}\``);
  const summary =
    findings.length > 0
      ? counted(findings.length, "finding")
      : short.length > 0
        ? `too few digits in ${short.join(", ")}, and no one expression is to blame`
        : "nothing to report";
  return [
    ...outputs.map(({ verdict }) => verdictLine(verdict)),
    ...findings.map(findingText),
    ...(findings.length > 0 ? [""] : []),
    ...notes.map((note) => `note: ${note}`),
    `${kernel}: ${summary}`,
  ];
}

export async function auditCommand(
  path: string,
  words: readonly string[],
  command: AuditCommand,
  report: Report,
): Promise<number> {
  const { kernel, signature, given } = await buildCall(path, words, command, report);
  const args = command.seed === undefined ? given : drawArguments(kernel.chosen.kernel, given, command.seed, 0);
  requireArguments(signature, args);
  const mostElements = Math.floor(getHeapStatistics().heap_size_limit / BYTES_AN_ELEMENT);
  const result = await withProgressBar((onProgress) =>
    audit(kernel.program, kernel.built, args, { digits: command.digits, mostElements, onProgress }),
  );

  const { failure, findings, notes } = result;
  if (failure) {
    const { diagnostics } = withSource(failure, signature) as CompileError;
    await printDiagnostics(diagnostics);
    return report.result({ ok: false, diagnostics, findings }, findings.map(findingText));
  }
  if (command.png && command.output !== undefined) {
    const { errorMaps } = await import("../tools/audit/error-maps.js");
    await writeFiles(command.output, errorMaps(result));
  }
  const outputs = result.outputs.map(({ verdict }) => verdict);
  const ok = findings.length === 0 && outputs.every((verdict) => verdict.ok);
  return report.result({ ok, kernel: signature.name, outputs, findings, notes }, auditLines(signature.name, result));
}
