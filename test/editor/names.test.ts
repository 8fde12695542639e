// Names without lowering: the warning for undefined ones, `stencilc check`, and the documentation of the prelude's.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { BUILTINS } from "../../src/lower/builtins/index.js";
import { arityOf, loadProgram } from "../../src/lower/modules.js";
import { publicNames } from "../../src/lower/names/unknown.js";
import { undefinedNames } from "../../src/lower/warnings/undefined-names.js";
import { libraryDefinitions } from "../../src/tools/editor/library.js";
import { signaturesOf } from "../../src/tools/editor/signatures.js";
import { readIncluded } from "../../src/tools/files.js";
import { Workspace } from "../support/command.js";
import { randomLoops } from "../support/loop-nests.js";
import { randomProgram } from "../support/programs.js";

const warned = (text, path) =>
  undefinedNames(loadProgram(text, { path, read: readIncluded })).map(({ location: { lineText, column, endColumn } }) =>
    [...lineText].slice(column - 1, endColumn - 1).join(""),
  );

test("no name is taken for undefined in any valid program", () => {
  const paths = ["examples", "test", "bench", "playground"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).flatMap((name) =>
      name.endsWith(".stc") && !name.includes("errors") ? join(folder, name) : [],
    ),
  );
  expect(paths.length).toBeGreaterThan(50);
  for (const path of paths) expect(warned(readFileSync(path, "utf8"), path), path).toEqual([]);
  for (let seed = 0; seed < 40; seed++)
    expect([randomProgram(seed), randomLoops(seed, true)].flatMap((it) => warned(it))).toEqual([]);
});

test.each([
  ["f(x) = x + y + z", ["y", "z"]],
  ["function f()\n for i in 1:3\n t = i\n end\n return t + i\nend", ["t", "i"]],
  ["f(n) = [i + j for i in 1:n, j in 1:i]", ["i"]],
  ["f(x) = g(x; scale = 2, shift)\ng(x; scale, shift) = x", ["shift"]],
  ["f(p) = p.depth + (a = 1, b = c).a", ["c"]],
  ['f(x) = println("$x and $(2y)")', ["y"]],
  ["f(A::Float[n + 1], b::T) where {T <: Reel} = n", ["Reel"]],
  ["struct S{T}\n a::T\n b::Flaot[n]\nend", ["Flaot"]],
  ["const a = b + 1", ["b"]],
  ["f(x) = Base.maxx(x) + Statistics.mean(x) + _cut(x)", ["maxx", "_cut"]],
  ["f(x) = let a = 1, b = a; a + b; end + a", ["a"]],
  ["function f(x)\n g() = h(y)\n h(v) = v\n y = x\n return map(x) do e; e + g(); end\nend", []],
  ["struct S\n P::Float[nx]\nend\n@kernel k(s::S) = nx\nf(s::S) = nx", ["nx"]],
])("%j lacks %j", (text, names) => expect(warned(text)).toEqual(names));

test("compiling gives the warning, and the same files", async () => {
  const kernel = "@kernel k(x::Float) = 2x\n";
  const [plain, { warnings, files }] = await Promise.all(
    [kernel, `${kernel}unused(x) = sqr(x)`].map((it) => compile(it)),
  );
  expect(warnings).toMatchObject([{ severity: "warning", code: "name", help: "did you mean `sqrt`?" }]);
  expect(files).toEqual(plain.files);
});

test("`check` takes files with and without kernels, and only errors change its status", () => {
  const space = new Workspace();
  space.put("library.stc", "const n = 2\nflux(H) = H .^ m\n");
  space.put("good.stc", "@kernel k(x::Float) = 2x\n");
  space.put("bad.stc", "@kernel k(A::Float[n]) = δˣₐ(A) .+ A\n");
  space.put("broken.stc", "f(x) = (\n");
  expect(space.run("check good.stc")).toMatchObject({
    status: 0,
    stdout: "1 file: no errors or warnings\n",
    stderr: "",
  });
  const library = space.run("check library.stc good.stc -D n=3");
  expect(library).toMatchObject({ status: 0, stdout: "2 files: no errors, 1 warning\n" });
  expect(library.stderr).toMatch(/^warning\[name\]: `m` is not defined\n --> library.stc:2:16/);
  const { status, stdout } = space.run("check broken.stc library.stc bad.stc --json");
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    diagnostics: [{ code: "syntax" }, { code: "shape" }],
    warnings: [{ code: "name" }],
  });
  expect(space.run("check missing.stc").status).toBe(2);
});

test("every function of the prelude has a signature and documentation", () => {
  const functions = publicNames(BUILTINS).filter(
    (it) => it !== "Float" && (BUILTINS.get(it)?.kind ?? "builtin") === "builtin",
  );
  const lacking = functions.filter(
    (it) => !signaturesOf(it, { definitions: libraryDefinitions(it) })[0]?.documentation,
  );
  expect(lacking).toEqual([]);
});

test("the signatures of the compiler's own functions agree with what they take", () => {
  for (const name of publicNames(BUILTINS).filter((it) => BUILTINS.get(it)?.kind === "builtin")) {
    const { arity, keywords } = BUILTINS.get(name);
    const written = libraryDefinitions(name).map(({ expr }) => expr);
    const most = Math.max(...written.map((it) => arityOf(it)[1]));
    expect([most, written[0].keywords.map(({ pattern }) => pattern.name)], name).toEqual([arity[1], keywords]);
  }
});
