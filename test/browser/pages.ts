import { afterAll, afterEach, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/browser.js";

const browsers = new Map();
const faults = [];

// A test fails if a page throws, or if WebGPU or the page's own policy complains.
afterEach(() => expect(faults.splice(0)).toEqual([]));

afterAll(() => Promise.all([...browsers.values()].map((browser) => browser.close())));

/** A profile with nothing stored. The window is a phone's, which is the least for a software GPU to draw. */
async function newProfile({ webgpu = true, ...options }) {
  if (!browsers.has(webgpu)) browsers.set(webgpu, await launchChromium({ webgpu }));
  return browsers
    .get(webgpu)
    .newContext({ viewport: { width: 348, height: 600 }, reducedMotion: "reduce", ...options });
}

/** A tab in a new profile, or `beside` another tab. The caller closes its context. */
export async function openPage(url, { before, beside, ...options } = {}) {
  const page = await (beside?.context() ?? (await newProfile(options))).newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("dialog", (dialog) => (faults.push(`a script opened a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on(
    "console",
    (message) => /While |Invalid |Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  await before?.(page);
  await page.goto(url);
  return page;
}

/** A page that lasts for one test. */
export async function visit(url, options) {
  const page = await openPage(url, options);
  onTestFinished(() => (options?.beside ? page : page.context()).close());
  return page;
}

/** Waits for an element's text to match. */
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** Whether the page is wider than the window. */
export const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
