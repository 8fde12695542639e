/** Builds the one kernel that a tool is to run. */
import { build, resumableBuild, type Built, type BuiltKernel } from "../../build.js";
import { chooseKernels } from "../../lower/kernel.js";
import { loadProgram, type Program } from "../../lower/modules.js";
import { ToolError } from "../errors.js";
import type { CompileJob } from "./job.js";

export interface OneKernel {
  readonly job: CompileJob;
  readonly program: Program;
  readonly built: Built;
  /** The only one of `built.kernels`. */
  readonly chosen: BuiltKernel;
}

export function buildOneKernel(job: CompileJob): OneKernel {
  const { text, options, form } = job;
  const program = { ...loadProgram(text, options), isSilent: !form };
  const names = chooseKernels(program, options.kernel).map(({ name }) => name.name);
  if (names.length > 1)
    throw new ToolError("usage", `${options.path} has several kernels`, `choose with --kernel: ${names.join(", ")}`);
  const plain = build(program, options);
  const built = form === "resumable" ? resumableBuild(plain) : plain;
  return { job, program, built, chosen: built.kernels[0] };
}
