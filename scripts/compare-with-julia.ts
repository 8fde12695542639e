/**
 * Runs seeded programs in stencilc and in Julia, which must be on the path, and prints those that differ.
 * `npm run julia -- 5000` runs that many. With `--store`, Julia's answers become the sample that the tests use.
 * `--family drafts` takes the programs in everyday Julia, in place of those about scoping.
 */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { FAMILIES } from "../test/julia/answers.js";
import { sourcesHash } from "../test/pinned/pin.js";

const options = {
  store: { type: "boolean" },
  first: { type: "string", default: "0" },
  family: { type: "string", default: "scoping" },
} as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const seeds = Array.from({ length: Number(positionals.at(-1) ?? 5000) }, (_, k) => Number(values.first) + k);
const { generate, calls, script, stored, difference } = FAMILIES[values.family as keyof typeof FAMILIES];
const sources: string[] = seeds.map((seed) => generate(seed));

/** Julia slows down as it gathers modules, so each process gets only this many programs. */
const BATCH = 250;

const answers: string[] = [];
for (let first = 0; first < sources.length; first += BATCH) {
  const input = [JSON.stringify(calls), ...sources.slice(first, first + BATCH)].join("\0");
  const words = ["--compile=min", "-O0", script];
  answers.push(...execFileSync("julia", words, { input, encoding: "utf8" }).trimEnd().split("\n"));
}

if (values.store) {
  const sample = { sources: sourcesHash(sources.map((source) => ({ source }))), answers };
  writeFileSync(stored, `${JSON.stringify(sample, null, 2)}\n`);
}

function differenceFrom(answer: string, source: string): string | undefined {
  try {
    return difference(source, answer);
  } catch (error) {
    return `the error "${(error as Error).message}"`;
  }
}

let differences = 0;
sources.forEach((source, k) => {
  const outcome = differenceFrom(answers[k], source);
  if (outcome === undefined) return;
  differences++;
  console.log(`Seed ${seeds[k]}: Julia gives ${answers[k]}, and stencilc ${outcome}.\n${source}\n`);
});
console.log(`${differences} of ${sources.length} programs differ.`);
process.exitCode = Number(differences > 0);
