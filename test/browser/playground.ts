// The playground's editor, errors and report.
import { readdirSync, readFileSync } from "node:fs";
import { beforeEach, describe, expect, test } from "vitest";
import { LOST_UPDATE } from "../support/command.js";
import { field } from "../support/examples.js";
import { compiled } from "../support/harness.js";
import { overflows, shows } from "./pages.js";
import { choose, hashesOn, heat, PLATE, sha256, sharedPage, showsTwice, sourceOn, write } from "./playground-page.js";

describe("the playground", () => {
  let page;

  beforeEach(async () => {
    page = await sharedPage();
    await choose(page, "heat");
  });

  test("shows a warning where it is, and keeps it while the program runs", async () => {
    await write(page, LOST_UPDATE);
    await showsTwice(page, sha256((await compiled(LOST_UPDATE)).reference({}).C));
    await shows(page, "#problems li", /warning\[update\]line 7:/);
    expect(await page.locator(".cm-lintRange-warning").allTextContents()).toEqual(["A"]);
  });

  test("compiles an edit, shows an error where it is, and shows the reference's hash for CPU and GPU", async () => {
    await showsTwice(page, sha256(heat({ T: PLATE, steps: 60 }).T));
    await page.fill("#parameter-κ", "0.1");
    await showsTwice(page, sha256(heat({ T: PLATE, κ: 0.1, steps: 60 }).T));

    await write(page, readFileSync("examples/heat.stc", "utf8").replace("= 100", "= 5"));
    await showsTwice(page, sha256(heat({ T: PLATE, κ: 0.1, steps: 5 }).T));

    const edit = (call) => `@kernel function root(T::Float[nx, ny])\n    𝐫 = ${call}(T .+ 2)\n    return 𝐫\nend`;
    await write(page, edit("sqrt"));
    await shows(page, "#problems li", /line 2:9.*a dot is missing/);
    expect((await page.locator(".cm-lintRange-error").allTextContents()).join("")).toBe("sqrt(T .+ 2)");
    await shows(page, "#verdict", "The source has an error");

    await write(page, edit("sqrt."));
    const kernel = await compiled(edit("sqrt."), { path: "heat.stc" });
    await showsTwice(page, sha256(kernel.reference({ T: PLATE }).𝐫));
    expect(await page.locator("#problems li").count()).toBe(0);
    expect(await page.locator("#ticks span").allTextContents()).toEqual(["1.73", "1.65", "1.57", "1.49", "1.41"]);
    const corner = () => [...document.getElementById("picture").getContext("2d").getImageData(0, 0, 2, 1).data];
    expect(await page.evaluate(corner)).toEqual([253, 231, 37, 255, 68, 1, 84, 255]);

    for (const [tab, text] of [
      ["IR", "kernel root"],
      ["WGSL", "struct root_Uniforms"],
      ["Reference", "export function root"],
    ]) {
      await page.getByRole("button", { name: tab, exact: true }).click();
      await shows(page, "#listing", text);
    }

    await page.click("#file");
  });

  test("shows shapes and documentation under the pointer, as text, even below an error", async () => {
    await write(
      page,
      '"<b>Twice</b> `x`."\nf(x) = 2x\n@kernel function k(T::Float[nx, ny])\n    oops(\n    q = f(δˣ(T))\nend',
    );
    const pointAt = async (line, text) => {
      const { x, y, height } = await page.locator(".cm-line", { hasText: line }).evaluate((element, wanted) => {
        const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (!walker.nextNode().data.includes(wanted));
        const range = new Range();
        range.setStart(walker.currentNode, walker.currentNode.data.indexOf(wanted));
        range.collapse(true);
        element.scrollIntoView({ block: "center" });
        return range.getBoundingClientRect().toJSON();
      }, text);
      await page.mouse.move(x + 3, y + height / 2);
    };
    await shows(page, "#problems li", /never closed/);
    await pointAt("q = f", "q");
    await shows(page, ".hover pre", "q::Float32[nx - 1, ny - 2]");
    await pointAt("f(x) = 2x", "f");
    await shows(page, ".hover p", "<b>Twice</b> x.");
    expect(await page.locator(".hover b").count()).toBe(0);
    expect(await overflows(page)).toBe(false);
  });

  test("completes names, includes examples, and keeps what is typed as text", async () => {
    await write(page, "# ");
    for (const name of ["\\delta", "\\^x", "\\_a", "\\Delta", "\\av_y"]) {
      await page.keyboard.type(name);
      await shows(page, ".cm-tooltip-autocomplete [aria-selected]", name);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.type(" exacts");
    await page.keyboard.press("Control+Space");
    await shows(page, ".cm-tooltip-autocomplete [aria-selected]", "exactsum");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Tab");
    expect(await page.textContent("#editor .cm-content")).toBe("# δˣₐΔavʸ exactsum");
    expect(await page.evaluate(() => document.activeElement.closest("#editor"))).toBeNull();

    await write(page, 'include("residual.stc")\n@kernel function f(x::Float)\n y = divergence(x)\n return y\nend');
    await shows(page, "#problems li", "at residual.stc:7:");
    expect(await page.locator(".cm-lintRange-error").count()).toBe(0);

    const markup = "<img src=x onerror=alert(1)>";
    await write(page, `@kernel function f(n::Int32 = 1)\n    @assert n > 1 "${markup}"\n    return n\nend`);
    await shows(page, "#problems li", markup);
    expect(await page.locator("main img").count()).toBe(0);
  });

  test("completes a backslash name on a Tab that comes before the list, and never indents for one", async () => {
    await write(page, "# ");
    // Each name and its Tab arrive in one task, so the list has had no chance to open.
    await page.evaluate(
      (names) => {
        const editor = document.querySelector("#editor .cm-content");
        for (const name of names) {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", name);
          editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
          editor.dispatchEvent(new KeyboardEvent("keydown", { key: "Tab", keyCode: 9, cancelable: true }));
        }
      },
      ["\\delta", "\\leq", "\\geq", "\\neq", "\\le", "\\in", "\\lamb", "\\diff_xa", "\\^-", "y\\bar", "\\nosuch"],
    );
    expect(await sourceOn(page)).toBe("# δ≤≥≠≤∈λδˣₐ⁻y\u0304\\nosuch");

    await write(page, "\\var");
    await shows(page, ".cm-tooltip-autocomplete [aria-selected]", "varepsilon");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Tab");
    expect(await sourceOn(page)).toBe("ϑ");
  });

  test("lets Tab pass through the editor, indents while editing, and says how to leave", async () => {
    const isInEditor = () => page.evaluate(() => document.activeElement.closest("#editor") !== null);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return [await isInEditor(), await sourceOn(page)];
    };
    await write(page, "x");
    await shows(page, "#problems li", "error");
    expect(await page.locator("#leaving:visible").textContent()).toBe("Esc and then Tab leaves the editor.");
    expect(await press("Tab")).toEqual([true, "    x"]);
    expect(await press("Shift+Tab")).toEqual([true, "x"]);
    expect(await press("ControlOrMeta+a", "Escape", "Shift+Tab")).toEqual([false, "x"]);
    expect(await press("Tab")).toEqual([true, "x"]);
    expect(await press("Tab")).toEqual([false, "x"]);
  });

  test("plays by feeding outputs back, and under relaxed the hashes part", async () => {
    await page.click("#play");
    await shows(page, "#frame", /call ([3-9]|\d\d)/);
    await page.click("#play");
    await page.waitForSelector("#results[aria-busy=false]");
    const calls = Number((await page.textContent("#frame")).split(" ")[1]);
    expect(await hashesOn(page)).toEqual(Array(2).fill(sha256(heat({ T: PLATE, steps: 60 * calls }).T)));

    await choose(page, "spirals");
    await page.locator("#hashes .same").nth(2).waitFor();
    const exact = await hashesOn(page);
    await page.click("[value=relaxed]");
    await shows(page, "#verdict", /Different bits[\d,]+ of 49,152 values differ/);
    expect((await hashesOn(page)).map((hash, k) => hash === exact[k])).toEqual([true, false, true, false, true, false]);
    await page.click("[value=gap]");
    await shows(page, "#caption", "GPU − CPU");
    expect(await overflows(page)).toBe(false);
  });

  test("outlives endless loops, and refuses huge arrays and bad parameters", async () => {
    const endless = "function f(x)\n while x < 9\n x = -x\n end\n return x\nend\n";
    await write(page, `${endless}@kernel function spin(T::Float[nx, ny])\n B = f.(T)\n return B\nend`);
    await shows(page, "#revert", "Revert");
    await page.waitForSelector("#code[aria-busy=false]");
    await shows(page, "#verdict", "spin, in heat.stc");
    await page.click("#stop");
    await shows(page, "#verdict", "Stopped");
    await page.click("#again");
    await shows(page, "#activity", "Running on the CPU");

    await write(page, "@kernel function big(n::Int32 = 30000)\n A = ones(n, n)\n return A\nend");
    await shows(page, "#problems li", "shape [30000, 30000], and the playground's limit");
    await page.fill("#parameter-n", "1.5");
    await shows(page, "#problems li", "n is 1.5, which no Int32 holds");
    await page.fill("#parameter-n", "3");
    await showsTwice(page, sha256(field([3, 3], () => 1)));

    await page.click("#revert");
    await page.fill("#parameter-T", "sqrrt(x)");
    await shows(page, "#problems li", /in the formula for T.*did you mean sqrt/);
  });

  test("reports on the visitor's GPU, in text to copy", async () => {
    const names = await page
      .locator("#examples [label=Examples] option")
      .evaluateAll((options) => options.map(({ value }) => value));
    const files = readdirSync("examples").filter((name) => name.endsWith(".stc"));
    expect(names.map((name) => `${name}.stc`)).toEqual(expect.arrayContaining(files));

    await page.evaluate(() => {
      const button = document.getElementById("report-copy");
      window.copyLabels = [];
      new MutationObserver(() => window.copyLabels.push(button.textContent)).observe(button, { childList: true });
    });

    // SwiftShader takes a minute to compile all of them.
    const tried = process.env.THOROUGH ? names : names.slice(0, 3);
    await page.click("#test");
    await shows(page, "#report-progress", new RegExp(`^Example \\d+ of ${names.length}$`));
    // A copy that a new line overtakes is never called copied.
    while (!(await page.evaluate(() => window.copyLabels.includes("Copied")))) await page.click("#report-copy");
    await page.waitForFunction(() => window.copyLabels.at(-1) === "Copy");
    await shows(page, "#report-text", process.env.THOROUGH ? "examples have the same bits" : tried.at(-1));
    if (!process.env.THOROUGH) await page.click("#report-stop");
    await page.waitForSelector("#report[aria-busy=false]");
    await page.click("#report-copy");
    await shows(page, "#report-copy", "Copied");
    const report = await page.evaluate(() => navigator.clipboard.readText());
    expect(report).toMatch(/adapter: .*swiftshader[^]*fma +\d+ of \d+ +guarded[^]*This device gives the exact bits/i);
    for (const name of tried) expect(report).toMatch(new RegExp(`^${name} +(\\w{8})  \\1  same bits$`, "m"));
    expect(report).toContain(process.env.THOROUGH ? `${names.length} of ${names.length} examples` : "Stopped before");
    if (!process.env.THOROUGH)
      expect(report).toMatch(new RegExp(`(\\d+) of ${names.length} examples were tried, and \\1 had`));
    await page.keyboard.press("Escape");
  });
});
