// The plugin under Vite's development server.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createServer } from "vite";
import { expect, onTestFinished, test } from "vitest";
import stencilc from "../../src/vite.js";
import { scratch } from "../support/harness.js";
import { visit, shows } from "./pages.js";

const MAIN = `import { load, reference } from "./scale.stc";
const gpu = await load(await (await navigator.gpu.requestAdapter()).requestDevice());
const { y } = await gpu.scale({ x: 7 });
document.body.textContent = \`gpu \${await y.read()}, cpu \${reference.scale({ x: 7 }).y}\`;`;

const kernel = (result) =>
  `include("factor.stc")\n@kernel function scale(x::Float)\n    y = ${result}\n    return y\nend`;

test("the development server reloads on edits to a file and to what it includes, and shows errors in the overlay", async () => {
  const root = scratch();
  const save = (name, text) => writeFileSync(join(root, name), text);
  save("index.html", '<link rel="icon" href="data:,"><script type="module" src="./main.js"></script>');
  save("main.js", MAIN);
  save("scale.stc", kernel("factor * x"));
  // The watcher drops a change that follows another within 50 ms, unless it waits for writes to finish.
  const watch = { awaitWriteFinish: { stabilityThreshold: 60, pollInterval: 20 } };
  const plugins = [stencilc({ arithmetic: "guarded" })];
  const server = await createServer({
    root,
    logLevel: "silent",
    plugins,
    server: { host: "127.0.0.1", port: 0, watch },
  });
  onTestFinished(() => server.close());
  const page = await visit((await server.listen()).resolvedUrls.local[0]);

  await shows(page, "vite-error-overlay .message-body", /cannot read .*factor\.stc/);
  save("factor.stc", "const factor = 2");
  await shows(page, "body", "gpu 14, cpu 14");
  save("factor.stc", "const factor = 3");
  await shows(page, "body", "gpu 21, cpu 21");
  save("scale.stc", kernel("factor + x"));
  await shows(page, "body", "gpu 10, cpu 10");

  save("factor.stc", "\nconst factor = sqrrt(4)");
  await shows(page, "vite-error-overlay .frame", /const factor = sqrrt\(4\)[^]*\^{5}[^]*did you mean `sqrt`/);
  expect(await page.textContent("vite-error-overlay .file")).toBe(`${join(root, "factor.stc")}:2:16`);
  expect(await page.textContent("vite-error-overlay .stack")).toBe("");
  save("factor.stc", "const factor = sqrt(4)");
  await shows(page, "body", "gpu 9, cpu 9");
  expect(await page.locator("vite-error-overlay").count()).toBe(0);
});
