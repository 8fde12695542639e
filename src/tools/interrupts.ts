/** Lets work on files reach a clean state before Ctrl+C ends the process. */
import { setImmediate as nextTurn } from "node:timers/promises";

const ENDING_SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Holds back the signals that end the process until `work` settles, and then raises the one that arrived.
 * `interrupted` tells the work to give up early.
 */
export async function holdingInterrupts<T>(work: (interrupted: AbortSignal) => T | Promise<T>): Promise<T> {
  const controller = new AbortController();
  const hold = (signal: NodeJS.Signals): void => controller.abort(signal);
  for (const signal of ENDING_SIGNALS) process.on(signal, hold);
  try {
    return await work(controller.signal);
  } finally {
    // Node delivers signals when it polls for events, and only two turns are sure to have a poll between them.
    await nextTurn();
    await nextTurn();
    for (const signal of ENDING_SIGNALS) process.off(signal, hold);
    if (controller.signal.aborted) process.kill(process.pid, controller.signal.reason as NodeJS.Signals);
  }
}
