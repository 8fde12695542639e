/** Builds C programs with the user's compiler, and keeps them in a cache folder. */
import { execFile } from "node:child_process";
import {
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
import { join } from "node:path";
import { promisify } from "node:util";
import { digest } from "../cache/store.js";
import { ToolError } from "../errors.js";

const run = promisify(execFile);

const FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"];

/** The fastest first. Apple's compiler has no OpenMP, and some compilers for Arm no `-march=native`. */
const CHOICES = [["-march=native", "-fopenmp"], ["-fopenmp"], ["-march=native"], []];

const MOST_PROGRAMS = 200;

/** A build folder that is this old, in milliseconds, was left by a command that was killed. */
const ABANDONED = 24 * 3600_000;

const HOW_TO_GET_ONE = [
  "install one, or name it in the variable CC:",
  "on Debian or Ubuntu: apt-get install gcc libc6-dev; on Fedora: dnf install gcc",
  "on macOS: xcode-select --install; on Windows, use WSL; with conda: conda install c-compiler",
  "`stencilc run --on cpu` needs no compiler and gives the same bits.",
].join("\n");

/** There is no C compiler, or it cannot build the program. */
export class BuildError extends ToolError {
  constructor(reason: string, help: string) {
    super("fault", reason, help);
  }
}

const wordsOf = (text: string = ""): string[] => text.split(/\s+/).filter(Boolean);

interface Compiler {
  readonly command: string;
  readonly flags: readonly string[];
  /** Its predefined macros, which tell its version and the processor's instructions. */
  readonly identity: string;
}

/** The compiler in `CC`, with the first of the choices of flags that it takes, and then those in `CFLAGS`. */
async function findCompiler({ CC, CFLAGS }: NodeJS.ProcessEnv): Promise<Compiler> {
  const [command = "cc", ...own] = wordsOf(CC);
  let problem = "";
  for (const choice of CHOICES) {
    const flags = [...own, ...FLAGS, ...choice, ...wordsOf(CFLAGS)];
    const header = choice.includes("-fopenmp") ? "omp.h" : "stdio.h";
    try {
      const { stdout } = await run(command, [...flags, "-dM", "-E", "-include", header, "-x", "c", "/dev/null"]);
      return { command, flags, identity: stdout };
    } catch (error) {
      const { code, stderr } = error as { code?: unknown; stderr?: string };
      if (code === "ENOENT") throw new BuildError(`there is no C compiler \`${command}\``, HOW_TO_GET_ONE);
      problem = stderr?.trim() || String(error);
    }
  }
  throw new BuildError(`the C compiler \`${command}\` does not work: ${problem}`, HOW_TO_GET_ONE);
}

function removeOld(folder: string): void {
  const entries = readdirSync(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? [{ name, used: stats.mtimeMs }] : [];
  });
  const programs = entries.filter(({ name }) => /^[\da-f]{64}$/.test(name)).sort((a, b) => b.used - a.used);
  const abandoned = entries.filter(({ name, used }) => /^building-\w{6}$/.test(name) && Date.now() - used > ABANDONED);
  for (const { name } of [...programs.slice(MOST_PROGRAMS), ...abandoned])
    rmSync(join(folder, name), { recursive: true, force: true });
}

/** The path of the program for this source. It gets its name in `folder` only once it is whole, so builds need no lock. */
export async function buildProgram(
  source: string,
  folder: string,
  environment: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  const { command, flags, identity } = await findCompiler(environment);
  const path = join(folder, digest(JSON.stringify([command, flags, identity]), source));
  if (existsSync(path)) {
    utimesSync(path, new Date(), new Date());
    return path;
  }
  // Programs here are run, so other users must not be able to write them.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(folder, "building-"));
  try {
    const [file, program] = ["kernel.c", "kernel"].map((name) => join(scratch, name));
    writeFileSync(file, source);
    await run(command, [...flags, file, "-o", program, "-lm"], { maxBuffer: 2 ** 28 }).catch(
      (error: Error & { stderr?: string }) => {
        const lines = (error.stderr || error.message).replaceAll(`${scratch}/`, "").trim().split("\n");
        const first = lines.find((line) => line.includes("error")) ?? lines[0];
        throw new BuildError(
          `\`${command}\` could not build the kernel: ${first}`,
          "check CC and CFLAGS, or use --on cpu, which gives the same bits",
        );
      },
    );
    renameSync(program, path);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  removeOld(folder);
  return path;
}
