// The plugin in `vite build`, and the types that it writes. test/browser/ has it under the development server.
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import ts from "typescript";
import { build } from "vite";
import { expect, test } from "vitest";
import stencilc from "../../src/vite.js";
import { LOST_UPDATE } from "../support/command.js";
import { scratch } from "../support/harness.js";

function project(files) {
  const root = scratch();
  for (const name of ["heat.stc", "residual.stc"]) cpSync(join("examples", name), join(root, name));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  return root;
}

async function bundle(root, options) {
  const settings = { write: false, rollupOptions: { input: join(root, "main.ts") } };
  const { output } = await build({ root, logLevel: "silent", plugins: [stencilc(options)], build: settings });
  expect(output).toHaveLength(1);
  return output[0];
}

/** What a bundle leaves in `globalThis.result`. */
function resultOf({ code }) {
  const scope = {};
  new Function("globalThis", code)(scope);
  return scope.result;
}

test.each(["heat", "residual"])(
  "a bundle with %s holds no compiler or reference, and is under 25 kB gzipped",
  async (name) => {
    const root = project({ "main.ts": `import { load } from "./${name}.stc"; globalThis.result = load;` });
    const { code, modules } = await bundle(root);
    const used = Object.keys(modules).filter((id) => modules[id].renderedLength > 0);
    expect(used.map((id) => id.replace(root, "")).sort()).toEqual(
      [`/${name}.stc?stencilc=gpu&lang.ts`, "/main.ts"].sort(),
    );
    expect([code.includes("@compute"), code.includes(root)]).toEqual([true, false]);
    expect(gzipSync(code).length).toBeLessThan(25_000);
  },
);

test("a bundle of the reference holds no shader, and options reach the compiler file by file", async () => {
  const root = project({
    "power.stc": "const n = 2\n@kernel function power(x::Float)\n y = x^n\n return y\nend",
    "main.ts": `import { reference } from "./power.stc"; import { reference as other } from "./heat.stc";
      import text from "./power.stc?raw";
      globalThis.result = [reference.power({ x: 2 }).y, typeof other.heat, text.slice(0, 11)];`,
  });
  const output = await bundle(root, (path) => ({ types: false, ...(/power/.test(path) && { defines: { n: "5" } }) }));
  expect(resultOf(output)).toEqual([32, "function", "const n = 2"]);
  expect(output.code).not.toContain("@compute");
  expect(readdirSync(root).sort()).toEqual(["heat.stc", "main.ts", "power.stc", "residual.stc"]);
});

test("a bundle holds the shaders for software adapters only when it is asked to", async () => {
  const root = project({ "main.ts": 'import { load } from "./heat.stc"; globalThis.result = load;' });
  const manifests = async (options) => (await bundle(root, options)).code.match(/stencilc-manifest/g).length;
  expect([await manifests(), await manifests({ target: "both" })]).toEqual([1, 2]);
});

test("a build fails with the line at fault", async () => {
  const root = project({
    "bad.stc": "@kernel function f(A::Float[n])\n B = sqrt(A)\n return B\nend",
    "main.ts": 'import "./bad.stc";',
  });
  await expect(bundle(root)).rejects.toThrow(/bad\.stc:2:6[^]*B = sqrt\(A\)[^]*a dot is missing/);
});

test("a warning is shown once by a build and by Vitest, and fails neither", () => {
  const root = project({
    "k.stc": LOST_UPDATE,
    "index.html":
      '<script type="module">import { load, reference } from "./k.stc"; console.log(load, reference.k);</script>',
    "k.test.js": `import { expect, test } from "vitest"; import { reference } from "./k.stc";
      test("k", () => expect(reference.k({}).err).toBe(6));`,
    "vite.config.mjs": `import stencilc from ${JSON.stringify(resolve("dist/vite.js"))}; export default { plugins: [stencilc()] };`,
  });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  for (const words of [
    ["vite/bin/vite.js", "build"],
    ["vitest/vitest.mjs", "run", "--no-cache"],
  ]) {
    const options = { cwd: root, encoding: "utf8", env: { PATH: process.env.PATH } };
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [resolve("node_modules", words[0]), ...words.slice(1)],
      options,
    );
    expect([status, (stdout + stderr).match(/warning\[update\]|k\.stc:7:\d+/g)], stdout + stderr).toEqual([
      0,
      ["warning[update]", "k.stc:7:17"],
    ]);
  }
});

test("a declaration file that is the user's own stays", async () => {
  const root = project({ "heat.stc.d.ts": "// mine", "main.ts": 'import "./heat.stc";' });
  await expect(bundle(root)).rejects.toThrow("will not replace it");
  expect(readFileSync(join(root, "heat.stc.d.ts"), "utf8")).toBe("// mine");
});

test("an import has its kernel's own types and documentation, under the strictest options", async () => {
  const root = project({
    "main.ts": `import { allocate, load, reference } from "./heat.stc";
      export async function use(device: GPUDevice): Promise<Float32Array> {
        const gpu = await load(device);
        const T = { data: new Float32Array(4), shape: [2, 2] };
        await gpu.heat({ T: allocate(device, "Int32", [2, 2]) });
        await gpu.heat({ κ: 0.1 });
        reference.heat({ T, step: 1 });
        await gpu.cool({ T });
        return (await (await gpu.heat({ T: reference.heat({ T }).T })).T.read()).data;
      }`,
  });
  await bundle(root);
  const strictest = {
    strict: true,
    noUnusedLocals: true,
    noUncheckedIndexedAccess: true,
    exactOptionalPropertyTypes: true,
  };
  const main = join(root, "main.ts");
  const program = ts.createProgram([main], {
    ...strictest,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    skipLibCheck: true,
  });
  const places = ts
    .getPreEmitDiagnostics(program)
    .map(({ file, start }) => [file.fileName, file.getLineAndCharacterOfPosition(start).line + 1]);
  expect(places).toEqual([5, 6, 7, 8].map((line) => [main, line]));

  const checker = program.getTypeChecker();
  const documentation = [];
  const visit = (node) => {
    if (ts.isPropertyAccessExpression(node) && node.name.text === "heat")
      documentation.push(ts.displayPartsToString(checker.getSymbolAtLocation(node).getDocumentationComment(checker)));
    ts.forEachChild(node, visit);
  };
  visit(program.getSourceFile(main));
  expect(documentation).toEqual(Array(5).fill(expect.stringMatching(/^Explicit heat diffusion/)));
});

test("a kernel can be bundled into a web worker", async () => {
  const root = project({
    "main.ts": 'new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });',
    "worker.ts": 'import { load } from "./heat.stc"; globalThis.result = load;',
  });
  const settings = { write: false, rollupOptions: { input: join(root, "main.ts") } };
  const { output } = await build({
    root,
    logLevel: "silent",
    worker: { plugins: () => [stencilc()] },
    build: settings,
  });
  expect(output.find(({ fileName }) => fileName.includes("worker")).source).toContain("@compute");
});
