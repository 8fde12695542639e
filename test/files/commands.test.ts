// The built command on files of each format.
import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { expect, test } from "vitest";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { BIN, Workspace } from "../support/command.js";
import { DATA } from "./reading.js";

const space = new Workspace();
for (const name of ["bed.nc", "bed-classic.nc", "bed.tif", "one.npz", "grey.png", "four.nc"])
  copyFileSync(DATA + name, space.at(name));
space.put("k.stc", "@kernel function k(A::Float32[nx, ny])\n    corner = A[nx, 1]\n    return corner\nend");
space.put("a.npy", encodeNpy("Float32", { data: Float32Array.of(0.1, 2, 3), shape: [3] }));
space.put("i.npy", encodeNpy("Int32", { data: Int32Array.of(1, 2), shape: [1, 2] }));
space.put("a.csv", "h\n0.1\n2\n3\n");
space.put("i.csv", "1;2\n");

test.each([
  ["bed.nc:topg", 4],
  ["bed.tif", 14],
])("run reads %s", (text, corner) => {
  const stdout = expect.stringContaining(`corner  Float32  ${corner}  `);
  expect(space.run(`run k.stc A=${text} --on cpu`)).toMatchObject({ status: 0, stderr: "", stdout });
});

test("a .npy file is read from a pipe", () => {
  const line = `cat i.npy | "${process.execPath}" "${BIN}" run k.stc A=/dev/stdin --on cpu`;
  expect(spawnSync(line, { shell: true, cwd: space.folder, env: space.env }).stdout.toString()).toMatch(
    /Float32 {2}1 /,
  );
});

test.each([
  ["bed.nc bed-classic.nc:topg", 0, "topg: the same bits in 15 elements\n"],
  ["a.csv a.npy", 0, "a: the same bits in 3 elements\n"],
  ["i.npy i.csv", 0, "i: the same bits in 2 elements\n"],
  ["bed.tif bed.nc", 1, "bed: 10 of 15 elements differ"],
  ["one.npz grey.png", 1, "the shapes are [5, 3, 4] and [5, 3]"],
  ["four.nc bed.nc", 2, "cannot read four.nc: it holds 14 arrays"],
  [". .", 0, /^a: the same bits in 3 elements\ni: the same bits in 2 elements\n$/],
])("diff %s", (words, status, printed) => {
  const outcome = space.run(`diff ${words}`);
  expect(outcome.status).toBe(status);
  expect(outcome.stdout + outcome.stderr).toMatch(printed);
});

test("a format's library is loaded only for a file of that format", () => {
  const hook = `import { writeSync } from "node:fs";
    export const resolve = (name, context, next) => (writeSync(2, name + "\\n"), next(name, context));`;
  space.put("hook.mjs", hook);
  space.preload(`require("node:module").register("./hook.mjs", require("node:url").pathToFileURL(__filename));`);
  const librariesFor = (words) =>
    new Set(space.run(words).stderr.match(/^(h5wasm|netcdfjs|geotiff|pngjs|yauzl|d3-dsv)\b/gm));
  expect(librariesFor("run k.stc A=i.npy --on cpu")).toEqual(new Set());
  expect(librariesFor("diff bed-classic.nc i.csv")).toEqual(new Set(["netcdfjs", "d3-dsv"]));
  space.flags = [];
});
