import { afterAll, afterEach, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/browser.js";

let browser;
const faults = [];

// A test fails if a page throws, or if WebGPU or the page's own policy complains.
afterEach(() => expect(faults.splice(0)).toEqual([]));

afterAll(() => browser?.close());

/** The window is a phone's, which is the least for a software GPU to draw. The caller closes the page. */
export async function openPage(url, { before, ...options } = {}) {
  browser ??= await launchChromium();
  const page = await browser.newPage({ viewport: { width: 348, height: 600 }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", ({ message }) => faults.push(message));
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
  onTestFinished(() => page.close());
  return page;
}

/** Waits for an element's text to match. */
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** Whether the page is wider than the window. */
export const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
