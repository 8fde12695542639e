// Installs the package elsewhere, from its tarball and from a git URL of the last commit, and uses it there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { environmentFor, STACKS } from "./stacks.js";

const root = mkdtempSync(join(tmpdir(), "stencilc-install-"));
const run = (cwd, ...words) =>
  execFileSync(words[0], words.slice(1), { cwd, encoding: "utf8", stdio: "pipe", env: environmentFor(STACKS[0]) });

try {
  run(".", "npm", "pack", "--pack-destination", root);
  const sources = { tarball: join(root, readdirSync(root)[0]), git: `git+${pathToFileURL(resolve("."))}` };
  for (const [name, source] of Object.entries(sources)) {
    const app = join(root, name);
    mkdirSync(app);
    writeFileSync(join(app, "package.json"), '{ "type": "module" }');
    run(app, "npm", "install", source);
    const example = "node_modules/stencilc/examples/residual.stc";
    run(app, "npx", "stencilc", example, "-o", "out");
    assert(existsSync(join(app, "out/residual.gpu.ts")));
    assert.match(run(app, "npx", "stencilc", "verify", example, "--repeat", "1"), /same bits/);
    const script = 'import { compile } from "stencilc"; console.log((await compile("")).diagnostics[0].code)';
    assert.equal(run(app, "node", "--input-type=module", "-e", script), "kernel\n");
    console.log(`installed from the ${name === "git" ? "git URL" : name}: works`);
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}
