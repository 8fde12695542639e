// Goldens: the stored format, interrupted updates, `run --golden`, and the matcher.
import { spawnSync } from "node:child_process";
import fs, {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { readGolden, writeGolden } from "../../src/tools/golden/store.js";
import { checkGolden } from "../../src/tools/golden/check.js";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { command } from "../support/command.js";
import { floats, scratch, STACKS } from "../support/harness.js";

/** Written by version 1 of the format. Every later release must open it, so it is never updated. */
const [FIXTURE, PROGRAM] = ["test/goldens/version-1", "test/goldens/every-type.stc"];

let folder;
const at = (...names) => join(folder, ...names);
const output = (name, ...data) => ({ name, bytes: encodeNpy("Float32", floats(data)) });
const contents = (path) => readGolden(path)?.outputs.map(({ name, bytes }) => ({ name, bytes }));
const run = (...words) => command("run", PROGRAM, "--on", "cpu", ...words);

beforeEach(() => {
  folder = scratch();
  vi.stubEnv("CI", "");
});

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe("the stored format", () => {
  test("a golden of version 1 opens, and is what this release writes but for the numerics version", async () => {
    expect(await run("n=5", "--golden", FIXTURE)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("7 outputs have the bits"),
    });
    await run("n=5", "--golden", folder, "--update");
    const files = (path) => readdirSync(path).map((name) => [name, readFileSync(join(path, name), "latin1")]);
    const withNumerics = ([name, text]) => [name, text.replace('"version": 1,\n', '$&  "numerics": 1,\n')];
    expect(files(folder)).toEqual(files(FIXTURE).map(withNumerics));
  });

  test("a mismatch names the golden's numerics version if that is another, and the version alone fails nothing", () => {
    writeGolden(folder, [output("a", 1)]);
    expect(checkGolden(folder, [output("a", 2)], "none").lines.join()).not.toContain("numerics");
    writeFileSync(at("golden.json"), readFileSync(at("golden.json"), "utf8").replace('"numerics": 1', '"numerics": 2'));
    expect(checkGolden(folder, [output("a", 1)], "none").status).toBe("matched");
    expect(checkGolden(folder, [output("a", 2)], "none").lines.at(-1)).toBe(
      "note: the golden was made with numerics version 2, and this stencilc has 1",
    );
  });

  test("a golden made on the CPU holds on a GPU", () => {
    const words = ["bin/stencilc.js", "run", PROGRAM, "n=5", "--on", "gpu", "--golden", FIXTURE, "--json"];
    const { stdout } = spawnSync(process.execPath, words, { encoding: "utf8", env: environmentFor(STACKS[1]) });
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, on: "gpu", golden: { status: "matched" } });
  });

  test("an index that git has given other line ends, or an editor a byte-order mark, still opens", () => {
    cpSync(FIXTURE, folder, { recursive: true });
    writeFileSync(at("golden.json"), `\uFEFF${readFileSync(at("golden.json"), "utf8").replaceAll("\n", "\r\n")}`);
    expect(contents(folder)).toEqual(contents(FIXTURE));
  });

  test.each([
    [(text) => text.replace('"version": 1', '"version": 2'), "has version 2, and this stencilc knows only version 1"],
    [(text) => text.slice(0, 40), "is not valid JSON"],
    [() => '{ "name": "mine" }', "is not the index of a golden"],
    [() => "null", "is not the index of a golden"],
    [(text) => text.replace('"file": "', '"file": "../'), "is damaged"],
  ])("a bad index is refused, and not replaced (%#)", async (change, message) => {
    cpSync(FIXTURE, folder, { recursive: true });
    const text = change(readFileSync(at("golden.json"), "utf8"));
    writeFileSync(at("golden.json"), text);
    for (const more of [[], ["--update"]])
      expect(await run("--golden", folder, ...more)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(message),
      });
    expect(readFileSync(at("golden.json"), "utf8")).toBe(text);
  });

  test("a file that is missing or changed is reported, and an update mends it", () => {
    const outputs = [output("a", 1), output("b", 2)];
    writeGolden(folder, outputs);
    rmSync(at("b.npy"));
    expect(() => readGolden(folder)).toThrow(/b.npy is missing/);
    writeFileSync(at("a.npy"), output("a", 3).bytes);
    expect(() => readGolden(folder)).toThrow(/a.npy differs from what golden.json says/);
    expect([checkGolden(folder, outputs, "all").status, contents(folder)]).toEqual(["updated", outputs]);
  });

  test("names stay inside the folder, and apart on a disk that ignores case", () => {
    const outputs = ["T", "t", "../x", "∇H̄"].map((name, k) => output(name, k));
    writeGolden(at("g"), outputs);
    expect(readdirSync(at("g")).sort()).toEqual(["T.npy", "_._x.npy", "golden.json", "t-2.npy", "∇H̄.npy"]);
    expect([readdirSync(folder), contents(at("g"))]).toEqual([["g"], outputs]);
  });

  test("an update deletes the outputs that are gone, and touches nothing else", () => {
    writeGolden(folder, [output("a", 1), output("b", 2)]);
    for (const name of ["notes.txt", "c.npy"]) writeFileSync(at(name), "mine");
    expect(() => writeGolden(folder, [output("c", 3)])).toThrow(/c.npy is in the way/);
    writeGolden(folder, [output("a", 4)]);
    expect(readdirSync(folder).sort()).toEqual(["a.npy", "c.npy", "golden.json", "notes.txt"]);
    expect(readFileSync(at("c.npy"), "utf8")).toBe("mine");
  });
});

describe("an update that stops", () => {
  /** Lets `calls` changes to the disk through, and none after them. Says whether that stopped the update. */
  function interrupted(path, outputs, calls) {
    let left = calls;
    for (const name of ["writeFileSync", "renameSync", "rmSync", "mkdirSync"]) {
      const real = fs[name];
      vi.spyOn(fs, name).mockImplementation((...args) => {
        if (left-- > 0) return name === "writeFileSync" ? real(args[0], args[1]) : real(...args);
        if (left === -1 && name === "writeFileSync") real(args[0], args[1].slice(0, 9));
        throw new Error("the power is off");
      });
    }
    try {
      writeGolden(path, outputs);
    } catch (error) {
      expect(error.message).toContain("the power is off");
    }
    vi.restoreAllMocks();
    return left < 0;
  }

  const [OLD, NEW, THIRD] = [
    [output("a", 1), output("b", 2), output("gone", 3)],
    [output("a", 2), output("b", 1), output("added", 5)],
    [output("a", 6), output("added", 7)],
  ];

  test.each([
    ["over a golden", OLD],
    ["in an empty folder", undefined],
  ])("at any point %s leaves the old state, up to the rename of the index", (_, old) => {
    const states = [];
    for (let [calls, stopped] = [0, true]; stopped; calls++) {
      const path = at(String(calls));
      if (old) writeGolden(path, old);
      const index = () =>
        existsSync(join(path, "golden.json")) ? readFileSync(join(path, "golden.json"), "utf8") : "";
      const before = index();
      stopped = interrupted(path, NEW, calls);
      const held = index() === before ? old : NEW;
      states.push(held === old);
      expect(contents(path), `after ${calls} calls`).toEqual(held);
      // A second update that stops at the same point, and then one that finishes.
      const between = index();
      interrupted(path, THIRD, calls);
      expect(contents(path)).toEqual(index() === between ? held : THIRD);
      writeGolden(path, THIRD);
      expect([contents(path), existsSync(join(path, ".stencilc-update"))]).toEqual([THIRD, false]);
    }
    expect(states.filter(Boolean).length).toBeGreaterThan(10);
    expect(states.at(-1)).toBe(false);
  });
});

describe("run --golden", () => {
  test("fails under CI where there is none, and elsewhere writes it", async () => {
    vi.stubEnv("CI", "true");
    expect(await run("--golden", at("g"))).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("there is no golden"),
    });
    expect(existsSync(at("g"))).toBe(false);
    vi.stubEnv("CI", "false");
    expect(await run("--golden", at("g"))).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("wrote a new golden"),
    });
  });

  test("says what differs and which argument changed, and writes only on --update", async () => {
    cpSync(FIXTURE, folder, { recursive: true });
    const { status, stdout } = await run("n=5", "x=1.0000001", "--golden", folder);
    expect([status, contents(folder)]).toEqual([1, contents(FIXTURE)]);
    expect(stdout).toContain("t is 1 (0x3f800000) in the golden and 1.0000001 (0x3f800001) now");
    expect(stdout).toContain("made with another `x`");
    vi.stubEnv("CI", "1");
    expect(JSON.parse((await run("n=4", "--golden", folder, "--update", "--json")).stdout).golden.status).toBe(
      "updated",
    );
    expect([(await run("n=4", "--golden", folder)).status, (await run("n=5", "--golden", folder)).status]).toEqual([
      0, 1,
    ]);
  });

  test("an output that only one side has is a mismatch", () => {
    writeGolden(folder, [output("a", 1), output("b", 2)]);
    const { ok, lines } = checkGolden(folder, [output("a", 1), output("c", 2)], "new");
    expect([ok, lines.slice(1)]).toEqual([
      false,
      ["c: the golden has no such output", "b: only the golden has this output"],
    ]);
  });

  test.each([
    [["--update"], "--update needs --golden"],
    [["--golden", "g", "-o", "g/"], "would overwrite the golden"],
    [["--golden", "g", "--update", "--arithmetic", "relaxed"], "no other device"],
  ])("%j is a wrong call", async (words, message) => {
    expect(await run(...words)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});

test("the matcher writes, compares, fails under CI and honours -u, in a project that imports the package", async () => {
  mkdirSync(at("node_modules"));
  for (const [name, target] of [
    ["stencilc", "."],
    ["vitest", "node_modules/vitest"],
  ])
    symlinkSync(resolve(target), at("node_modules", name));
  await command(PROGRAM, "-o", folder);
  cpSync(FIXTURE, at("from-the-command"), { recursive: true });
  writeFileSync(
    at("a.test.ts"),
    `import { expect, test } from "vitest";
    import "stencilc/vitest";
    import { every_type } from "./every-type.cpu.js";
    const outputs = every_type({ n: 5, x: Number(process.env.X) });
    test("shared", () => expect(every_type({ n: 5 })).toMatchGolden("from-the-command"));
    test("own", () => expect(outputs).toMatchGolden("own"));
    test("device", () => expect({ T: { read: async () => outputs.T } }).toMatchGolden("device"));
    test("misuse", () => {
      expect(() => expect(outputs).not.toMatchGolden("own")).toThrow("not");
      expect(() => expect({ a: [1] }).toMatchGolden("own")).toThrow("\`a\`");
    });`,
  );
  const vitest = (X, CI, ...words) => {
    const env = { PATH: process.env.PATH, X, ...(CI && { CI }) };
    const { stdout } = spawnSync(
      process.execPath,
      [resolve("node_modules/vitest/vitest.mjs"), "run", "--reporter=json", ...words],
      { cwd: folder, encoding: "utf8", env },
    );
    const failed = JSON.parse(stdout).testResults[0].assertionResults.filter(({ status }) => status !== "passed");
    return Object.fromEntries(failed.map(({ title, failureMessages }) => [title, failureMessages[0]]));
  };
  const both = (text) => ({ own: expect.stringContaining(text), device: expect.stringContaining(text) });
  expect([vitest("1", "true"), existsSync(at("own"))]).toEqual([both("there is no golden"), false]);
  expect(vitest("1")).toEqual({});
  expect((await run("n=5", "--golden", at("own"))).status).toBe(0);
  expect(vitest("2")).toEqual(both("T: 10 of 10 elements differ"));
  expect(vitest("2", undefined, "-u")).toEqual({});
  expect([(await run("n=5", "x=2", "--golden", at("own"))).status, contents(at("from-the-command"))]).toEqual([
    0,
    contents(FIXTURE),
  ]);
});
