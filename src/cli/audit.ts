/** `stencilc audit FILE NAME=VALUE…`. */
import { getHeapStatistics } from "node:v8";
import { audit, type Audit } from "../tools/audit/audit.js";
import type { Finding } from "../tools/audit/findings.js";
import type { Verdict } from "../tools/audit/outputs.js";
import { CompileError, counted } from "../diagnostics/diagnostic.js";
import { printable, renderDiagnostic } from "../diagnostics/render.js";
import { FORMATS } from "../lower/exact.js";
import { loadProgram } from "../lower/modules.js";
import { countOf, showElement } from "../tools/show.js";
import { isFloatType } from "../runtime/numerics/formats.js";
import { EXIT, printDiagnostics } from "./errors.js";
import { withSource } from "../tools/run/execute.js";
import { readSource, writeFiles } from "../tools/files.js";
import { parseArguments, requireArguments } from "../tools/run/inputs.js";
import { buildOneKernel, compileOptions, type SharedOptions } from "./options.js";
import { withProgressBar } from "./progress.js";
import { drawArguments } from "../tools/run/samples.js";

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

export function auditText(kernel: string, { outputs, findings, notes }: Audit): string {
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
  ].join("\n");
}

/** Each array's errors, from none in dark blue to no correct digit in yellow. */
async function errorMaps({ outputs }: Audit): Promise<Map<string, Uint8Array>> {
  const { drawPng } = await import("../tools/arrays/picture.js");
  const drawn = outputs.filter(({ verdict, errors }) => verdict.shape.length > 0 && errors.length > 0);
  return new Map(
    drawn.map(({ verdict: { name, type, shape }, errors }) => {
      const bits = isFloatType(type) ? FORMATS[type].precision : 1;
      const lost = errors.map((error) => Math.max(0, bits + Math.log2(error)));
      return [`${name}.error.png`, drawPng({ data: lost, shape }, [0, bits])];
    }),
  );
}

export async function auditCommand(path: string, words: readonly string[], command: AuditCommand): Promise<number> {
  const [built, kernel] = buildOneKernel(path, command);
  const given = parseArguments(kernel.kernel, words);
  const args = command.seed === undefined ? given : drawArguments(kernel.kernel, given, command.seed, 0);
  requireArguments(kernel.kernel, args);
  const program = loadProgram(readSource(path), compileOptions(path, command));
  const mostElements = Math.floor(getHeapStatistics().heap_size_limit / BYTES_AN_ELEMENT);
  const result = await withProgressBar((onProgress) =>
    audit(program, built, args, { digits: command.digits, mostElements, onProgress }),
  );

  const failure = withSource(result.failure, kernel);
  const { findings, notes } = result;
  if (failure instanceof CompileError) {
    const { diagnostics } = failure;
    await printDiagnostics(diagnostics);
    if (command.json) console.log(JSON.stringify({ ok: false, diagnostics, findings }));
    else if (findings.length > 0) console.log(findings.map(findingText).join("\n"));
    return EXIT.fault;
  }
  if (command.png && command.output !== undefined) writeFiles(command.output, await errorMaps(result));
  const outputs = result.outputs.map(({ verdict }) => verdict);
  const ok = findings.length === 0 && outputs.every((verdict) => verdict.ok);
  const { name } = kernel.kernel;
  console.log(command.json ? JSON.stringify({ ok, kernel: name, outputs, findings, notes }) : auditText(name, result));
  return ok ? EXIT.done : EXIT.fault;
}
