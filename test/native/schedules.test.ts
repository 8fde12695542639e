// Each way of making C fast shows in the scheduled form, and keeps the bits at sizes around its blocks.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { build } from "../../src/build.js";
import { printAfter } from "../../src/emit.js";
import { loadProgram } from "../../src/lower/modules.js";
import { drawer } from "../pinned/pin.js";
import { HAS_KNOWN_DRIVERS } from "../support/harness.js";
import { nativeCode } from "../support/native.js";

const kernel = (parameters, body) => `@kernel function k(${parameters})\n${body}\nend`;
const onField = (value, before = "") => kernel("A::Float[nx, ny]", `${before}\nB = ${value}\nreturn B`);
const RESIDUAL = readFileSync("examples/residual.stc", "utf8");

const { floats } = drawer(1);
const fields = (name, ...shapes) => shapes.map((shape) => ({ [name]: floats(...shape) }));

const ROWS = [1, 2, 15, 18, 19, 33, 258, 273, 513, 514, 530, 1043].map((nx, k) => [nx, 3 + k]);
const BLOCKS = [[1, 1], [3, 11], [32, 32], [1025, 1], [2, 1023], [37, 111], [1100, 1000]]; // prettier-ignore

/** What the schedule must show, the program, its calls, and fields of the schedule. */
const CASES = {
  "shared fluxes, in tiles": [/loop tile of 2 rows[^]*share /, RESIDUAL, fields("H", ...ROWS)],
  "shared values that need each other": [
    /for 2 more[^]*for 1 more/,
    onField("δˣₐ(sqrt.(δˣₐ(sqrt.(P)) .^ 2 .+ 1))", "P = pad(A, 1)"),
    fields("A", ...ROWS),
    { recompute: 2000 },
  ],
  "streamed rows": [/may stream/, RESIDUAL, fields("H", [1003, 400], [2049, 211]), { cache: 64 }],
  "a matrix product": [
    /loop tile of 8 rows[^]*fold /,
    kernel("A::Float[m, p], B::Float[p, n]", "C = A * B\nreturn C"),
    [
      [1, 1, 1],
      [17, 0, 9],
      [33, 7, 19],
      [530, 13, 50],
    ].map(([m, p, n]) => ({ A: floats(m, p), B: floats(p, n) })),
  ],
  "a fold whose totals need each other": [
    /fold .*, .* a chunk at a time/,
    onField("[foldl((s, j) -> (s[2], s[1] * 0.5 + A[i, j]), 1:ny; init = (0.0f0, A[i, 1]))[2] for i in 1:nx]"),
    fields("A", ...ROWS),
  ],
  "trees across rows": [/fold /, onField("sum(A; dims = 2)"), fields("A", ...ROWS, ...BLOCKS)],
  "a whole tree, in pairs": [/in pairs/, onField("sum(abs2, A) + maximum(A)"), fields("A", ...BLOCKS)],
  "trees down columns, in pairs": [/in pairs/, onField("sum(A; dims = 1)"), fields("A", ...BLOCKS, [70_001, 2])],
  "pairs whose runs leave the array": [
    /in pairs/,
    onField("[reduce(-, i > 40 && i <= nx + 40 ? A[i - 40, j] : 1 for i in 1:nx+80) for j in 1:ny]"),
    fields("A", [1, 1], [50, 3], [1030, 2]),
  ],
  "whole trees of slices and stencils, row by row": [
    /in pairs, filled row by row/,
    onField(
      "sum(abs2, A[2:end-1, 2:end]) + sum(δˣ(A)) + sum(av4(A)) + sum([sum(st3x3(A, i, j)) * i for i in 1:nx, j in 1:ny])",
    ),
    fields("A", ...BLOCKS, ...ROWS),
  ],
  "a whole tree of a 3-D slice, and of one with constant rows": [
    /filled row by row/,
    kernel("A::Float[nx, ny, nz], C::Float[9, n]", "a, c = sum(A[2:end, 2:end-1, :]), sum(C[2:end, :])\nreturn a, c"),
    [
      [1, 1, 1],
      [2, 3, 700],
      [40, 9, 11],
      [1030, 4, 2],
    ].map((shape) => ({ A: floats(...shape), C: floats(9, shape[0]) })),
  ],
  "rows of terms from any remainder": [
    /filled row by row/,
    kernel(
      "A::Float[n], d::Int32, first::Int32",
      "B = sum(d == 0 ? A[1] : A[abs(rem(first + k, d)) + 1] + (first + k) ÷ d + (rem(first + k, d) >= 0 ? A[rem(first + k, d) + 1] : 0) for k in 1:1500)\nreturn B",
    ),
    [
      [7, 0],
      [7, -700],
      [-7, 3],
      [0, 0],
      [1, 0],
      [90, 2 ** 31 - 800],
    ].map(([d, first]) => ({ A: floats(90), d, first })),
  ],
  "trees over a window, unrolled": [
    /^(?![^]*reduce)/,
    onField("[maximum(st3x3(A, i, j)) + sum(st3x3(A, i, j) .^ 2) for i in 1:nx, j in 1:ny]"),
    fields("A", ...ROWS),
  ],
  "a scan across rows": [/scan \d+ cells at a time/, onField("cumsum(A; dims = 2)"), fields("A", ...ROWS, ...BLOCKS)],
  "a seeded scan of tuples across rows": [
    /scan \d+ cells at a time/,
    onField(
      "(p -> p[1]).(accumulate((a, b) -> (a[1] * b[2] + b[1], a[2] * b[2]), [(A[i, j], 0.5A[i, j]) for i in 1:nx, j in 1:ny]; dims = 2, init = (1.0f0, 2.0f0)))",
    ),
    fields("A", ...ROWS, [70, 300]),
  ],
  "a left scan across rows, and its adjoint": [
    /scan 512 cells at a time/,
    onField("gradient(A -> sum(abs2, scanl((s, x) -> 0.5s * x + x, A; dims = 2)), A)"),
    fields("A", ...ROWS),
  ],
  "an array read as one vector": [/rem\(/, onField("cumsum(vec(A)) .+ reverse(vec(A))"), fields("A", ...ROWS)],
  "temporaries in windows": [
    /(may wait, with reach 1[^]*){2}/,
    `${RESIDUAL.replace("@kernel ", "")}\n${onField("pullback(residual, A, A)")}`,
    fields("A", [20, 97], [21, 640], [3, 5000], [64, 403]),
    { cache: 16 },
  ],
  "checkpoints that share arrays with a loop that updates in place": [
    /restore /,
    kernel(
      "A::Float[nx, ny], steps::Int32",
      `function wave(m)
          old, u = A, A
          for _ in 1:steps
              old[2:end-1, 2:end-1] = 2inn(u) - inn(old) + 0.1inn(m) .* (δˣₐ(δˣ(u)) + δʸₐ(δʸ(u)))
              old, u = u, old
          end
          return sum(abs2, u)
      end
      B = gradient(wave, A)
      return B`,
    ),
    [
      [20, 400, 50],
      [20, 400, 1],
      [300, 200, 13],
      [5, 5, 0],
    ].map(([nx, ny, steps]) => ({ A: floats(nx, ny), steps })),
    { cache: 32, checkpointMemory: 1 },
  ],
  "NaNs that a loop makes, in whichever buffer it ends": [
    /loop %trip/,
    kernel(
      "A::Float[nx, ny], steps::Int32",
      `B, C, total = A, Float64.(A[:, 1]), 0.0f0
      for _ in 1:steps
          B, C = -sqrt.(circshift(B, (0, 1))), -sqrt.(reverse(C))
          total = -sqrt(total + B[1, 1])
      end
      return B, C, total`,
    ),
    [0, 1, 2, 3].flatMap((steps) => [
      { A: floats(3, 2), steps },
      { A: floats(40, 300), steps },
    ]),
  ],
  "a loop that still flushes after it has asked whether to stop": [
    /its loops can be aborted/,
    kernel("n::Int32, x::Float", "for k in 1:n\nx = k < n ? -x : x * 0.25\nend\nreturn x"),
    [{ n: 5_000_000, x: 2 ** -125 }],
  ],
  "time skewing on a periodic grid": [
    /may wait/,
    onField(
      "A",
      "for _ in 1:11\nA = [0.5A[mod1(i + 1, nx), mod1(j - 2, ny)] + 0.4A[i, mod1(j + 1, ny)] for i in 1:nx, j in 1:ny]\nend",
    ),
    fields("A", [20, 97], [33, 640], [20, 2000]),
    { cache: 32 },
  ],
};

const TOOLCHAINS = [
  {},
  ...(HAS_KNOWN_DRIVERS ? [{ CFLAGS: "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all" }] : []),
];

test.each(Object.keys(CASES))("%s", async (name) => {
  const [shown, source, calls, schedule] = CASES[name];
  expect(printAfter(build(loadProgram(source, {}), { schedule }), "native:schedule")[0]).toMatch(shown);
  const code = nativeCode(source, { schedule });
  const expected = calls.map(code.cpu);
  expect(expected.filter(({ error }) => error)).toEqual([]);
  for (const { mismatches } of await Promise.all(TOOLCHAINS.map(code.build)))
    for (const [k, args] of calls.entries()) expect(await mismatches(args, expected[k]), `call ${k}`).toEqual([]);
});
