/** The commands that make something of a program. */
import { Option, type Command } from "commander";
import type { CompileCommand } from "../compile.js";
import { withSharedOptions, type Finish } from "./shared.js";

export function declareBuilding(program: Command, finish: Finish): void {
  withSharedOptions(program.command("compile", { isDefault: true }))
    .description("write FILE.wgsl, FILE.cpu.ts, FILE.gpu.ts and FILE.json (the default command)")
    .argument("<file...>", ".stc files")
    .option("-o, --output <dir>", "the folder to write to")
    .option("--check", "write nothing, and fail if the folder is stale")
    .option("--watch", "compile again whenever a file changes")
    .addOption(new Option("--emit <what>", "print the IR").choices(["ir", "optimised-ir"]))
    .action(async (paths: string[], options: CompileCommand) => {
      finish(await (await import("../compile.js")).compileCommand(paths, options));
    });
}
