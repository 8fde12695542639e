/** The pipeline's stages, for `compile` to chain and for the command line to run only as far as it needs. */
import { cModule, type CModule } from "./codegen/c/module.js";
import { programSource } from "./codegen/c/program.js";
import { mpiProgram } from "./codegen/mpi/program.js";
import { programIdentity } from "./codegen/shared/identity.js";
import { evaluateReference, type Reference, type Results } from "./codegen/typescript/evaluate.js";
import { header } from "./codegen/typescript/modules.js";
import { referenceBody, referenceNamer, referenceRoutines } from "./codegen/typescript/reference.js";
import { WGSL, wgslBackend } from "./codegen/wgsl/backend.js";
import { selfTestShader } from "./codegen/wgsl/library.js";
import { describeKernel } from "./codegen/wgsl/manifest.js";
import { printShaderModule } from "./codegen/wgsl/shaders.js";
import { CompileError, locate, refuse, type Diagnostic, type Location } from "./diagnostics/diagnostic.js";
import { reachable, rootsOf, type Kernel, type Node } from "./ir/nodes.js";
import { NUMERICS_VERSION } from "./ir/numerics-1/thresholds.js";
import { isWatched, keepsState } from "./ir/watches.js";
import { chooseKernels, lowerKernel, type Lowered } from "./lower/kernel.js";
import type { Program, SourceOptions } from "./lower/modules.js";
import { undefinedNames } from "./lower/warnings/undefined-names.js";
import { operationCost, type Settings } from "./passes/backend.js";
import { slowLoops } from "./passes/loops/slow-loops.js";
import {
  defaultSchedule,
  SCHEDULE_TARGETS,
  scheduleProblem,
  TARGETS,
  type Schedule,
  type ScheduleTarget,
} from "./passes/choices.js";
import { asResumable, cpuSchedule, gpuSchedule, nativeSchedule, optimise, unrollAndFuse } from "./pipeline.js";
import type { Arithmetic, Target } from "./runtime/host/manifest.js";
import type { GpuProgram } from "./runtime/webgpu/load.js";
import type { Verified } from "./schedule/form.js";
import type { GpuBackend, GpuSchedule } from "./schedule/gpu/form.js";
import { expectTuning, tunedFields, type Tuning } from "./tuning.js";
import * as operations from "./runtime/numerics/operations.js";

/** "web" is the WGSL, the manifest and the two TypeScript modules. Python and Julia come with the C files. */
export type Language = "web" | "c" | "python" | "julia" | "mpi";

export interface CompileOptions extends SourceOptions {
  /** The files to generate. By default they are those for the web. */
  readonly for?: readonly Language[];
  /** Compiles only this kernel, which may be in an included file. */
  readonly kernel?: string;
  readonly arithmetic?: Arithmetic;
  /** The kind of adapter to schedule for. Without it, the GPU module holds both, and the other files are for `gpu`. */
  readonly target?: Target;
  /** Replaces parts of the target's default. */
  readonly schedule?: Partial<Schedule>;
  /** The contents of a schedule file. `schedule` wins over it. */
  readonly tuning?: Tuning;
}

export interface BuiltKernel extends Lowered {
  /** `kernel` after unrolling and fusion for a software adapter. */
  readonly optimised: Kernel;
  readonly schedules: Readonly<Record<ScheduleTarget, Schedule>>;
}

export interface Built {
  /** The file's name, and that without `.stc`. */
  readonly sourceName: string;
  readonly stem: string;
  readonly kernels: readonly BuiltKernel[];
  readonly arithmetic: Arithmetic;
  readonly targets: readonly Target[];
  /** That of the reference and of `optimised`, which no tuning changes. */
  readonly schedule: Schedule;
  readonly warnings: readonly Diagnostic[];
}

const ARITHMETICS: readonly Arithmetic[] = ["auto", "fused", "guarded", "integer", "relaxed"];

/** Lowers and optimises. Throws a CompileError with the first error of each kernel. */
export function build(program: Program, options: CompileOptions = {}): Built {
  const { arithmetic = "auto", target } = options;
  if (!ARITHMETICS.includes(arithmetic)) refuse("option", `the arithmetic is one of ${ARITHMETICS.join(", ")}`);
  if (target !== undefined && !TARGETS.includes(target)) refuse("option", `the target is ${TARGETS.join(" or ")}`);
  const tuning = options.tuning === undefined ? undefined : expectTuning(options.tuning);
  const asked = Object.fromEntries(Object.entries(options.schedule ?? {}).filter(([, value]) => value !== undefined));
  const scheduleFor = (kind: ScheduleTarget, tuned: Partial<Schedule> = {}): Schedule => {
    const whole = { ...defaultSchedule(kind), ...tuned, ...asked };
    const problem = scheduleProblem(whole);
    return problem ? refuse("option", problem) : whole;
  };
  const schedule = scheduleFor("software");
  const errors = new Map<string, Diagnostic>();
  const kernels: BuiltKernel[] = [];
  for (const definition of chooseKernels(program, options.kernel)) {
    try {
      const lowered = lowerKernel(program, definition);
      const [gpu, software, native] = SCHEDULE_TARGETS.map((it) =>
        scheduleFor(it, tunedFields(tuning, lowered.kernel.name, it)),
      );
      const optimised = optimise(lowered.graph, lowered.kernel, { ...schedule, backend: WGSL });
      const warnings = [...lowered.warnings, ...slowLoops(lowered.kernel, optimised)];
      kernels.push({ ...lowered, warnings, schedules: { gpu, software, native }, optimised });
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      for (const found of error.diagnostics) errors.set(JSON.stringify([found.message, found.location]), found);
      if (error.diagnostics[0].code === "limit") break;
    }
  }
  if (errors.size > 0) throw new CompileError(...errors.values());
  const sourceName = program.entry.source.name;
  const stem = sourceName.replace(/(?<=.)\.(stc|jl)$/is, "");
  const targets = target ? [target] : TARGETS;
  // Kernels that call one function have its warnings in common.
  const warnings = new Map(
    [...kernels.flatMap((it) => it.warnings), ...undefinedNames(program)].map((it) => [
      JSON.stringify([it.code, it.location]),
      it,
    ]),
  );
  return { sourceName, stem, kernels, arithmetic, targets, schedule, warnings: [...warnings.values()] };
}

/** The same build with kernels that offer their state before each iteration, and can resume from it. */
export function resumableBuild(built: Built): Built {
  const settings = { ...built.schedule, backend: WGSL };
  const kernels = built.kernels.map((it) => {
    const kernel = asResumable(it.graph, it.kernel, it.optimised, settings);
    return { ...it, kernel, optimised: unrollAndFuse(it.graph, kernel, settings) };
  });
  return { ...built, kernels };
}

/** A resumable build for MPI ranks, where a field may have more than 2³⁰ elements. */
export function ranksBuild(program: Program, options: CompileOptions): Built {
  return resumableBuild(build({ ...program, allowsLargeFields: true }, options));
}

/** The target that suits a kind of adapter, unless the build was for one target alone. */
export function targetFor({ targets }: Built, adapter: Target): Target {
  return targets.includes(adapter) ? adapter : targets[0];
}

/** A kernel's schedule for a kind of adapter, with the costs of the lowering that will run there. */
export function gpuSettings(built: Built, { schedules }: BuiltKernel, adapter: Target): Settings<GpuBackend> {
  const target = targetFor(built, adapter);
  return { ...schedules[target], backend: wgslBackend(built.arithmetic, target) };
}

/** Whether `optimised` is what these settings would make too. */
function fusesAlike(built: Built, { kernel }: BuiltKernel, { recompute, backend }: Settings<GpuBackend>): boolean {
  const costsTheSame = (node: Node): boolean =>
    node.kind !== "operation" || operationCost(node.definition, backend) === operationCost(node.definition, WGSL);
  return recompute === built.schedule.recompute && (backend === WGSL || reachable(rootsOf(kernel)).every(costsTheSame));
}

/** The scheduled form of each kernel, for a kind of adapter. */
export function gpuSchedules(built: Built, adapter: Target = "gpu"): Verified<GpuSchedule>[] {
  return built.kernels.map((it) => {
    const settings = gpuSettings(built, it, adapter);
    const fused = fusesAlike(built, it, settings) ? it.optimised : unrollAndFuse(it.graph, it.kernel, settings);
    return gpuSchedule(it.graph, fused, settings);
  });
}

/** The shaders and manifest for a kind of adapter. */
export function gpuProgram(built: Built, adapter: Target = "gpu"): GpuProgram {
  const { sourceName, stem, arithmetic } = built;
  const forms = gpuSchedules(built, adapter);
  const { text, overrides, entryPoints } = printShaderModule(forms, arithmetic);
  return {
    manifest: {
      format: "stencilc-manifest",
      version: forms.some(({ kernel }) => kernel.loops.some(isWatched)) ? 2 : 1,
      numerics: NUMERICS_VERSION,
      shader: `${stem}.wgsl`,
      arithmetic,
      overrides,
      kernels: forms.map((form) => describeKernel(form, entryPoints)),
    },
    shader: `${header(sourceName)}\n\n${text}`,
    selfTestShader: arithmetic === "auto" || arithmetic === "fused" ? selfTestShader() : undefined,
    operations,
  };
}

/** The C file and its header. */
export function nativeModule({ sourceName, stem, kernels }: Built): CModule {
  return cModule(
    sourceName,
    stem,
    kernels.map(({ graph, kernel, schedules }) => nativeSchedule(graph, kernel, schedules.native)),
  );
}

/** The source of a program that runs the first kernel. */
export function nativeProgram(built: Built): string {
  return programSource(nativeModule(built));
}

export interface RanksProgram {
  readonly source: string;
  /** Where each of its checks is. They differ from one process's in the limits on fields. */
  readonly failures: readonly Location[];
}

/** A program for MPI ranks. `built` is from `ranksBuild`. */
export function ranksProgram(
  { sourceName }: Built,
  { graph, kernel, schedules }: BuiltKernel,
  { entry, modules }: Program,
  options: CompileOptions,
): RanksProgram {
  const sources = [entry, ...modules.filter((module) => module !== entry)].map(({ source }) => source);
  const identity = programIdentity(new Map(sources.map(({ path, text }) => [path, text])), options);
  const form = nativeSchedule(graph, kernel, schedules.native, true);
  return {
    source: mpiProgram(sourceName, form, identity),
    failures: form.kernel.sites.map(({ span }) => locate(span)),
  };
}

export type { Reference, Results };

/** Statements that return the reference as a function. They are the generated module's, less its type annotations. */
export function referenceCode({ graph, kernel }: BuiltKernel, schedule: Schedule): string {
  const body = referenceBody(cpuSchedule(graph, kernel, schedule), referenceNamer(), false);
  const routines = referenceRoutines(body, referenceNamer(), false).join("\n");
  // A run that keeps its state waits for the disk, and lets signals through.
  return `${routines} return ${keepsState(kernel) ? "async " : ""}function (args, options = {}) {\n${body}\n};`;
}

export function referenceFunction(kernel: BuiltKernel, schedule: Schedule): Reference {
  return evaluateReference(referenceCode(kernel, schedule));
}
