// Interrupts, saves during a compilation, and output that cannot be written.
import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { BIN, Workspace } from "../support/command.js";

const kernel = (value: string): string => `@kernel function k(n::Int32 = 4)\n y = fill(${value}, n)\n return y\nend`;

let space: Workspace;

beforeEach(() => {
  space = new Workspace();
  space.put("k.stc", kernel("1.5"));
  space.env.CI = "";
});

describe("an interrupt", () => {
  /** The command gets the signal as it starts to write its first staged file. */
  function interruptWith(signal: string): void {
    space.preload(`const files = require("node:fs/promises"), { writeFile } = files;
      files.writeFile = (...args) => (process.kill(process.pid, "${signal}"), writeFile(...args));`);
  }

  beforeEach(() => {
    space.run("run k.stc --on cpu -o a");
    space.env.STENCILC_CACHE = "off";
  });

  test.each([
    ["run k.stc --on cpu -o new/out", "SIGINT"],
    ["run k.stc --on cpu -o new/out", "SIGTERM"],
    ["k.stc -o new/out", "SIGHUP"],
    ["audit k.stc --png -o new/out", "SIGINT"],
    ["diff a a --png -o new/out", "SIGINT"],
    ["playground -o new/out", "SIGINT"],
  ])("of `%s` by %s leaves no folder", (line, signal) => {
    interruptWith(signal);
    expect([space.run(line).signal, existsSync(space.at("new"))]).toEqual([signal, false]);
  });

  test("leaves an earlier run's files as they were", () => {
    const before = readFileSync(space.at("a/y.npy"));
    interruptWith("SIGINT");
    expect(space.run("run k.stc n=9 --on cpu --png -o a").signal).toBe("SIGINT");
    expect([readdirSync(space.at("a")), readFileSync(space.at("a/y.npy"))]).toEqual([["y.npy"], before]);
  });

  test("waits for a golden's update to finish", () => {
    space.preload(`const fs = require("node:fs"), { renameSync } = fs;
      fs.renameSync = (...args) => (process.kill(process.pid, "SIGINT"), renameSync(...args));`);
    expect(space.run("run k.stc --on cpu --golden g").signal).toBe("SIGINT");
    expect(readdirSync(space.at("g"))).toEqual(["golden.json", "y.npy"]);
  });

  test("that cannot be caught leaves a staging folder only until the next write", () => {
    interruptWith("SIGKILL");
    space.run("run k.stc --on cpu -o a");
    expect(readdirSync(space.at("a"))).toEqual([expect.stringMatching(/^\.stencilc-/), "y.npy"]);
    space.flags = [];
    space.run("run k.stc --on cpu -o a");
    expect(readdirSync(space.at("a"))).toEqual(["y.npy"]);
  });
});

describe("--watch sees a save that comes just after it has read", () => {
  const schedule = (workgroup: number): string =>
    JSON.stringify({ format: "stencilc-schedule", version: 1, target: "gpu", kernels: { k: { workgroup } } });

  test.each([
    ["the source", "k.stc", kernel("4321"), "4321"],
    ["an included file", "part.stc", "const c = 4321", "4321"],
    ["the schedule file", "s.json", schedule(16), "@workgroup_size(16"],
  ])("%s", async (_, name, saved, wanted) => {
    space.put("k.stc", `include("part.stc")\n${kernel("c")}`);
    space.put("part.stc", "const c = 1");
    space.put("s.json", schedule(32));
    space.preload(`const fs = require("node:fs"), { readFileSync } = fs;
      let isSaved = false;
      fs.readFileSync = (path, ...rest) => {
        const text = readFileSync(path, ...rest);
        if (path === "${name}" && !isSaved) fs.writeFileSync(path, ${JSON.stringify(saved)}), (isSaved = true);
        return text;
      };`);
    const { child, printed } = space.start("k.stc -o out --watch --schedule s.json");
    onTestFinished(() => void child.kill());
    await vi.waitFor(() => expect(printed.stderr).toBe("watching for changes\n".repeat(2)), 60_000);
    expect(readFileSync(space.at("out/k.wgsl"), "utf8")).toContain(wanted);
  });
});

describe("stdout", () => {
  test.each([
    "--version",
    "run --help",
    "k.stc -o out",
    "k.stc -o out --watch",
    "k.stc --emit ir",
    "run k.stc --on cpu",
    "run k.stc --on cpu --json",
    "audit k.stc",
    "diff a a",
    "playground -o out",
    "playground --port 0",
  ])("on a full disk fails `%s`", (line) => {
    if (line.startsWith("diff")) space.run("run k.stc --on cpu -o a");
    const full = openSync("/dev/full", "w");
    onTestFinished(() => closeSync(full));
    expect(space.run(line, full)).toMatchObject({
      status: 1,
      stderr: "error: cannot write to stdout: the disk is full\n",
    });
  });

  test("that takes only the start of the text fails the command", () => {
    const script = 'trap "" XFSZ; ulimit -f 1; "$0" "$1" run --help > help.txt';
    const { status, stderr } = spawnSync("sh", ["-c", script, process.execPath, BIN], {
      cwd: space.folder,
      encoding: "utf8",
    });
    expect([status, stderr]).toEqual([1, "error: cannot write to stdout: the file would be too large\n"]);
  });

  test("whose reader has left is no failure", async () => {
    const { child, printed, ended } = space.start("k.stc --emit ir");
    child.stdout.destroy();
    expect([await ended, printed.stderr]).toEqual([0, ""]);
  });
});
