/** Compiles a program as far as its scheduled forms, and counts what is in them. */
import { build, gpuSchedules, type CompileOptions } from "../../src/build.js";
import { cellNodes, isCellLoop, type ArrayNode, type Node } from "../../src/ir/nodes.js";
import type { Op } from "../../src/ir/operations.js";
import { loadProgram } from "../../src/lower/modules.js";
import { cpuSchedule } from "../../src/pipeline.js";
import { allSteps, type Step } from "../../src/plan/plan.js";
import type { CpuSchedule } from "../../src/schedule/cpu/form.js";
import type { Call } from "../../src/schedule/form.js";
import { addressOf, launchRoots, type GpuSchedule, type Shader } from "../../src/schedule/gpu/form.js";
import { readIncluded } from "../../src/tools/files.js";

type GpuStep = Step<Call<Shader>>;

/** The first kernel's, for software adapters unless the options name a target. */
export function gpuForm(source: string, options: CompileOptions = {}): GpuSchedule {
  const settings: CompileOptions = { read: readIncluded, target: "software", ...options };
  return gpuSchedules(build(loadProgram(source, settings), settings))[0];
}

export function cpuForm(source: string, options: CompileOptions = {}): CpuSchedule {
  const { kernels, schedule } = build(loadProgram(source, options), options);
  return cpuSchedule(kernels[0].graph, kernels[0].kernel, schedule);
}

export function stepsOfKind<Kind extends GpuStep["kind"]>(
  steps: readonly GpuStep[],
  kind: Kind,
): (GpuStep & { kind: Kind })[] {
  return allSteps(steps).filter((step): step is GpuStep & { kind: Kind } => step.kind === kind);
}

/** The body of the first host loop. */
export function loopBody({ steps }: GpuSchedule): readonly GpuStep[] {
  return stepsOfKind(steps, "loop")[0].body;
}

export function shadersOf({ procedures }: GpuSchedule): Shader[] {
  return procedures.flatMap(({ parts }) => parts);
}

export function lastShader(form: GpuSchedule, part: Shader["part"]): Shader {
  const shader = shadersOf(form).findLast((it) => it.part === part);
  if (!shader) throw new Error(`the schedule has no shader of the kind ${part}`);
  return shader;
}

export function codeOf(shader: Shader): Node[] {
  return cellNodes(launchRoots(shader));
}

export function countOperations(nodes: readonly Node[], ...ops: Op[]): number {
  return nodes.filter((node) => node.kind === "operation" && ops.includes(node.op)).length;
}

export function countLoops(shader: Shader): number {
  return codeOf(shader).filter(isCellLoop).length;
}

/** The loads that a thread's cells make from arrays of this name. A vector counts once. */
export function countLoads(shader: Shader, name: ArrayNode["name"]): number {
  const reads = cellNodes(launchRoots({ ...shader, fill: undefined })).filter((node) => node.kind === "read");
  const own = reads.filter(({ array }) => array.name === name);
  return new Set(own.map((read) => addressOf(shader, read.array, read.indices).vector?.load ?? read)).size;
}
