/** The run in which the program makes every decision. Its bits are the reference's, or the audit stops. */
import { referenceFunction, type Built, type Results } from "../../build.js";
import { CompileError } from "../../diagnostics/diagnostic.js";
import { chooseKernels, lowerKernel } from "../../lower/kernel.js";
import type { Program } from "../../lower/modules.js";
import type { TracingGraph } from "../../lower/tracing.js";
import { KernelError, type CallOptions } from "../../runtime/host/arguments.js";
import { valuesOf } from "../../runtime/numerics/formats.js";
import type { Arguments } from "../run/runners.js";
import { CheckFailed } from "./cells.js";
import { Machine, type TrackedOutput } from "./machine.js";
import { valueAt } from "./outputs.js";

export interface RunOptions extends CallOptions {
  /** The floats that it may hold at once. */
  readonly mostElements?: number;
}

/** The machine after a run, with the outputs unless the program failed. */
type Run = readonly [machine: Machine, outputs?: TrackedOutput[]];

function runUnlessCheckFails(machine: Machine, args: Arguments, { onProgress }: RunOptions): Run {
  try {
    return [machine, machine.run(args, Infinity, onProgress)];
  } catch (error) {
    if (error instanceof CheckFailed) return [machine];
    throw error;
  }
}

function hasBitsOf(results: Results | KernelError, outputs: readonly TrackedOutput[] | undefined): boolean {
  if (results instanceof KernelError || !outputs) return results instanceof KernelError && !outputs;
  return outputs.every((output) => {
    const result = results[output.name];
    const values = typeof result === "object" ? valuesOf(result.data) : [Number(result)];
    return values.every((value, k) => Object.is(value, valueAt(output, k)));
  });
}

/**
 * A run that includes the operations on constants, which lowering would fold away. Undefined if they are too many, or if telling equal constants apart has
 * made a derivative add in another order.
 */
function withConstants(
  program: Program,
  built: Built,
  results: Results | KernelError,
  args: Arguments,
  options: RunOptions,
): Run | undefined {
  try {
    const [definition] = chooseKernels(program, built.kernels[0].kernel.name);
    const { graph, kernel } = lowerKernel({ ...program, tracesConstants: true }, definition);
    const unfolded = (graph as TracingGraph).unfolded(kernel);
    const run = runUnlessCheckFails(
      new Machine({ graph, kernel: unfolded }, built.schedule, options.mostElements),
      args,
      options,
    );
    return hasBitsOf(results, run[1]) ? run : undefined;
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}

/** `built` holds one kernel of the program. Throws an ArgumentError as its reference does. */
export function firstRun(
  program: Program,
  built: Built,
  args: Arguments,
  options: RunOptions,
): [Machine, TrackedOutput[] | KernelError] {
  const [chosen] = built.kernels;
  let results: Results | KernelError;
  try {
    results = referenceFunction(chosen, built.schedule)(Object.fromEntries(args), options);
  } catch (error) {
    if (!(error instanceof KernelError)) throw error;
    results = error;
  }
  const [machine, outputs] =
    withConstants(program, built, results, args, options) ??
    runUnlessCheckFails(new Machine(chosen, built.schedule, options.mostElements), args, options);
  if (!hasBitsOf(results, outputs)) throw new Error("the audit's run differs from the reference");
  return [machine, outputs ?? (results as KernelError)];
}
