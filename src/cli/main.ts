/** The command line. Each command's code loads only when it runs. */
import { Command, CommanderError } from "commander";
import packageText from "../../package.json?raw";
import { declareBuilding } from "./commands/building.js";
import { declareChecking } from "./commands/checking.js";
import { declareTiming } from "./commands/timing.js";
import { EXIT, reportError } from "./errors.js";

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

  for (const declare of [declareBuilding, declareChecking, declareTiming])
    declare(program, (result) => (status = result));

  try {
    if (argv.length <= 2) program.help({ error: true });
    await program.parseAsync(argv);
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    return reportError(error, argv.includes("--json"));
  }
}
