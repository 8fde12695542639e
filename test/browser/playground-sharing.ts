// Links and files. Those in version-1/ are what that version wrote, and are never updated.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { field } from "../support/examples.js";
import { scratch } from "../support/harness.js";
import { openPage, overflows, shows } from "./pages.js";
import {
  address,
  choose,
  go,
  hashesOn,
  linkTo,
  load,
  sha256,
  sharedPage,
  showsHash,
  sourceOn,
  write,
} from "./playground-page.js";

const SOURCE = `@kernel function first(n::Int32 = 1)
    return n
end
@kernel function second(A::Float[nx, ny], κ::Float = 2, flip::Bool = false, shift::Float = 1)
    𝐁 = (flip ? -κ : κ) .* A .+ shift
    return A, 𝐁
end
`;

const PARAMETERS = { nx: "5", ny: "3", κ: "0.25", A: "i + nx * j" };

const HASH = sha256(field([5, 3], (i, j) => -0.25 * (i + 5 * j) + 1));

const MINE = "@kernel function mine(n::Int32 = 7)\n    return n\nend";

const fixture = (name) => readFileSync(`test/browser/version-1/${name}`, "utf8");

describe("the playground's links and files", () => {
  // Another person's browser, with a draft of the heat example.
  let visitor, stored;
  const storage = () => visitor.evaluate(() => Object.entries(localStorage).filter(([key]) => !key.includes("holder")));

  beforeAll(async () => {
    visitor = await openPage(await address("#heat"), { webgpu: false });
    await write(visitor, MINE);
    await showsHash(visitor, sha256({ data: Int32Array.of(7) }));
    stored = await storage();
  });

  afterAll(() => visitor?.context().close());

  const openFile = (name, contents) =>
    visitor.setInputFiles("#chooser", { name, mimeType: "text/plain", buffer: Buffer.from(contents) });

  async function expectShared() {
    await showsHash(visitor, HASH);
    const controls = Object.keys(PARAMETERS).map((name) => visitor.inputValue(`#parameter-${name}`));
    expect(await Promise.all(controls)).toEqual(Object.values(PARAMETERS));
    expect(await sourceOn(visitor)).toBe(SOURCE);
    expect(await visitor.inputValue("#kernels")).toBe("second");
    expect(await visitor.textContent("#arithmetic [aria-pressed=true]")).toBe("relaxed");
    expect(await visitor.textContent("#caption code")).toBe("𝐁");
  }

  async function expectOwnDraft() {
    await visitor.selectOption("#examples", "heat");
    await shows(visitor, "#editor", "function mine");
    expect(await visitor.textContent("#arithmetic [aria-pressed=true]")).toBe("exact");
    expect(await storage()).toEqual(stored);
  }

  test("give the same hashes in another browser, whose own draft stays as it was", async () => {
    const page = await sharedPage();
    await choose(page, "heat");
    await write(page, SOURCE);
    await page.selectOption("#kernels", "second");
    for (const [name, text] of Object.entries(PARAMETERS)) await page.fill(`#parameter-${name}`, text);
    await page.check("#parameter-flip");
    await page.click("#hashes [value=𝐁]");
    await page.click("[value=relaxed]");
    await showsHash(page, HASH);
    const [ofA] = await hashesOn(page);
    await page.click("#share");
    await page.click("#link-copy");
    await shows(page, "#link-copy", "Copied");
    expect(await overflows(page)).toBe(false);
    const link = await page.evaluate(() => navigator.clipboard.readText());
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
    const path = join(scratch(), download.suggestedFilename());
    await download.saveAs(path);
    await page.keyboard.press("Escape");

    await visitor.goto(link);
    await expectShared();
    expect(await hashesOn(visitor)).toEqual([ofA, "none", HASH, "none"]);
    await expectOwnDraft();

    const [chooser] = await Promise.all([visitor.waitForEvent("filechooser"), visitor.click("#open")]);
    await chooser.setFiles(path);
    await expectShared();
    await expectOwnDraft();
    expect(readFileSync(path, "utf8")).toBe(fixture("heat.stc"));
    expect(spawnSync(process.execPath, ["bin/stencilc.js", path, "-o", scratch()]).status).toBe(0);
  });

  test("of version 1 open, also from the end of a sentence, with CRLF and a BOM, and by a drop", async () => {
    await go(visitor, `${fixture("link.txt").trim()}).`);
    await expectShared();
    await expectOwnDraft();
    await openFile("heat.stc", `\ufeff${fixture("heat.stc").replace(/\r?\n/g, "\r\n")}`);
    await expectShared();
    await expectOwnDraft();

    const dataTransfer = await visitor.evaluateHandle((text) => {
      const data = new DataTransfer();
      data.items.add(new File([text], "no settings.stc"));
      return data;
    }, SOURCE);
    await visitor.dispatchEvent("#editor .cm-content", "drop", { dataTransfer });
    await shows(visitor, "#file", "no-settings.stc");
    await showsHash(visitor, sha256({ data: Int32Array.of(1) }));
    await expectOwnDraft();
  });

  test("keep their edits as a draft of their own, until Revert", async () => {
    const link = fixture("link.txt").trim();
    await go(visitor, link);
    await visitor.fill("#parameter-shift", "3");
    const edited = sha256(field([5, 3], (i, j) => -0.25 * (i + 5 * j) + 3));
    await visitor.reload();
    await showsHash(visitor, edited);
    await go(visitor, link);
    await expectShared();
    await visitor.selectOption("#examples", { index: (await visitor.locator("#examples option").count()) - 1 });
    await showsHash(visitor, edited);
    await visitor.click("#revert");
    await expectShared();
    expect(new URL(visitor.url()).hash).toMatch(/^#share\.1\./);
    await expectOwnDraft();
  });

  test("that cannot be opened get a message with the cause, and lose nothing", async () => {
    const work = { name: "heat", source: SOURCE };
    const link = linkTo(work);
    const changed = link.slice(0, 60) + (link[60] === "A" ? "B" : "A") + link.slice(61);
    const refused = async (message) => {
      await shows(visitor, "#notice", message);
      expect([await sourceOn(visitor), await visitor.inputValue("#examples")]).toEqual([MINE, "heat"]);
      await visitor.locator("#notice-close").dispatchEvent("click");
    };
    for (const [fragment, message] of [
      [link.slice(0, 100), /This link is cut short: it has 87 of its \d+ characters/],
      ["#share.1.2", "is cut short"],
      [changed, "is damaged: some of its characters have changed"],
      [linkTo(work, 2), "has version 2 of the format, and this playground reads up to 1"],
      [linkTo(" ".repeat(2 ** 25)), "holds more than 1 MiB"],
      [linkTo("{"), "not valid JSON"],
      [linkTo({ ...work, source: 1 }), "it has no source"],
      [linkTo({ ...work, mode: "fast" }), "neither exact nor relaxed"],
      [linkTo({ ...work, parameters: { A: "1\n+ 2" } }), "not each one line of text"],
      ["#draft.abc", "a draft that this browser does not have"],
      ["#constructor", "names no example"],
    ]) {
      await go(visitor, fragment);
      await refused(message);
    }
    for (const [contents, message] of [
      [fixture("heat.stc").replace("playground 1", "playground 2"), "The file a.stc has version 2"],
      [fixture("heat.stc").slice(0, 50), "not valid JSON"],
      [Buffer.from(`\ufeff${SOURCE}`, "utf16le"), "is not UTF-8 text"],
      [" ".repeat(2 ** 20 + 1), "holds more than 1 MiB"],
    ]) {
      await openFile("a.stc", contents);
      await refused(message);
    }
    expect(await storage()).toEqual(stored);
  });

  test("keep the text of every field as text", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const script = "*/ throw 1; /* \u2028 throw 2; `+${alert(3)}+` ');throw 4;('";
    const text = `${markup} ${script}`;
    const quoted = `"${text.replace("$", "\\$")}"`;
    const source = `${quoted}\n@kernel function f(A::Float[n], s::Float)\n    @assert s > 0 ${quoted}\n    return A\nend`;
    const parameters = { n: "2", s: "1", A: `1 # ${text}`, ["__proto__"]: text };
    await go(visitor, linkTo({ name: `../\n${text}`, source, kernel: text, output: text, parameters }));
    await showsHash(visitor, sha256(field([2], () => 1)));
    expect(await visitor.textContent("#file")).toMatch(/^img-src-x-onerror-alert-1-[\w-]+\.stc$/);
    expect(await visitor.inputValue("#parameter-A")).toBe(parameters.A);

    await load(visitor, { name: "failing", source, parameters: { ...parameters, s: "0" } });
    await shows(visitor, "#verdict", markup);
    await load(visitor, { name: "unknown", source, parameters: { n: markup, s: markup, A: markup } });
    await shows(visitor, "#problems li", "must be a whole number");
    await openFile(`${markup}.stc`, "# stencilc-playground 9");
    await shows(visitor, "#notice", markup);
    expect(await visitor.locator("img").count()).toBe(1);
  });
});
