/** The schedule file that `stencilc tune` writes and compilation takes. docs/tuning.md describes it. */
import { refuse } from "./diagnostics/diagnostic.js";
import { SCHEDULE_TARGETS, scheduleProblem, type Schedule, type ScheduleTarget } from "./passes/choices.js";
import type { Target } from "./runtime/host/manifest.js";

export interface Tuning {
  readonly format: "stencilc-schedule";
  readonly version: 1;
  /** What it is for. The other targets keep their defaults. */
  readonly target: ScheduleTarget;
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
  if (!SCHEDULE_TARGETS.includes(data.target as ScheduleTarget)) return "its `target` must be gpu, software or native";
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

export function tunedFields(tuning: Tuning | undefined, kernel: string, target: ScheduleTarget): Partial<Schedule> {
  return tuning?.target === target && Object.hasOwn(tuning.kernels, kernel) ? tuning.kernels[kernel] : {};
}

/** The kind of adapter that the `.wgsl` and `.json` files are for. */
export function tunedAdapter(tuning?: Tuning): Target {
  return tuning?.target === "software" ? "software" : "gpu";
}
