/** The commands that time a program. */
import type { Command } from "commander";
import type { TimingCommand } from "../options.js";
import type { TuneCommand } from "../tune.js";
import { wholeNumber, withBackEndOptions, type Invocation } from "./shared.js";

function withInputs(command: Command): Command {
  return withBackEndOptions(command)
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "inputs to use; the rest are made up")
    .option("--size <XxY>", "the sizes of made-up arrays: one for all, or one for each size name");
}

export function declareTiming(program: Command, invocation: Invocation): void {
  withInputs(program.command("bench"))
    .description("time a kernel on the GPU or in native code, and compare its bandwidth with a copy's")
    .action(async (path: string, words: string[], options: TimingCommand) => {
      const { benchCommand } = await import("../bench.js");
      invocation.status = await benchCommand(path, words, options, invocation.report);
    });

  withInputs(program.command("tune"))
    .description("search for the fastest schedule on this GPU or processor, and save it")
    .option("-o, --output <file>", "the schedule file (default: NAME.schedule.json)")
    .option("--seconds <n>", "start no more candidates after this long", wholeNumber(0), 120)
    .action(async (path: string, words: string[], options: TuneCommand) => {
      const { tuneCommand } = await import("../tune.js");
      invocation.status = await tuneCommand(path, words, options, invocation.report);
    });
}
