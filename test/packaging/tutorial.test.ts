import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { blocksOf, Project } from "../support/samples.js";

test("the tutorial shows what its commands print", async () => {
  const blocks = blocksOf(readFileSync("docs/tutorial.md", "utf8"));
  const project = new Project(blocks);
  const commands = blocks.filter(({ kind }) => kind === "console").flatMap(({ code }) => code.split(/^\$ /m).slice(1));
  const general = (text) => text.replace(/(?<=the CPU and ).*(?= give)/, "the GPU").trim();
  for (const text of commands) {
    const [command, ...shown] = text.split("\n");
    const { status, stdout, printed } = await project.command(command);
    // The notes on stderr depend on the machine, so the page shows it only for an error.
    expect(general(status === 0 ? stdout : printed), command).toBe(general(shown.join("\n")));
    expect(status, command).toBe(Number(printed.startsWith("error")));
  }
  expect(commands.length).toBeGreaterThan(6);
});
