/** Shows that the pins guard the frozen thresholds: moving any one of them by 1, either way, breaks a pin. */
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";
import { outputHash } from "../test/pinned/pin.js";
import { THRESHOLD_PINS } from "../test/pinned/thresholds.js";
import { importTypeScript } from "./bundle.js";

const unfrozen: Plugin = {
  name: "unfrozen",
  setup(bundler) {
    bundler.onLoad({ filter: /numerics-1.thresholds\.ts$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace("Object.freeze(", "("),
      loader: "ts",
    }));
  },
};

const compiler = await importTypeScript("test/pinned/compiler.ts", [unfrozen]);
const thresholds: Record<string, number> = compiler.THRESHOLDS;
const released: Record<string, string> = JSON.parse(readFileSync("test/pinned/released.json", "utf8")).outputs;
const wanted = process.argv.slice(2);

for (const [name, value] of Object.entries(thresholds)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  for (const moved of [value - 1, value + 1]) {
    thresholds[name] = moved;
    const broken = THRESHOLD_PINS.find(
      (pin) => pin.threshold === name && outputHash(compiler, pin) !== released[pin.name],
    );
    console.log(`${name}: ${value} to ${moved} breaks ${broken ? `"${broken.name}"` : "NO PIN"}`);
    if (!broken) process.exitCode = 1;
  }
  thresholds[name] = value;
}
