// What the playground shows of a run: Play, the picture, the readout, and results that are out of date.
import { beforeAll, describe, expect, test } from "vitest";
import { field } from "../support/examples.js";
import { compiledFile } from "../support/harness.js";
import { overflows, shows } from "./pages.js";
import { choose, hashesOn, load, sha256, sharedPage, showsTwice } from "./playground-page.js";

/** It never ends once `n` is below zero, and Play takes one from `n` in each call. */
const COUNTDOWN = `@kernel function countdown(A::Float[m], n::Int32 = 100000)
    while n < 0
        n = -abs(n)
    end
    A, n = A .+ 1, n - 1
    return A, n
end`;

describe("the playground's results", () => {
  let page;

  beforeAll(async () => {
    page = await sharedPage();
  });

  /** Plays for three calls or more, and gives their number. */
  async function play() {
    await page.click("#play");
    await shows(page, "#frame", /call ([3-9]|\d\d)/);
    await page.click("#play");
    await page.waitForSelector("#results[aria-busy=false]");
    return Number((await page.textContent("#frame")).split(" ")[1]);
  }

  /** Sets controls in one task, so that only the last state runs to its end. */
  const set = (parameters) =>
    page.evaluate((parameters) => {
      for (const [name, value] of Object.entries(parameters))
        Object.assign(document.getElementById(`parameter-${name}`), { value }).dispatchEvent(new Event("input"));
    }, parameters);

  const SPOT = "abs(2i - n) < n ÷ 8 && abs(2j - n) < n ÷ 8";
  test.each([
    [
      "waves",
      { nx: 5, ny: 4, nz: 3, P: "i == 2 && j == k" },
      { P: field([5, 4, 3], (i, j, k) => +(i === 2 && j === k)) },
    ],
    [
      "gray-scott",
      { n: 24, U: `1 - 0.5(${SPOT})`, V: `(${SPOT}) * (0.2 + 0.1rand(Float, n, n; seed = 1)[i, j])` },
      { n: 24 },
    ],
    [
      "lattice-boltzmann",
      { nx: 6, ny: 5, solid: "i == j" },
      { τ: 0.6, solid: { shape: [6, 5], data: Uint8Array.from(field([6, 5], (i, j) => +(i === j)).data) } },
    ],
  ])("Play on %s gives the bits of one long call of the example", async (name, parameters, args) => {
    await choose(page, name);
    await set({ steps: 3, ...parameters });
    const { reference } = await compiledFile(`examples/${name}.stc`);
    const hashesAfter = (steps) =>
      Object.values(reference({ ...args, steps })).flatMap((it) => [sha256(it), sha256(it)]);
    await showsTwice(page, hashesAfter(3)[0]);
    const expected = hashesAfter(3 * (await play()));
    expect((await hashesOn(page)).slice(0, expected.length)).toEqual(expected);
  });

  test("the readout follows Play and outlasts a tap, and Stop ends a call that Play is stuck in", async () => {
    await load(page, { name: "tapped", source: COUNTDOWN, parameters: { m: "3", A: "100i" } });
    await showsTwice(page, sha256(field([3], (i) => 100 * i + 1)));
    expect(await page.textContent("#carried")).toBe("n, A");
    await page.tap("#picture");
    expect([await page.textContent("#probe"), await page.isVisible("#marker")]).toEqual(["[2] = 201", true]);
    const calls = await play();
    expect(await page.textContent("#probe")).toBe(`[2] = ${200 + calls}`);

    await set({ n: 1 });
    await showsTwice(page, sha256(field([3], (i) => 100 * i + 1)));
    await page.click("#play");
    await shows(page, "#frame", "call 2");
    expect(await overflows(page)).toBe(false);
    await page.click("#stop");
    await page.waitForSelector("#results.stale[aria-busy=false]");
    expect([await page.textContent("#play"), await page.textContent("#probe")]).toEqual(["Play", ""]);
  });

  test("nothing looks current from the moment of a change until its own results come", async () => {
    await load(page, { name: "slow", source: COUNTDOWN, parameters: { m: "3", A: "0" } });
    const isSame = "#results:not(.stale) #verdict[data-kind=same]";
    const verdictRightAfter = async (change) => {
      await page.waitForSelector(isSame);
      return page.evaluate(`(${change})(), document.querySelector(".stale #verdict strong")?.textContent`);
    };
    expect(await verdictRightAfter(() => document.querySelector("[value=relaxed]").click())).toBe("Compiling");
    const twoChanges = () => {
      const box = document.getElementById("parameter-n");
      Object.assign(box, { value: "8" }).dispatchEvent(new Event("input"));
      // With no timer to end it, the first run finishes while the endless one waits.
      const real = setTimeout;
      window.setTimeout = () => 0;
      Object.assign(box, { value: "-1" }).dispatchEvent(new Event("input"));
      window.setTimeout = real;
    };
    expect(await verdictRightAfter(twoChanges)).toBe("Running");
    await shows(page, "#hashes .same small", "= 7");
    expect(await page.textContent(".stale #verdict strong")).toBe("Running");
    await set({ n: 3 });
    await page.waitForSelector(isSame);
  });

  test("a formula may use sizes and scalars, and the array's own axes come first", async () => {
    const source = "@kernel function f(A::Int32[nx, k], κ::Float = 3, j::Int32 = 50)\n    return A\nend";
    await load(page, { name: "sizes", source, parameters: { nx: "4", k: "2" } });
    await page.fill("#parameter-A", "1000nx + 100k + j + 10\\kappa");
    await page.keyboard.press("Tab");
    const expected = (nx, κ) =>
      sha256({ data: Int32Array.from(field([nx, 2], (_, j) => 1000 * nx + 200 + j + 10 * κ).data) });
    await showsTwice(page, expected(4, 3));
    await set({ nx: 3, κ: 5 });
    await showsTwice(page, expected(3, 5));

    const doubles = "@kernel function f(A::Float64[n], κ::Float64 = 0.1)\n    return A\nend";
    await load(page, { name: "doubles", source: doubles, parameters: { n: "3", A: "κ * x" } });
    await showsTwice(page, sha256({ data: Float64Array.from([1, 2, 3], (i) => 0.1 * ((i - 0.5) / 3)) }));
  });

  test("a spike, a dip and a NaN of one element each show, and can be read, among more cells than pixels", async () => {
    const pixels = () =>
      page.evaluate(() => {
        const canvas = document.getElementById("picture");
        const { width, height } = canvas;
        const colours = [...new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer)];
        return { width, height, colours, fits: width <= canvas.getBoundingClientRect().width };
      });
    const [LINE, NAN, YELLOW] = [0xff0a71e8, 0xffff00ff, 0xff25e7fd];
    const count = (colours, colour) => colours.filter((it) => it === colour).length;
    const show = async (name, axes, parameters) => {
      await load(page, { name, source: `@kernel function f(A::Float[${axes}])\n    return A\nend`, parameters });
      await page.waitForSelector("#verdict[data-kind=same]");
      return pixels();
    };

    const curve = await show("curve", "n", { n: "1000", A: "i == 9 ? 2 : i == 509 ? 0 : i == 709 ? NaN : 1" });
    const [top, bottom] = [curve.colours.slice(0, curve.width), curve.colours.slice(-curve.width)];
    expect([curve.fits, count(top, LINE), count(bottom, LINE), count(top, NAN)]).toEqual([true, 1, 1, 1]);
    await page.hover("#picture", { position: { x: top.indexOf(LINE) + 0.5, y: 20 } });
    await shows(page, "#probe", /^\[9\] = 2$/);

    const plane = await show("plane", "m, n", {
      m: "1100",
      n: "300",
      A: "i == 14 && j == 8 ? 1 : i == 509 && j == 9 ? NaN : 0",
    });
    expect([plane.fits, count(plane.colours, YELLOW), count(plane.colours, NAN)]).toEqual([true, 1, 1]);
  });
});
