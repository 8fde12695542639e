// Installs the package elsewhere, and tries each way in there: from a tarball that `npm pack` has made, and from a git
// URL of the last commit. Usage: node scripts/check-install.js TARBALL
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CURSOR, startEditor } from "../test/support/editor.js";
import { launchChromium, startServer } from "./browser.js";
import { environmentFor, STACKS } from "./stacks.js";

const root = mkdtempSync(join(tmpdir(), "stencilc-install-"));
const run = (cwd, ...words) =>
  execFileSync(words[0], words.slice(1), {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
    env: { ...environmentFor(STACKS[0]), STENCILC_CACHE: "off" },
  });
const pinned = (name) => `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8")).version}`;

/** Prints the hash that the example application must show, from the reference and from a device in Node. */
const HASHES = `import { createHash } from "node:crypto";
import { requestDevice } from "stencilc/node";
import { load, reference } from "./app/reaction.stc";

const args = { ...reference.sow({ n: 16, drops: 2, seed: 1 }), feed: 0.0545, kill: 0.062, steps: 20 };
const { U, V } = await (await load(await requestDevice())).react(args);
for (const state of [reference.react(args), { U: await U.read(), V: await V.read() }])
  console.log(createHash("sha256").update(state.U.data).update(state.V.data).digest("hex"));`;

/** A project with the package and nothing else, in which the command and the compiler work. */
function installed(name, source) {
  const project = join(root, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  run(project, "npm", "install", source);
  const example = "node_modules/stencilc/examples/residual.stc";
  run(project, "npx", "stencilc", example, "-o", "out");
  assert(existsSync(join(project, "out/residual.gpu.ts")));
  assert.match(run(project, "npx", "stencilc", "verify", example, "--repeat", "1"), /same bits/);
  const script = 'import { compile } from "stencilc"; console.log((await compile("")).diagnostics[0].code)';
  assert.equal(run(project, "node", "--input-type=module", "-e", script), "kernel\n");
  // Each format's library is loaded only when such a file is named.
  writeFileSync(join(project, "a.csv"), "1,2\n");
  const samples = ["one.npz", "bed.nc", "bed-classic.nc", "doubles.tif", "grey.png"];
  for (const file of ["a.csv", ...samples.map((it) => resolve("test/files/data", it))])
    assert.match(run(project, "node", "node_modules/stencilc/bin/stencilc.js", "diff", file, file), /same bits/);
  assert.match(readFileSync(join(project, "node_modules/stencilc/dist/licences.txt"), "utf8"), /^chevrotain /m);
  run(project, "npx", "stencilc", "playground", "-o", "site/playground");
  console.log(`installed from the ${name}: the command, its file formats and compile() work`);
  return project;
}

/** Builds the example application and a script for Node with the plugin. Returns the hash that both must give. */
function embed(project) {
  run(project, "npm", "install", "--save-dev", pinned("vite"));
  cpSync(join(project, "node_modules/stencilc/examples/reaction-diffusion"), join(project, "app"), { recursive: true });
  run(project, "npx", "vite", "build", "app", "--base", "./", "--outDir", "../site/app");
  run(project, resolve("node_modules/.bin/tsc"), "-p", "app");
  writeFileSync(join(project, "hashes.js"), HASHES);
  run(project, "npx", "vite", "build", "--config", "app/vite.config.ts", "--ssr", "hashes.js");
  const [cpu, gpu] = run(project, "node", "dist/hashes.js").trim().split("\n");
  assert.equal(gpu, cpu);
  console.log("stencilc/vite, its types and stencilc/node work");
  return cpu;
}

async function edit(project) {
  const editor = await startEditor([join(project, "node_modules/stencilc/bin/stencilc.js"), "lsp", "--stdio"]);
  const [{ uri }] = await editor.ask("definition", join(project, "a.stc"), `f(A) = ${CURSOR}pad(A, r)`);
  assert(existsSync(new URL(uri)));
  assert.equal((await editor.settled(join(project, "a.stc")))[0].code, "name");
  assert.equal(await editor.quit(), 0);
  console.log("the language server works");
}

const MATCHER = `import { expect } from "vitest";
import "stencilc/vitest";
await expect({ x: 1 }).toMatchGolden("folder");
// @ts-expect-error: a folder is a string
expect({ x: 1 }).toMatchGolden(1);`;

/** The tests use vitest 4. This checks types alone, since vitest 5 needs a later Node to run. */
function checkMatcherTypes(project) {
  run(project, "npm", "install", "--save-dev", "vitest@5", "@types/node@22");
  writeFileSync(join(project, "matcher.ts"), MATCHER);
  const words = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "matcher.ts"];
  run(project, resolve("node_modules/.bin/tsc"), ...words);
  console.log("the matcher's types work with vitest 5");
}

/** Visits both as static files, each in a folder of a site. */
async function visit(project, hash) {
  const { url, stop } = await startServer(["npx", "vite", "preview", "--outDir", "site"], { cwd: project });
  let browser;
  try {
    browser = await launchChromium();
    const page = await browser.newPage({ viewport: { width: 360, height: 600 } });
    page.setDefaultTimeout(120_000);
    await page.goto(`${url}app/?size=16&steps=4&frames=5`);
    assert.equal(await page.locator("#hash:not(:empty)").textContent(), hash);
    await page.goto(`${url}playground/#heat`);
    assert.equal(await page.locator("#hashes tr.same, #hashes tr.different").getAttribute("class"), "same");
    console.log("the example application and the playground work in Chromium");
  } finally {
    await Promise.all([browser?.close(), stop()]);
  }
}

try {
  const tarball = resolve(process.argv[2]);
  run(".", "npx", "publint", "--strict", tarball);
  console.log("publint passes");
  const project = installed("tarball", tarball);
  await edit(project);
  await visit(project, embed(project));
  checkMatcherTypes(project);
  installed("git-url", `git+${pathToFileURL(resolve("."))}`);
} finally {
  rmSync(root, { recursive: true, force: true });
}
