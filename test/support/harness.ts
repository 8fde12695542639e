// Compiles programs, and runs the generated files on the CPU and on each WebGPU stack.
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { transformSync } from "esbuild";
import { expect, inject } from "vitest";
import { environmentFor, HAS_KNOWN_DRIVERS, STACKS } from "../../scripts/stacks.js";
import { build } from "../../src/build.js";
import { readIncluded } from "../../src/tools/files.js";
import { compile, renderDiagnostic } from "../../src/index.js";
import { Failed } from "../../src/ir/interpret.js";
import { interpreterFor } from "../../src/ir/run.js";
import { loadProgram } from "../../src/lower/modules.js";
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { finished } from "../../src/runtime/host/reference.js";
import { scratch } from "./scratch.js";
import { bytesOf, decode, encode, hashOf } from "./wire.js";

export { HAS_KNOWN_DRIVERS, hashOf, scratch, STACKS };

/** Only Vulkan's drivers can be hidden from a process. */
export const CAN_HIDE_GPU = process.platform === "linux";

/** They serve every test file that this process runs, and end when it does. */
const workers = new Map();

/** For shaders that are slow to compile: the `k`th stack of `among`, if there is one. With THOROUGH=1, every stack. */
export const inTurn = (k, among = STACKS) =>
  process.env.THOROUGH ? STACKS : [among[k % among.length]].filter(Boolean);

export const floats = (data, shape = [data.length]) => ({ data: Float32Array.from(data), shape });
export const ints = (data, shape = [data.length]) => ({ data: Int32Array.from(data), shape });

function workerFor(stack) {
  if (!workers.has(stack)) {
    const script = "test/support/worker.js";
    const words =
      stack.runtime === "deno"
        ? ["node_modules/deno/bin.cjs", "run", "-A", "--no-lock", "--unstable-webgpu", script]
        : [script];
    const child = spawn(process.execPath, words, { env: environmentFor(stack) });
    const worker = { child, replies: createInterface({ input: child.stdout })[Symbol.asyncIterator](), stderr: "" };
    child.stderr.on("data", (text) => (worker.stderr += text));
    workers.set(stack, worker);
  }
  return workers.get(stack);
}

async function ask(stack, request) {
  const worker = workerFor(stack);
  worker.child.stdin.write(`${encode(request)}\n`);
  const { value, done } = await worker.replies.next();
  if (done) {
    workers.delete(stack);
    throw new Error(`${stack.name} ended:\n${worker.stderr}`);
  }
  const reply = decode(value);
  if (reply.error) throw new Error(`${stack.name}: ${reply.error}`);
  return reply;
}

/** The outputs, or the error as `{ error }`. */
function outcomeOf(run) {
  try {
    return run();
  } catch (error) {
    if (!["KernelError", "ArgumentError"].includes(error.name)) throw error;
    return { error: `${error.name}: ${error.message}` };
  }
}

/** One kernel, as its generated files give it. */
export async function compiled(source, options = {}) {
  const settings = { read: readIncluded, target: "software", ...options };
  const { files, diagnostics } = await compile(source, settings);
  if (diagnostics.length > 0) throw new Error(diagnostics.map(renderDiagnostic).join("\n"));
  const folder = scratch();
  const file = (ending) => Object.entries(files).find(([name]) => name.endsWith(ending))[1];
  const write = (name, text) => (writeFileSync(join(folder, name), text), pathToFileURL(join(folder, name)).href);
  const asJavaScript = (ending) => write(`module${ending}.mjs`, transformSync(file(ending), { loader: "ts" }).code);
  const modules = { node: asJavaScript(".gpu.ts"), deno: write("module.gpu.ts", file(".gpu.ts")) };
  const manifest = JSON.parse(file(".json"));
  const [{ name }] = manifest.kernels;
  const reference = (await import(asJavaScript(".cpu.ts")))[name];

  const gpuCalls = async (stack, calls, faults = [], hashed = false) => {
    const { outcomes, report } = await ask(stack, {
      module: modules[stack.runtime],
      kernel: name,
      calls,
      faults,
      hashed,
    });
    return {
      report,
      outcomes: outcomes.map(({ outputs, error }) => (error ? { error } : Object.fromEntries(outputs))),
    };
  };
  let lowered;
  const interpret = (args) => {
    lowered ??= build(loadProgram(source, settings), settings).kernels[0].kernel;
    const interpreter = interpreterFor(lowered, new Map(Object.entries(args)));
    try {
      interpreter.perform(lowered);
    } catch (error) {
      if (error instanceof Failed) return { error: "KernelError" };
      throw error;
    }
    const outputs = lowered.outputs.map(({ name, array }) => {
      const elements = interpreter.elements(array);
      const data = finished(elementsOf(array.type, elements.map(Number)));
      return [name, array.shape.length > 0 ? { data, shape: interpreter.sizes(array.shape) } : elements[0]];
    });
    return Object.fromEntries(outputs);
  };
  return {
    files,
    file,
    manifest,
    reference,
    gpuModule: modules.node,
    interpret,
    cpu: (args = {}) => outcomeOf(() => reference(args)),
    gpu: async (stack, args = {}) => (await gpuCalls(stack, [args])).outcomes[0],
    gpuCalls,
    /** For outputs too large to send back. */
    gpuHashes: async (stack, args) => Object.values((await gpuCalls(stack, [args], [], true)).outcomes[0]),
  };
}

/** With tiles at any size. Elsewhere small arrays get none, which spares the drivers' time to compile. */
export const tiled = (source, options = {}) =>
  compiled(source, { ...options, schedule: { small: 0, ...options.schedule } });

export const compiledFile = (path, options = {}) => compiled(readFileSync(path, "utf8"), { path, ...options });

/** How two outcomes differ, or undefined. Any two failures of the program agree, since either may name any one fault. */
export function mismatch(got, expected) {
  const failed = (outcome) => typeof outcome.error === "string";
  if (failed(got) || failed(expected)) {
    const both = [got, expected].every((outcome) => failed(outcome) && outcome.error.startsWith("KernelError"));
    return both
      ? undefined
      : `got ${failed(got) ? got.error : "results"}, expected ${failed(expected) ? expected.error : "results"}`;
  }
  for (const [name, wanted] of Object.entries(expected)) {
    const value = got[name];
    if (typeof wanted !== "object") {
      if (!Object.is(value, wanted)) return `${name} is ${value}, expected ${wanted}`;
    } else if (`${value.data.constructor.name} ${value.shape}` !== `${wanted.data.constructor.name} ${wanted.shape}`) {
      return `${name} is ${value.data.constructor.name} [${value.shape}], expected ${wanted.data.constructor.name} [${wanted.shape}]`;
    } else if (!bytesOf(value).equals(bytesOf(wanted))) {
      const at = wanted.data.findIndex((element, k) => !Object.is(element, value.data[k]));
      return at < 0 ? `${name} has another NaN` : `${name}[${at}] is ${value.data[at]}, expected ${wanted.data[at]}`;
    }
  }
  return undefined;
}

/** Runs the reference, expects each stack to give its bits, and returns them. `npm run test:quick` has no stacks. */
export async function everywhere(kernel, args = {}, among = STACKS) {
  const stacks = [...new Set(among)];
  const expected = kernel.cpu(args);
  if (inject("referenceOnly")) return expected;
  const outcomes = await Promise.all(stacks.map((stack) => kernel.gpu(stack, args)));
  outcomes.forEach((outcome, k) => expect(mismatch(outcome, expected), stacks[k].name).toBeUndefined());
  return expected;
}
