import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { blocksOf, Project } from "../support/samples.js";

test("the tutorial shows what its commands print", async () => {
  const blocks = blocksOf(readFileSync("docs/tutorial.md", "utf8"));
  const project = new Project(blocks);
  const commands = blocks.filter(({ kind }) => kind === "console").flatMap(({ code }) => code.split(/^\$ /m).slice(1));
  // Which back end and which adapter ran it depends on the machine.
  const general = (text) =>
    text
      .replace(/^note: .*\n/gm, "")
      .replace(/(?<=the CPU and ).*(?= give)/, "the GPU")
      .trim();
  for (const text of commands) {
    const [command, ...shown] = text.split("\n");
    const { status, printed } = await project.command(command);
    expect(general(printed), command).toBe(general(shown.join("\n")));
    expect(status, command).toBe(Number(printed.startsWith("error")));
  }
  expect(commands.length).toBeGreaterThan(6);
});
