/** Builds C programs with the user's compiler, and keeps them in a cache folder. */
import { execFile } from "node:child_process";
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { C_FLAGS, C_FLAG_CHOICES, HOW_TO_GET_A_COMPILER } from "../../codegen/c/flags.js";
import { cacheFolder } from "../cache/location.js";
import { digest } from "../cache/store.js";
import { reasonOf, ToolError } from "../errors.js";
import { holdingInterrupts } from "../interrupts.js";

const run = promisify(execFile);

const MOST_PROGRAMS = 200;

/** A build folder that is this old, in milliseconds, was left by a command that was killed. */
const ABANDONED = 24 * 3600_000;

const HOW_TO_GET_ONE = `${HOW_TO_GET_A_COMPILER}\n\`stencilc run --on cpu\` needs no compiler and gives the same bits.`;

export const HOW_TO_GET_MPI =
  "Install Open MPI or MPICH, as with `apt install mpich libmpich-dev`, or name their commands in MPICC and MPIEXEC.";

/** There is no C compiler, or it cannot build the program. */
export class BuildError extends ToolError {
  constructor(reason: string, help: string) {
    super("fault", reason, help);
  }
}

export const wordsOf = (text: string = ""): string[] => text.split(/\s+/).filter(Boolean);

interface Compiler {
  readonly command: string;
  readonly flags: readonly string[];
  /** Its predefined macros, which tell its version and the processor's instructions. */
  readonly identity: string;
}

/** The compiler in `CC` or `MPICC`, with the first of the choices of flags that it takes, and then those in `CFLAGS`. */
async function findCompiler({ CC, MPICC, CFLAGS }: NodeJS.ProcessEnv, forRanks: boolean): Promise<Compiler> {
  const [command = forRanks ? "mpicc" : "cc", ...own] = wordsOf(forRanks ? MPICC : CC);
  const help = forRanks ? HOW_TO_GET_MPI : HOW_TO_GET_ONE;
  let problem = "";
  for (const choice of C_FLAG_CHOICES) {
    const flags = [...own, ...C_FLAGS, ...choice, ...wordsOf(CFLAGS)];
    const headers = [choice.includes("-fopenmp") ? "omp.h" : "stdio.h", ...(forRanks ? ["mpi.h"] : [])];
    const included = headers.flatMap((header) => ["-include", header]);
    try {
      const { stdout } = await run(command, [...flags, "-dM", "-E", ...included, "-x", "c", "/dev/null"]);
      return { command, flags, identity: stdout };
    } catch (error) {
      const { code, stderr } = error as { code?: unknown; stderr?: string };
      if (code === "ENOENT") throw new BuildError(`there is no C compiler \`${command}\``, help);
      problem = stderr?.trim() || String(error);
    }
  }
  throw new BuildError(`the C compiler \`${command}\` does not work: ${problem}`, help);
}

function removeOld(folder: string): void {
  const entries = readdirSync(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? [{ name, used: stats.mtimeMs }] : [];
  });
  const programs = entries.filter(({ name }) => /^[\da-f]{64}(\.so)?$/.test(name)).sort((a, b) => b.used - a.used);
  const abandoned = entries.filter(
    ({ name, used }) => /^building-\w{6,8}$/.test(name) && Date.now() - used > ABANDONED,
  );
  for (const { name } of [...programs.slice(MOST_PROGRAMS), ...abandoned])
    rmSync(join(folder, name), { recursive: true, force: true });
}

let temporaryFolder: string | undefined;

/** The cache's folder for programs. Where that is turned off or cannot be written, it is one that ends with this process. */
function folderFor(environment: NodeJS.ProcessEnv): string {
  const cache = cacheFolder(environment);
  try {
    if (cache !== undefined) {
      // Programs here are run, so other users must not be able to write them.
      mkdirSync(join(cache, "native"), { recursive: true, mode: 0o700 });
      accessSync(join(cache, "native"), constants.W_OK);
      return join(cache, "native");
    }
  } catch {
    // Each run then builds again.
  }
  if (temporaryFolder === undefined) {
    const made = (temporaryFolder = mkdtempSync(join(tmpdir(), "stencilc-native-")));
    process.once("exit", () => rmSync(made, { recursive: true, force: true }));
  }
  return temporaryFolder;
}

function buildError({ command }: Compiler, output: string): BuildError {
  const lines = output.trim().split("\n");
  return new BuildError(
    `\`${command}\` could not build the kernel: ${lines.find((line) => line.includes("error")) ?? lines[0]}`,
    "check CC and CFLAGS, or use --on cpu, which gives the same bits",
  );
}

/** The path of the program for this source. It gets that name only once it is whole, so builds need no lock. */
async function buildWith(compiler: Compiler, source: string, environment: NodeJS.ProcessEnv): Promise<string> {
  const folder = folderFor(environment);
  const path = join(folder, digest(JSON.stringify(compiler), source));
  if (existsSync(path)) {
    utimesSync(path, new Date(), new Date());
    return path;
  }
  await holdingInterrupts(async (signal) => {
    const scratch = mkdtempSync(join(folder, "building-"));
    try {
      const [file, program] = ["kernel.c", "kernel"].map((name) => join(scratch, name));
      writeFileSync(file, source);
      await run(compiler.command, [...compiler.flags, file, "-o", program, "-lm"], { maxBuffer: 2 ** 28, signal });
      // A crash of the machine must not leave the name without its contents.
      const written = await open(program);
      await written.sync().finally(() => written.close());
      renameSync(program, path);
    } catch (error) {
      throw buildError(
        compiler,
        ((error as { stderr?: string }).stderr || reasonOf(error)).replaceAll(`${scratch}/`, ""),
      );
    } finally {
      rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
    }
  });
  removeOld(folder);
  return path;
}

export async function buildProgram(source: string, environment: NodeJS.ProcessEnv = process.env): Promise<string> {
  return buildWith(await findCompiler(environment, false), source, environment);
}

export async function buildForRanks(source: string, environment: NodeJS.ProcessEnv = process.env): Promise<string> {
  return buildWith(await findCompiler(environment, true), source, environment);
}
