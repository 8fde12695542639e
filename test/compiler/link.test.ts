// Parsing the libraries, and linking the declarations that generated code uses.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { declarationsFrom } from "../../scripts/declarations.js";
import { identifiersIn, Library } from "../../src/codegen/shared/link.js";
import { parseWgsl } from "../../src/codegen/wgsl/parse.js";
import { scratch } from "../support/harness.js";

function parseTypeScript(files: Record<string, string>) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return declarationsFrom(join(folder, "main.ts"));
}

const namesNeeded = (library: Library, code: string) => library.neededBy(identifiersIn(code)).map(({ name }) => name);

test("TypeScript is linked by what it refers to, whatever its layout", () => {
  const library = new Library(
    parseTypeScript({
      "main.ts": `import { base } from "./base.js";
/** Kept. */
export const text = \`
function notOne() {}
\${base}\`; export function unused() {}
const member = { unused: 1 }.unused + text.length;`,
      "base.ts": "export const base = 1;",
    }),
  );
  expect(library.names).toEqual(["base", "text", "unused", "member"]);
  expect(namesNeeded(library, 'f(...member) /* unused */ + "unused" + x.unused')).toEqual(["base", "text", "member"]);
  expect(library.textFor(["text"])).toContain("/** Kept. */\nconst text = `\nfunction notOne");
});

test.each([
  ["const a = 1, b = 2;", "exactly one name"],
  ["run();", "exactly one name"],
  ['import { a as b } from "./other.js";', "cannot be linked"],
  ['import { join } from "node:path";', "cannot be linked"],
])("the runtime may not hold %s", (text, message) => {
  expect(() => parseTypeScript({ "main.ts": text })).toThrow(message);
});

test("WGSL is linked by what it refers to, whatever its layout", () => {
  const library = new Library(
    parseWgsl(`@group(0) @binding(1) var<storage, read> data: array<Pair>; struct Pair { a: u32 }
const a = 1u;
fn first() -> u32 {
if true { return data[0].a; } // a }
return 0u;
}`),
  );
  expect(library.names).toEqual(["data", "Pair", "a", "first"]);
  expect(library.neededBy(["first"]).map(({ name }) => name)).toEqual(expect.arrayContaining(["data", "Pair"]));
  expect(namesNeeded(library, "a + 1u")).toEqual(["a"]);
});

test.each(["fn f() { (}", "fn f() {", "let x = 1;"])("invalid WGSL is refused: %s", (text) => {
  expect(() => parseWgsl(text)).toThrow("invalid WGSL");
});

test("a name may be declared once, and replaced once", () => {
  const [one, two, other] = ["const a = 1;", "const a = 2;", "const b = 2;"].flatMap(parseWgsl);
  expect(() => new Library([one, two])).toThrow("declares a twice");
  expect(() => new Library([one], [other])).toThrow("no b to replace");
  expect(new Library([one], [two]).textFor(["a"])).toBe("const a = 2;\n");
});
