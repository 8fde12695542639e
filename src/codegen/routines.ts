/** Prints the elementary functions that some code calls, in either target. */
import { ELEMENTARY, SUFFIX, type Definition, type Elementary } from "../ir/operations.js";
import type { Routine } from "../ir/routine.js";
import { elementary } from "../lower/routines.js";
import { FLOAT_TYPES } from "../runtime/formats.js";
import { bare, CellPrinter, type ScalarSyntax } from "./cell-printer.js";
import { wordsIn } from "./link.js";
import { Namer } from "./names.js";

const BY_NAME: ReadonlyMap<string, () => Definition> = new Map(
  Object.keys(ELEMENTARY).flatMap((op) =>
    FLOAT_TYPES.map((type) => [`${op}_${SUFFIX[type]}`, () => elementary(op as Elementary, type)] as const),
  ),
);

export const ROUTINE_NAMES = [...BY_NAME.keys()];

/** A function's first line, up to its brace. */
type Head = (definition: Definition, parameters: readonly string[]) => string;

function closed(): never {
  throw new Error("a routine sees only its parameters");
}

function printRoutine(definition: Definition, syntax: ScalarSyntax, namer: Namer, head: Head): string {
  const { graph, parameters, body } = definition.routine as Routine;
  // Most of a routine's branches are for rare arguments, so they are worth skipping on a GPU too.
  const printer = new CellPrinter(graph, { ...syntax, lazyArms: true, outer: closed, element: closed }, namer, [body]);
  const names = parameters.map(({ name }) => namer.fresh(name));
  parameters.forEach((parameter, k) => printer.bind(parameter, names[k]));
  printer.add(`return ${bare(printer.text(body))};`);
  return [`${head(definition, names)} {`, ...printer.lines.map((line) => `  ${line}`), "}"].join("\n");
}

export function printRoutines(code: string, syntax: ScalarSyntax, outer: Namer, head: Head): string[] {
  const [words, texts] = [new Set(wordsIn(code)), new Array<string>()];
  for (const word of words) {
    const definition = BY_NAME.get(word)?.();
    if (!definition) continue;
    const text = printRoutine(definition, syntax, new Namer([], outer), head);
    texts.push(text);
    for (const inner of wordsIn(text)) words.add(inner);
  }
  return texts;
}
