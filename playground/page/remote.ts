/** A worker that answers requests one at a time, and is replaced if it does not let go of an abandoned one. */
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import type { Progress } from "../../src/runtime/host/arguments.js";
import type { FromWorker, Requests, ToWorker } from "../protocol.js";

export interface AskOptions {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** The worker failed, and the program is not to blame. The next request starts a new one. */
export class WorkerError extends Error {}

const NOT_LOADED = "The page's worker did not load. Check the connection, and that its server is still running.";

export class Remote {
  private readonly graceMs: number;
  private worker?: Worker;
  private idle: Promise<unknown> = Promise.resolve();

  /** `graceMs` is how long an abandoned request may go on: about what a new worker would cost. */
  constructor(graceMs: number) {
    this.graceMs = graceMs;
  }

  /**
   * Rejects with a CompileError for a fault of the program, with a WorkerError, or with the signal's reason as soon
   * as that aborts.
   */
  ask<Name extends keyof Requests>(
    name: Name,
    argument: Requests[Name][0],
    options: AskOptions = {},
  ): Promise<Requests[Name][1]> {
    const { signal } = options;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abandon = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", abandon);
      this.idle = this.idle
        .then(() => (signal?.aborted ? undefined : this.exchange({ name, argument }, options)))
        .then((answer) => resolve(answer as Requests[Name][1]), reject)
        .finally(() => signal?.removeEventListener("abort", abandon));
    });
  }

  close(): void {
    this.worker?.terminate();
    this.worker = undefined;
  }

  private exchange(request: ToWorker, { signal, onProgress }: AskOptions): Promise<unknown> {
    const worker = (this.worker ??= new Worker(new URL("worker.js", import.meta.url), { type: "module" }));
    let timer: number | undefined;
    let interrupt = (): void => {};
    return new Promise((resolve, reject) => {
      const replace = (message: string): void => {
        this.close();
        reject(new WorkerError(message));
      };
      interrupt = () => {
        worker.postMessage("abort" satisfies ToWorker);
        timer = window.setTimeout(() => replace("stopped"), this.graceMs);
      };
      signal?.addEventListener("abort", interrupt);
      worker.onerror = (event: Event) =>
        replace(event instanceof ErrorEvent ? `The page's worker failed: ${event.message}` : NOT_LOADED);
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if ("answer" in data) resolve(data.answer);
        else if ("diagnostics" in data) reject(new CompileError(...data.diagnostics));
        else if ("fault" in data) replace(`The page's worker failed: ${data.fault}`);
        else if (!signal?.aborted) onProgress?.(data.progress);
      };
      worker.postMessage(request);
    }).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", interrupt);
    });
  }
}

export type Workers = Readonly<Record<"compiler" | "cpu" | "gpu", Remote>>;

/** Each starts with its first request. A new GPU worker must test the device and compile its shaders again. */
export function newWorkers(): Workers {
  return { compiler: new Remote(1000), cpu: new Remote(100), gpu: new Remote(5000) };
}
