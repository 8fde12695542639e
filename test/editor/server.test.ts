// `stencilc lsp`, through the protocol.
import { readFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BIN, Workspace } from "../support/command.js";
import { covered, CURSOR, startEditor } from "../support/editor.js";

const space = new Workspace();
const MAIN = space.at("main.stc");
const STOKES = readFileSync("examples/stokes.stc", "utf8");

let editor;
beforeAll(async () => void (editor = await startEditor([BIN, "lsp", "--stdio"])));
afterAll(async () => {
  expect(editor.logged).toEqual([]);
  expect(await editor.quit()).toBe(0);
});

const kernel = (body) => `@kernel function k(A::Float[nx, ny], h::Float)\n${body}\nend\n`;
const unmarked = (text) => text.replace(CURSOR, "");
const hover = async (text, path = MAIN) => (await editor.ask("hover", path, text))?.contents.value;
const code = async (text, path) => /```julia\n([^]*)\n```/.exec(await hover(text, path))?.[1];
const labels = async (text) => (await editor.ask("completion", MAIN, text)).map(({ label }) => label);

/** Each hint after the word that it follows. */
async function hints(text, path = MAIN) {
  editor.type(path, text);
  const before = (position) => covered(text, { start: { ...position, character: 0 }, end: position });
  return (await editor.hints(path)).map(({ position, label }) => /[^\s(,;]+$/u.exec(before(position))[0] + label);
}

/** The file, the line's text and the covered text of each definition. */
async function definitions(text, path = MAIN) {
  return (await editor.ask("definition", path, text)).map(({ uri, range }) => {
    const file = fileURLToPath(uri);
    const saved = file === path ? unmarked(text) : readFileSync(file, "utf8");
    return [file.replace(/^.*\//, ""), range.start.line + 1, covered(saved, range)];
  });
}

describe("errors and warnings", () => {
  test("come and go with edits, with their help", async () => {
    const wrong = STOKES.replace("δˣₐ(Vx) .+", "δˣ(Vx) .+");
    const [error, ...others] = await editor.edit(MAIN, wrong);
    expect(others).toEqual([]);
    expect(error).toMatchObject({ severity: 1, code: "shape", range: { start: { line: 8 } } });
    expect(error.message).toContain("one is [nx, ny - 2] and the other is [nx, ny]");
    expect(await editor.edit(MAIN, STOKES)).toEqual([]);
  });

  test("a burst of edits ends with those of the last", async () => {
    for (let length = 200; length < STOKES.length; length += 37) editor.type(MAIN, STOKES.slice(0, length));
    expect(await editor.edit(MAIN, STOKES)).toEqual([]);
    expect(await editor.settled(MAIN)).toEqual([]);
  });

  test("an undefined name is a warning where no kernel reaches it, and a file needs no kernel", async () => {
    const library = "flux(depth) = dept * 2\n";
    const [warning] = await editor.edit(MAIN, library);
    expect(warning).toMatchObject({ severity: 2, message: "`dept` is not defined\nhelp: did you mean `depth`?" });
    const found = await editor.edit(MAIN, library + kernel("return flux(A)"));
    expect(found.map(({ severity, range }) => [severity, covered(library, range)])).toEqual([[1, "dept"]]);
  });

  test("a buffer that has never been saved is checked too", async () => {
    expect(await editor.edit("untitled:Untitled-1", kernel("return B"))).toMatchObject([{ code: "name" }]);
    await editor.close("untitled:Untitled-1");
  });

  test("a file past the limit is refused, and asking about it gives nothing", async () => {
    const long = `${"# filler\n".repeat(120_000)}${CURSOR}`;
    expect(await hover(long)).toBeUndefined();
    expect(await editor.settled(MAIN)).toMatchObject([{ code: "limit" }]);
  });

  test("an included file is read from the editor while it is open, and from the disk otherwise", async () => {
    const library = space.at("sub dir/physics.stc");
    space.put("sub dir/physics.stc", "flux(A) = δˣₐ(A)\n");
    const main = `include("sub dir/physics.stc")\n${kernel("return flux(A)")}`;
    expect(await editor.edit(MAIN, main)).toEqual([]);
    expect(await code(`flux(${CURSOR}A) = δˣₐ(A)\n`, library)).toBe("A::Float32[nx, ny]");

    editor.type(library, "flux(A) = δˣₐ(A) .+ A\n");
    const [atInclude] = await editor.settled(MAIN);
    expect(covered(main, atInclude.range)).toBe('"sub dir/physics.stc"');
    expect(atInclude.message).toMatch(/^in physics.stc, line 1: the shapes do not agree/);
    expect(atInclude.relatedInformation[0].location.uri).toBe(pathToFileURL(library).href);
    expect(await editor.settled(library)).toMatchObject([
      { code: "shape", range: { start: { line: 0, character: 10 } } },
    ]);

    await editor.close(library);
    expect([await editor.settled(MAIN), await editor.settled(library)]).toEqual([[], []]);

    space.put("sub dir/physics.stc", "flux(A) = (\n");
    const changes = [{ uri: pathToFileURL(library).href, type: 2 }];
    await editor.connection.sendNotification("workspace/didChangeWatchedFiles", { changes });
    expect(await editor.settled(MAIN)).toMatchObject([{ code: "syntax" }]);
  });
});

describe("types and shapes", () => {
  test("hints give the staggered sizes of the Stokes example", async () => {
    expect(await hints(STOKES)).toEqual([
      "h::Float32",
      "damping::Float32",
      "Δτ::Float32",
      "P::Float32[nx, ny]",
      "Vx::Float32[nx + 1, ny]",
      "Vy::Float32[nx, ny + 1]",
      "Wx::Float32[nx - 1, ny]",
      "Wy::Float32[nx, ny - 1]",
      "∇V::Float32[nx, ny]",
      "σxx::Float32[nx, ny]",
      "σyy::Float32[nx, ny]",
      "σxy::Float32[nx + 1, ny + 1]",
      "Rx::Float32[nx - 1, ny]",
      "Ry::Float32[nx, ny - 1]",
      "iterations::Int32",
      "error::Float32",
    ]);
  });

  test.each([
    ["B = δˣ(A)\nreturn ‸B", "B::Float32[nx - 1, ny - 2]"],
    ["return δ‸ˣ(A)", "δˣ(A::AbstractArray)\n\nδˣ(A)::Float32[nx - 1, ny - 2]"],
    ["return A‸[2:end, 1:2]", "A[2:end, 1:2]::Float32[nx - 1, 2]"],
    ["A‸[2:end-1, :] .= 0\nreturn A", "A[2:end-1, :]::Float32[nx - 2, ny]"],
    ["B = δˣₐ(A) ‸.> h\nreturn B", "δˣₐ(A) .> h::Bool[nx - 1, ny]"],
    ["return n‸x", "nx::Int32"],
    ["p = (; A, n = nx)\nreturn p.‸A", "p.A::Float32[nx, ny]"],
    ["return [sum(st3x3(A, ‸i, j)) for i in 1:nx, j in 1:ny]", "i::Int32"],
    ["third = 1 / 4\nreturn ‸third * A", "third = 0.25"],
    ['println("h is $‸h")\nreturn A', "h::Float32"],
    ["f(‸X) = 2X\nreturn f(A) .+ f(h)", "X::Float32[nx, ny]\nX::Float32"],
    ["return gradient(X -> sum(δˣₐ(‸X)), A)", "X::Float32[nx, ny]"],
    ["s = 0\nfor i in 1:nx\n‸t = s + i\ns += h * t\nend\nreturn s", "t::Float32"],
  ])("%j", async (body, expected) => expect(await code(kernel(body))).toBe(expected));

  test("a function that no kernel calls has the types that it declares, and a constant its value", async () => {
    const text = '"The spacing."\nconst dx = 1 / 8\nfunction flux(H::Float64[n, m])\n    q = δʸₐ(H) ./ dx\nend\n';
    expect(await hints(text)).toEqual(["q::Float64[n, m - 1]"]);
    expect(await hover(text.replace("./ dx", "./ ‸dx"))).toMatch(/dx = 0.125[^]*The spacing\./);
  });

  test("a keyword argument is not taken for the variable of its name", async () => {
    expect(await code(kernel("dims = 2h\nreturn sum(A; ‸dims = 1)"))).toBe("sum(A; dims = 1)::Float32[1, ny]");
  });
});

describe("a half-typed file", () => {
  test.each([
    ["a broken line", "B = δˣₐ(A)\n    C = foo(B, [\n    D = δʸₐ(B)\n    return D\nend"],
    ["a line with an error", "B = δˣₐ(A)\n    C = B .+ A\n    D = δʸₐ(B)\n    return D\nend"],
    ["no `end`", "B = δˣₐ(A)\n    for _ in 1:3\n        D = δʸₐ(B)\n"],
    ["a loop without its `end`", "B = δˣₐ(A)\n    while h > 0\n    D = δʸₐ(B)\n    return D\nend\nf(x) = 1"],
    ["an open string", 'B = δˣₐ(A)\n    println("B is\n    D = δʸₐ(B)\nend'],
    ["an operator at the end of a line", "B = δˣₐ(A)\n    C = B .+\n    D = δʸₐ(B)\nend"],
  ])("with %s keeps its hints", async (_, rest) => {
    const text = `@kernel function k(A::Float[nx, ny], h::Float)\n    ${rest}`;
    expect(await hints(text)).toEqual(["B::Float32[nx - 1, ny]", "D::Float32[nx - 1, ny - 1]"]);
    expect(await editor.settled(MAIN)).not.toEqual([]);
  });

  test("answers in the broken line itself", async () => {
    const start = "@kernel function k(A::Float[nx, ny])\n    B = δˣₐ(A)\n";
    expect(await code(`${start}    C = pad(‸B, `)).toBe("B::Float32[nx - 1, ny]");
    expect(await definitions(`${start}    C = pad(‸B, `)).toEqual([["main.stc", 2, "B"]]);
    expect(await labels(`${start}    C = pad(B, 1; ‸`)).toEqual(expect.arrayContaining(["boundary =", "B", "nx"]));
  });

  test("answers every request at every length of an example", async () => {
    const text = readFileSync("examples/steady-glacier.stc", "utf8");
    for (let length = 0; length < 1500; length += 53)
      for (const method of ["hover", "definition", "completion", "signatureHelp"])
        await editor.ask(method, MAIN, text.slice(0, length) + CURSOR);
    expect(editor.logged).toEqual([]);
  });
});

describe.each([
  ["LF", (text) => text],
  ["CRLF and a byte-order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["decomposed accents", (text) => text.normalize("NFD")],
])("positions under %s", (_, saved) => {
  const TEXT =
    "#= é😀 =# @kernel function k(𝐮::Float[n])\n    #= ñ =# 𝐯é, ȳ = δˣₐ(𝐮), 𝐮\n    #= 😀ü =# return 𝐯é .+ ȳ\nend\n";
  const as = (text) => saved(`\n${text}`).split(/\r\n?|\n/)[1];

  test("cover the text that they name", async () => {
    const text = saved(TEXT);
    const [error] = await editor.edit(MAIN, text);
    expect(covered(text, error.range)).toBe(as("𝐯é .+ ȳ"));
    expect(await hints(text)).toEqual([as("𝐯é::Float32[n - 1]"), as("ȳ::Float32[n]")]);
    const onLast = saved(TEXT.replace(".+ ȳ", ".+ ‸ȳ"));
    expect(covered(text, (await editor.ask("hover", MAIN, onLast)).range)).toBe(as("ȳ"));
    expect(await definitions(onLast)).toEqual([["main.stc", 2, as("ȳ")]]);
    expect(await definitions(saved(TEXT.replace("(𝐮)", "(‸𝐮)")))).toEqual([["main.stc", 1, "𝐮"]]);
    const typing = saved(TEXT.replace(".+ ȳ", ".+ ȳ\\del‸"));
    const [{ textEdit }] = await editor.ask("completion", MAIN, typing);
    expect(covered(unmarked(typing), textEdit.range)).toBe("\\del");
  });
});

describe("go to definition", () => {
  const start = 'include("lib/a.stc")\n';
  beforeAll(() => {
    space.put("lib/a.stc", 'include("b.stc")\nflux(A; scale = 1) = A\n');
    space.put(
      "lib/b.stc",
      "# é\r\nstruct Ice\r\n    #= é =# depth::Float\r\nend\r\nflux(A, B) = B\r\n".normalize("NFD"),
    );
  });

  test.each([
    [
      "return fl‸ux(A)",
      [
        ["b.stc", 5, "flux"],
        ["a.stc", 2, "flux"],
      ],
    ],
    ["return flux(A; sc‸ale = 2)", [["a.stc", 2, "scale"]]],
    ["return Ice(h).dep‸th", [["b.stc", 3, "depth"]]],
    ["flux = 1\nreturn flux‸", [["main.stc", 3, "flux"]]],
    ["for h in 1:2\nA = A .+ ‸h\nend", [["main.stc", 3, "h"]]],
    ["for h in 1:‸h\nend", [["main.stc", 2, "h"]]],
    ["return ‸ny", [["main.stc", 2, "ny"]]],
    ["return unkn‸own", []],
  ])("%j", async (body, expected) => expect(await definitions(start + kernel(body))).toEqual(expected));

  test("of an include is its file", async () => {
    expect(await definitions('include("lib/‸a.stc")')).toEqual([["a.stc", 1, ""]]);
  });

  test.each([
    ["δˣₐ", "stencils.stc"],
    ["abs2", "numbers.stc"],
    ["randn", "random.stc"],
    ["cumsum", "builtins.stc"],
  ])("of %s is in the prelude's %s, which opens without errors", async (name, file) => {
    expect(await definitions(kernel(`return ‸${name}(A)`))).toEqual([[file, expect.any(Number), name]]);
    const path = fileURLToPath(new URL(`../../prelude/${file}`, import.meta.url));
    editor.type(path, readFileSync(path, "utf8"));
    expect(await editor.settled(path)).toBeUndefined();
    await editor.close(path);
  });
});

describe("completion", () => {
  test.each([
    ["\\delta", "δ"],
    ["δ\\^x", "ˣ"],
    ["δˣ\\_a", "ₐ"],
    ["h \\leq", "≤"],
    ["# \\nabla", "∇"],
  ])("of %s types %s", async (typed, symbol) => {
    const text = kernel(`${typed}‸`);
    const label = typed.slice(typed.indexOf("\\"));
    const { textEdit } = (await editor.ask("completion", MAIN, text)).find((it) => it.label === label);
    expect([covered(unmarked(text), textEdit.range), textEdit.newText]).toEqual([label, symbol]);
  });

  test("has the names in scope, innermost first, and no others", async () => {
    const found = await labels(`other(hidden) = 1\n${kernel("for step in 1:3\n    s‸\nend")}`);
    expect(found.slice(0, 5)).toEqual(["step", "A", "h", "nx", "ny"]);
    expect(found).toEqual(expect.arrayContaining(["other", "st3x3", "δˣ", "diff_x", "Float64", "while"]));
    expect(found.filter((it) => it === "hidden" || it.startsWith("_"))).toEqual([]);
  });

  test("has a record's fields after its dot, and macros after @", async () => {
    const items = await editor.ask("completion", MAIN, kernel("    p = (; Q = δˣₐ(A), h)\n    B = p.‸\n    return A"));
    expect(items.map(({ label, detail }) => `${label}::${detail}`)).toEqual(["Q::Float32[nx - 1, ny]", "h::Float32"]);
    expect(await labels("@k‸")).toContain("@kernel");
  });

  test.each(["# the su‸", 'println("the su‸")', "A .‸", "h = 2.‸"])("has nothing in %j", async (line) => {
    expect(await labels(kernel(line))).toEqual([]);
  });
});

describe("signatures", () => {
  const own = '"Moves `A` on."\nmove(A, (dx, dy), rest...; scale = 1) = A\n@kwdef struct Ice\n    n::Int32 = 3\nend\n';

  test.each([
    ["move(‸", "A", "Moves `A` on."],
    ["move(f(1, 2), (3, ‸", "(dx, dy)", "Moves `A` on."],
    ["move.(A, [1, 2], 3, 4, ‸)", "rest...", "Moves `A` on."],
    ["move(A,\n    h, scale = ‸", "scale = 1", "Moves `A` on."],
    ["pad(A, 1; bou‸", "boundary = :clamp", "A grown by r cells on every side."],
    ["diff_xa(‸", "A::AbstractArray", "A[i+1, …] - A[i, …]: one shorter in x."],
    ["sum(abs2, ‸", "A", "The sum, by the tree of `reduce`."],
    ["Ice(; ‸", "n::Int32 = 3", undefined],
  ])("%j is at %s", async (call, parameter, documentation) => {
    const { signatures, activeSignature, activeParameter } = await editor.ask(
      "signatureHelp",
      MAIN,
      own + kernel(call),
    );
    const chosen = signatures[activeSignature];
    expect(chosen.label.slice(...chosen.parameters[activeParameter].label)).toBe(parameter);
    expect(chosen.documentation?.value).toBe(documentation);
  });

  test.each(["move(A)‸", "move(A,\nB = ‸", "(1, ‸"])("%j is in no call", async (text) => {
    expect(await editor.ask("signatureHelp", MAIN, own + kernel(text))).toBeNull();
  });
});
