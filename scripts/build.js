// Bundles the library and the command into dist/.
import { readFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";

/** `import text from "./file?raw"`, as Vite has it. */
const rawText = {
  name: "raw",
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.slice(0, -4)),
      suffix: "?raw",
    }));
    bundler.onLoad({ filter: /./ }, async ({ path, suffix }) =>
      suffix === "?raw" ? { contents: await readFile(path), loader: "text" } : undefined,
    );
  },
};

await rm("dist", { recursive: true, force: true });
await build({
  entryPoints: { index: "src/index.ts", cli: "src/cli/main.ts", vitest: "src/vitest.ts" },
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
    "cli-progress",
    "commander",
    "d3-scale-chromatic",
    "fast-png",
    "leven",
    "prettier",
    "string-width",
    "vitest",
    "webgpu",
  ],
  legalComments: "eof",
  plugins: [rawText],
});
