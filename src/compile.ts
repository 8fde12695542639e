/** The whole pipeline, from text to files. It does no I/O, and runs in a browser. */
import {
  build,
  gpuProgram,
  nativeModule,
  ranksBuild,
  ranksProgram,
  type Built,
  type CompileOptions,
  type Language,
} from "./build.js";
import { juliaModule } from "./codegen/bindings/julia.js";
import { importableName, pythonModule } from "./codegen/bindings/python.js";
import { cpuModule, gpuModule, manifestText } from "./codegen/typescript/modules.js";
import { CompileError, refuse, type Diagnostic } from "./diagnostics/diagnostic.js";
import { printKernel } from "./ir/print.js";
import type { Kernel } from "./ir/nodes.js";
import { loadProgram, type Program } from "./lower/modules.js";
import { cpuSchedule } from "./pipeline.js";
import { tunedAdapter } from "./tuning.js";

export interface CompileResult {
  /** The text of each generated file, by name. Empty if there are diagnostics. */
  readonly files: Readonly<Record<string, string>>;
  readonly diagnostics: readonly Diagnostic[];
  /** Code that is valid but may not do what its author meant. Warnings do not stop compilation. */
  readonly warnings: readonly Diagnostic[];
  /** The IR as lowering made it, before any pass. */
  readonly ir: string;
}

type Files = Record<string, string>;

const LANGUAGES: readonly Language[] = ["web", "c", "python", "julia", "mpi"];

async function webFiles(built: Built, { tuning }: CompileOptions): Promise<Files> {
  const { sourceName, stem, kernels, schedule } = built;
  const programs = built.targets.map((target) => gpuProgram(built, target));
  const references = kernels.map(({ graph, kernel }) => cpuSchedule(graph, kernel, schedule));
  const { shader, manifest } = programs[Math.max(0, built.targets.indexOf(tunedAdapter(tuning)))];
  return {
    [`${stem}.wgsl`]: shader,
    [`${stem}.cpu.ts`]: await cpuModule(sourceName, references),
    [`${stem}.gpu.ts`]: gpuModule(
      sourceName,
      kernels.map(({ kernel }) => kernel),
      programs,
    ),
    [`${stem}.json`]: manifestText(manifest),
  };
}

function nativeFiles(built: Built, languages: readonly Language[]): Files {
  const { sourceName, stem } = built;
  const { source, header, kernels } = nativeModule(built);
  const files = { [`${stem}.c`]: source, [`${stem}.h`]: header };
  if (languages.includes("python"))
    files[`${stem}.py`] = files[`${importableName(stem)}.py`] = pythonModule(sourceName, stem, kernels);
  if (languages.includes("julia")) files[`${stem}.jl`] = juliaModule(sourceName, stem, kernels);
  return files;
}

/** A program for each kernel. */
function mpiFiles(program: Program, options: CompileOptions): Files {
  const built = ranksBuild(program, options);
  const nameOf = ({ name }: Kernel): string => `${built.stem}${built.kernels.length > 1 ? `.${name}` : ""}.mpi.c`;
  return Object.fromEntries(
    built.kernels.map((it) => [nameOf(it.kernel), ranksProgram(built, it, program, options).source]),
  );
}

export async function compile(source: string, options: CompileOptions = {}): Promise<CompileResult> {
  try {
    const { for: languages = ["web"] } = options;
    if (!Array.isArray(languages) || !languages.every((it) => LANGUAGES.includes(it)))
      refuse("option", `\`for\` is a list of some of ${LANGUAGES.join(", ")}`);
    const program = loadProgram(source, options);
    const built = build(program, options);
    const ir = built.kernels.map(({ kernel }) => printKernel(kernel)).join("\n");
    const files = {
      ...(languages.includes("web") && (await webFiles(built, options))),
      ...(languages.some((it) => it !== "web" && it !== "mpi") && nativeFiles(built, languages)),
      ...(languages.includes("mpi") && mpiFiles(program, options)),
    };
    return { files, diagnostics: [], warnings: built.warnings, ir };
  } catch (error) {
    if (error instanceof CompileError) return { files: {}, diagnostics: error.diagnostics, warnings: [], ir: "" };
    throw error;
  }
}
