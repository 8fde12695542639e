// What the playground keeps in the browser. None of it needs a GPU.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { field } from "../support/examples.js";
import { compiledFile } from "../support/harness.js";
import { shows, visit } from "./pages.js";
import { address, heat, PLATE, sha256, showsHash, sourceOn, write } from "./playground-page.js";

const HEAT = readFileSync("examples/heat.stc", "utf8");

const program = (name) => `@kernel function ${name}(n::Int32 = 1)\n    return n\nend`;

const open = async (fragment, options) => visit(await address(fragment), { webgpu: false, ...options });

describe("the playground's drafts", () => {
  test("keep parameters, the mode and an edited default through a reload, and Revert resets them all", async () => {
    const page = await open("#heat");
    await page.fill("#parameter-κ", "0.1");
    await page.fill("#parameter-nx", "8");
    await page.fill("#parameter-T", "i == 1");
    await page.click("[value=relaxed]");
    await page.waitForSelector("#revert");
    // The reload comes before the edit has compiled.
    await page.evaluate(() => void (window.setTimeout = () => 0));
    await write(page, HEAT.replace("= 100", "= 5"));
    await page.reload();
    const edited = sha256(heat({ T: field([8, 96], (i) => Number(i === 1)), κ: 0.1, steps: 5 }).T);
    await showsHash(page, edited);
    expect(await page.textContent("#arithmetic [aria-pressed=true]")).toBe("relaxed");
    await page.selectOption("#examples", "laplacian");
    await shows(page, "#file", "laplacian");
    await page.goBack();
    await showsHash(page, edited);

    await page.click("#revert");
    await showsHash(page, sha256(heat({ T: PLATE, steps: 60 }).T));
    expect(await page.textContent("#arithmetic [aria-pressed=true]")).toBe("exact");
    expect([await sourceOn(page), await page.isVisible("#revert")]).toEqual([HEAT, false]);
    expect(await page.evaluate(() => localStorage.length)).toBe(0);

    await page.evaluate(() => void (Storage.prototype.setItem = () => JSON.parse("full")));
    await write(page, program("unsaved"));
    await shows(page, "#notice", "storage is full or turned off");
    await page.selectOption("#examples", "laplacian");
    await shows(page, "#file", "laplacian");
    await page.selectOption("#examples", "heat");
    await shows(page, "#editor", "function unsaved");
  });

  test("of two tabs are both kept, through a reload, a Revert and a closed tab", async () => {
    const others = (page) => page.locator("#examples [label='Your other programs'] option");
    const first = await open("#heat");
    await write(first, program("first"));
    const second = await open("#heat", { beside: first });
    await shows(second, "#editor", "function first");
    await write(second, program("second"));
    await others(first).waitFor({ state: "attached" });
    await first.reload();
    await shows(first, "#editor", "function first");
    await write(first, program("again"));

    const stored = () => second.evaluate(() => Object.entries(localStorage).flat().join());
    await expect.poll(stored, { timeout: 120_000 }).toContain("function again");
    await second.selectOption("#examples", await others(second).getAttribute("value"));
    await shows(second, "#editor", "function again");
    await second.click("#revert");
    await shows(second, "#editor", "function heat");
    await first.close();

    const [newer, older] = await others(second).evaluateAll((options) => options.map(({ value }) => value));
    await second.selectOption("#examples", older);
    await shows(second, "#editor", "function second");
    // The closed tab lets go of its draft, so an edit to that makes no third.
    await expect.poll(stored, { timeout: 120_000 }).not.toContain(`holder/${newer.split(".")[1]}`);
    await second.selectOption("#examples", newer);
    await shows(second, "#editor", "function again");
    await write(second, program("last"));
    expect(await others(second).evaluateAll((options) => options.map(({ value }) => value))).toEqual([older]);
  });

  test("that the first release stored still open, and so do those of version 1", async () => {
    const stored = {
      ...JSON.parse(readFileSync("test/browser/version-1/storage.json", "utf8")),
      "stencilc:heat": HEAT.replace("= 100", "= 5"),
      "stencilc:waves": `${readFileSync("examples/waves.stc", "utf8")}# mine`,
      "stencilc/draft/damaged": "{",
    };
    const localStorage = Object.entries(stored).map(([name, value]) => ({ name, value }));
    const storageState = { cookies: [], origins: [{ origin: new URL(await address()).origin, localStorage }] };
    const page = await open("#heat", { storageState });
    await showsHash(page, sha256(heat({ T: PLATE, steps: 5 }).T));

    await page.selectOption("#examples", "waves");
    await shows(page, "#editor", "# mine");
    expect(await page.inputValue("#parameter-steps")).toBe("36");

    await page.selectOption("#examples", "laplacian");
    const { reference } = await compiledFile("examples/laplacian.stc");
    await showsHash(page, sha256(reference({ A: field([4, 96], (i) => i * i) }).L));
  });
});
