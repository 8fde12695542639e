/** The commands that make something of a program. */
import { InvalidArgumentError, Option, type Command } from "commander";
import type { CompileCommand } from "../compile.js";
import type { SharedOptions } from "../options.js";
import type { PlaygroundCommand } from "../playground.js";
import { wholeNumber, withSharedOptions, withSourceOptions, type Invocation } from "./shared.js";

const OUTPUTS = ["web", "js", "c", "python", "julia", "mpi"];

function outputList(text: string, earlier: string[] = []): string[] {
  const words = text
    .trim()
    .toLowerCase()
    .split(/[\s,]+/);
  if (words.every((word) => OUTPUTS.includes(word))) return [...earlier, ...words];
  throw new InvalidArgumentError(`Expected some of ${OUTPUTS.join(", ")}, with commas between.`);
}

export function declareBuilding(program: Command, invocation: Invocation): void {
  withSharedOptions(program.command("compile", { isDefault: true }))
    .description(
      "write WGSL and TypeScript, or JavaScript, C, Python, Julia or a program for MPI (the default command)",
    )
    .argument("<file...>", ".stc files")
    .option("-o, --output <dir>", "the folder to write to")
    .option("--for <list>", `some of ${OUTPUTS.join(", ")}, with commas between (default: web)`, outputList)
    .option("--check", "write nothing, and fail if the folder is stale")
    .option("--watch", "compile again whenever a file changes")
    .option("--emit <what>", "print ir, optimised-ir, plan, schedule, mpi, or the state after any pass")
    .action(async (paths: string[], options: CompileCommand) => {
      const { compileCommand } = await import("../compile.js");
      invocation.status = await compileCommand(paths, options, invocation.report);
    });

  withSourceOptions(program.command("check"))
    .description("print the errors and warnings of files, which need not have a kernel")
    .argument("<file...>", ".stc files")
    .option("--json", "print the result as JSON")
    .action(async (paths: string[], options: SharedOptions) => {
      const { checkCommand } = await import("../check.js");
      invocation.status = await checkCommand(paths, options, invocation.report);
    });

  program
    .command("lsp")
    .description("serve an editor, by the Language Server Protocol")
    .option("--stdio", "talk over stdin and stdout, which is the default")
    .addOption(new Option("--clientProcessId <pid>", "end when this process does").hideHelp())
    .action(async () => {
      const { serveEditor } = await import("../../tools/lsp/server.js");
      serveEditor();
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
