// Packs the VS Code extension, with a language server of its own: node scripts/pack-vscode.js [FILE.vsix]
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { declarationsForEsbuild } from "./declarations.js";
import { noticesOf } from "./notices.js";
import { rawText } from "./raw-text.js";

const folder = await mkdtemp(join(tmpdir(), "stencilc-vscode-"));
const common = { bundle: true, platform: "node", target: "node20", charset: "utf8", minify: true, metafile: true };
try {
  for (const name of ["package.json", "README.md", "grammar.json", "language-configuration.json"])
    await cp(`editors/vscode/${name}`, join(folder, name));
  await cp("prelude", join(folder, "prelude"), { recursive: true });
  const client = await build({
    ...common,
    entryPoints: ["editors/vscode/extension.ts"],
    outfile: join(folder, "extension.cjs"),
    external: ["vscode"],
  });
  const server = await build({
    ...common,
    entryPoints: { lsp: "editors/vscode/server.ts", "lsp-worker": "src/lsp-worker.ts" },
    outdir: join(folder, "dist"),
    format: "esm",
    splitting: true,
    // The protocol's library is CommonJS, and requires Node's modules.
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    plugins: [rawText, declarationsForEsbuild],
  });
  await writeFile(join(folder, "dist/package.json"), '{ "type": "module" }\n');
  await writeFile(join(folder, "licences.txt"), await noticesOf(client.metafile, server.metafile));
  await writeFile(join(folder, ".vscodeignore"), "");
  await createVSIX({
    cwd: folder,
    packagePath: resolve(process.argv[2] ?? "stencilc.vsix"),
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
  });
} finally {
  await rm(folder, { recursive: true });
}
