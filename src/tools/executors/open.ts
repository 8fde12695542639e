/** Opens the executor that a command's options ask for. */
import { openGpu } from "../run/gpu.js";
import type { Executor } from "./executor.js";
import { gpuExecutor } from "./gpu.js";
import { nativeExecutor } from "./native.js";

export interface ExecutorOptions {
  readonly on?: Executor["kind"];
  readonly adapter?: string;
  readonly threads?: number;
}

/** Frees it when the work is done, so that nothing that still runs holds the command up. */
export async function withExecutor<T>(
  { adapter, threads, on = threads === undefined ? "gpu" : "native" }: ExecutorOptions,
  work: (executor: Executor) => Promise<T>,
): Promise<T> {
  const executor = on === "native" ? nativeExecutor(threads) : gpuExecutor(await openGpu(adapter));
  try {
    return await work(executor);
  } finally {
    executor.destroy();
  }
}
