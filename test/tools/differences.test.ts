// `diff`, the narrowing in `verify`, the `audit` command, and the page that walks through them.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { decode } from "fast-png";
import { beforeEach, describe, expect, test } from "vitest";
import { environmentFor } from "../../scripts/stacks.js";
import { build } from "../../src/build.js";
import { compareArrays } from "../../src/tools/arrays/compare.js";
import { cpuRunner } from "../../src/tools/run/execute.js";
import { firstDifference } from "../../src/tools/verify/narrowing.js";
import { decodeNpy, encodeNpy } from "../../src/tools/arrays/npy.js";
import { rewriteKernel } from "../../src/ir/rewrite.js";
import { loadProgram } from "../../src/lower/modules.js";
import { command } from "../support/command.js";
import { field } from "../support/examples.js";
import { floats, HAS_KNOWN_DRIVERS, ints, scratch, STACKS } from "../support/harness.js";

let folder;
const at = (name) => join(folder, name);
const put = (name, type, array) => (writeFileSync(at(name), encodeNpy(type, array)), at(name));
const pixel = (name, x) => [...decode(readFileSync(at(name))).data.subarray(3 * x, 3 * x + 3)];
const [DARK, YELLOW, MAGENTA] = [
  [68, 1, 84],
  [253, 231, 37],
  [255, 0, 255],
];

beforeEach(() => {
  folder = scratch();
});

describe("diff", () => {
  const json = async (...words) => JSON.parse((await command("diff", ...words, "--json")).stdout);
  const ulp = 2 ** -23;

  test("counts, locates and bins the differences, and --ulp is a tolerance", async () => {
    const a = put("a.npy", "Float32", floats([1, 1, 1, 0, NaN, 1], [2, 3]));
    const b = put("b.npy", "Float32", floats([1, 1 + ulp, 1 + 3 * ulp, -0, NaN, 1 + 4 * ulp], [2, 3]));
    expect((await json(a, b)).arrays).toMatchObject([
      {
        differing: 4,
        first: { cell: [2, 1], ulps: 1, bits: ["0x3f800000", "0x3f800001"] },
        largest: { cell: [2, 3], ulps: 4 },
        histogram: [
          { to: 0, count: 1 },
          { to: 1, count: 1 },
          { from: 3, to: 4, count: 2 },
        ],
      },
    ]);
    const statuses = [];
    for (const words of [
      [a, a],
      [a, b],
      [a, b, "--ulp", "3"],
      [a, b, "--ulp", "4"],
    ])
      statuses.push((await command("diff", ...words)).status);
    expect(statuses).toEqual([0, 1, 1, 0]);
    expect((await command("diff", a, b, "--ulp", "3")).stdout).toContain(
      "a: 4 of 6 elements differ, by at most 4 ULP; 1 by more than 3",
    );
  });

  test.each([
    ["Float16", Uint16Array, Uint16Array, 0x7c00n],
    ["Float32", Float32Array, Uint32Array, 0x7f800000n],
    ["Float64", Float64Array, BigUint64Array, 0x7ff0000000000000n],
  ])("a gap in %s is the number of floats between, across zero too", (type, Floats, Words, infinity) => {
    const sign = 1n << BigInt(8 * Words.BYTES_PER_ELEMENT - 1);
    const array = (rank) => {
      const word = rank < 0n ? sign - rank : rank;
      return decodeNpy(
        encodeNpy(type, { data: new Floats(Words.of(type === "Float64" ? word : Number(word)).buffer), shape: [1] }),
      );
    };
    const ranks = fc.bigInt({ min: 1000n - infinity, max: infinity - 1000n });
    fc.assert(
      fc.property(ranks, fc.bigInt({ min: 1n, max: 999n }), (rank, gap) => {
        for (const from of [rank, -gap / 2n])
          expect(compareArrays("x", array(from), array(from + gap))[0].largest.ulps).toBe(Number(gap));
      }),
      { seed: 1 },
    );
  });

  test("no tolerance covers a NaN, and --png shows where things differ", async () => {
    const [a, b] = [put("a.npy", "Float32", floats([1, 1, 1])), put("b.npy", "Float32", floats([1, NaN, 2]))];
    expect((await command("diff", a, b, "--ulp", "999999999", "--png", "-o", at("out"))).status).toBe(1);
    expect([0, 192, 383].map((x) => pixel("out/a.diff.png", x))).toEqual([DARK, MAGENTA, YELLOW]);
  });

  test("compares integers, other widths and other memory orders, and no unlike arrays", async () => {
    const single = put("single.npy", "Float32", floats([0.1, 2]));
    const double = put("double.npy", "Float64", { data: Float64Array.of(0.1, 2), shape: [2] });
    expect([(await json(single, double)).ok, (await json(single, double, "--ulp", "0")).ok]).toEqual([false, true]);
    const [i, j] = [put("i.npy", "Int32", ints([1, 2])), put("j.npy", "Int32", ints([1, -5]))];
    expect((await json(i, j)).arrays[0].largest).toEqual({ cell: [2], values: ["2", "-5"], ulps: 7 });
    expect((await json(single, i)).arrays[0].problem).toBe("one holds float32 and the other int32");
    const columns = put("f.npy", "Float32", floats([1, 2, 3, 4, 5, 6], [2, 3]));
    expect((await json(single, columns)).arrays[0].problem).toBe("the shapes are [2] and [2, 3]");
    const rows = encodeNpy("Float32", floats([1, 3, 5, 2, 4, 6], [2, 3]))
      .toString("latin1")
      .replace("True, ", "False,");
    writeFileSync(at("c.npy"), rows, "latin1");
    expect((await json(columns, at("c.npy"))).ok).toBe(true);
  });

  test("pairs the arrays of two folders, of which one may be a golden", async () => {
    await command("run", "test/goldens/every-type.stc", "n=5", "--on", "cpu", "-o", at("out"));
    expect(await json("test/goldens/version-1", at("out"))).toMatchObject({ ok: true, arrays: { length: 7 } });
    put("out/more.npy", "Float32", floats([1]));
    expect(await json("test/goldens/version-1", at("out"))).toMatchObject({ ok: false, unpaired: [{ name: "more" }] });
  });

  test("refuses what it cannot compare", async () => {
    const a = put("a.npy", "Float32", floats([1]));
    writeFileSync(at("text.npy"), "1, 2, 3, 4, 5, 6");
    mkdirSync(at("empty"));
    for (const [words, status, message] of [
      [[a, at("none.npy")], 2, "no such file"],
      [[a, folder], 2, "is a folder"],
      [[at("empty"), at("empty")], 2, "holds a .npy file"],
      [[a, at("text.npy")], 1, "not a .npy file"],
      [[a, a, "--png"], 2, "needs -o"],
      [[a, a, "--ulp", "-1"], 2, "whole number"],
    ])
      expect(await command("diff", ...words)).toMatchObject({
        status,
        stdout: "",
        stderr: expect.stringContaining(message),
      });
  });
});

describe("the audit command", () => {
  const audit = (code, ...words) => (
    writeFileSync(at("k.stc"), `@kernel function k(x::Float[n])\n${code}\nreturn y\nend`),
    command("audit", at("k.stc"), ...words)
  );

  test("exits with 1 on a finding, prints JSON, and maps the error", async () => {
    const x = `x=${put("x.npy", "Float32", floats([0, -2, 1e-4]))}`;
    const { status, stdout } = await audit("y = log.(1 .+ x .* abs.(x))", x, "--json", "--png", "-o", at("out"));
    expect([status, JSON.parse(stdout)]).toMatchObject([
      1,
      {
        ok: false,
        outputs: [{ name: "y", nonfinite: 1 }],
        findings: [{ kind: "nonfinite" }, { place: `${at("k.stc")}:2:5` }],
      },
    ]);
    expect([0, 192, 383].map((x) => pixel("out/y.error.png", x))).toEqual([DARK, MAGENTA, YELLOW]);
  });

  test("draws inputs only when given a seed, and reports a failure as run does", async () => {
    expect(await audit("y = 2x")).toMatchObject({ status: 2, stderr: expect.stringContaining("add x=FILE.npy") });
    expect(await audit("y = 2x", "--seed", "1")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("nothing to report"),
    });
    expect(await audit("y = log.(-x)\n@assert all(y .< 9)", "--seed", "1")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("k.stc:3:1"),
      stdout: expect.stringContaining("`log.(-x)` makes a NaN"),
    });
  });
});

describe("narrowing finds the one operation that a back end gets wrong", () => {
  /** The reference, except that `cbrt` gives 0 for arguments above `from`. */
  const faulty = (from) => async (piece) => {
    const [{ graph, optimised }] = piece.kernels;
    const leave = (node) =>
      node.op === "cbrt"
        ? graph.apply(
            "select",
            graph.apply("lt", graph.constant(node.type, from), node.args[0]),
            graph.zero(node.type),
            node,
          )
        : undefined;
    const broken = rewriteKernel(graph, optimised, { leave });
    return cpuRunner(piece, { ...piece.kernels[0], kernel: broken, optimised: broken });
  };

  test.each([
    ["in a cell", "y = (cbrt.(A .+ 1) .* 3 .- A) ./ 7", 6, "7", []],
    ["beside an arm that is not taken", "y = ifelse.(A .> 99, cbrt.(2A), cbrt.(A .+ 1)) .+ 1", 6, "7", []],
    ["in an earlier array", "B = cumsum(cbrt.(A); dims = 1)\ny = B .+ reverse(B; dims = 2)", 7, "8", []],
    ["in a tree's element", "y = sum(cbrt, A) + 1", 7, "8", []],
    ["in a tree's operator", "y = reduce((p, q) -> p + q + cbrt(8 * Float(p + q == 26)), A)", 7, "8", []],
    ["in an exact sum", "y = exactsum(cbrt.(A))", 7, "8", []],
    ["in a scan", "y = scanl((p, q) -> p + q + 0.5cbrt(8 * Float(q == 6)), A; dims = 2)", 7, "8", [1]],
    ["in an update", "y = A\ny[2:end, 1] .= cbrt.(A[2:end, 3])", 7, "8", []],
    ["in a time loop", "y = A\nfor t in 1:n\ny = circshift(y, (1, 0)) .+ cbrt.(t .+ 0 .* A)\nend", 22, "23", [23]],
    [
      "in a while in a cell",
      "function f(x)\ns = 0.0\nwhile x < 30\nx, s = x + 1, s + cbrt(x)\nend\nreturn s\nend\ny = f.(A)",
      25,
      "26",
      [26],
    ],
    ["in an arm of a branch", "y = sum(A) > 0 ? cbrt.(A) : A", 7, "8", []],
    [
      "in a derivative",
      "function f(B)\nfor t in 1:n\nB = circshift(B, (1, 0)) .* cbrt(Float(t == 3 ? 8 : 1))\nend\nreturn sum(B)\nend\ny = gradient(f, A)",
      7,
      "8",
      [3],
    ],
  ])("%s", async (_, code, from, operand, steps) => {
    const built = build(loadProgram(`@kernel function k(A::Float[p, q], n::Int32 = 40)\n${code}\nreturn y\nend`, {}));
    const args = new Map([["A", field([3, 3], (i, j) => i + 3 * j - 3)]]);
    const found = await firstDifference(built, args, ["y"], { kind: "gpu", runner: faulty(from) });
    expect(found).toMatchObject({
      operation: "cbrt",
      operands: [{ value: operand }],
      gpu: { bits: "0x00000000" },
      steps,
    });
    expect(Number(found.cpu.value)).toBeCloseTo(Math.cbrt(operand), 6);
  });
});

test.runIf(HAS_KNOWN_DRIVERS)("docs/differences.md shows what the commands print", () => {
  cpSync("examples", at("examples"), { recursive: true });
  const sessions = [...readFileSync("docs/differences.md", "utf8").matchAll(/```console\n([^]*?)```/g)];
  const commands = sessions.flatMap(([, text]) => text.split(/^\$ stencilc /m).slice(1));
  const env = { ...environmentFor(STACKS[0]), CI: "" };
  for (const text of commands) {
    const [words, ...printed] = text.split("\n");
    const { stdout } = spawnSync(process.execPath, [resolve("bin/stencilc.js"), ...words.split(" ")], {
      cwd: folder,
      encoding: "utf8",
      env,
    });
    // The adapter's name holds its version.
    const general = (lines) => lines.replace(/swiftshader.*?\d\.\d+\.\d+/gi, "SwiftShader").trim();
    expect(general(stdout), words).toBe(general(printed.join("\n")));
  }
  expect(commands.join()).toContain("the first operation to differ is in `a*c + b*c`");
});
