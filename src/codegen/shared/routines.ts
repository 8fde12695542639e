/** Prints the elementary functions that some code calls, in either target. */
import type { Graph } from "../../ir/graph.js";
import { costOf, reachable, type Node, type Operation, type Scalar } from "../../ir/nodes.js";
import { ELEMENTARY, SUFFIX, type Definition, type Elementary } from "../../ir/operations.js";
import { rewrite } from "../../ir/rewrite.js";
import type { Routine } from "../../ir/routine.js";
import { elementary } from "../../lower/routines.js";
import { FLOAT_TYPES } from "../../runtime/numerics/formats.js";
import { bare, CellPrinter, type ScalarSyntax } from "./cell-printer.js";
import { identifiersIn } from "./link.js";
import { Namer } from "./names.js";

const BY_NAME: ReadonlyMap<string, () => Definition> = new Map(
  Object.keys(ELEMENTARY).flatMap((op) =>
    FLOAT_TYPES.map((type) => [`${op}_${SUFFIX[type]}`, () => elementary(op as Elementary, type)] as const),
  ),
);

export const ROUTINE_NAMES = [...BY_NAME.keys()];

const WORTH_SKIPPING = 100;

/** A function's first line, up to its brace. */
type Head = (definition: Definition, parameters: readonly string[]) => string;

function closed(): never {
  throw new Error("a routine sees only its parameters");
}

/** The selections that are worth a real branch even on a GPU, such as that for the huge arguments of `sin`. */
function branchesOf(graph: Graph, body: Scalar): Map<Node, Operation[]> {
  const selections = reachable([body]).filter(
    (node) => node.kind === "operation" && node.op === "select",
  ) as Operation[];
  const branches = new Map<Node, Operation[]>();
  for (const test of new Set(selections.map(({ args }) => args[0]))) {
    const costWhen = (truth: Scalar): number =>
      costOf([rewrite(graph, [body], { leave: (_, node) => (node === test ? truth : undefined) })(body)]);
    const alike = selections.filter(({ args }) => args[0] === test);
    const first = alike.filter(({ args }) => !reachable(args).some((node) => alike.includes(node as Operation)));
    if (costOf([body]) - Math.min(costWhen(graph.true), costWhen(graph.false)) >= WORTH_SKIPPING)
      for (const selection of first) branches.set(selection, first);
  }
  return branches;
}

function printRoutine(definition: Definition, syntax: ScalarSyntax, namer: Namer, head: Head): string {
  const { graph, parameters, body } = definition.routine as Routine;
  const printer = new CellPrinter(
    graph,
    { ...syntax, branches: branchesOf(graph, body), outer: closed, element: closed },
    namer,
    [body],
  );
  const names = parameters.map(({ name }) => namer.fresh(name));
  parameters.forEach((parameter, k) => printer.bind(parameter, names[k]));
  printer.add(`return ${bare(printer.text(body))};`);
  return [`${head(definition, names)} {`, ...printer.lines.map((line) => `  ${line}`), "}"].join("\n");
}

export function printRoutines(code: string, syntax: ScalarSyntax, outer: Namer, head: Head): string[] {
  const [words, texts] = [identifiersIn(code), new Array<string>()];
  for (const word of words) {
    const definition = BY_NAME.get(word)?.();
    if (!definition) continue;
    const text = printRoutine(definition, syntax, new Namer([], outer), head);
    texts.push(text);
    for (const inner of identifiersIn(text)) words.add(inner);
  }
  return texts;
}
