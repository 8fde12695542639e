/** Runs a kernel's program for MPI under the user's launcher. codegen/mpi/library/main.c is the other end. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { hostArray } from "../../runtime/host/arguments.js";
import { npyPieces } from "../arrays/npy.js";
import { reasonOf, ToolError } from "../errors.js";
import { readOwnNpy, replaceFile } from "../long-runs/disk.js";
import { Stopped } from "../long-runs/keeper.js";
import { ArrayInFile } from "../run/in-file.js";
import type { Arguments, Output } from "../run/runners.js";
import type { Signature } from "../run/signature.js";
import { HOW_TO_GET_MPI, wordsOf } from "./compiler.js";
import { errorOf } from "./runner.js";

export interface Launch {
  readonly ranks: number;
  /** The program's own options, such as `--threads`. */
  readonly words?: readonly string[];
  /** Whether a signal asks the program to save its state first. */
  readonly savesState?: boolean;
  readonly environment?: NodeJS.ProcessEnv;
  readonly onPrint?: (text: string) => void;
  /** Gets the number of snapshots of each name, even if the call failed. */
  readonly onEnd?: (snapshots: Readonly<Record<string, number>>) => void;
}

/** By default Open MPI refuses more ranks than cores, and binds a rank's threads to one core. Versions 4 and 5 differ in these names. */
const OPEN_MPI_SETTINGS = {
  OMPI_MCA_rmaps_base_oversubscribe: "1",
  OMPI_MCA_hwloc_base_binding_policy: "none",
  PRTE_MCA_rmaps_default_mapping_policy: ":oversubscribe",
  PRTE_MCA_hwloc_default_binding_policy: "none",
};

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes each array that is not in a suitable file already. */
function argumentWords({ parameters }: Signature, args: Arguments, folder: string): string[] {
  return parameters.flatMap(({ name, type, rank }, k) => {
    const value = args.get(name);
    if (value === undefined) return [];
    if (rank === 0) return `${name}=${Object.is(value, -0) ? "-0.0" : String(value)}`;
    if (value instanceof ArrayInFile) return `${name}=${value.path}`;
    const path = join(folder, `${k}.npy`);
    replaceFile(path, npyPieces(type, hostArray(name, value, type, rank)), false);
    return `${name}=${path}`;
  });
}

/** Returns how the launcher ended, and any signal that this process got meanwhile. */
async function launch(words: readonly string[], options: Launch): Promise<[how: string, signal?: NodeJS.Signals]> {
  const { ranks, savesState, environment = process.env, onPrint = () => {} } = options;
  const [command = "mpiexec", ...own] = wordsOf(environment.MPIEXEC);
  // Ctrl+C must not reach the launcher, which would kill the ranks before they have saved.
  const child = spawn(command, [...own, "-n", String(ranks), ...words], {
    stdio: ["pipe", "pipe", "inherit"],
    detached: true,
    env: { ...OPEN_MPI_SETTINGS, ...environment },
  });
  child.stdout.setEncoding("utf8").on("data", onPrint);
  child.stdin.on("error", () => {});
  let received: NodeJS.Signals | undefined;
  const pass = (signal: NodeJS.Signals): void => {
    if (savesState && !received) child.stdin.write(Uint8Array.of(constants.signals[signal]));
    else if (!savesState || signal === "SIGINT") child.kill("SIGTERM");
    received ??= signal;
  };
  for (const signal of SIGNALS) process.on(signal, pass);
  try {
    const [code, signal] = await once(child, "close");
    return [signal ?? `status ${code}`, received];
  } catch (error) {
    throw new ToolError("fault", `cannot start \`${command}\`: ${reasonOf(error)}`, HOW_TO_GET_MPI);
  } finally {
    for (const signal of SIGNALS) process.off(signal, pass);
  }
}

export async function runOnRanks(
  program: string,
  signature: Signature,
  args: Arguments,
  options: Launch,
): Promise<Output[]> {
  const folder = mkdtempSync(join(tmpdir(), "stencilc-ranks-"));
  try {
    const words = [...argumentWords(signature, args, folder), ...(options.words ?? []), "--for-command", folder];
    const [how, signal] = await launch([program, ...words], options);
    const ending = join(folder, "ending");
    if (!existsSync(ending))
      throw signal
        ? new Stopped(signal, "the ranks were stopped")
        : new ToolError("fault", `the ranks ended early, and their launcher with ${how}`);
    const [numbers, snapshots, ...lines] = readFileSync(ending, "utf8").split("\n");
    const [status, site] = numbers.split(" ").map(Number);
    const message = lines.join("\n");
    options.onEnd?.(JSON.parse(snapshots) as Record<string, number>);
    const saver = [...SIGNALS, "SIGUSR1" as const].find((it) => status === 128 + constants.signals[it]);
    if (saver) throw new Stopped(signal ?? "SIGTERM", message);
    if (status !== 0) throw errorOf(status === 1 && site === 0 ? -1 : status, site, message, signature);
    return signature.outputs.map(({ name }) => ({ name, ...readOwnNpy(join(folder, `${name}.npy`)) }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
