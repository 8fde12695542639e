// Schedules by adapter, schedule files, and the commands that time. Nothing here depends on how long anything takes.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { build } from "../../src/build.js";
import { search } from "../../src/tools/tune/search.js";
import { trafficOf } from "../../src/tools/tune/traffic.js";
import { compile } from "../../src/index.js";
import { loadProgram } from "../../src/lower/modules.js";
import { field } from "../support/examples.js";
import { HAS_KNOWN_DRIVERS, scratch, STACKS } from "../support/harness.js";

const example = (name) => readFileSync(`examples/${name}.stc`, "utf8");
const LAPLACIAN = resolve("examples/laplacian.stc");
const tiles = (text) => [...new Set(text.match(/\d+ × \d+(?= cells a thread)/g))];

function stencilc(cwd, words, node = []) {
  const options = { cwd, encoding: "utf8", env: environmentFor(STACKS[0]) };
  return spawnSync(process.execPath, [...node, resolve("bin/stencilc.js"), ...words], options);
}

/** Version 1 of the format, as later releases must read it. */
const STORED = `{
  "format": "stencilc-schedule",
  "version": 1,
  "target": "software",
  "adapter": "a rasteriser",
  "kernels": { "laplacian": { "cells": [2, 3], "vectors": "none", "preferMarch": false }, "gone": { "steps": 1 } }
}`;

test("a schedule file changes its own target's shaders, and neither the other's nor the reference", async () => {
  const tuning = JSON.parse(STORED);
  const [plain, tuned, other, asked] = await Promise.all(
    [{}, { tuning }, { tuning, target: "gpu" }, { tuning, schedule: { cells: [3, 2] } }].map(
      async (options) => (await compile(example("laplacian"), options)).files,
    ),
  );
  expect([plain, tuned, asked].map((files) => tiles(files["main.wgsl"]))).toEqual([
    ["4 × 4", "1 × 4"],
    ["2 × 3"],
    ["3 × 2"],
  ]);
  expect([other["main.wgsl"], tuned["main.cpu.ts"]]).toEqual([plain["main.wgsl"], plain["main.cpu.ts"]]);
});

test.each([
  ["{", "it is not JSON"],
  ["[]", "not a schedule file"],
  [STORED.replace('"version": 1', '"version": 2'), "version 2"],
  [STORED.replace('"software"', '"cpu"'), "`target`"],
  [STORED.replace('"cells"', '"cels"'), "no `cels`"],
  [STORED.replace("[2, 3]", '"2x3"'), "for `laplacian`, a schedule's `cells`"],
  [STORED.replace('"preferMarch": false', '"rows": 7'), "7 equal rows"],
])("a faulty schedule file is refused (%#)", (text, message) => {
  const cwd = scratch();
  writeFileSync(join(cwd, "s.json"), text);
  expect(stencilc(cwd, [LAPLACIAN, "--schedule", "s.json", "-o", "out"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test("the search keeps each gain, goes round again, and stops when told", async () => {
  // More steps pay only with larger tiles, which come later in the list.
  const timeOf = ({ steps, tileCost, cells }) =>
    100 - (tileCost === 3000 ? 10 + 5 * Number(steps === 3) : 0) - Number(String(cells) === "8,2");
  const dropped = [];
  const contest = {
    enter: async (fields) => (fields.block === 16 ? undefined : { time: timeOf(fields) }),
    beats: async (best, candidate) => candidate.time < best.time,
    drop: (loser) => dropped.push(loser),
    isOver: () => false,
  };
  const [fields, best] = await search({}, { time: 100 }, contest);
  expect([fields, best.time, dropped.includes(best)]).toEqual([{ cells: [8, 2], tileCost: 3000, steps: 3 }, 84, false]);
  expect(await search({}, { time: 100 }, { ...contest, isOver: () => true })).toEqual([{}, { time: 100 }]);
});

// The stored schedule is for the target `software`, which a card would refuse.
test.runIf(HAS_KNOWN_DRIVERS)(
  "tune keeps a file's other kernels, and what it saves is taken by a run with the same bits",
  () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "laplacian.schedule.json"), `\uFEFF${STORED.replaceAll("\n", "\r\n")}`);
    const tuned = stencilc(cwd, ["tune", LAPLACIAN, "--size", "64x40", "--cells", "2x2", "--seconds", "1", "--json"]);
    const { ok, schedule, candidates } = JSON.parse(tuned.stdout);
    expect([tuned.status, ok, candidates > 1, tuned.stderr.includes("A[64, 40]")]).toEqual([0, true, true, true]);
    const { kernels } = JSON.parse(readFileSync(join(cwd, "laplacian.schedule.json"), "utf8"));
    expect(kernels).toEqual({ laplacian: schedule, gone: { steps: 1 } });
    expect(stencilc(cwd, ["verify", LAPLACIAN, "--schedule", "laplacian.schedule.json", "--repeat", "2"]).status).toBe(
      0,
    );
    expect(stencilc(cwd, ["tune", LAPLACIAN, "--target", "gpu"]).stderr).toContain("is for the target software");
    expect(stencilc(cwd, ["tune", LAPLACIAN, "--arithmetic", "relaxed"]).status).toBe(2);
  },
);

test.runIf(HAS_KNOWN_DRIVERS)("tune never saves a candidate with wrong bits", () => {
  const cwd = scratch();
  // A driver that is wrong in every tile of 4 × 4 cells, which is the first candidate.
  writeFileSync(
    join(cwd, "driver.mjs"),
    `const { globals } = await import(${JSON.stringify(resolve("node_modules/webgpu/index.js"))});
    const { createShaderModule } = globals.GPUDevice.prototype;
    globals.GPUDevice.prototype.createShaderModule = function ({ code }) {
      return createShaderModule.call(this, { code: code.includes("4 × 4 cells") ? code.replace("0x40800000u", "0x40800001u") : code });
    };`,
  );
  const words = [
    "tune",
    LAPLACIAN,
    "--size",
    "64",
    "--cells",
    "2x2",
    "--seconds",
    "1",
    "--schedule",
    "start.json",
    "--json",
  ];
  writeFileSync(join(cwd, "start.json"), STORED);
  const { status, stdout, stderr } = stencilc(cwd, words, ["--import", "./driver.mjs"]);
  const { schedule, wrong } = JSON.parse(stdout);
  expect([status, wrong[0], stderr.includes("gives wrong bits")]).toEqual([
    1,
    expect.stringContaining("cells=4x4"),
    true,
  ]);
  expect(schedule.cells).not.toEqual([4, 4]);
});

test("bench reports a step's time, and its bytes over that time", () => {
  const words = ["bench", resolve("examples/heat.stc"), "steps=6", "--size", "20x30"];
  const report = JSON.parse(stencilc(".", [...words, "--json"]).stdout);
  expect(report).toMatchObject({
    ok: true,
    steps: 6,
    bytes: 2 * 4 * 600,
    stepSeconds: expect.closeTo(report.callSeconds / 6, 9),
  });
  expect((report.share * report.copyBandwidth * report.stepSeconds) / report.bytes).toBeCloseTo(1, 9);
  expect(stencilc(".", [...words, "--size", "1x2x3"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("nx, ny"),
  });
});

test("the bytes that must move are the inputs and outputs, or for a step the state twice and what it reads", () => {
  const traffic = (name, args, trips) =>
    trafficOf(build(loadProgram(example(name), {})).kernels[0].optimised, new Map(Object.entries(args)), trips);
  const A = field([10, 10], () => 1);
  expect(traffic("residual", { H: A })).toEqual({ bytes: 800 });
  expect(traffic("heat", { T: A, steps: 0 })).toEqual({ bytes: 800 });
  // Five fields and the error change, and two fields are read.
  expect(traffic("stokes", { ρg: A, η: A }, 70)).toEqual({
    steps: 70,
    bytes: 4 * (2 * (100 + 2 * 110 + 2 * 90 + 1) + 200),
  });
});
