// The example application, as `vite build` makes it.
import { createHash } from "node:crypto";
import { decode } from "fast-png";
import { build, preview } from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { compiledFile, scratch } from "../support/harness.js";
import { visit, overflows, shows } from "./pages.js";

const root = "examples/reaction-diffusion";
const RATES = { feed: 0.0545, kill: 0.062 };

const hashOf = ({ U, V }) => createHash("sha256").update(U.data).update(V.data).digest("hex");

/** Frames come ten to a screen refresh. */
const quickFrames = (page) =>
  page.addInitScript(() => {
    const real = requestAnimationFrame;
    let frames = 0;
    window.requestAnimationFrame = (frame) => (++frames % 10 === 0 ? real(frame) : queueMicrotask(frame));
  });

describe("the example application", () => {
  let server, url, sow, paint, react;

  beforeAll(async () => {
    const config = { root, logLevel: "error", build: { outDir: scratch() } };
    await build(config);
    server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
    [url] = server.resolvedUrls.local;
    const reference = async (kernel) => (await compiledFile(`${root}/reaction.stc`, { kernel })).reference;
    [sow, paint, react] = await Promise.all(["sow", "paint", "react"].map(reference));
  });

  afterAll(() => server?.close());

  const hashOn = (page) => page.locator("#hash:not(:empty)").textContent();
  const after = (n, steps) => react({ ...sow({ n, drops: Math.ceil(n / 12), seed: 1 }), ...RATES, steps });

  test("has the reference's hash after 100 frames and after painting, and draws its state", async () => {
    const page = await visit(`${url}?size=40&steps=4&frames=100`);
    let state = after(40, 400);
    expect(await hashOn(page)).toBe(hashOf(state));
    expect(await page.textContent("#frame")).toBe("Frame 100");
    expect(await overflows(page)).toBe(false);

    // A cell is 8 pixels wide. Frames are held back, so that all three strokes go into one encoder.
    const box = await page.locator("canvas").boundingBox();
    const at = (i, j) => [box.x + 8 * i - 4, box.y + box.height - 8 * j + 4];
    await page.evaluate(() => {
      const real = requestAnimationFrame;
      window.requestAnimationFrame = (frame) => (window.resume = () => (window.requestAnimationFrame = real)(frame));
    });
    await page.waitForFunction(() => window.resume, null, { polling: 20 });
    await page.mouse.move(...at(8, 30));
    await page.mouse.down();
    await page.mouse.move(...at(30, 33));
    await page.mouse.up();
    await page.keyboard.down("Shift");
    await page.mouse.click(...at(20, 8));
    await page.evaluate(() => window.resume());
    for (const [x0, y0, x1, y1, wipe] of [
      [8, 30, 8, 30, false],
      [8, 30, 30, 33, false],
      [20, 8, 20, 8, true],
    ])
      state = paint({ ...state, x0, y0, x1, y1, radius: 5, wipe });
    await shows(page, "#hash", hashOf(state));

    const { data, width, channels } = decode(await page.screenshot());
    const green = ([x, y]) => data[channels * (Math.round(x) + width * Math.round(y)) + 1];
    expect([green(at(19, 31)) > 150, green(at(20, 8)) < 40]).toEqual([true, true]);
  });

  test("creates no buffer, pipeline or bind group from its tenth frame to its 10,000th", async () => {
    const before = (page) =>
      page.addInitScript(() => {
        window.made = [];
        let frames = 0;
        for (const name of Object.keys(GPUDevice.prototype).filter((it) => /^create(?!Command)/.test(it))) {
          const real = GPUDevice.prototype[name];
          GPUDevice.prototype[name] = function (descriptor) {
            window.made.push([frames, name, descriptor.label]);
            return real.call(this, descriptor);
          };
        }
        // Frames come 500 to a screen refresh, so that this takes seconds.
        const real = requestAnimationFrame;
        window.requestAnimationFrame = (frame) =>
          ++frames % 500 === 0 || frames >= 10_000 ? real(frame) : queueMicrotask(frame);
      });
    const page = await visit(`${url}?size=16&steps=1&frames=10000`, { before });
    expect(await hashOn(page)).toBe(hashOf(after(16, 10_000)));
    const made = await page.evaluate(() => window.made);
    expect(made.filter(([, name]) => name.startsWith("createComputePipeline")).length).toBeGreaterThan(2);
    // The hash of the last frame reads U and V back.
    expect(made.filter(([frame]) => frame >= 10)).toEqual(Array(2).fill([9999, "createBuffer", "readback"]));
  });

  test("grows each pattern after Coral has grown, in place of starving it", async () => {
    const [n, steps, frames] = [36, 48, 20];
    const page = await visit(`${url}?size=${n}&steps=${steps}&frames=${frames}`, { before: quickFrames });
    const coral = after(n, steps * frames);
    expect(await hashOn(page)).toBe(hashOf(coral));
    const peak = ({ V }) => Math.max(...V.data);
    for (const [k, name] of ["Maze", "Cells", "Waves"].entries()) {
      const button = page.getByRole("button", { name });
      const rates = await button.evaluate(({ dataset }) => ({ feed: +dataset.feed, kill: +dataset.kill }));
      const grown = react({ ...sow({ n, drops: 3, seed: k + 2 }), ...rates, steps: steps * frames });
      expect([peak(react({ ...coral, ...rates, steps: steps * frames })) < 1e-3, peak(grown) > 0.2], name).toEqual([
        true,
        true,
      ]);
      await button.click();
      await page.click("#pause");
      await shows(page, "#hash", hashOf(grown));
    }
  });

  test("paints with the main button alone, and fits a phone held sideways", async () => {
    const page = await visit(`${url}?size=16&frames=0`, { viewport: { width: 667, height: 375 } });
    await hashOn(page);
    const { x, y, width, height } = await page.locator("canvas").boundingBox();
    const at = (i, j) => [x + ((i - 0.5) * width) / 16, y + height - ((j - 0.5) * height) / 16];
    for (const button of ["right", "middle"]) {
      await page.mouse.move(...at(12, 12));
      await page.mouse.down({ button });
      await page.mouse.move(...at(12, 3));
      await page.mouse.up({ button });
    }
    await page.mouse.click(...at(3, 3));
    const stroke = { x0: 3, y0: 3, x1: 3, y1: 3, radius: 5, wipe: false };
    await shows(page, "#hash", hashOf(paint({ ...after(16, 0), ...stroke })));

    for (const [width, height] of [
      [667, 375],
      [844, 390],
      [568, 320],
    ]) {
      await page.setViewportSize({ width, height });
      for (const top of [0, 1000]) {
        await page.evaluate((top) => scrollTo(0, top), top);
        const box = await page.locator("canvas").boundingBox();
        const margins = [box.x, box.y, width - box.x - box.width, height - box.y - box.height];
        expect([Math.min(...margins) >= 0, box.height > 0.75 * height, await overflows(page)]).toEqual([
          true,
          true,
          false,
        ]);
      }
    }
  });

  test.each([
    ["throws", () => (GPUQueue.prototype.submit = () => JSON.parse("{")), /has stopped; reload the page.*JSON/],
    ["the device refuses", () => (GPURenderPassEncoder.prototype.setBindGroup = () => {}), /has stopped.*bind group/i],
  ])("says so when a later frame is one that %s", async (_, spoil, message) => {
    const page = await visit(`${url}?size=16&steps=1&frames=2`);
    await hashOn(page);
    page.removeAllListeners("console");
    await page.evaluate(spoil);
    await page.click("#pause");
    await shows(page, "#error", message);
    expect(await page.getAttribute("form", "inert")).toBe("");
  });

  test("says what is wrong with a bad address, and with a browser without WebGPU", async () => {
    await shows(await visit(`${url}?size=3`), "#error", "size must be a whole number from 16 to 2048");
    const before = (page) => page.addInitScript(() => delete Navigator.prototype.gpu);
    await shows(await visit(url, { before }), "#error", "needs WebGPU");
  });
});
