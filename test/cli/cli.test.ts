// The built command, run as a user runs it.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { decode } from "fast-png";
import { parse as parseNpy } from "npyjs";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { readArray } from "../support/cases.js";
import { LOST_UPDATE } from "../support/command.js";
import { field } from "../support/examples.js";
import { CAN_HIDE_GPU, floats, HAS_KNOWN_DRIVERS, scratch, STACKS } from "../support/harness.js";

const [BIN, HEAT, RESIDUAL] = ["bin/stencilc.js", "examples/heat.stc", "examples/residual.stc"].map((path) =>
  resolve(path),
);
const NO_GPU = { driver: "/nonexistent.json" };
let folder;
const at = (name) => join(folder, name);
const put = (name, contents) => writeFileSync(at(name), contents);
const contentsOf = (name) => readdirSync(at(name)).map((file) => [file, readFileSync(at(`${name}/${file}`), "latin1")]);

function stencilc(words, stack = STACKS[1], flags = []) {
  const result = spawnSync(process.execPath, [...flags, BIN, ...words], {
    cwd: folder,
    encoding: "utf8",
    env: environmentFor(stack),
  });
  expect(result.stderr).not.toMatch(/\n\s+at |internal error/);
  return result;
}

function npy(descr, order, shape, data) {
  const header =
    `{'descr': '${descr}', 'fortran_order': ${order === "F" ? "True" : "False"}, 'shape': (${shape}), }`.padEnd(117);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, "latin1"),
    Buffer.from(data.buffer ?? data),
  ]);
}

beforeEach(() => {
  folder = scratch();
  put(
    "T.npy",
    encodeNpy(
      "Float32",
      field([20, 12], (i, j) => Math.sin(i * j)),
    ),
  );
  put("same.stc", "const c = 1\n@kernel function same(A::Float[nx, ny], K::Int32 = c)\n return A, K\nend");
});

describe("compile", () => {
  test("writes four files without loading Dawn, and --check sees when they are stale", () => {
    put("no-dawn.cjs", "process.dlopen = () => { process.exit(9); };");
    expect(stencilc([RESIDUAL, "-o", "out"], NO_GPU, ["--require", at("no-dawn.cjs")]).status).toBe(0);
    expect(stencilc(["doctor"], STACKS[1], ["--require", at("no-dawn.cjs")]).status).toBe(9);
    const before = contentsOf("out");
    expect(before.map(([name]) => name)).toEqual([
      "residual.cpu.ts",
      "residual.gpu.ts",
      "residual.json",
      "residual.wgsl",
    ]);
    expect(stencilc([RESIDUAL, "-o", "out", "--check"]).status).toBe(0);
    expect(stencilc([RESIDUAL, "-o", "out", "--check", "-D", "n=4"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("stale"),
    });
    expect(contentsOf("out")).toEqual(before);
  });

  test("leaves the folder as it was when any file is broken or cannot be written", () => {
    stencilc([RESIDUAL, "same.stc", "-o", "out", "-D", "c=2"]);
    const before = contentsOf("out");
    put("same.stc", "f(x) = x +");
    expect(stencilc([RESIDUAL, "same.stc", "-o", "out", "-D", "n=4"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("same.stc:1:11"),
    });
    expect([before.length, contentsOf("out")]).toEqual([8, before]);
    mkdirSync(at("blocked/residual.json"), { recursive: true });
    expect([stencilc([RESIDUAL, "-o", "blocked"]).status, readdirSync(at("blocked"))]).toEqual([1, ["residual.json"]]);
  });

  test("prints the IR, and diagnostics as JSON", () => {
    expect(stencilc([RESIDUAL, "--emit", "ir"]).stdout).toBe(readFileSync("test/snapshots/residual.ir", "utf8"));
    put("utf16.stc", Buffer.from("\uFEFFconst a = 1", "utf16le"));
    expect(JSON.parse(stencilc(["utf16.stc", "-o", "out", "--json"]).stdout).diagnostics).toMatchObject([
      { help: expect.stringContaining("UTF-8") },
    ]);
  });

  test("--watch follows included files, through an error", async () => {
    put("main.stc", 'include("part.stc")\n@kernel function k()\n y = c\n return y\nend');
    put("part.stc", "const c = ");
    const child = spawn(process.execPath, [BIN, "main.stc", "-o", "out", "--watch"], { cwd: folder });
    let stderr = "";
    child.stderr.on("data", (text) => (stderr += text));
    try {
      await vi.waitFor(() => expect(stderr).toMatch(/part.stc:1[^]*watching/), 30_000);
      await vi.waitFor(
        () => (
          put("part.stc", "const c = 4321"),
          expect(readFileSync(at("out/main.cpu.ts"), "utf8")).toContain("4321")
        ),
        { timeout: 120_000, interval: 1000 },
      );
    } finally {
      child.kill();
    }
  });
});

test.each([
  [[], 2, "Usage"],
  [[RESIDUAL], 2, "-o DIR"],
  [["rnu", RESIDUAL], 2, "no command or file `rnu`"],
  [["nothing.stc", "-o", "out"], 2, "no such file"],
  [[RESIDUAL, "-o", "out", "-D", "m=1"], 2, "no such `const`"],
  [[RESIDUAL, "-o", "out", "--kernel", "residul"], 2, "did you mean `residual`"],
  [[RESIDUAL, "-o", "out", "--cells", "0"], 2, "`cells` is 1 to 16"],
  [["run", HEAT, "-o", "out"], 2, "add T=FILE.npy"],
  [["run", HEAT, "T=T.npy", "step=1", "-o", "out"], 2, "did you mean `steps`"],
  [["run", HEAT, "T=T.npy", "steps=1.5", "-o", "out"], 2, "cannot hold 1.5"],
  [["run", HEAT, "T=T.npy", "κ=0,1", "-o", "out"], 2, "a point for decimals"],
  [["run", HEAT, "T=1", "-o", "out"], 2, "takes a .npy file"],
  [["run", HEAT, "T=same.stc", "-o", "out"], 1, "not a .npy file"],
  [["run", HEAT, "T=T.npy", "--adapter", "no such card", "-o", "out"], 3, "no such card"],
])("%j exits with %i", (words, status, message) => {
  expect(stencilc(words)).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(at("out"))).toBe(false);
});

describe("run", () => {
  const same = (file, ...words) => (
    put("A.npy", file),
    stencilc(["run", "same.stc", "A=A.npy", ...words, "--on", "cpu", "-o", "out"])
  );

  test.each([
    ["C order", npy("<f4", "C", "2, 3", Float32Array.of(1, 3, 5, 2, 4, 6)), ""],
    [
      "big-endian",
      npy(">f4", "F", "2, 3", Uint8Array.from(Buffer.from(Float32Array.of(1, 2, 3, 4, 5, 6).buffer).swap32())),
      "",
    ],
    ["int64", npy("<i8", "F", "2, 3", BigInt64Array.of(1n, 2n, 3n, 4n, 5n, 6n)), ""],
    ["float16", npy("<f2", "F", "2, 3", Uint16Array.of(0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600)), ""],
    [
      "float64",
      npy("<f8", "F", "2, 3", Float64Array.of(1 + 1e-12, 2, 3, 4, 5, 6)),
      "note: A.npy holds float64, which is rounded to Float32 for `A` (1 of 6 elements change)\n",
    ],
  ])("reads %s", (_, file, stderr) => {
    expect(same(file)).toMatchObject({
      status: 0,
      stderr,
      stdout: expect.stringMatching(/^A {2}Float32\[2, 3\] {2}1 to 6 {2}sha256 [\da-f]{64}\nK {2}Int32 {2}1 /),
    });
    expect(readArray(at("out/A.npy"))).toEqual(floats([1, 2, 3, 4, 5, 6], [2, 3]));
  });

  test("rounds once to Float16, keeps Float64 whole, and writes both", () => {
    const file = npy("<f8", "F", "3, 1", Float64Array.of(1 + 2 ** -11 + 2 ** -40, 0.1, 1e-310));
    expect(same(file, "K=1", "-D", "Float=Float16")).toMatchObject({
      stderr: "note: A.npy holds float64, which is rounded to Float16 for `A` (3 of 3 elements change)\n",
      stdout: expect.stringMatching(/^A {2}Float16\[3, 1\] {2}0 to 1.001 /),
    });
    expect(readArray(at("out/A.npy")).data).toEqual(Uint16Array.of(0x3c01, 0x2e66, 0));
    expect(same(file, "K=1", "-D", "Float=Float64").stderr).toBe("");
    expect(readFileSync(at("out/A.npy")).subarray(-24)).toEqual(file.subarray(-24));
  });

  test("writes what another reader reads", () => {
    same(npy("<f4", "C", "1, 2", Float32Array.of(7, 8)), "K=−0x10");
    const read = (name) => parseNpy(new Uint8Array(readFileSync(at(`out/${name}.npy`))).buffer);
    expect(read("A")).toMatchObject({ shape: [1, 2], fortranOrder: true, data: Float32Array.of(7, 8) });
    expect(read("K")).toMatchObject({ shape: [], data: Int32Array.of(-16) });
  });

  test.each([
    [npy("<f4", "C", "2, 3", new Float32Array(5)), "cut off"],
    [npy("<f4", "C", "2, 3", new Float32Array(6)).subarray(0, 40), "cut off"],
    [npy("<f4", "C", "2, 3", new Float32Array(7)), "needs 24 bytes"],
    [npy("<f4", "C", "6,", new Float32Array(6)), "rank 2"],
    [npy("<c8", "C", "1, 1", new Float32Array(2)), "not a real number"],
    [npy("<i4", "C", "1, 1", Int32Array.of(16777217)), "no Float32 equals its element 16777217"],
  ])("refuses a bad array (%#)", (file, message) => {
    expect(same(file)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect(existsSync(at("out"))).toBe(false);
  });

  test.runIf(CAN_HIDE_GPU)("without an adapter uses native code, unless told to use the GPU", () => {
    const words = ["run", HEAT, "T=T.npy"];
    expect(stencilc(words, NO_GPU)).toMatchObject({
      status: 0,
      stdout: stencilc(words).stdout,
      stderr: expect.stringContaining("no GPU adapter, so this runs as native code"),
    });
    expect(stencilc([...words, "--on", "gpu"], NO_GPU)).toMatchObject({
      status: 3,
      stderr: expect.stringContaining("VK_ICD_FILENAMES"),
    });
  });

  test("1,000 steps equal 400, saved, and 600 more, whichever back end runs each half", () => {
    const run = (from, steps, on, to) =>
      JSON.parse(
        stencilc(["run", HEAT, `T=${from}`, "κ=0.01", `steps=${steps}`, "--on", on, "-o", to, "--json"]).stdout,
      ).outputs[0].sha256;
    const whole = run("T.npy", 1000, "gpu", "whole");
    for (const first of ["cpu", "gpu"]) {
      expect(run("T.npy", 400, first, "half")).not.toBe(whole);
      for (const second of ["cpu", "gpu"]) expect(run("half/T.npy", 600, second, "rest")).toBe(whole);
    }
  });

  test.each(["cpu", "gpu"])(
    "on the %s, a failure in step 500 stops the run, names its line and writes nothing",
    (on) => {
      put(
        "late.stc",
        "@kernel function k(T::Float[nx, ny])\n  T = zero(T)\n  for _ in 1:2_000_000_000\n    T .+= 1\n    @assert T[1, 1] != 500\n  end\n  return T\nend",
      );
      expect(stencilc(["run", "late.stc", "T=T.npy", "--on", on, "-o", "out"])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("late.stc:5:5"),
      });
      expect(existsSync(at("out"))).toBe(false);
    },
  );

  test("--png uses viridis, a diverging map for signed data, magenta for NaN, and the middle slice", () => {
    put(
      "draw.stc",
      "@kernel function k()\n a, b = [0, NaN, 1], [(i - 2) * (k == 2) for i in 1:3, j in 1:1, k in 1:3]\n return a, b\nend",
    );
    stencilc(["run", "draw.stc", "--png", "--on", "cpu", "-o", "out"]);
    const colours = (name) =>
      [0, 192, 383].map((x) => [...decode(readFileSync(at(`out/${name}.png`))).data.subarray(3 * x, 3 * x + 3)]);
    expect(colours("a")).toEqual([
      [68, 1, 84],
      [255, 0, 255],
      [253, 231, 37],
    ]);
    expect([colours("b")[0], colours("b")[2]]).toEqual([
      [5, 48, 97],
      [103, 0, 31],
    ]);
  });
});

test.each([["verify"], ["bench"], ["tune", "--seconds", "0"], ["run", "--on", "gpu"]])(
  "%s shows the compiler's warnings, and succeeds",
  (...words) => {
    put("k.stc", LOST_UPDATE);
    const { status, stdout, stderr } = stencilc([...words, "k.stc", "--json"]);
    expect([status, stderr.match(/warning\[\w+\]/g)]).toEqual([0, ["warning[update]"]]);
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, warnings: [{ code: "update" }] });
  },
);

describe("verify and doctor", () => {
  test("verify passes the residual, and catches relaxed arithmetic", () => {
    expect(stencilc(["verify", RESIDUAL])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("same bits in 12 runs"),
    });
    for (const type of ["Float16", "Float64"])
      expect(stencilc(["verify", RESIDUAL, "-D", `Float=${type}`]).stdout).toContain("same bits in 12 runs");
    expect(stencilc(["verify", HEAT, "T=T.npy", "--repeat", "3"]).stdout).toContain("same bits in 3 runs");
    expect(stencilc(["verify", RESIDUAL, "--arithmetic", "relaxed"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/r\[\d+, \d+\] is .* on the CPU and .* on the GPU/),
    });
  });

  test("verify tests each derivative, and warns where differences say otherwise", () => {
    const program = (code) =>
      put("d.stc", `@kernel function k(x::Float32[n])\n y = gradient.(t -> t^3, x)\n z = ${code}\n return y, z\nend`);
    program("pullback(u -> cumsum(u .* 1f-1) ./ u, x, x)");
    expect(stencilc(["verify", "d.stc", "--repeat", "2"])).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining("d.stc"),
      stdout: expect.stringContaining(
        "2 derivatives passed the dot-product test, Float64 differences and the precision test",
      ),
    });
    program("gradient(u -> sum(floor.(1e12 .* u)), x)");
    expect(stencilc(["verify", "d.stc", "--repeat", "2"])).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/differs from finite differences[^]*d.stc:3/),
      stdout: expect.stringMatching(/passed the dot-product test and the precision test\n/),
    });
  });

  test("verify warns of an operator that is not associative, and of no other", () => {
    put(
      "ops.stc",
      "@kernel function k(x::Float[n])\n a = reduce((p, q) -> p + q, x)\n b = accumulate((p, q) -> 0.9p + q, x)\n return a, b\nend",
    );
    const { status, stderr } = stencilc(["verify", "ops.stc", "--repeat", "2"]);
    expect([status, stderr.match(/ops.stc:\d/g), stderr.includes("`foldl` or `scanl`")]).toEqual([
      0,
      ["ops.stc:3"],
      true,
    ]);
    expect(stencilc(["verify", resolve("examples/brackets.stc"), "--repeat", "2"]).stderr).not.toContain("associative");
  });

  test.runIf(HAS_KNOWN_DRIVERS)("doctor names the adapter and each operation's lowering", () => {
    expect(stencilc(["doctor"], STACKS[0])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/SwiftShader[^]*sqrt .*native[^]*fma .*guarded/),
    });
    expect(stencilc(["doctor"], NO_GPU).status).toBe(3);
  });
});
