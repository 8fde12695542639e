// The time from an edit of the Stokes example to its errors, through `stencilc lsp`.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { startEditor } from "../test/support/editor.js";
import { ms, report } from "./measure.js";

const EDITS = 15;

const path = resolve("examples/stokes.stc");
const text = readFileSync(path, "utf8");
const editor = await startEditor(["bin/stencilc.js", "lsp", "--stdio"]);

async function timeOf(edited: string, errors: number): Promise<number> {
  const start = performance.now();
  const { length } = await editor.edit(path, edited);
  const time = performance.now() - start;
  if (length !== errors) throw new Error(`expected ${errors} errors, and got ${length}`);
  await editor.settled(path);
  return time;
}

console.log(`\nThe editor: the first errors come ${ms(await timeOf(text, 0))} after opening the Stokes example`);
const KINDS: readonly (readonly [name: string, edited: string, errors: number])[] = [
  ["an edit that leaves no error", text, 0],
  ["a wrong shape", text.replace("avʸ(ρg)", "avˣ(ρg)"), 1],
  ["a missing bracket", text.replace("avʸ(ρg)", "avʸ(ρg"), 1],
];
for (const [name, edited, errors] of KINDS) {
  const times: number[] = [];
  for (let k = 0; k < EDITS; k++) times.push(await timeOf(edited.replace("/ 6", `/ ${7 + k}`), errors));
  const median = times.toSorted((a, b) => a - b)[EDITS >> 1];
  report(`${name} / 200 ms`, `median ${ms(median)}, slowest ${ms(Math.max(...times))}`, median / 200, 1);
}
await editor.quit();
