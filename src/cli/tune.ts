/** `stencilc tune FILE [NAME=VALUE…] -o SCHEDULE`. */
import { counted } from "../diagnostics/diagnostic.js";
import { ToolError } from "../tools/errors.js";
import { withExecutor } from "../tools/executors/open.js";
import { withSource } from "../tools/run/signature.js";
import { showArguments } from "../tools/show.js";
import { savedKernels, saveSchedules } from "../tools/tune/schedule-file.js";
import { madeUpArguments, showTime } from "../tools/tune/trial.js";
import { showFields, tune } from "../tools/tune/tune.js";
import { buildCall } from "./call.js";
import type { TimingCommand } from "./options.js";
import type { Report } from "./report.js";

export interface TuneCommand extends TimingCommand {
  readonly output?: string;
  readonly seconds: number;
}

export async function tuneCommand(
  path: string,
  words: readonly string[],
  command: TuneCommand,
  report: Report,
): Promise<number> {
  if (command.arithmetic === "relaxed")
    throw new ToolError("usage", "`tune` checks each candidate's bits, and `relaxed` promises none");
  const { kernel, signature, given } = await buildCall(path, words, command, report);
  const file = command.output ?? `${kernel.built.stem}.schedule.json`;
  const { adapter, target, ...tuned } = await withExecutor(command, async (executor) => {
    const target = executor.kind === "gpu" ? (command.target ?? executor.target) : executor.target;
    // A file that cannot take the result is refused before the search, not after it.
    savedKernels(file, target);
    const args = madeUpArguments(executor, kernel.chosen.kernel, given, command.size);
    console.error(
      [signature.name, ...showArguments(args), executor.kind === "gpu" ? "on" : "as", executor.name].join(" "),
    );
    const found = await tune(executor, kernel, args, { target, seconds: command.seconds, log: console.error });
    return { adapter: executor.name, target, ...found };
  }).catch((error: unknown) => Promise.reject(withSource(error, signature)));

  const { schedule, candidates, seconds, wrong } = tuned;
  await saveSchedules(file, target, adapter, { [signature.name]: schedule });
  const times = `${showTime(1000 * seconds.after)}, from ${showTime(1000 * seconds.before)}`;
  return report.result({ ok: wrong.length === 0, file, adapter, ...tuned }, [
    `${signature.name}: ${times}, after ${counted(candidates, "candidate")}: ${showFields(schedule)}`,
    `compile with --schedule ${file}`,
  ]);
}
