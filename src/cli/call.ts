/** The first step of the commands that examine one call of a kernel. */
import { buildOneKernel, type OneKernel } from "../tools/compile/one-kernel.js";
import { parseArguments } from "../tools/run/inputs.js";
import type { Arguments } from "../tools/run/runners.js";
import { signatureOf, type Signature } from "../tools/run/signature.js";
import { compileJob, type SharedOptions } from "./options.js";
import { printNote, type Report } from "./report.js";

export interface Call {
  readonly kernel: OneKernel;
  readonly signature: Signature;
  readonly given: Arguments;
}

/** Builds the kernel, shows its warnings, and reads the `NAME=VALUE` words. */
export async function buildCall(
  path: string,
  words: readonly string[],
  options: SharedOptions,
  report: Report,
): Promise<Call> {
  const kernel = buildOneKernel(compileJob(path, options));
  await report.warn(kernel.built.warnings);
  const signature = signatureOf(kernel.chosen.kernel);
  return { kernel, signature, given: await parseArguments(signature, words, printNote) };
}
