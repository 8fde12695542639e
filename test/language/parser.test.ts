import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import { makeSource } from "../../src/diagnostics/source.js";
import { compile } from "../../src/index.js";
import { childrenOf } from "../../src/parser/ast.js";
import { parse } from "../../src/parser/parse.js";

const statements = (text) => parse(makeSource("t.stc", "t.stc", text));

function show(expr) {
  const sign = ({ name, dotted }) => (dotted ? "." : "") + name;
  if (expr.links)
    return expr.links.reduce(
      (left, link) => `(${left} ${sign(link.operator)} ${show(link.operand)})`,
      show(expr.first),
    );
  if (expr.kind === "unary") return `(${sign(expr.operator)}${show(expr.operand)})`;
  if (expr.kind === "matrix") return `[${expr.rows.map((row) => row.map(show).join(" | ")).join("; ")}]`;
  if (expr.kind === "name" || expr.kind === "number") return expr.name ?? expr.text;
  return `${expr.kind}(${childrenOf(expr).filter(Boolean).map(show).join(", ")})`;
}

test.each([
  ["a + b * c - d", "((a + (b * c)) - d)"],
  ["-a^b", "(-(a ^ b))"],
  ["a^b^c", "(a ^ (b ^ c))"],
  ["2^-x", "(2 ^ (-x))"],
  ["2x^2", "(2 * (x ^ 2))"],
  ["2^2x", "(2 ^ (2 * x))"],
  ["1/2x", "(1 / (2 * x))"],
  ["-2x", "((-2) * x)"],
  ["2(a + b)c", "((2 * (a + b)) * c)"],
  ["2e3 + 2e", "(2e3 + (2 * e))"],
  ["A'B", "(transpose(A) * B)"],
  ["a * b << c", "(a * (b << c))"],
  ["a | b & c == d", "((a | (b & c)) == d)"],
  ["a || b && !c", "(a || (b && (!c)))"],
  ["1:n+1 .< m", "(range(1, (n + 1)) .< m)"],
  ["a ? b : c:d", "if(a, b, range(c, d))"],
  ["a ? :b : c ? d : e", "if(a, symbol(), if(c, d, e))"],
  ["a ?\n b :\n 0c", "if(a, b, (0 * c))"],
  ["[a -\n b]", "vector((a - b))"],
  ["[a -b]", "[a | (-b)]"],
  ["[a - b]", "vector((a - b))"],
  ["[a-b c]", "[(a - b) | c]"],
  ["[a, b -c]", "vector(a, (b - c))"],
  ["[f (x)]", "[f | x]"],
  ["[f(x -1) 2x]", "[call(f, (x - 1)) | (2 * x)]"],
  ["[a' b']", "[transpose(a) | transpose(b)]"],
  ["[1 2\n 3 4\n]", "[1 | 2; 3 | 4]"],
  ["[a\n for i in b,\n j = c]", "comprehension(a, i, b, j, c)"],
  ["a +\n  b", "(a + b)"],
  ["a\n+ b", "a (+b)"],
  ["(a\n+ b)", "(a + b)"],
  ["A[end-1, :, 2end]", "index(A, (bound() - 1), colon(), (2 * bound()))"],
  ["reduce(+, x; init)", "call(reduce, +, x, init)"],
  ["x -> y, z", "tuple(function(x, y), z)"],
  ["map(A) do x\n x\nend", "call(map, function(x, block(x)), A)"],
  ["a, b = c, d", "assignment(tuple(a, b), tuple(c, d))"],
  ["x = @. a + b", "assignment(x, macro((a + b)))"],
  ["a!=b", "(a != b)"],
  ["a #= one #= two =# =# + b # three", "(a + b)"],
  ["µ − ɛ ≤ r̄′", "((μ - ε) <= r̄′)"],
])("%j parses as Julia parses it", (text, tree) => {
  expect(statements(text).map(show).join(" ")).toBe(tree);
});

test("a file gives the same output however it was saved", async () => {
  const clean = readFileSync("examples/residual.stc", "utf8").replaceAll("gx", "gé");
  const { files } = await compile(clean);
  const saved = [
    `\uFEFF${clean}`,
    clean.replaceAll("\n", "\r\n"),
    clean.normalize("NFD"),
    clean.replaceAll(" = ", "\u00A0=\u00A0"),
    clean.replaceAll("    ", "\t"),
    clean.trimEnd(),
  ];
  for (const text of saved) expect((await compile(text)).files).toEqual(files);
});

test("damaged source gives files or diagnostics, and never an exception", async () => {
  const sources = readdirSync("examples")
    .filter((name) => name.endsWith(".stc"))
    .map((name) => readFileSync(`examples/${name}`, "utf8"));
  const piece = fc.constantFrom(
    "",
    "(",
    ")",
    "[",
    "]",
    "end",
    "\n",
    ".",
    ":",
    "?",
    "'",
    '"',
    "@",
    "=",
    ",",
    ";",
    "-",
    " 0 ",
    "for",
    "∇",
    "...",
  );
  const damaged = fc
    .tuple(fc.constantFrom(...sources), fc.nat(), fc.nat(6), piece)
    .map(([text, at, length, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + length));
  const answers = async (text) => {
    const { files, diagnostics } = await compile(text);
    expect(Object.keys(files).length).toBe(diagnostics.length > 0 ? 0 : 4);
  };
  await fc.assert(fc.asyncProperty(damaged, answers), { seed: 1, numRuns: 120 });
});

test("each broken line is reported", () => {
  const run = () =>
    statements("f(x) = x +* 1\nfunction g(x)\n    y = (x\n    z = [1, 2 3]\n    w = x x\nend\nh(x) = x\nk(x) = )");
  expect(run).toThrow(CompileError);
  expect(run).toThrow(
    expect.objectContaining({
      diagnostics: [1, 3, 4, 5, 8].map((line) =>
        expect.objectContaining({ location: expect.objectContaining({ line }) }),
      ),
    }),
  );
});
