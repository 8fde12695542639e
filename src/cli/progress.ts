/** A progress bar for long loops, on a terminal. */
import type { Progress } from "../runtime/host/arguments.js";

/** A run shorter than this shows no progress bar. */
const DELAY_MS = 500;

export async function withProgressBar<T>(
  work: (onProgress?: (progress: Progress) => void) => T | Promise<T>,
): Promise<T> {
  if (!process.stderr.isTTY) return work();
  const { default: bars } = await import("cli-progress");
  const started = Date.now();
  let bar: InstanceType<typeof bars.SingleBar> | undefined;
  const onProgress = ({ step, steps }: Progress): void => {
    if (!bar && Date.now() - started > DELAY_MS) {
      const format =
        steps === undefined
          ? "step {value}, {duration_formatted}"
          : "{bar} step {value} of {total}, {eta_formatted} left";
      bar = new bars.SingleBar({ format, clearOnComplete: true, linewrap: true }, bars.Presets.shades_classic);
      bar.start(steps ?? Infinity, step);
    }
    bar?.setTotal(steps ?? Infinity);
    bar?.update(step);
  };
  try {
    return await work(onProgress);
  } finally {
    bar?.stop();
  }
}
