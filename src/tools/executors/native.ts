/** This machine's processor and C compiler as an executor. */
import { cpus } from "node:os";
import { build, nativeProgram, type Built } from "../../build.js";
import { loadProgram } from "../../lower/modules.js";
import { elementCount } from "../../runtime/host/arguments.js";
import { buildProgram } from "../native/compiler.js";
import { runProgram, startProgram, type RunningProgram } from "../native/runner.js";
import type { Arguments } from "../run/runners.js";
import { signatureOf } from "../run/signature.js";
import type { Candidate, Executor } from "./executor.js";

/** The first becomes a call of `memcpy`, and the second a loop. Either may be the faster. */
const COPIES = ["A", "A .+ 1"].map((value) => `@kernel function move(A::Int32[n])\n B = ${value}\n return B\nend`);

/** Without `threads`, it takes one for each core. */
export function nativeExecutor(threads?: number): Executor {
  const running = new Set<RunningProgram>();
  const end = (program: RunningProgram): void => {
    if (running.delete(program)) program.end().catch(() => {});
  };
  const candidate = (built: Built, args: Arguments): Candidate => {
    const code = nativeProgram(built);
    const start: Candidate["start"] = async () => {
      const signature = signatureOf(built.kernels[0].kernel);
      const program = await startProgram([await buildProgram(code)], signature, args, { threads });
      running.add(program);
      const { outputs, iterations, repeat } = program;
      return { outputs, iterations, work: repeat, destroy: () => end(program) };
    };
    return { code, start };
  };
  return {
    kind: "native",
    name: `native code on ${cpus()[0]?.model.trim() ?? "this processor"}`,
    target: "native",
    runner: async (built) => {
      const path = await buildProgram(nativeProgram(built));
      return (args, options) => runProgram([path], signatureOf(built.kernels[0].kernel), args, { ...options, threads });
    },
    expectFits: (name, _, shape) => void elementCount(name, shape),
    withArguments: (args) => (built) => candidate(built, args),
    copies: async (bytes) => {
      const count = Math.max(1, Math.min(2 ** 28, Math.floor(bytes / 8)));
      const args = new Map([["A", { data: new Int32Array(count), shape: [count] }]]);
      const trials = await Promise.all(COPIES.map((text) => candidate(build(loadProgram(text, {})), args).start()));
      return [trials.map(({ work }) => work), 8 * count];
    },
    expectAlive: () => {},
    destroy: () => running.forEach(end),
  };
}
