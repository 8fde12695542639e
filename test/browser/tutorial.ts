// The web page that the tutorial ends in.
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../scripts/browser.js";
import { blocksOf, Project } from "../support/samples.js";
import { shows, visit } from "./pages.js";

test("the tutorial's page draws the plate, and gives the command's hottest cell", async () => {
  const blocks = blocksOf(readFileSync("docs/tutorial.md", "utf8"));
  expect(blocks.filter(({ kind }) => kind === "html").map(({ file }) => file)).toEqual(["web/index.html"]);
  const project = new Project(blocks);
  expect(await project.command("stencilc operators.stc --for js -o web")).toMatchObject({ status: 0 });
  const { url, stop } = await startServer(["vite", "web"], { cwd: project.root, env: project.env });
  onTestFinished(stop);
  const page = await visit(url);
  await shows(page, "p", "The hottest cell is at 0.58414114");
  const redAt = (x) => document.querySelector("canvas").getContext("2d").getImageData(x, 31, 1, 1).data[0];
  expect([await page.evaluate(redAt, 0), await page.evaluate(redAt, 31)]).toEqual([0, 255]);
});
