/** Prints the elementary functions that some code calls, in either target. */
import { ELEMENTARY, SUFFIX, type Definition, type Elementary } from "../../ir/operations.js";
import type { Routine } from "../../ir/routine.js";
import { elementary } from "../../lower/routines.js";
import type { Backend } from "../../passes/backend.js";
import { FLOAT_TYPES } from "../../runtime/numerics/formats.js";
import { branchesOf } from "../../schedule/branches.js";
import { CellPrinter } from "./cell-printer.js";
import { identifiersIn } from "./link.js";
import { Namer } from "./names.js";
import { bare, type ScalarSyntax } from "./syntax.js";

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

function printRoutine(
  definition: Definition,
  syntax: ScalarSyntax,
  backend: Backend,
  namer: Namer,
  head: Head,
): string {
  const routine = definition.routine as Routine;
  const { graph, parameters, body } = routine;
  const printer = new CellPrinter(
    graph,
    { ...syntax, branches: branchesOf(routine, backend), outer: closed, element: closed },
    namer,
    [body],
  );
  const names = parameters.map(({ name }) => namer.fresh(name));
  parameters.forEach((parameter, k) => printer.bind(parameter, names[k]));
  printer.add(`return ${bare(printer.text(body))};`);
  return [`${head(definition, names)} {`, ...printer.lines.map((line) => `  ${line}`), "}"].join("\n");
}

/** Prints those among the identifiers in `words`, and adds to `words` the identifiers that they use. */
export function printRoutines(
  words: Set<string>,
  syntaxFor: (routine: Routine) => ScalarSyntax,
  backend: Backend,
  outer: Namer,
  head: Head,
): string[] {
  const texts: string[] = [];
  for (const word of words) {
    const definition = BY_NAME.get(word)?.();
    if (!definition) continue;
    const text = printRoutine(
      definition,
      syntaxFor(definition.routine as Routine),
      backend,
      new Namer([], outer),
      head,
    );
    texts.push(text);
    for (const inner of identifiersIn(text)) words.add(inner);
  }
  return texts;
}
