// Runs test/released/client.ts against the modules that a build of stencilc generates.
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { environmentFor, STACKS } from "../../scripts/stacks.js";

export const RELEASED = resolve("test/released");

/** Compiles into `folder` with the checkout at `root`, checks the client's types, and returns the JSON that it gives. */
export function clientResults(root: string, folder: string): string {
  const node = (...words: string[]): string =>
    execFileSync(process.execPath, words, { cwd: folder, encoding: "utf8", env: environmentFor(STACKS[1]) });
  node(resolve(root, "bin/stencilc.js"), join(RELEASED, "relax.stc"), "-o", ".");
  cpSync(join(RELEASED, "client.ts"), join(folder, "client.ts"));
  node(
    resolve("node_modules/typescript/bin/tsc"),
    "--ignoreConfig",
    "--strict",
    "--noEmit",
    "--skipLibCheck",
    "client.ts",
  );
  buildSync({
    entryPoints: [join(folder, "client.ts")],
    outfile: join(folder, "client.mjs"),
    bundle: true,
    format: "esm",
  });
  const script = `const { requestDevice } = await import(process.argv[1]);
    const { useEverything } = await import("./client.mjs");
    console.log(JSON.stringify(await useEverything(await requestDevice())));`;
  return node("--input-type=module", "-e", script, resolve(root, "dist/node.js"));
}
