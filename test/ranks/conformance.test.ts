// The conformance cases and the examples on MPI ranks, with every array cut, however small.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { drawArguments } from "../../src/tools/run/samples.js";
import { CASES } from "../support/cases.js";
import { codes, field, HALFAR_START, halfarDome } from "../support/examples.js";
import { onRanks, rankCounts } from "../support/ranks.js";

test.each(CASES)("$name has the reference's bits or failure", async (example) => {
  const { source, options, args, fails } = example;
  const [diagnostic] = fails ? (await compile(source, { ...options, for: ["mpi"] })).diagnostics : [];
  if (diagnostic) return expect(diagnostic.location.line).toBe(fails);
  const program = await onRanks(source, options);
  expect(await program.mismatches(await args(), rankCounts(CASES.indexOf(example)))).toEqual([]);
});

/** What keeps an example's run short and valid. Other arguments are drawn. */
const GIVEN = {
  brackets: { text: codes("(()(()))((") },
  "gray-scott": { n: 20, steps: 9 },
  heat: { steps: 9 },
  ice: { H: halfarDome(21, HALFAR_START), Δx: 3 / 21, duration: 0.05 },
  inversion: { steps: 3, iterations: 2 },
  "lattice-boltzmann": { steps: 5 },
  multigrid: { f: field([31, 31], (i, j) => Math.sin(i + j * j)), tolerance: 0.01 },
  particles: { count: 300, cells: 16, steps: 3 },
  "steady-glacier": { cells: 8, iterations: 1 },
  stokes: { limit: 51 },
  training: { n: 8, steps: 2 },
  waveform: { steps: 6, iterations: 1 },
  waves: { steps: 4 },
};

const EXAMPLES = readdirSync("examples").flatMap((file) => (file.endsWith(".stc") ? file.slice(0, -4) : []));

test.each(EXAMPLES)("the example %s has the reference's bits", async (name) => {
  const path = `examples/${name}.stc`;
  const program = await onRanks(readFileSync(path, "utf8"), {
    path,
    kernel: name === "noise" ? "flux_gradient" : undefined,
  });
  const args = Object.fromEntries(drawArguments(program.kernel, new Map(Object.entries(GIVEN[name] ?? {})), 1, 0));
  await expect(program.cpu(args)).resolves.toBeDefined();
  expect(await program.mismatches(args, rankCounts(EXAMPLES.indexOf(name)))).toEqual([]);
});
