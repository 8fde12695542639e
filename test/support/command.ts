// Runs the built command in a process of its own, with no GPU driver.
import { spawn, spawnSync, type ChildProcessWithoutNullStreams, type SpawnSyncReturns } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { environmentFor } from "../../scripts/stacks.js";
import { scratch } from "./harness.js";

export const BIN = resolve("bin/stencilc.js");

const NO_GPU = { driver: "/nonexistent.json" };

/** Valid, but its line 8 reads an array that the call on line 7 has not updated. */
export const LOST_UPDATE = `function step!(A, B)
    A .+= B
    return sum(A)
end
@kernel function k(n::Int32 = 3)
    A = ones(n)
    err = step!(A, A)
    C = 2 .* A
    return C, err
end`;

/** Runs it from the project's root. */
export function command(...words: string[]): { status: number | null; stdout: string; stderr: string } {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...words], {
    encoding: "utf8",
    env: environmentFor(NO_GPU),
  });
  return { status, stdout, stderr };
}

export interface Started {
  readonly child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  readonly printed: { stdout: string; stderr: string };
  /** The exit status, or the signal that ended it. */
  readonly ended: Promise<number | string>;
}

/** A working folder, with a cache of its own in `cache`. */
export class Workspace {
  readonly folder: string = scratch();
  readonly env: NodeJS.ProcessEnv = { ...environmentFor(NO_GPU), STENCILC_CACHE: this.at("cache") };
  /** Node's own options. */
  flags: string[] = [];

  at(name: string): string {
    return join(this.folder, name);
  }

  put(name: string, contents: string | Uint8Array): void {
    mkdirSync(dirname(this.at(name)), { recursive: true });
    writeFileSync(this.at(name), contents);
  }

  /** Has each later command run this CommonJS code first. */
  preload(code: string): void {
    this.put("preload.cjs", `${code}\nrequire("node:module").syncBuiltinESMExports();`);
    this.flags = ["--require", this.at("preload.cjs")];
  }

  run(line: string, stdout: number | "pipe" = "pipe"): SpawnSyncReturns<string> {
    const options = { cwd: this.folder, env: this.env, encoding: "utf8", timeout: 120_000 } as const;
    return spawnSync(process.execPath, [...this.flags, BIN, ...line.split(" ")], {
      ...options,
      stdio: ["ignore", stdout, "pipe"],
    });
  }

  start(line: string): Started {
    const child = spawn(process.execPath, [...this.flags, BIN, ...line.split(" ")], {
      cwd: this.folder,
      env: this.env,
    });
    const printed = { stdout: "", stderr: "" };
    child.stdout.on("data", (text) => (printed.stdout += text));
    child.stderr.on("data", (text) => (printed.stderr += text));
    const ended = new Promise<number | string>((done) =>
      child.on("close", (status, signal) => done(status ?? String(signal))),
    );
    return { child, printed, ended };
  }
}
