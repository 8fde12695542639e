// The samples in the README and the docs.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { environmentFor } from "../scripts/stacks.js";
import { compile } from "../src/index.js";
import { scratch, STACKS } from "./support/harness.js";

const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const samples = (language) =>
  PAGES.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(
      ([, code]) => code,
    ),
  );

test.each(samples("julia"))("program %# compiles", async (code) => {
  expect((await compile(code)).diagnostics).toEqual([]);
});

test.each(samples("sh").flatMap((code) => code.match(/(?<=stencilc )[^#\n]*/g) ?? []))("stencilc %s", (words) => {
  const cwd = scratch();
  cpSync("examples", join(cwd, "examples"), { recursive: true });
  const options = { cwd, encoding: "utf8", stdio: "pipe", env: environmentFor(STACKS[1]) };
  expect(execFileSync(process.execPath, [resolve("bin/stencilc.js"), ...words.trim().split(" ")], options)).not.toBe(
    "",
  );
});

test.each(PAGES)("the links in %s lead somewhere", (page) => {
  const links = readFileSync(page, "utf8").match(/(?<=\]\(|src=")[\w./-]+\.\w+/g) ?? [];
  expect(links.filter((link) => !existsSync(join(dirname(page), link)))).toEqual([]);
});
