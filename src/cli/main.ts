/** The command line. Each command's code loads only when it runs. */
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import packageText from "../../package.json?raw";
import type { CompileCommand } from "./compile.js";
import { EXIT, reportError } from "./errors.js";
import type { SharedOptions } from "./options.js";
import type { RunCommand } from "./run.js";
import type { VerifyCommand } from "./verify.js";

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least}.`);
  };
}

function withSharedOptions(command: Command): Command {
  return command
    .option("--kernel <name>", "the kernel, where the file has several")
    .option("-D, --define <name=expr>", "replace a constant", (word: string, earlier: string[] = []) => [
      ...earlier,
      word,
    ])
    .addOption(
      new Option("--fp-contract <mode>", "fuse products into sums, as @fma does").choices(["on", "off"]).default("off"),
    )
    .addOption(
      new Option("--arithmetic <lowering>", "how the WGSL does floats; relaxed is not exact")
        .choices(["auto", "guarded", "integer", "relaxed"])
        .default("auto"),
    )
    .option("--cells <XxY>", "cells that one GPU thread computes (default: 4x4)")
    .option("--workgroup <threads>", "threads in a workgroup (default: 64)", wholeNumber(1))
    .option(
      "--checkpoint-memory <MiB>",
      "for each loop that a derivative takes backward (default: 1024)",
      wholeNumber(0),
    )
    .option("--adapter <text>", "use the GPU whose name has this in it")
    .option("--json", "print the result as JSON");
}

/** Returns the exit status. */
export async function main(argv: readonly string[]): Promise<number> {
  let status: number = EXIT.done;
  // A reader such as `head` may close the pipe early.
  process.stdout.on("error", () => {});
  const program = new Command("stencilc")
    .description("Compiles array stencils to WGSL and to a TypeScript CPU reference that gives the same bits.")
    .usage("FILE... -o DIR | COMMAND [options]")
    .version((JSON.parse(packageText) as { version: string }).version)
    .addHelpText("after", "\nFor the options of compiling, see `stencilc compile --help`.")
    .exitOverride()
    .showHelpAfterError("(add --help for the options)");

  withSharedOptions(program.command("compile", { isDefault: true }))
    .description("write FILE.wgsl, FILE.cpu.ts, FILE.gpu.ts and FILE.json (the default command)")
    .argument("<file...>", ".stc files")
    .option("-o, --output <dir>", "the folder to write to")
    .option("--check", "write nothing, and fail if the folder is stale")
    .option("--watch", "compile again whenever a file changes")
    .addOption(new Option("--emit <what>", "print the IR").choices(["ir", "optimised-ir"]))
    .action(async (paths: string[], options: CompileCommand) => {
      status = await (await import("./compile.js")).compileCommand(paths, options);
    });

  withSharedOptions(program.command("run"))
    .description("run a kernel, and print each output's shape, range and SHA-256")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "a number, true, false or a .npy file for each parameter")
    .option("-o, --output <dir>", "write each output there as .npy")
    .addOption(new Option("--on <where>", "by default the GPU, or the CPU if there is none").choices(["gpu", "cpu"]))
    .option("--png", "draw each array output as well")
    .action(async (path: string, words: string[], options: RunCommand, command: Command) => {
      if (options.png && options.output === undefined) command.error("error: --png needs -o DIR");
      status = await (await import("./run.js")).runCommand(path, words, options);
    });

  withSharedOptions(program.command("verify"))
    .description("run on the GPU and the CPU, and compare the bits")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "inputs to use; the rest are drawn from the seed")
    .option("--repeat <n>", "how many runs (default: 12, or 1 if nothing is drawn)", wholeNumber(1))
    .option("--seed <n>", "the seed for drawn inputs", wholeNumber(0), 1)
    .action(async (path: string, words: string[], options: VerifyCommand) => {
      status = await (await import("./verify.js")).verifyCommand(path, words, options);
    });

  program
    .command("doctor")
    .description("test the GPU's arithmetic, and say which lowering each operation gets")
    .option("--adapter <text>", "use the GPU whose name has this in it")
    .option("--json", "print the result as JSON")
    .action(async (options: SharedOptions) => {
      status = await (await import("./doctor.js")).doctorCommand(options);
    });

  try {
    if (argv.length <= 2) program.help({ error: true });
    await program.parseAsync(argv);
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    return reportError(error, argv.includes("--json"));
  }
}
