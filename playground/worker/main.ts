/** The worker's entry point. The page starts one to compile, one for the CPU and one for the GPU. */
import { CompileError, diagnostic } from "../../src/diagnostics/diagnostic.js";
import type { CallOptions, Progress } from "../../src/runtime/host/arguments.js";
import type { FromWorker, Requests, ToWorker } from "../protocol.js";
import { check, hover, listings, names } from "./compiling.js";
import { tabulate } from "./formulas.js";
import { adapter, runOnCpu, runOnGpu, selfTest } from "./running.js";

type Service<Argument, Answer> = (argument: Argument, options: CallOptions) => Answer | Promise<Answer>;

const SERVICES: { [Name in keyof Requests]: Service<Requests[Name][0], Requests[Name][1]> } = {
  check,
  listings,
  hover,
  names,
  tabulate,
  runOnCpu,
  adapter,
  selfTest,
  runOnGpu,
};

const PROGRESS_EVERY_MS = 200;

function send(message: FromWorker): void {
  postMessage(message);
}

/** The compiler says all that is wrong with a source in a CompileError, so anything else from it is its own fault. */
function failureOf(request: keyof Requests, error: unknown): FromWorker {
  if (error instanceof CompileError) return { diagnostics: error.diagnostics };
  const message = error instanceof Error ? error.message : String(error);
  if (request === "check" || request === "listings") return { fault: message };
  return { diagnostics: [diagnostic("failure", message)] };
}

let current = new AbortController();

addEventListener("message", async ({ data }: MessageEvent<ToWorker>) => {
  if (data === "abort") return current.abort();
  current = new AbortController();
  let told = performance.now();
  const onProgress = (progress: Progress): void => {
    if (performance.now() - told < PROGRESS_EVERY_MS) return;
    told = performance.now();
    send({ progress });
  };
  try {
    const service = SERVICES[data.name] as Service<unknown, unknown>;
    send({ answer: await service(data.argument, { signal: current.signal, onProgress }) });
  } catch (error) {
    send(failureOf(data.name, error));
  }
});
