/** `stencilc check FILE…`. */
import { CompileError, counted, type Diagnostic } from "../diagnostics/diagnostic.js";
import { loadProgram } from "../lower/modules.js";
import { checkProgram, type Findings } from "../tools/check.js";
import { withOwnDefines } from "../tools/compile/generate.js";
import type { CompileJob } from "../tools/compile/job.js";
import { compileJob, type SharedOptions } from "./options.js";
import type { Report } from "./report.js";

function findingsOf({ text, options }: CompileJob): Findings {
  try {
    return checkProgram(loadProgram(text, options), options);
  } catch (error) {
    if (error instanceof CompileError) return { errors: error.diagnostics, warnings: [] };
    throw error;
  }
}

export async function checkCommand(given: readonly string[], command: SharedOptions, report: Report): Promise<number> {
  const paths = [...new Set(given)];
  const findings = withOwnDefines(paths.map((path) => compileJob(path, command))).map(findingsOf);
  // Two files may include the same one.
  const distinct = (all: readonly Diagnostic[]): Diagnostic[] => [
    ...new Map(all.map((it) => [JSON.stringify(it), it])).values(),
  ];
  const errors = distinct(findings.flatMap((it) => it.errors));
  const warnings = distinct(findings.flatMap((it) => it.warnings));
  await report.warn(warnings);
  if (errors.length > 0) throw new CompileError(...errors);
  const found = warnings.length > 0 ? `no errors, ${counted(warnings.length, "warning")}` : "no errors or warnings";
  return report.result({ ok: true }, [`${counted(paths.length, "file")}: ${found}`]);
}
