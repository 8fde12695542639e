// Builds a program's native code, and runs it.
import { build, nativeProgram } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import { readIncluded } from "../../src/tools/files.js";
import { buildProgram } from "../../src/tools/native/compiler.js";
import { runProgram } from "../../src/tools/native/runner.js";
import { cpuRunner } from "../../src/tools/run/execute.js";
import { signatureOf } from "../../src/tools/run/signature.js";
import { mismatch, scratch } from "./harness.js";

export function outcomeOf(outputs) {
  const valueOf = ({ type, data, shape }) =>
    shape.length > 0 ? { data, shape } : type === "Bool" ? data[0] !== 0 : valuesOf(data)[0];
  return Object.fromEntries(outputs.map((output) => [output.name, valueOf(output)]));
}

export function failureOf(error) {
  if (!["KernelError", "ArgumentError"].includes(error.name)) throw error;
  return { error: `${error.name}: ${error.message}` };
}

/** Threads start on the smallest arrays, and stages wait for each other as if the cache held only a few rows. */
export const EAGER = { small: 0, cache: 4 };

/** The first kernel. Its `build` takes `CC` and `CFLAGS` as the command does, and a `launcher`: words before the program. */
export function nativeCode(source, options = {}) {
  const settings = { read: readIncluded, ...options, schedule: { ...EAGER, ...options.schedule } };
  const built = build(loadProgram(source, settings), settings);
  const signature = signatureOf(built.kernels[0].kernel);
  const code = nativeProgram(built);
  let reference;
  const cpu = (args = {}) => {
    try {
      return outcomeOf((reference ??= cpuRunner(built, built.kernels[0]))(new Map(Object.entries(args))));
    } catch (error) {
      return failureOf(error);
    }
  };
  const buildWith = async ({ CC, CFLAGS, launcher = [] } = {}) => {
    const program = await buildProgram(code, { CC, CFLAGS, STENCILC_CACHE: scratch() });
    const run = (args = {}, call = {}) =>
      runProgram([...launcher, program], signature, new Map(Object.entries(args)), call).then(outcomeOf, failureOf);
    /** How the results on 1, 2 and 3 threads differ from the reference's. */
    const mismatches = async (args, expected = cpu(args)) => {
      const found = [];
      for (const threads of [1, 2, 3]) {
        const difference = mismatch(await run(args, { threads }), expected);
        if (difference) found.push(`on ${threads} threads, ${difference}`);
      }
      return found;
    };
    return { code, cpu, run, mismatches };
  };
  return { code, cpu, build: buildWith };
}

export const native = (source, options, toolchain) => nativeCode(source, options).build(toolchain);
