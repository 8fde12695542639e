/** `stencilc verify FILE [NAME=VALUE…]`. */
import { runInNewContext } from "node:vm";
import { indicesAt, showElement, showNumber } from "../tools/show.js";
import type { Built } from "../build.js";
import { counted } from "../diagnostics/diagnostic.js";
import { renderDiagnostic } from "../diagnostics/render.js";
import { ArgumentError, KernelError, showShape } from "../runtime/host/arguments.js";
import { valuesOf, type Elements } from "../runtime/numerics/formats.js";
import { associativityWarnings } from "../tools/verify/associativity.js";
import { testDerivatives } from "../tools/verify/derivatives.js";
import { ToolError } from "../tools/errors.js";
import { EXIT, printDiagnostics } from "./errors.js";
import { cpuRunner, gpuRunner, withSource, type Output } from "../tools/run/execute.js";
import { openGpu, using } from "../tools/run/gpu.js";
import { parseArguments, type Argument } from "../tools/run/inputs.js";
import { firstDifference, type FirstDifference } from "../tools/verify/narrowing.js";
import { buildOneKernel, type SharedOptions } from "./options.js";
import { drawArguments } from "../tools/run/samples.js";

export interface VerifyCommand extends SharedOptions {
  readonly repeat?: number;
  readonly seed: number;
}

const DEFAULT_TRIALS = 12;

/** Drawn inputs may keep a `while` from ever ending. */
const PATIENCE_MS = 5000;

type Outcome = Output[] | KernelError | ArgumentError;

function asOutcome(error: unknown): Outcome {
  if (error instanceof KernelError || error instanceof ArgumentError) return error;
  throw error;
}

function wordsOf({ data }: Output): Elements | BigUint64Array {
  if (data.BYTES_PER_ELEMENT < 4) return data;
  const Words = data.BYTES_PER_ELEMENT === 4 ? Uint32Array : BigUint64Array;
  return new Words(data.buffer as ArrayBuffer, data.byteOffset, data.length);
}

/** How two back ends' outputs differ, one line for each that does. */
export function differences(cpu: readonly Output[], gpu: readonly Output[]): string[] {
  return cpu.flatMap((expected, k) => {
    const [{ name, type, shape }, wanted, got] = [expected, wordsOf(expected), wordsOf(gpu[k])];
    if (showShape(shape) !== showShape(gpu[k].shape))
      return [`${name}: shape ${showShape(shape)} on the CPU, ${showShape(gpu[k].shape)} on the GPU`];
    let [count, first] = [0, -1];
    for (let at = wanted.length - 1; at >= 0; at--) if (wanted[at] !== got[at]) [count, first] = [count + 1, at];
    if (count === 0) return [];
    const hex = (word: number | bigint): string => word.toString(16).padStart(2 * wanted.BYTES_PER_ELEMENT, "0");
    const show = (output: Output): string =>
      `${showNumber(type, valuesOf(output.data)[first])} (0x${hex(wordsOf(output)[first])})`;
    return [
      `${name}: ${count} of ${wanted.length} elements differ; ${showElement(name, indicesAt(shape, first))} is ${show(expected)} on the CPU and ${show(gpu[k])} on the GPU`,
    ];
  });
}

function compare(cpu: Outcome, gpu: Outcome): string[] {
  if (gpu instanceof ArgumentError && Array.isArray(cpu)) throw gpu;
  if (Array.isArray(cpu)) return Array.isArray(gpu) ? differences(cpu, gpu) : [`only the GPU fails: ${gpu.message}`];
  return Array.isArray(gpu) ? [`only the CPU fails: ${cpu.message}`] : [];
}

function differingOutputs(cpu?: Outcome, gpu?: Outcome): string[] {
  if (!Array.isArray(cpu) || !Array.isArray(gpu)) return [];
  return cpu.filter((output, k) => differences([output], [gpu[k]]).length > 0).map(({ name }) => name);
}

function describeArguments(args: ReadonlyMap<string, Argument>): string {
  return [...args]
    .map(([name, value]) => (typeof value === "object" ? `${name}${showShape(value.shape)}` : `${name}=${value}`))
    .join(" ");
}

/** Drawn arrays are small, and should still reach the shaders that large ones take. */
function withEarlyTiles(built: Built): Built {
  const kernels = built.kernels.map((kernel) => {
    const { gpu, software } = kernel.schedules;
    return { ...kernel, schedules: { software, gpu: { ...gpu, small: Math.min(gpu.small, software.small) } } };
  });
  return { ...built, kernels };
}

export async function verifyCommand(path: string, words: readonly string[], command: VerifyCommand): Promise<number> {
  const [built, kernel] = buildOneKernel(path, command);
  const given = parseArguments(kernel.kernel, words);
  const draws = kernel.kernel.parameters.some((it) => !given.has(it.node.name) && !("fallback" in it && it.fallback));
  const trials = command.repeat ?? (draws ? DEFAULT_TRIALS : 1);
  const reference = cpuRunner(built, kernel);
  const onCpu = (args: ReadonlyMap<string, Argument>): Outcome | undefined => {
    try {
      return draws
        ? (runInNewContext("run()", { run: () => reference(args) }, { timeout: PATIENCE_MS }) as Output[])
        : reference(args);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? undefined : asOutcome(error);
    }
  };

  const tally = { compared: 0, failed: 0, skipped: 0 };
  const [mismatches, samples]: [string[], ReadonlyMap<string, Argument>[]] = [[], []];
  let failure: unknown;
  let first: FirstDifference | undefined;
  const gpu = await openGpu(command.adapter);
  await using(gpu, async () => {
    const onGpu = await gpuRunner(gpu.device, draws ? withEarlyTiles(built) : built);
    const fixed = draws ? undefined : onCpu(given);
    for (let trial = 0; trial < trials && mismatches.length === 0; trial++) {
      const args = drawArguments(kernel.kernel, given, command.seed, trial);
      const expected = fixed ?? onCpu(args);
      const got = expected && (await onGpu(args).catch(asOutcome));
      const lines = expected && got ? compare(expected, got) : [];
      if (lines.length > 0) {
        mismatches.push(
          `run ${trial + 1}${args.size > 0 ? ` (${describeArguments(args)})` : ""}:`,
          ...lines.map((line) => `  ${line}`),
        );
        first = await firstDifference(built, args, differingOutputs(expected, got), (piece) =>
          gpuRunner(gpu.device, piece),
        );
      } else tally[!expected ? "skipped" : Array.isArray(expected) ? "compared" : "failed"]++;
      if (expected && !Array.isArray(expected)) failure ??= expected;
      if (Array.isArray(expected) && trial < (draws ? 2 : 1)) samples.push(args);
    }
  });
  if (mismatches.length === 0 && tally.compared === 0) {
    if (draws)
      console.error("note: no drawn inputs gave a result to compare; give the inputs that need particular values");
    throw failure ? withSource(failure, kernel) : new ToolError("fault", `no run ended within ${PATIENCE_MS / 1000} s`);
  }

  const derivatives =
    kernel.derivatives > 0 && samples.length > 0 ? testDerivatives(path, command, samples) : undefined;
  const warnings = [...associativityWarnings(kernel, samples), ...(derivatives?.diagnostics ?? [])];
  if (warnings.length > 0) await printDiagnostics(warnings);
  const agree = mismatches.length === 0;
  const ok = agree && warnings.every(({ severity }) => severity === "warning");
  const extras = [
    ...(tally.failed > 0 ? [`in ${tally.failed} more, both failed`] : []),
    ...(tally.skipped > 0 ? [`${tally.skipped} took too long`] : []),
    ...(derivatives?.passed.length
      ? [`${counted(kernel.derivatives, "derivative")} passed ${derivatives.passed.join(" and ")}`]
      : []),
  ];
  const verdict = agree
    ? [`the CPU and ${gpu.name} give the same bits in ${counted(tally.compared, "run")}`, ...extras].join("; ")
    : `the CPU and ${gpu.name} differ`;
  const report = {
    ok,
    kernel: kernel.kernel.name,
    adapter: gpu.name,
    seed: command.seed,
    ...tally,
    mismatches,
    firstDifference: first,
    derivativeTests: derivatives?.passed,
    warnings,
  };
  const narrowed = first
    ? ["", renderDiagnostic({ ...first, severity: "error", code: "mismatch" })]
    : agree
      ? []
      : ["no one operation can be named: either only the bits of NaNs differ, or no piece differs when run alone"];
  console.log(
    command.json
      ? JSON.stringify(report)
      : [`${kernel.kernel.name}: ${verdict}`, ...mismatches, ...narrowed].join("\n"),
  );
  return ok ? EXIT.done : EXIT.fault;
}
