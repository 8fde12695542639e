/** Prints the state of a kernel after any pass, for `--emit`. */
import { gpuSettings, type Built } from "./build.js";
import { TYPESCRIPT } from "./codegen/typescript/backend.js";
import { printKernel } from "./ir/print.js";
import { LAST_PASS, nativeSettings, passNames, runPasses, type BackendName, type State } from "./pipeline.js";
import { printPlan } from "./plan/print.js";
import type { Target } from "./runtime/host/manifest.js";
import { printCpuSchedule } from "./schedule/cpu/print.js";
import { printGpuSchedule } from "./schedule/gpu/print.js";
import { printNativeSchedule } from "./schedule/native/print.js";
import { printRanks } from "./schedule/ranks/print.js";

const ALIASES: Readonly<Record<string, string>> = { "optimised-ir": LAST_PASS.optimised, plan: LAST_PASS.plan };

/** What `--emit` takes for a back end. For the reference each has `cpu:` before it, for native code `native:`, and for ranks `mpi:`. */
export function emitChoices(backend: BackendName): string[] {
  return ["ir", ...Object.keys(ALIASES), ...passNames(backend)];
}

function backendAndPass(what: string): [backend: BackendName, pass: string] {
  if (what === "mpi") return ["mpi", "schedule"];
  const [, backend = "gpu", pass] = /^(?:(cpu|native|mpi):)?(.*)$/s.exec(what) as string[];
  return [backend as BackendName, pass];
}

export function canEmit(what: string): boolean {
  const [backend, pass] = backendAndPass(what);
  return emitChoices(backend).includes(pass);
}

function printState(state: State): string {
  if (state.kind === "ir") return printKernel(state.kernel);
  if (state.kind === "plan") return printPlan(state.plan);
  if (state.kind === "native") return printNativeSchedule(state.form);
  return state.kind === "gpu" ? printGpuSchedule(state.form) : printCpuSchedule(state.form);
}

/** The text of each kernel. The GPU's passes run with the schedule of `target`, if the build has it. */
export function printAfter(built: Built, what: string, target: Target = "gpu"): string[] {
  const [backend, pass] = backendAndPass(what);
  return built.kernels.map((it) => {
    if (pass === "ir") return printKernel(it.kernel);
    const settings = {
      gpu: gpuSettings(built, it, target),
      cpu: { ...built.schedule, backend: TYPESCRIPT },
      native: nativeSettings(it.schedules.native),
      mpi: nativeSettings(it.schedules.native, true),
    }[backend];
    const last = backend === "cpu" && pass === "optimised-ir" ? LAST_PASS.optimisedReference : (ALIASES[pass] ?? pass);
    const state = runPasses(it.graph, it.kernel, settings, last);
    return backend === "mpi" && state.kind === "native" ? printRanks(state.form) : printState(state);
  });
}
