import { afterAll, afterEach, expect } from "vitest";
import { launchChromium } from "../../scripts/browser.js";

let browser;
const opened = [];

afterEach(async () => {
  for (const { page, faults } of opened.splice(0)) {
    await page.context().close();
    expect(faults).toEqual([]);
  }
});

afterAll(() => browser?.close());

/** A page that lasts for one test. That fails if the page throws, or if WebGPU or the page's own policy complains. */
export async function openPage(url, { before, ...options } = {}) {
  browser ??= await launchChromium();
  const page = await browser.newPage({ viewport: { width: 900, height: 700 }, ...options });
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on(
    "console",
    (message) => /While |Invalid |Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  opened.push({ page, faults });
  await before?.(page);
  await page.goto(url);
  return page;
}

/** Waits for an element's text to match. */
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** Whether the page is wider than the window. */
export const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
