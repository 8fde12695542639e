/** The commands that make something of a program. */
import { Option, type Command } from "commander";
import type { CompileCommand } from "../compile.js";
import type { PlaygroundCommand } from "../playground.js";
import { wholeNumber, withSharedOptions, type Invocation } from "./shared.js";

export function declareBuilding(program: Command, invocation: Invocation): void {
  withSharedOptions(program.command("compile", { isDefault: true }))
    .description("write FILE.wgsl, FILE.cpu.ts, FILE.gpu.ts and FILE.json (the default command)")
    .argument("<file...>", ".stc files")
    .option("-o, --output <dir>", "the folder to write to")
    .option("--check", "write nothing, and fail if the folder is stale")
    .option("--watch", "compile again whenever a file changes")
    .option("--emit <what>", "print ir, optimised-ir, plan, schedule, or the state after any pass")
    .action(async (paths: string[], options: CompileCommand) => {
      const { compileCommand } = await import("../compile.js");
      invocation.status = await compileCommand(paths, options, invocation.report);
    });

  program
    .command("playground")
    .description("try the language in a browser, on a page that only this machine can reach")
    .addOption(new Option("--port <n>", "the port (default: 7878, or any that is free)").argParser(wholeNumber(0)))
    .addOption(new Option("-o, --output <dir>", "write the page there as static files instead").conflicts("port"))
    .action(async (options: PlaygroundCommand) => {
      const { playgroundCommand } = await import("../playground.js");
      invocation.status = await playgroundCommand(options);
    });
}
