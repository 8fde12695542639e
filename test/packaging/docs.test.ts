// Runs every block in the README and the docs. Each page is a project of its own, with stencilc, Vite and Vitest
// installed and the examples both in its root and in examples/. A block's kind says what is done with it:
//
//   julia    It must compile. A first line `# NAME.stc` saves it in the project.
//   sh       Its commands are run in order, and must exit with 0, or as a comment `# exits with 1` says.
//   ts, js   It is run in Node through the Vite plugin, or by Vitest if it imports that; `ts` is type-checked too.
//            A first line `// NAME.ts` saves it. It may use `device`, `nx`, `ny` and `source` without declaring them,
//            and import from ./out/ what any of the project's .stc files compile to.
//   python, jl, c  It is run in that language, after the page's commands. `jl` is Julia itself.
//   console  It is commands with their output. Another test must read the page, run them and compare.
//   html, lua  It is a web page, or Neovim's settings. Another test must read the page and run it. A first line
//            `<!-- NAME.html -->` saves a web page.
//   json     It must parse.
//   text     It is output. A line of it that starts as a command does is taken as one.
//
// Any other kind fails, and so does any command that is neither run here nor listed in ELSEWHERE or NEVER.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { JULIA, PYTHON } from "../../scripts/toolchains.js";
import { compile } from "../../src/index.js";
import { blocksOf, commandsIn, Project, typeErrors } from "../support/samples.js";

const PAGES = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];

const RUN_HERE = /^(\w+=\S* )*((npx )?(stencilc|vitest|vite)|node|cp|mkdir|export)( |$)/;

/** Commands that would install something or start these tests again, each with the file that runs it and how. */
const ELSEWHERE = {
  "npm install": [".ci/run", "npm ci"],
  "npm test": [".ci/run", "npm test"],
  "npm run pack:vscode": ["test/editor/clients.test.ts", "scripts/pack-vscode.js"],
  "npm install --save-dev vite": ["scripts/check-install.js", '"--save-dev", pinned("vite")'],
  "apt-get install libvulkan1 chromium": ["scripts/install-drivers.js", '"apt-get", "install"'],
};

/** It takes minutes of timings. All that is checked is that it names a script. */
const NEVER = /^npm run (bench)\b/;

const CALLERS = {
  python: `"${PYTHON}" sample.python`,
  jl: `"${JULIA}" sample.jl`,
  c: "cc sample.c out/*.c -lm && ./a.out",
};

const OTHER_TESTS = readdirSync("test", { recursive: true })
  .filter((name) => name.endsWith(".ts") && !name.endsWith("docs.test.ts"))
  .map((name) => readFileSync(join("test", name), "utf8"));

const projects = [];

describe.each(PAGES)("%s", (page) => {
  const text = readFileSync(page, "utf8");
  const blocks = blocksOf(text);
  const ofKind = (...kinds) => blocks.filter(({ kind }) => kinds.includes(kind));
  const project = new Project(blocks);
  projects.push(project);

  test("has only blocks that are run", () => {
    expect(
      blocks.filter(({ kind }) => !/^(julia|sh|ts|js|json|text|console|python|jl|c|html|lua)$/.test(kind)),
    ).toEqual([]);
    for (const { kind } of ofKind("console", "html", "lua")) {
      const runsIt = (code) => code.includes(`"${page}"`) && new RegExp(`\`\`\`${kind}|kind === "${kind}"`).test(code);
      expect(OTHER_TESTS.some(runsIt), kind).toBe(true);
    }
    for (const { code } of ofKind("json")) expect(() => JSON.parse(code)).not.toThrow();
  });

  test.each(ofKind("julia"))("the program at line $line compiles", async ({ code }) => {
    expect((await compile(code, { read: (path) => project.read(path) })).diagnostics).toEqual([]);
  });

  test.each(ofKind("sh", "text").flatMap(commandsIn))("%s", async (command, status) => {
    if (Object.hasOwn(ELSEWHERE, command)) {
      const [file, how] = ELSEWHERE[command];
      expect(readFileSync(file, "utf8")).toContain(how);
    } else if (NEVER.test(command)) {
      expect(JSON.parse(readFileSync("package.json", "utf8")).scripts).toHaveProperty(NEVER.exec(command)[1]);
    } else {
      expect(command).toMatch(RUN_HERE);
      const outcome = await project.command(command);
      expect(outcome.status, outcome.printed).toBe(status);
    }
  });

  test.each(ofKind("ts", "js"))("the script at line $line runs", async (block) => {
    const { status, printed } = await project.script(block);
    expect(status, printed).toBe(0);
  });

  const isInstalled = ({ kind }) => HAS_KNOWN_DRIVERS || existsSync({ python: PYTHON, jl: JULIA }[kind] ?? ".");
  test.each(ofKind("python", "jl", "c").filter(isInstalled))("the $kind at line $line runs", async ({ kind, code }) => {
    project.write(`sample.${kind}`, code);
    const { status, printed } = await project.command(CALLERS[kind]);
    expect(status, printed).toBe(0);
  });

  test("has links that lead somewhere", () => {
    const broken = [...text.matchAll(/(?:\]\(|src=")([\w./-]*)(?:#([\w-]+))?[)"]/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(target) || !anchor) return !existsSync(target);
      const headings = readFileSync(target, "utf8").match(/(?<=^#+ ).*/gm) ?? [];
      return !headings.some(
        (it) =>
          it
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-") === anchor,
      );
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("the TypeScript samples pass tsc --strict", () => {
  expect(existsSync("dist/types"), "`npm run build` writes the package's types").toBe(true);
  expect(typeErrors(projects)).toBe("");
});
