/** A progress bar for long loops, on a terminal. */
import type { Progress } from "../runtime/host/arguments.js";

/** A run shorter than this shows no progress bar. */
const DELAY_MS = 500;

/** `hide` makes room for other text. The bar returns once that has paused. */
export async function withProgressBar<T>(
  work: (onProgress?: (progress: Progress) => void, hide?: () => void) => T | Promise<T>,
): Promise<T> {
  if (!process.stderr.isTTY) return work();
  const { default: bars } = await import("cli-progress");
  let started = Date.now();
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
  const hide = (): void => {
    bar?.stop();
    bar = undefined;
    started = Date.now();
  };
  try {
    return await work(onProgress, hide);
  } finally {
    bar?.stop();
  }
}
