/** The whole pipeline, from text to files. It does no I/O, and runs in a browser. */
import { build, gpuProgram, type CompileOptions } from "./build.js";
import { cpuModule, gpuModule, manifestText } from "./codegen/typescript/modules.js";
import { CompileError, type Diagnostic } from "./diagnostics/diagnostic.js";
import { printKernel } from "./ir/print.js";
import { loadProgram } from "./lower/modules.js";
import { cpuSchedule } from "./pipeline.js";

export interface CompileResult {
  /** The text of each generated file, by name. Empty if there are diagnostics. */
  readonly files: Readonly<Record<string, string>>;
  readonly diagnostics: readonly Diagnostic[];
  /** Code that is valid but may not do what its author meant. Warnings do not stop compilation. */
  readonly warnings: readonly Diagnostic[];
  /** The IR as lowering made it, before any pass. */
  readonly ir: string;
}

export async function compile(source: string, options: CompileOptions = {}): Promise<CompileResult> {
  try {
    const built = build(loadProgram(source, options), options);
    const { sourceName, stem, kernels, schedule } = built;
    const ir = kernels.map(({ kernel }) => printKernel(kernel)).join("\n");
    const programs = built.targets.map((target) => gpuProgram(built, target));
    const references = kernels.map(({ graph, kernel }) => cpuSchedule(graph, kernel, schedule));
    const { shader, manifest } = programs[Math.max(0, built.targets.indexOf(options.tuning?.target ?? "gpu"))];
    const files = {
      [`${stem}.wgsl`]: shader,
      [`${stem}.cpu.ts`]: await cpuModule(sourceName, references),
      [`${stem}.gpu.ts`]: gpuModule(
        sourceName,
        kernels.map(({ kernel }) => kernel),
        programs,
      ),
      [`${stem}.json`]: manifestText(manifest),
    };
    return { files, diagnostics: [], warnings: built.warnings, ir };
  } catch (error) {
    if (error instanceof CompileError) return { files: {}, diagnostics: error.diagnostics, warnings: [], ir: "" };
    throw error;
  }
}
