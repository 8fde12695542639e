// What the cache of compiled kernels is keyed on, what it survives, and how large it grows.
import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { build, gpuProgram, referenceCode, type CompileOptions } from "../../src/build.js";
import { compiledKernel } from "../../src/tools/cache/compiled-kernel.js";
import { Cache } from "../../src/tools/cache/store.js";
import { scratch } from "../support/harness.js";

vi.mock("../../src/build.js", { spy: true });

const SOURCE = 'include("a.stc")\n@kernel function k(x::Float[n])\n y = c .* x .+ 1\n return y\nend';

let folder: string;
let files: Record<string, string | undefined>;

beforeEach(() => {
  folder = scratch();
  files = { "a.stc": 'include("b.stc")', "b.stc": "const c = 2" };
});

const jobFor = (options: CompileOptions = {}, text: string = SOURCE) => ({
  text,
  options: { path: "k.stc", read: (path: string) => files[path], ...options },
});

/** All that a run could use, and whether the compiler was called for it. */
async function everything(job = jobFor(), cache: Cache | null = new Cache(folder, "build 1")) {
  vi.clearAllMocks();
  const kernel = await compiledKernel(job, cache ?? undefined);
  const parts = [
    kernel.signature,
    await kernel.referenceCode(),
    await kernel.gpuProgram("gpu"),
    await kernel.gpuProgram("software"),
  ];
  const compiled = [build, gpuProgram, referenceCode].some((it) => vi.mocked(it).mock.calls.length > 0);
  return { parts, compiled };
}

test("a hit gives what the compiler gave, without calling it", async () => {
  const first = await everything();
  expect([first.compiled, await everything()]).toEqual([true, { ...first, compiled: false }]);
});

describe("it compiles again after a change to", () => {
  const tuning = { format: "stencilc-schedule", version: 1, target: "gpu", kernels: { k: { workgroup: 32 } } } as const;

  beforeEach(async () => void (await everything()));

  test.each<CompileOptions>([
    { path: "other.stc" },
    { defines: { c: "3" } },
    { fpContract: true },
    { kernel: "k" },
    { arithmetic: "integer" },
    { target: "software" },
    { schedule: { cells: [2] } },
    { tuning },
  ])("the option %j", async (options) => {
    expect(await everything(jobFor(options))).toEqual(await everything(jobFor(options), null));
  });

  test("the source, or the compiler", async () => {
    expect((await everything(jobFor({}, SOURCE.replace("+ 1", "+ 2")))).compiled).toBe(true);
    expect((await everything(jobFor(), new Cache(folder, "build 2"))).compiled).toBe(true);
  });

  test("a file that an included file includes", async () => {
    files["b.stc"] = "const c = 3";
    expect(await everything()).toEqual(await everything(jobFor(), null));
    files["b.stc"] = undefined;
    await expect(everything()).rejects.toThrow("cannot read `b.stc`");
  });
});

test("a save between the lookup and the compilation does not put new code under the old key", async () => {
  const cache = new Cache(folder, "build 1");
  await compiledKernel(jobFor(), cache);
  const kernel = await compiledKernel(jobFor(), cache);
  files["b.stc"] = "const c = 3";
  await kernel.referenceCode();
  files["b.stc"] = "const c = 2";
  expect((await everything()).parts).toEqual((await everything(jobFor(), null)).parts);
});

test.each<[string, (texts: string[], k: number) => string]>([
  ["empty", () => ""],
  ["cut off", (texts, k) => texts[k].slice(0, -9)],
  ["changed in one digit", (texts, k) => texts[k].replace(/2(?=[^2]*$)/, "3")],
  ["another key's", (texts, k) => texts[(k + 1) % texts.length]],
])("an entry that is %s is replaced", async (_, damage) => {
  const first = await everything();
  const paths = readdirSync(folder).map((name) => join(folder, name));
  const texts = paths.map((path) => readFileSync(path, "utf8"));
  paths.forEach((path, k) => writeFileSync(path, damage(texts, k)));
  expect([await everything(), await everything()]).toEqual([first, { ...first, compiled: false }]);
});

test.each([
  { bytes: 600, entries: 100 },
  { bytes: 1e6, entries: 3 },
])("beyond %j the least recently used entry goes, and no other file", async (limits) => {
  const cache = new Cache(folder, "build 1", limits);
  writeFileSync(join(folder, "notes.txt"), "x".repeat(1000));
  for (const key of ["a", "b", "c"]) await cache.set(key, key.repeat(100));
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
  for (const key of ["a", "c"]) cache.get(key);
  await cache.set("d", "d".repeat(100));
  expect(["a", "b", "c", "d"].filter((key) => cache.get(key))).toEqual(["a", "c", "d"]);
  expect(readdirSync(folder)).toContain("notes.txt");
});
