// Builds a program's native code, and runs it.
import { build, nativeProgram } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import { readIncluded } from "../../src/tools/files.js";
import { buildProgram } from "../../src/tools/native/compiler.js";
import { runProgram } from "../../src/tools/native/runner.js";
import { cpuRunner } from "../../src/tools/run/execute.js";
import { signatureOf } from "../../src/tools/run/signature.js";
import { scratch } from "./harness.js";

function outcomeOf(outputs) {
  const valueOf = ({ type, data, shape }) =>
    shape.length > 0 ? { data, shape } : type === "Bool" ? data[0] !== 0 : valuesOf(data)[0];
  return Object.fromEntries(outputs.map((output) => [output.name, valueOf(output)]));
}

function failureOf(error) {
  if (!["KernelError", "ArgumentError"].includes(error.name)) throw error;
  return { error: `${error.name}: ${error.message}` };
}

/** Threads start on the smallest arrays, and stages wait for each other as if the cache held only a few rows. */
export const EAGER = "-DSTENCILC_PARALLEL_WORK=0 -DSTENCILC_CACHE_BYTES=4096";

/** The first kernel. `CC` and `CFLAGS` are as for the command, and `launcher` is the words that go before the program. */
export async function native(source, options = {}, { CC, CFLAGS = EAGER, launcher = [] } = {}) {
  const settings = { read: readIncluded, ...options };
  const built = build(loadProgram(source, settings), settings);
  const signature = signatureOf(built.kernels[0].kernel);
  const code = nativeProgram(built);
  const program = await buildProgram(code, scratch(), { CC, CFLAGS });
  let reference;
  return {
    code,
    run: (args = {}, call = {}) =>
      runProgram([...launcher, program], signature, new Map(Object.entries(args)), call).then(outcomeOf, failureOf),
    cpu: (args = {}) => {
      try {
        return outcomeOf((reference ??= cpuRunner(built, built.kernels[0]))(new Map(Object.entries(args))));
      } catch (error) {
        return failureOf(error);
      }
    },
  };
}
