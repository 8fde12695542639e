// The playground as `stencilc playground` serves it, and what its tests do there.
import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { afterAll } from "vitest";
import { startServer } from "../../scripts/browser.js";
import { field } from "../support/examples.js";
import { compiledFile } from "../support/harness.js";
import { openPage, shows } from "./pages.js";

let server, shared;

afterAll(async () => (await server)?.stop());

export async function address(fragment = "") {
  server ??= startServer([process.execPath, "bin/stencilc.js", "playground", "--port", "0"]);
  return (await server).url + fragment;
}

/** One page serves all tests that need a GPU, since each new one tests the device again. */
export async function sharedPage() {
  const options = { permissions: ["clipboard-read", "clipboard-write"], hasTouch: true };
  return (shared ??= openPage(await address("#laplacian"), options));
}

export const sha256 = ({ data }) => createHash("sha256").update(data).digest("hex");

export const heat = (await compiledFile("examples/heat.stc")).reference;

/** The heat example's first state. */
export const PLATE = field([96, 96], (i, j) => Number(i === 1 || (i > 43 && i < 73 && j > 24 && j < 73)));

/** A link as docs/playground.md defines it, made without the page's code. */
export function linkTo(work, version = 1) {
  const data = gzipSync(typeof work === "string" ? work : JSON.stringify(work)).toString("base64url");
  return `#share.${version}.${data.length}.${data}`;
}

export const go = (page, fragment) => page.evaluate((fragment) => void (location.hash = fragment), fragment);

/** Opens a program through a link, and waits until it has compiled. Its name must not be that of the one before. */
export async function load(page, work) {
  await go(page, linkTo(work));
  await shows(page, "#code[aria-busy=false] #file", `${work.name}.stc`);
}

/** Opens an example as it came, and waits until it has compiled. */
export async function choose(page, name) {
  await page.selectOption("#examples", name);
  await shows(page, "#file", `${name}.stc`);
  if (await page.isVisible("#revert")) await page.click("#revert");
  await page.waitForSelector("#code[aria-busy=false]");
}

export async function write(page, source) {
  await page.click("#editor .cm-content");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(source);
}

export const sourceOn = async (page) => (await page.locator("#editor .cm-line").allTextContents()).join("\n");

export const hashesOn = (page) => page.locator("#hashes code").allTextContents();

/** Waits until the CPU's hash of an output is this one, and is current. */
export const showsHash = (page, hash) => shows(page, "#results:not(.stale) #hashes code", hash);

/** Waits until both hashes of an output are this one, and are current. */
export const showsTwice = (page, hash) =>
  page.locator("#results:not(.stale) #hashes .same code", { hasText: hash }).nth(1).waitFor();
