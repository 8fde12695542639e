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
} from "../../runtime/host/arguments.js";
import { finished } from "../../runtime/host/reference.js";
import { Watcher, type TypedValue, type WatchOptions } from "../../runtime/host/watcher.js";
import { isStateName } from "../../passes/resume/names.js";
import { ELEMENTS, elementsOf, type Elements } from "../../runtime/numerics/formats.js";
import { bytePieces, bytesIn } from "../arrays/numbers.js";
import { ArrayInFile } from "../run/in-file.js";
import { reasonOf, ToolError } from "../errors.js";
import type { Arguments, Output } from "../run/runners.js";
import type { Signature } from "../run/signature.js";

export interface NativeOptions extends WatchOptions {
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
const REPORT = { progress: -1, print: -2, save: -3, question: -4 } as const;

/** In the order of C's `stencilc_type`. */
const TYPES_BY_NUMBER = ["Float16", "Float32", "Float64", "Int32", "UInt32", "Bool"] as const;

const STATUS = { ok: 0, failed: 1, badArgument: 2 } as const;

function request(
  { parameters }: Signature,
  args: Arguments,
  { threads = 0, onSave, stateKeeper }: NativeOptions,
): Elements[] {
  const given = Object.fromEntries(args);
  const parts = parameters.flatMap(({ name, type, rank, hasDefault }): Elements[] => {
    if (rank > 0) {
      const value = argument(given, name);
      if (value instanceof ArrayInFile) {
        const { shape, header } = value;
        const path = Buffer.from(value.path);
        return [
          Float64Array.of(...shape, path.length),
          path,
          Float64Array.of(header.offset, Number(header.fortranOrder)),
        ];
      }
      const { data, shape } = hostArray(name, value, type, rank);
      return [Float64Array.of(...shape, 0), data];
    }
    if (hasDefault && !args.has(name)) return [Float64Array.of(0, 0)];
    const value = type === "Bool" ? Number(boolArgument(given, name)) : numberArgument(given, name, type);
    return [hasDefault ? Float64Array.of(1, value) : Float64Array.of(value)];
  });
  return [Float64Array.of(threads, Number(Boolean(onSave ?? stateKeeper)), stateKeeper?.patience ?? -1), ...parts];
}

class Ended extends Error {}

/** Fills an array with a stream's next bytes. */
type Read = <Data extends Elements>(data: Data) => Promise<Data>;

function readerOf(stream: Readable): Read {
  const chunks: AsyncIterator<Uint8Array> = stream[Symbol.asyncIterator]();
  let unread: Uint8Array = new Uint8Array();
  return async (data) => {
    for (let target of bytePieces(data))
      while (target.length > 0) {
        if (unread.length === 0) unread = (await chunks.next()).value;
        if (!unread) throw new Ended();
        const count = Math.min(unread.length, target.length);
        target.set(unread.subarray(0, count));
        [target, unread] = [target.subarray(count), unread.subarray(count)];
      }
    return data;
  };
}

export function errorOf(status: number, site: number, message: string, { failures }: Signature): Error {
  if (status === STATUS.badArgument) return new ArgumentError(message);
  if (status !== STATUS.failed) return new ToolError("fault", message);
  const { line, column } = failures[site - 1];
  const end = message.indexOf(`:${line}:${column}: `) + `:${line}:${column}`.length;
  return new KernelError(message.slice(0, end), message.slice(end + ": ".length), site);
}

const readText = async (read: Read, bytes: number): Promise<string> =>
  new TextDecoder().decode(await read(new Uint8Array(bytes)));

async function readSaved(read: Read, count: number, watcher: Watcher): Promise<void> {
  const names: string[] = [];
  const values: TypedValue[] = [];
  while (values.length < count) {
    const [number, rank, bytes] = await read(new Float64Array(3));
    const type = TYPES_BY_NUMBER[number];
    names.push(await readText(read, bytes));
    const shape = [...(await read(new Float64Array(rank)))];
    values.push({ type, shape, data: await read(new ELEMENTS[type](shape.reduce((a, b) => a * b, 1))) });
  }
  await watcher.take(isStateName(names[0]) ? { kept: names } : { names }, values);
}

/** Waits for the end of a call, and returns the last step that it reached, or -1. */
async function readReports(
  read: Read,
  send: (answer: number) => void,
  signature: Signature,
  options: WatchOptions,
): Promise<number> {
  const watcher = new Watcher(options);
  try {
    for (;;) {
      const [kind, first, second] = await read(new Float64Array(3));
      if (kind === STATUS.ok) return first;
      if (kind === REPORT.progress)
        reportProgress(options, first < 0 ? undefined : { step: first, steps: second < 0 ? undefined : second });
      else if (kind === REPORT.print) await watcher.take({ texts: [await readText(read, second)], formats: [] }, []);
      else if (kind === REPORT.save) await readSaved(read, first, watcher);
      else if (kind === REPORT.question) send(Number(await options.stateKeeper?.isDue()));
      else throw errorOf(kind, first, await readText(read, second), signature);
    }
  } finally {
    watcher.end();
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
  const parts = request(signature, args, options);
  const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close").then(
    ([code, signal]) => (code === 0 ? undefined : `ended early, with ${signal ?? `status ${code}`}`),
    (error: unknown) => `could not be started: ${reasonOf(error)}`,
  );
  const read = readerOf(child.stdout);
  const fault = (how: string = "ended early"): Error => new ToolError("fault", `the native program ${how}`);
  const stop = async (error: unknown): Promise<never> => {
    if (!(error instanceof Ended)) child.kill("SIGKILL");
    child.stdout.destroy();
    const how = await exited;
    throw error instanceof Ended ? fault(how) : error;
  };
  // A program that stops reading has ended, which its exit reports.
  child.stdin.on("error", () => {});
  // Pieces that wait together are written at once, and Node writes under 2 GiB at a time.
  for (const part of parts)
    for (const piece of bytePieces(part))
      if (!child.stdin.write(piece)) await new Promise((done) => child.stdin.write("", done));
  const send = (number: number): void => void child.stdin.write(bytesIn(Float64Array.of(number)));
  const step = await readReports(read, send, signature, options).catch(stop);
  return {
    outputs: await readOutputs(read, signature).catch(stop),
    iterations: step < 0 ? undefined : step,
    repeat: (times) => {
      send(times);
      return readReports(read, send, signature, {}).catch(stop);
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
