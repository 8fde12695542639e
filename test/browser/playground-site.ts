// The playground as a site: what it says of itself, its manual, and files that do not arrive.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { preview } from "vite";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/harness.js";
import { overflows, shows, visit } from "./pages.js";
import { address, hashesOn, heat, PLATE, sha256 } from "./playground-page.js";

describe("the playground's site", () => {
  test("in a folder of another server says what stencilc is, leads to the manual, and runs without WebGPU", async () => {
    const outDir = scratch();
    spawnSync(process.execPath, ["bin/stencilc.js", "playground", "-o", join(outDir, "try")]);
    const server = await preview({ appType: "mpa", build: { outDir }, preview: { host: "127.0.0.1", port: 0 } });
    onTestFinished(() => server.close());
    const page = await visit(`${server.resolvedUrls.local[0]}try/#heat`, { webgpu: false });
    await shows(page, "#about", /stencilc compiles array code.*the same bits/s);
    await shows(page, "#verdict", "This browser offers no WebGPU");
    expect(await hashesOn(page)).toEqual([sha256(heat({ T: PLATE, steps: 60 }).T), "none"]);

    const [manual] = await Promise.all([page.context().waitForEvent("page"), page.click("#manual")]);
    await manual.locator("a[href='manual-playground.html']").first().click();
    await shows(manual, "h1", "The playground");
    await manual.waitForFunction(() => document.images[0]?.naturalWidth > 0);
    expect(await overflows(manual)).toBe(false);
    await manual.close();

    await page.setViewportSize({ width: 667, height: 375 });
    const [code, results, picture] = await Promise.all(
      ["#code", "#results", "#picture"].map((it) => page.locator(it).boundingBox()),
    );
    expect([results.y === code.y, picture.height > 150 && picture.height < 375, await overflows(page)]).toEqual([
      true,
      true,
      false,
    ]);
    await page.click("#test");
    await shows(page, "#report-text", "there is no GPU to test");
  });

  test("blames a worker that does not load, and not the source, and goes on once it does", async () => {
    let missing = /worker\.js/;
    const before = (page) =>
      page
        .context()
        .route(/\.js$/, (route) => (missing.test(route.request().url()) ? route.abort() : route.continue()));
    const page = await visit(await address("#heat"), { webgpu: false, before });
    await shows(page, "#verdict", /The playground cannot run.*worker did not load/);
    expect([await page.locator("#problems li").count(), await page.textContent("#adapter")]).toEqual([0, ""]);

    // The formatter of the listings is a file of its own.
    missing = /standalone/;
    await page.click("#again");
    await shows(page, "#verdict", "CPU only");
    await page.click("[value=reference]");
    await shows(page, "#listing", "The page's worker failed");
    missing = /^$/;
    await page.click("[value=reference]");
    await shows(page, "#listing", "export function heat");
  });
});
