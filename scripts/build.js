// Bundles the library, the command and the playground into dist/.
import { createHash } from "node:crypto";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { declarationsForEsbuild } from "./declarations.js";
import { writeManual } from "./manual.js";
import { noticesOf } from "./notices.js";
import { rawText } from "./raw-text.js";

await rm("dist", { recursive: true, force: true });
const library = await build({
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    "lsp-worker": "src/lsp-worker.ts",
    node: "src/node.ts",
    vite: "src/vite.ts",
    vitest: "src/vitest.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "node20",
  platform: "neutral",
  mainFields: ["module", "main"],
  charset: "utf8",
  // Chevrotain is bundled because its hundreds of modules take most of a second to load one by one.
  external: [
    "node:*",
    "@exodus/bytes",
    "cli-progress",
    "commander",
    "d3-dsv",
    "d3-scale-chromatic",
    "fast-png",
    "fzstd",
    "geotiff",
    "h5wasm",
    "leven",
    "netcdfjs",
    "pngjs",
    "prettier",
    "string-width",
    "typescript",
    "unplugin",
    "vitest",
    "vscode-languageserver",
    "vscode-languageserver-textdocument",
    "webgpu",
    "yauzl",
  ],
  legalComments: "eof",
  metafile: true,
  plugins: [rawText, declarationsForEsbuild],
});

// The cache of compiled kernels is keyed on this, so that no build runs what another one compiled.
const hash = createHash("sha256");
for (const name of (await readdir("dist")).sort()) hash.update(await readFile(`dist/${name}`));
await writeFile("dist/build-id.js", `export const BUILD = "${hash.digest("hex")}";\n`);

const programs = {};
for (const folder of ["examples", "playground"]) {
  for (const name of (await readdir(folder)).filter((it) => it.endsWith(".stc")).sort())
    programs[name.slice(0, -4)] = (await readFile(`${folder}/${name}`, "utf8")).replaceAll("\r\n", "\n");
}

const { metafile } = await build({
  entryPoints: {
    index: "playground/index.html",
    icon: "playground/icon.svg",
    style: "playground/style.css",
    page: "playground/page/main.ts",
    worker: "playground/worker/main.ts",
  },
  outdir: "dist/playground",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2023",
  charset: "utf8",
  minify: true,
  define: { PROGRAMS: JSON.stringify(programs) },
  metafile: true,
  plugins: [rawText, declarationsForEsbuild],
});
await writeManual("dist/playground");

await writeFile("dist/licences.txt", await noticesOf(library.metafile));
// The playground is made to be published on its own.
await writeFile("dist/playground/licences.txt", await noticesOf(metafile));
