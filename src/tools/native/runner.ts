/** Runs a kernel's native program, with host arrays in and out. codegen/c/program.ts is the other end. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import {
  ArgumentError,
  argument,
  boolArgument,
  hostArray,
  KernelError,
  numberArgument,
  reportProgress,
  type CallOptions,
} from "../../runtime/host/arguments.js";
import { finished } from "../../runtime/host/reference.js";
import { ELEMENTS, elementsOf } from "../../runtime/numerics/formats.js";
import { reasonOf, ToolError } from "../errors.js";
import type { Arguments, Output } from "../run/runners.js";
import type { Signature } from "../run/signature.js";

export interface NativeOptions extends CallOptions {
  /** By default, one for each core. */
  readonly threads?: number;
}

/** A program that has made its call, and still holds the arguments. */
export interface RunningProgram {
  readonly outputs: Output[];
  /** The iterations of the last outermost loop in that call. */
  readonly iterations?: number;
  /** Makes the call again, this many times. */
  repeat(times: number): Promise<unknown>;
  end(): Promise<void>;
}

/** The first number of a report, where it is not the status of the call. */
const PROGRESS = -1;

const STATUS = { ok: 0, failed: 1, badArgument: 2 } as const;

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

function request({ parameters }: Signature, args: Arguments, threads: number): ArrayBufferView[] {
  const given = Object.fromEntries(args);
  const parts = parameters.flatMap(({ name, type, rank, hasDefault }): ArrayBufferView[] => {
    if (rank > 0) {
      const { data, shape } = hostArray(name, argument(given, name), type, rank);
      return [Float64Array.from(shape), data];
    }
    if (hasDefault && !args.has(name)) return [Float64Array.of(0, 0)];
    const value = type === "Bool" ? Number(boolArgument(given, name)) : numberArgument(given, name, type);
    return [hasDefault ? Float64Array.of(1, value) : Float64Array.of(value)];
  });
  return [Float64Array.of(threads), ...parts];
}

class Ended extends Error {}

/** Fills an array with a stream's next bytes. */
type Read = <Data extends ArrayBufferView>(data: Data) => Promise<Data>;

function readerOf(stream: Readable): Read {
  const chunks: AsyncIterator<Uint8Array> = stream[Symbol.asyncIterator]();
  let unread: Uint8Array = new Uint8Array();
  return async (data) => {
    for (let target = bytesOf(data); target.length > 0;) {
      if (unread.length === 0) unread = (await chunks.next()).value;
      if (!unread) throw new Ended();
      const count = Math.min(unread.length, target.length);
      target.set(unread.subarray(0, count));
      [target, unread] = [target.subarray(count), unread.subarray(count)];
    }
    return data;
  };
}

function errorOf(status: number, site: number, message: string, { failures }: Signature): Error {
  if (status === STATUS.badArgument) return new ArgumentError(message);
  if (status !== STATUS.failed) return new ToolError("fault", message);
  const { line, column } = failures[site - 1];
  const end = message.indexOf(`:${line}:${column}: `) + `:${line}:${column}`.length;
  return new KernelError(message.slice(0, end), message.slice(end + ": ".length), site);
}

/** Waits for the end of a call, and returns the last step that it reached, or -1. */
async function readReports(read: Read, signature: Signature, options: CallOptions): Promise<number> {
  for (;;) {
    const [kind, first, second] = await read(new Float64Array(3));
    if (kind === STATUS.ok) return first;
    if (kind !== PROGRESS)
      throw errorOf(kind, first, new TextDecoder().decode(await read(new Uint8Array(second))), signature);
    reportProgress(options, first < 0 ? undefined : { step: first, steps: second < 0 ? undefined : second });
  }
}

async function readOutputs(read: Read, signature: Signature): Promise<Output[]> {
  const outputs: Output[] = [];
  for (const { name, type, rank } of signature.outputs) {
    const numbers = [...(await read(new Float64Array(Math.max(rank, 1))))];
    const data =
      rank > 0 ? await read(new ELEMENTS[type](numbers.reduce((a, b) => a * b))) : finished(elementsOf(type, numbers));
    outputs.push({ name, type, data, shape: rank > 0 ? numbers : [] });
  }
  return outputs;
}

/** `command` is the program's path, perhaps after a launcher's words. */
export async function startProgram(
  command: readonly string[],
  signature: Signature,
  args: Arguments,
  options: NativeOptions = {},
): Promise<RunningProgram> {
  const parts = request(signature, args, options.threads ?? 0);
  const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close").then(
    ([code, signal]) => (code === 0 ? undefined : `ended early, with ${signal ?? `status ${code}`}`),
    (error: unknown) => `could not be started: ${reasonOf(error)}`,
  );
  const read = readerOf(child.stdout);
  const fault = (how: string = "ended early"): Error => new ToolError("fault", `the native program ${how}`);
  const stop = async (error: unknown): Promise<never> => {
    if (!(error instanceof Ended)) child.kill();
    child.stdout.destroy();
    const how = await exited;
    throw error instanceof Ended ? fault(how) : error;
  };
  // A program that stops reading has ended, which its exit reports.
  child.stdin.on("error", () => {});
  for (const part of parts) child.stdin.write(bytesOf(part));
  const step = await readReports(read, signature, options).catch(stop);
  return {
    outputs: await readOutputs(read, signature).catch(stop),
    iterations: step < 0 ? undefined : step,
    repeat: (times) => {
      child.stdin.write(bytesOf(Float64Array.of(times)));
      return readReports(read, signature, {}).catch(stop);
    },
    end: async () => {
      child.stdin.end();
      child.stdout.destroy();
      const how = await exited;
      if (how) throw fault(how);
    },
  };
}

export async function runProgram(...call: Parameters<typeof startProgram>): Promise<Output[]> {
  const { outputs, end } = await startProgram(...call);
  await end();
  return outputs;
}
