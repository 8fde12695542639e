/** The commands that run a program and look at its bits. */
import { resolve } from "node:path";
import { InvalidArgumentError, Option, type Command } from "commander";
import type { AuditCommand } from "../audit.js";
import type { DiffCommand } from "../diff.js";
import type { DoctorCommand } from "../doctor.js";
import type { RunCommand } from "../run.js";
import type { VerifyCommand } from "../verify.js";
import { wholeNumber, withBackEndOptions, withSharedOptions, withThreads, type Invocation } from "./shared.js";

const GPU_OPTIONS = ["arithmetic", "adapter", "target", "cells", "workgroup"];

function digitCount(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) > 0 && Number(text) <= 16) return Number(text);
  throw new InvalidArgumentError("Expected a number above 0 and up to 16.");
}

const SECONDS_IN: Readonly<Record<string, number>> = { ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600 };

function seconds(text: string): number {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+) ?(ms|s|sec|m|min|h)$/.exec(text.trim().toLowerCase()) ?? [];
  if (number) return Number(number) * SECONDS_IN[unit];
  throw new InvalidArgumentError("Expected a time with its unit, such as 500ms, 30s, 10m or 1.5h.");
}

function longRunProblem({ state, every, format, output }: RunCommand): string | undefined {
  if (state === "") return "--state needs a folder";
  if (every !== undefined && state === undefined) return "--every needs --state DIR";
  return format === "nc" && output === undefined ? "--format nc needs -o DIR" : undefined;
}

const MOST_RANKS = 1024;

function ranksProblem({ ranks, on = "native", adapter }: RunCommand): string | undefined {
  if (ranks !== undefined && ranks > MOST_RANKS)
    return `--ranks takes at most ${MOST_RANKS}; for a cluster, use --for mpi`;
  return ranks !== undefined && (on !== "native" || adapter !== undefined)
    ? "--ranks is only for --on native"
    : undefined;
}

function requireFolderForPictures({ png, output }: Pick<RunCommand, "png" | "output">, command: Command): void {
  if (png && output === undefined) command.error("error: --png needs -o DIR");
}

function goldenProblem({ golden, update, output, arithmetic }: RunCommand): string | undefined {
  if (golden === undefined) return update ? "--update needs --golden DIR" : undefined;
  if (golden === "") return "--golden needs a folder";
  if (output !== undefined && resolve(output) === resolve(golden))
    return "-o would overwrite the golden; choose another folder";
  return update && arithmetic === "relaxed"
    ? "a golden from `--arithmetic relaxed` would hold on no other device"
    : undefined;
}

export function declareChecking(program: Command, invocation: Invocation): void {
  withThreads(withSharedOptions(program.command("run")))
    .description("run a kernel, and print each output's shape, range and SHA-256")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "a number, true, false or an array file for each parameter")
    .option("-o, --output <dir>", "write the outputs there, and each @save as it happens")
    .addOption(
      new Option("--on <where>", "by default a graphics card, or else native code").choices(["gpu", "native", "cpu"]),
    )
    .addOption(
      new Option("--format <format>", "a .npy file for each array, or one NetCDF file (default: npy)").choices([
        "npy",
        "nc",
      ]),
    )
    .option("--ranks <n>", "run native code on this many MPI ranks", wholeNumber(1))
    .option("--png", "draw each array output and snapshot as well")
    .option("--state <dir>", "save the run's state there, and resume from it")
    .option("--every <time>", "how often to save the state, such as 30s, 10m or 1h (default: 5m)", seconds)
    .option("--golden <dir>", "compare the outputs with the golden there; outside CI, write it if it is missing")
    .option("--update", "write the outputs as the golden")
    .action(async (path: string, words: string[], options: RunCommand, command: Command) => {
      const problem = goldenProblem(options) ?? longRunProblem(options) ?? ranksProblem(options);
      if (problem) command.error(`error: ${problem}`);
      requireFolderForPictures(options, command);
      const concernsGpu = GPU_OPTIONS.some((name) => command.getOptionValueSource(name) === "cli");
      const { runCommand } = await import("../run.js");
      invocation.status = await runCommand(
        path,
        words,
        { ...options, concernsGpu },
        invocation.report,
        invocation.build,
      );
    });

  withBackEndOptions(program.command("verify"))
    .description("compare the bits of the GPU or of native code with the reference's")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "inputs to use; the rest are drawn from the seed")
    .option("--repeat <n>", "how many runs (default: 12, or 1 if nothing is drawn)", wholeNumber(1))
    .option("--seed <n>", "the seed for drawn inputs", wholeNumber(0), 1)
    .action(async (path: string, words: string[], options: VerifyCommand) => {
      const { verifyCommand } = await import("../verify.js");
      invocation.status = await verifyCommand(path, words, options, invocation.report);
    });

  withSharedOptions(program.command("audit"))
    .description("count each output's correct digits, and find the expressions that lose them or make a NaN")
    .argument("<file>", "a .stc file")
    .argument("[name=value...]", "a number, true, false or an array file for each parameter")
    .option("--digits <n>", "the correct digits that are wanted (default: two thirds of the type's)", digitCount)
    .option("--seed <n>", "draw the inputs that are not given from this seed", wholeNumber(0))
    .option("--png", "map the error of each array output")
    .option("-o, --output <dir>", "the folder for the maps")
    .action(async (path: string, words: string[], options: AuditCommand, command: Command) => {
      requireFolderForPictures(options, command);
      const { auditCommand } = await import("../audit.js");
      invocation.status = await auditCommand(path, words, options, invocation.report);
    });

  program
    .command("diff")
    .description("count and locate the differences between two arrays, in ULPs")
    .argument("<a>", "a .npy file, or a folder of them")
    .argument("<b>", "another")
    .option("--ulp <n>", "accept gaps of up to this many units in the last place", wholeNumber(0))
    .option("--png", "map the gaps of each array")
    .option("-o, --output <dir>", "the folder for the maps")
    .option("--json", "print the result as JSON")
    .action(async (a: string, b: string, options: DiffCommand, command: Command) => {
      requireFolderForPictures(options, command);
      const { diffCommand } = await import("../diff.js");
      invocation.status = await diffCommand([a, b], options, invocation.report);
    });

  program
    .command("doctor")
    .description("test the GPU's arithmetic, and say which lowering each operation gets")
    .option("--full [examples...]", "also check the bits and times of the examples, and write a report to send")
    .option("-o, --output <dir>", "the folder for that report (default: this one)")
    .option("--adapter <text>", "use the GPU whose name has this in it")
    .option("--json", "print the result as JSON")
    .action(async (options: DoctorCommand, command: Command) => {
      if (options.output !== undefined && !options.full) command.error("error: -o needs --full");
      const { doctorCommand } = await import("../doctor.js");
      invocation.status = await doctorCommand(options, invocation.report);
    });
}
