import { readFile } from "node:fs/promises";
import { resolve } from "node:path";

/** An esbuild plugin for `import text from "./file?raw"`, as Vite has it. */
export const rawText = {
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
