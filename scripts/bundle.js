// Loads TypeScript into a running script. Node 20 cannot do that by itself.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { declarationsForEsbuild } from "./declarations.js";
import { rawText } from "./raw-text.js";

/** Leaves the project's own JavaScript files where they are, so that they still find what lies beside them. */
const keepJavaScript = {
  name: "keep-javascript",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = resolve(resolveDir, path);
      return existsSync(file) ? { path: pathToFileURL(file).href, external: true } : undefined;
    });
  },
};

/** The exports of a TypeScript file. `plugins` are esbuild's. */
export async function importTypeScript(entry, plugins = []) {
  // The bundle lies under node_modules, where its imports of packages resolve.
  const cache = fileURLToPath(new URL("../node_modules/.cache", import.meta.url));
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, "script-"));
  const outfile = join(folder, "bundle.mjs");
  try {
    await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      charset: "utf8",
      plugins: [...plugins, rawText, declarationsForEsbuild, keepJavaScript],
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    await rm(folder, { recursive: true });
  }
}
