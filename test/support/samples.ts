// The blocks of a page, and a project to run them in. test/packaging/docs.test.ts states the rules.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { build } from "vite";
import { startServer } from "../../scripts/browser.js";
import { environmentFor } from "../../scripts/stacks.js";
import { MPI } from "../../scripts/toolchains.js";
import { compile } from "../../src/index.js";
import stencilc from "../../src/vite.js";
import { scratch, STACKS } from "./harness.js";

const GIVEN = `import { readFileSync } from "node:fs";
import { requestDevice } from "stencilc/node";
const source = readFileSync("residual.stc", "utf8");
Object.assign(globalThis, { nx: 24, ny: 16, source, device: process.env.SAMPLE_DEVICE && (await requestDevice()) });`;

const GIVEN_CONFIG = `import stencilc from "stencilc/vite";
export default { plugins: [stencilc()], test: { setupFiles: "given.js" } };`;

const GIVEN_TYPES = "declare const device: GPUDevice, nx: number, ny: number, source: string;";

/** Commands that go on until they are stopped. Each must serve a page at the address that it prints. */
const SERVER = /^(stencilc playground(?!.* (-o|--output) )|vite(?! build)( |$))/;

const LOOKS_LIKE_COMMAND = /^(\$ |(npm|npx|node|deno|apt-get|sudo) |stencilc [a-z-]|export \w+=)/;

const isVitest = (code) => /from "vitest"/.test(code);

/** Each has its `kind`, its `code`, the `line` of its fence, and the `file` that it is saved as, if it is. */
export function blocksOf(text) {
  return [...text.matchAll(/^([ >]*)(```+|~~~+)(.*)\n([^]*?)^\1\2$/gm)].map(
    ({ 1: indent, 3: kind, 4: body, index }) => {
      const [code, line] = [body.replace(new RegExp(`^${indent}`, "gm"), ""), text.slice(0, index).split("\n").length];
      const [, named] = /^(?:#|\/\/|<!--) ([\w./-]+\.(?:stc|ts|js|html))(?: -->)?\n/.exec(code) ?? [];
      const unnamed = /^(ts|js)$/.test(kind) ? `line-${line}${isVitest(code) ? ".test" : ""}.${kind}` : undefined;
      return { kind, code, line, file: named ?? unnamed };
    },
  );
}

/** Each command, with the exit status that it should have. */
export function commandsIn({ kind, code }) {
  return code
    .replaceAll("\\\n", " ")
    .split("\n")
    .filter((line) => kind === "sh" || LOOKS_LIKE_COMMAND.test(line))
    .flatMap((line) => {
      const [words, comment = ""] = line.replace(/^\$ /, "").split(/(?:^|\s)#/);
      const status = Number(/exits with (\d)/.exec(comment)?.[1] ?? 0);
      const commands = words.split("&&").flatMap((command) => command.trim() || []);
      return commands.map((command, k) => [command, k === commands.length - 1 ? status : 0]);
    });
}

export class Project {
  #root;
  // On CI a missing golden file is an error, and a page shows how a first one is made.
  env = { ...MPI, ...environmentFor(STACKS[1]), CI: undefined, NODE_ENV: undefined };

  constructor(blocks) {
    this.blocks = blocks;
  }

  /** Made when it is first needed. */
  get root() {
    if (this.#root) return this.#root;
    this.#root = scratch();
    cpSync("examples", this.path("examples"), {
      recursive: true,
      filter: (path) => !/dist$|\.stencilc|\.d\.ts$/.test(path),
    });
    for (const name of readdirSync("examples").filter((it) => it.endsWith(".stc")))
      cpSync(join("examples", name), this.path(name));
    this.write("package.json", '{ "type": "module" }');
    this.write("given.js", GIVEN);
    this.write("given.config.js", GIVEN_CONFIG);
    mkdirSync(this.path("node_modules/.bin"), { recursive: true });
    const links = { stencilc: ".", ".bin/stencilc": "bin/stencilc.js" };
    for (const name of ["vite", "vitest", "@types", ".bin/vite", ".bin/vitest"]) links[name] = `node_modules/${name}`;
    for (const [name, target] of Object.entries(links)) symlinkSync(resolve(target), this.path(`node_modules/${name}`));
    this.env.PATH = this.path("node_modules/.bin") + delimiter + this.env.PATH;
    for (const { file, code } of this.blocks) if (file) this.write(file, code);
    return this.#root;
  }

  path(name) {
    return join(this.root, name);
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : undefined;
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  /** Compiles what the page's scripts import from ./out/. */
  async compileImports() {
    for (const [, stem] of this.blocks.flatMap(({ code }) => [...code.matchAll(/"\.\/out\/([\w-]+)\.[cg]pu\.js"/g)])) {
      if (this.read(`out/${stem}.gpu.ts`)) continue;
      const { files } = await compile(this.read(`${stem}.stc`), { path: `${stem}.stc`, read: (it) => this.read(it) });
      for (const [name, text] of Object.entries(files)) this.write(`out/${name}`, text);
    }
  }

  /** The exit status, and what was printed. A server's status is 0 if its page is HTML. */
  async command(typed, env = {}) {
    // All that npx would do is find the program in node_modules/.bin, slowly.
    const command = typed.replace(/^npx /, "");
    await this.compileImports();
    const options = { cwd: this.root, env: { ...this.env, ...env } };
    if (SERVER.test(command)) {
      const { url, stop } = await startServer(["bash", "-c", command], options);
      const printed = await fetch(url)
        .then((response) => response.text())
        .finally(stop);
      return { status: /^<!doctype html>/im.test(printed) ? 0 : 1, printed };
    }
    const { status, stdout, stderr } = spawnSync("bash", ["-c", command], {
      ...options,
      encoding: "utf8",
      timeout: 280_000,
    });
    const [, name, value] = /^export (\w+)=(\S*)$/.exec(command) ?? [];
    if (name) this.env[name] = value;
    return { status, stdout, printed: stdout + stderr };
  }

  async script({ file, code }) {
    const env = { SAMPLE_DEVICE: /\bdevice\b/.test(code) ? "1" : "" };
    if (isVitest(code)) return this.command(`vitest run --config given.config.js ${file}`, env);
    await this.compileImports();
    const output = { entryFileNames: "sample.js" };
    const settings = { ssr: this.path(file), outDir: "built", rollupOptions: { output } };
    const config = { configFile: false, logLevel: "silent", plugins: [stencilc()], ssr: { external: true } };
    await build({ ...config, root: this.root, build: settings });
    return this.command("node --import ./given.js built/sample.js", env);
  }
}

/** What tsc says about the TypeScript blocks of all projects, whose scripts have run. */
export function typeErrors(projects) {
  const given = new Project([{ file: "given.d.ts", code: GIVEN_TYPES }]);
  const files = projects.flatMap((it) =>
    it.blocks.filter(({ kind }) => kind === "ts").map(({ file }) => it.path(file)),
  );
  const flags = "--noEmit --strict --skipLibCheck --moduleResolution bundler --moduleDetection force --types node";
  const words = [resolve("node_modules/typescript/bin/tsc"), ...flags.split(" "), "given.d.ts", ...files];
  const { stdout, stderr } = spawnSync(process.execPath, words, { cwd: given.root, encoding: "utf8" });
  return stdout + stderr;
}
