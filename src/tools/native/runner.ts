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
  type CallOptions,
} from "../../runtime/host/arguments.js";
import { finished } from "../../runtime/host/reference.js";
import { ELEMENTS, elementsOf } from "../../runtime/numerics/formats.js";
import { ToolError } from "../errors.js";
import type { Arguments, Output } from "../run/runners.js";
import type { Signature } from "../run/signature.js";

export interface NativeOptions extends CallOptions {
  /** By default, one for each core. */
  readonly threads?: number;
  /** How many times to make the call, and what to tell how long each took. */
  readonly repeats?: number;
  readonly onSeconds?: (seconds: number) => void;
}

/** The first number of a report, where it is not the status of the call. */
const REPORT = { progress: -1, seconds: -2 } as const;

const STATUS = { ok: 0, failed: 1, badArgument: 2 } as const;

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

function request(
  { parameters }: Signature,
  args: Arguments,
  { threads = 0, repeats = 1 }: NativeOptions,
): ArrayBufferView[] {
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
  return [Float64Array.of(threads, repeats), ...parts];
}

class Ended extends Error {}

/** Returns a function that fills an array with the stream's next bytes. */
function readerOf(stream: Readable): <Data extends ArrayBufferView>(data: Data) => Promise<Data> {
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

async function readReply(stream: Readable, signature: Signature, options: NativeOptions): Promise<Output[]> {
  const read = readerOf(stream);
  for (;;) {
    const [kind, first, second] = await read(new Float64Array(3));
    if (kind === STATUS.ok) break;
    if (kind === REPORT.seconds) options.onSeconds?.(first);
    else if (kind === REPORT.progress) options.onProgress?.({ step: first, steps: second < 0 ? undefined : second });
    else throw errorOf(kind, first, new TextDecoder().decode(await read(new Uint8Array(second))), signature);
    if (options.signal?.aborted) throw options.signal.reason;
  }
  const outputs: Output[] = [];
  for (const { name, type, rank } of signature.outputs) {
    const numbers = [...(await read(new Float64Array(Math.max(rank, 1))))];
    const data =
      rank > 0 ? await read(new ELEMENTS[type](numbers.reduce((a, b) => a * b))) : finished(elementsOf(type, numbers));
    outputs.push({ name, type, data, shape: rank > 0 ? numbers : [] });
  }
  return outputs;
}

/** `command` starts the program. */
export async function runProgram(
  [program, ...words]: readonly string[],
  signature: Signature,
  args: Arguments,
  options: NativeOptions = {},
): Promise<Output[]> {
  const parts = request(signature, args, options);
  const child = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close");
  // A program that stops reading has ended, which its exit reports.
  child.stdin.on("error", () => {});
  for (const part of parts) child.stdin.write(bytesOf(part));
  child.stdin.end();
  try {
    return await readReply(child.stdout, signature, options);
  } catch (error) {
    child.kill();
    child.stdout.destroy();
    const [code, signal] = await exited;
    if (!(error instanceof Ended)) throw error;
    throw new ToolError("fault", `the native program ended early, with ${signal ?? `status ${code}`}`);
  }
}
