// Holds docs/architecture.md to what the compiler really does.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { passNames } from "../../src/pipeline.js";
import { blocksOf, Project } from "../support/samples.js";

const PAGE = readFileSync("docs/architecture.md", "utf8");

test("the page shows what its commands print", async () => {
  const project = new Project(blocksOf(PAGE));
  const transcripts = [...PAGE.matchAll(/```console\n([^]*?)```/g)];
  const commands = transcripts.flatMap(([, text]) => text.split(/^\$ /m).slice(1));
  expect(commands.join()).toMatch(/--emit ir[^]*--emit plan[^]*--emit schedule[^]*\.wgsl/);
  for (const text of commands) {
    const [command, ...shown] = text.split("\n");
    expect(await project.command(command), command).toMatchObject({ status: 0, printed: shown.join("\n") });
  }
});

test("the page lists each back end's passes in order", () => {
  const rows = [...PAGE.matchAll(/^\| `(\w+)` +\| (all|GPU|C|GPU, C|MPI) +\|/gm)];
  const namesFor = (...takers) => rows.filter((row) => takers.includes(row[2])).map(([, name]) => name);
  expect(namesFor("all", "GPU, C", "GPU")).toEqual(passNames("gpu"));
  expect(namesFor("all", "GPU, C", "C")).toEqual(passNames("native"));
  expect(namesFor("all", "GPU, C", "C", "MPI")).toEqual(passNames("mpi"));
  expect(namesFor("all")).toEqual(passNames("cpu"));
});
