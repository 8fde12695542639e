/** What the declarations of the commands share. */
import { InvalidArgumentError, Option, type Command } from "commander";
import type { Report } from "../report.js";

/** One use of the command line. */
export interface Invocation {
  readonly report: Report;
  /** Identifies this build of the compiler, for the cache. */
  readonly build?: string;
  /** The command that runs sets the exit status. */
  status: number;
}

const MOST_THREADS = 1024;

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least}.`);
  };
}

/** The options that change what a source means. */
export function withSourceOptions(command: Command): Command {
  return command
    .option("--kernel <name>", "the kernel, where the file has several")
    .option("-D, --define <name=expr>", "replace a constant", (word: string, earlier: string[] = []) => [
      ...earlier,
      word,
    ])
    .addOption(
      new Option("--fp-contract <mode>", "fuse products into sums, as @fma does").choices(["on", "off"]).default("off"),
    );
}

export function withSharedOptions(command: Command): Command {
  return withSourceOptions(command)
    .addOption(
      new Option("--arithmetic <lowering>", "how the WGSL does floats; relaxed is not exact")
        .choices(["auto", "fused", "guarded", "integer", "relaxed"])
        .default("auto"),
    )
    .addOption(new Option("--target <kind>", "schedule for this kind of adapter alone").choices(["gpu", "software"]))
    .option("--schedule <file>", "a schedule file from `stencilc tune`")
    .option("--cells <XxY>", "cells that one GPU thread computes")
    .option("--workgroup <XxY>", "threads in a workgroup, or its shape")
    .option(
      "--checkpoint-memory <MiB>",
      "for each loop that a derivative takes backward (default: 1024)",
      wholeNumber(0),
    )
    .option("--adapter <text>", "use the GPU whose name has this in it")
    .option("--json", "print the result as JSON");
}

export function withThreads(command: Command): Command {
  return command.option("--threads <n>", "threads for native code (default: one for each core)", (text: string) => {
    const threads = wholeNumber(1)(text);
    if (threads <= MOST_THREADS) return threads;
    throw new InvalidArgumentError(`Expected at most ${MOST_THREADS}.`);
  });
}

/** For the commands that compare a back end with the reference, or time it. */
export function withBackEndOptions(command: Command): Command {
  const on = new Option("--on <where>", "by default the GPU").choices(["gpu", "native"]);
  return withThreads(withSharedOptions(command).addOption(on));
}
