/** Stops code that may never end. */
import { runInNewContext } from "node:vm";

export class TimedOut extends Error {}

/** Throws `TimedOut` if `work` takes longer than this many milliseconds. Without a limit it just runs. */
export function withTimeLimit<T>(milliseconds: number | undefined, work: () => T): T {
  try {
    return runInNewContext("work()", { work }, { timeout: milliseconds }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new TimedOut(`it did not end within ${Number(milliseconds) / 1000} s`);
  }
}
