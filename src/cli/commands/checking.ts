/** The commands that run a program and look at its bits. */
import { Option, type Command } from "commander";
import type { SharedOptions } from "../options.js";
import type { RunCommand } from "../run.js";
import type { VerifyCommand } from "../verify.js";
import { wholeNumber, withSharedOptions, type Finish } from "./shared.js";

export function declareChecking(program: Command, finish: Finish): void {
  withSharedOptions(program.command("run"))
    .description("run a kernel, and print each output's shape, range and SHA-256")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "a number, true, false or a .npy file for each parameter")
    .option("-o, --output <dir>", "write each output there as .npy")
    .addOption(new Option("--on <where>", "by default the GPU, or the CPU if there is none").choices(["gpu", "cpu"]))
    .option("--png", "draw each array output as well")
    .action(async (path: string, words: string[], options: RunCommand, command: Command) => {
      if (options.png && options.output === undefined) command.error("error: --png needs -o DIR");
      finish(await (await import("../run.js")).runCommand(path, words, options));
    });

  withSharedOptions(program.command("verify"))
    .description("run on the GPU and the CPU, and compare the bits")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "inputs to use; the rest are drawn from the seed")
    .option("--repeat <n>", "how many runs (default: 12, or 1 if nothing is drawn)", wholeNumber(1))
    .option("--seed <n>", "the seed for drawn inputs", wholeNumber(0), 1)
    .action(async (path: string, words: string[], options: VerifyCommand) => {
      finish(await (await import("../verify.js")).verifyCommand(path, words, options));
    });

  program
    .command("doctor")
    .description("test the GPU's arithmetic, and say which lowering each operation gets")
    .option("--adapter <text>", "use the GPU whose name has this in it")
    .option("--json", "print the result as JSON")
    .action(async (options: SharedOptions) => {
      finish(await (await import("../doctor.js")).doctorCommand(options));
    });
}
