/** The command line. Each command's code loads only when it runs. */
import { Command, CommanderError } from "commander";
import packageText from "../../package.json?raw";
import { declareBuilding } from "./commands/building.js";
import { declareChecking } from "./commands/checking.js";
import type { Invocation } from "./commands/shared.js";
import { declareTiming } from "./commands/timing.js";
import { EXIT, Report } from "./report.js";
import { print } from "./stdout.js";

async function parseAndRun(argv: readonly string[], invocation: Invocation): Promise<number> {
  let helpOrVersion = "";
  const program = new Command("stencilc")
    .description("Compiles array stencils to WGSL, to C and to a TypeScript reference, which all give the same bits.")
    .usage("FILE... -o DIR | COMMAND [options]")
    .version((JSON.parse(packageText) as { version: string }).version)
    .addHelpText("after", "\nFor the options of compiling, see `stencilc compile --help`.")
    .configureOutput({ writeOut: (text) => (helpOrVersion += text) })
    .exitOverride()
    .showHelpAfterError("(add --help for the options)");
  for (const declare of [declareBuilding, declareChecking, declareTiming]) declare(program, invocation);

  try {
    if (argv.length <= 2) program.help({ error: true });
    await program.parseAsync(argv);
    return invocation.status;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (helpOrVersion) await print(helpOrVersion.trimEnd());
    return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  }
}

/** Returns the exit status. `build` identifies this build of the compiler, and without it nothing is cached. */
export function main(argv: readonly string[], build?: string): Promise<number> {
  // `print` handles a failed write. The stream raises it as an event too, which would end the process if unheard.
  process.stdout.on("error", () => {});
  const report = new Report(argv.includes("--json"));
  return parseAndRun(argv, { report, build, status: EXIT.done }).catch((error: unknown) => report.error(error));
}
