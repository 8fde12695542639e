// The cache, as `stencilc run` uses it. test/tools/cache.test.ts has its keys and its limits.
import { existsSync, readdirSync, statSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { Workspace } from "../support/command.js";

const RUN = "run k.stc --on cpu";

let space: Workspace;

/** An entry that is written again is a new file. */
const entries = (): number[] => readdirSync(space.at("cache")).map((name) => statSync(space.at(`cache/${name}`)).ino);

beforeEach(() => {
  space = new Workspace();
  space.put("part.stc", "const c = 2");
  space.put(
    "k.stc",
    'include("part.stc")\n@kernel function k(x::Float = 3)\n @assert x > 0\n y = c * x\n return y\nend',
  );
});

test("a second run compiles nothing, and reports results, failures and wrong calls as the first does", () => {
  const outcomes = () =>
    ["x=5", "x=-1", "z=1"].map((word) => {
      const { status, stdout, stderr } = space.run(`${RUN} ${word}`);
      return { status, stdout, stderr };
    });
  space.run(RUN);
  const stored = entries();
  const cached = outcomes();
  expect([stored.length, entries()]).toEqual([2, stored]);
  space.env.STENCILC_CACHE = "off";
  expect(cached).toEqual(outcomes());
  expect(cached.map(({ status }) => status)).toEqual([0, 1, 2]);
  expect([cached[1].stderr.includes("k.stc:3:2"), existsSync(space.at("off"))]).toEqual([true, false]);
});

test("runs that start together agree, and leave whole entries", async () => {
  const runs = Array.from({ length: 6 }, () => space.start(RUN));
  expect(await Promise.all(runs.map(({ ended }) => ended))).toEqual(Array(6).fill(0));
  const stored = entries();
  const { stdout } = space.run(RUN);
  expect(runs.map(({ printed }) => printed)).toEqual(Array(6).fill({ stdout, stderr: "" }));
  expect([stored.length, entries()]).toEqual([2, stored]);
});

test("a folder that cannot be made changes nothing", () => {
  space.env.STENCILC_CACHE = space.at("k.stc/cache");
  expect(space.run(RUN)).toMatchObject({ status: 0, stderr: "", stdout: expect.stringContaining("y  Float32  6 ") });
});

test("the default folder is in the user's cache, and only the user can open it", () => {
  Object.assign(space.env, { STENCILC_CACHE: "", XDG_CACHE_HOME: "", HOME: space.at("home") });
  space.run(RUN);
  expect(statSync(space.at("home/.cache/stencilc/compiled")).mode & 0o777).toBe(0o700);
  space.env.XDG_CACHE_HOME = space.at("xdg");
  space.run(RUN);
  expect(readdirSync(space.at("xdg/stencilc/compiled"))).toHaveLength(2);
});
