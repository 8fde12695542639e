/** The schedule file that `stencilc tune` writes and compilation takes. docs/tuning.md describes it. */
import { refuse } from "./diagnostics/diagnostic.js";
import { scheduleProblem, TARGETS, type Schedule } from "./passes/choices.js";
import type { Target } from "./runtime/host/manifest.js";

export interface Tuning {
  readonly format: "stencilc-schedule";
  readonly version: 1;
  /** The kind of adapter that it is for. The other kind keeps its default. */
  readonly target: Target;
  /** The name of the adapter that it was found on, for people to read. */
  readonly adapter?: string;
  /** By kernel, the fields that replace the default. */
  readonly kernels: Readonly<Record<string, Partial<Schedule>>>;
}

function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What is wrong with the contents of a schedule file, if anything. */
function tuningProblem(data: unknown): string | undefined {
  if (!isRecord(data) || data.format !== "stencilc-schedule")
    return "it is not a schedule file; `stencilc tune` writes one";
  if (data.version !== 1) return `it has version ${JSON.stringify(data.version)}, and this stencilc reads version 1`;
  if (!TARGETS.includes(data.target as Target)) return `its \`target\` must be ${TARGETS.join(" or ")}`;
  if (!isRecord(data.kernels)) return "its `kernels` must be an object";
  for (const [name, schedule] of Object.entries(data.kernels)) {
    const problem = isRecord(schedule) ? scheduleProblem(schedule) : "a schedule must be an object";
    if (problem) return `for \`${name}\`, ${problem}`;
  }
  return undefined;
}

export function expectTuning(data: unknown, name: string = "the schedule file"): Tuning {
  const problem = tuningProblem(data);
  return problem ? refuse("option", `cannot use ${name}: ${problem}`) : (data as Tuning);
}

export function tunedFields(tuning: Tuning | undefined, kernel: string, target: Target): Partial<Schedule> {
  return tuning?.target === target && Object.hasOwn(tuning.kernels, kernel) ? tuning.kernels[kernel] : {};
}
