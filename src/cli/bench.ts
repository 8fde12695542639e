/** `stencilc bench FILE [NAME=VALUE…]`. */
import { counted } from "../diagnostics/diagnostic.js";
import { withExecutor } from "../tools/executors/open.js";
import { withSource } from "../tools/run/signature.js";
import { showArguments } from "../tools/show.js";
import { timeKernel } from "../tools/tune/bench.js";
import { madeUpArguments, showTime } from "../tools/tune/trial.js";
import { buildCall } from "./call.js";
import type { TimingCommand } from "./options.js";
import type { Report } from "./report.js";

function showBytes(bytes: number): string {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export async function benchCommand(
  path: string,
  words: readonly string[],
  command: TimingCommand,
  report: Report,
): Promise<number> {
  const { kernel, signature, given } = await buildCall(path, words, command, report);
  return withExecutor(command, async (executor) => {
    const args = madeUpArguments(executor, kernel.chosen.kernel, given, command.size);
    const timing = await timeKernel(executor, kernel, args);
    const { callSeconds, steps, stepSeconds = 0, bytes, bandwidth, copyBandwidth, share } = timing;
    return report.result({ ok: true, kernel: signature.name, adapter: executor.name, ...timing }, [
      [signature.name, ...showArguments(args), executor.kind === "gpu" ? "on" : "as", executor.name].join(" "),
      `a call      ${showTime(1000 * callSeconds)}`,
      ...(steps ? [`a step      ${showTime(1000 * stepSeconds)}, over ${counted(steps, "step")}`] : []),
      `must move   ${showBytes(bytes)} a ${steps ? "step" : "call"}`,
      `bandwidth   ${showBytes(bandwidth)}/s, which is ${Math.round(100 * share)}% of a copy kernel's ${showBytes(copyBandwidth)}/s`,
    ]);
  }).catch((error: unknown) => Promise.reject(withSource(error, signature)));
}
