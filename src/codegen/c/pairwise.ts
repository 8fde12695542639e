/** Prints a tree that adds the neighbours in a buffer, level by level. */
import { sameNodes, type ArrayNode, type Node, type Reduce, type Scalar } from "../../ir/nodes.js";
import type { PairwiseTree, Run } from "../../schedule/native/form.js";
import type { CellPrinter } from "../shared/cell-printer.js";
import type { Namer } from "../shared/names.js";
import { bare, type Access } from "../shared/syntax.js";
import { elementType, TYPES } from "./syntax.js";

/** A tree's names for the first term that it is filling in, and for a pointer to each run's element of that term. */
interface Named extends PairwiseTree {
  readonly first: string;
  readonly pointers: readonly string[];
  /** The name of an array, which this also declares. */
  readonly declared: (array: ArrayNode) => string;
}

/** The pairwise trees of one row loop. Its syntax must take `element` and `tree` from here first. */
export function pairwiseSyntax(
  trees: readonly PairwiseTree[],
  namer: Namer,
  names: ReadonlyMap<Node, string>,
  declared: Named["declared"],
): {
  element: (array: ArrayNode, indices: readonly Scalar[]) => Access | undefined;
  tree: (out: CellPrinter, node: Reduce) => string[] | undefined;
} {
  const named = trees.map((it): Named => ({
    ...it,
    declared,
    first: it.rows ? namer.fresh("first_term") : "0",
    pointers: it.runs.map(({ read }) => namer.fresh(`${names.get(read.array)}_run`)),
  }));
  return {
    element: (array, indices) => {
      for (const { tree, runs, rows, first, pointers } of named) {
        const pointer =
          pointers[runs.findIndex(({ read }) => read.array === array && sameNodes(read.indices, indices))];
        if (pointer)
          return { operands: [tree.counter], text: ([at]) => `${pointer}[${rows ? `${at} - ${first}` : at}]` };
      }
      return undefined;
    },
    tree: (out, node) => {
      const found = named.find(({ tree }) => tree === node);
      return found && printPairwise(out, found);
    },
  };
}

/** Declares a pointer to a run's elements, from the term that the counter stands for. */
function printRun(
  out: CellPrinter,
  { read: { array }, at }: Run,
  whole: string,
  name: string,
  count: string,
  most: number,
): void {
  const sizes = array.shape.map((size) => out.text(size));
  const offset = at
    .map((index) => out.text(index))
    .reduceRight((later, index, axis) => `${index} + (int64_t)${sizes[axis]} * (${later})`);
  const [type, spare] = [elementType(array.type), out.namer.fresh(`${name}_spare`)];
  const total = `(int64_t)${sizes.join(" * ")}`;
  out.add(
    `${type} ${spare}[${most}];`,
    `const ${type} *${name} = run_of(${whole}, sizeof(${type}), ${total}, ${offset}, ${count}, ${spare});`,
  );
}

/** Runs `body` for each of `count` terms, whose position is `k`. */
function eachTerm(
  out: CellPrinter,
  { tree, runs, rows, first, pointers, declared }: Named,
  count: string,
  k: string,
  body: () => void,
): void {
  const fill = (end: string, names: readonly [Node, string][]): void => {
    const length = rows ? `${end} - ${first}` : end;
    runs.forEach((run, position) =>
      printRun(out, run, declared(run.read.array), pointers[position], length, tree.count.range[1]),
    );
    out.block(`INDEPENDENT for (int32_t ${k} = ${first}; ${k} < ${end}; ${k}++)`, [[tree.counter, k], ...names], body);
  };
  if (!rows) return out.block("", [[tree.counter, first]], () => fill(count, []));
  const end = out.namer.fresh("end_term");
  out.block(
    `for (int32_t ${first} = 0, ${end}; ${first} < ${count}; ${first} = ${end})`,
    [[tree.counter, first]],
    () => {
      const [position, length] = [rows.position, rows.length].map((node) => bare(out.text(node)));
      const [column, row] = [out.snapshot(rows.column, "column"), out.snapshot(rows.row, "row")];
      // Terms that only read runs use neither.
      out.add(`(void)${column}, (void)${row};`);
      out.add(`${end} = ${first} + terms_in_row(${position}, ${length}, ${count} - ${first});`);
      fill(end, [
        [rows.column, `(${column} + (${k} - ${first}))`],
        [rows.row, row],
      ]);
    },
  );
}

/** Returns the names of its results. */
function printPairwise(out: CellPrinter, named: Named): string[] {
  const { tree } = named;
  const { element, left, right, combined } = tree;
  const most = tree.count.range[1];
  const [count, k] = ["terms", "term"].map((name) => out.namer.fresh(name));
  const [from, to, results] = ["level", "next_level", "total"].map((name) => left.map(() => out.namer.fresh(name)));
  const store = (buffers: readonly string[], values: readonly Scalar[]): void =>
    values.forEach((value, part) => out.add(`${buffers[part]}[${k}] = ${bare(out.text(value))};`));
  const loop = (end: string): string => `INDEPENDENT for (int32_t ${k} = 0; ${k} < ${end}; ${k}++)`;

  out.add(`int32_t ${count} = ${bare(out.text(tree.count))};`);
  left.forEach(({ type }, part) => {
    const buffer = out.namer.fresh("levels");
    out.add(`${TYPES[type]} ${buffer}[${2 * most + 16}], *${from[part]} = ${buffer};`, `${buffer}[0] = 0;`);
  });
  eachTerm(out, named, count, k, () => store(from, element));
  // Each level follows the one before in the buffer, and an odd last term goes up as it is.
  out.block(`for (; ${count} > 1; ${count} = (${count} + 1) / 2)`, [], () => {
    out.add(...left.map(({ type }, part) => `${TYPES[type]} *${to[part]} = ${from[part]} + ${count};`));
    const pair = (variables: readonly Node[], at: string): [Node, string][] =>
      variables.map((variable, part) => [variable, `${from[part]}[${at}]`]);
    out.add(...to.map((name, part) => `${name}[(${count} - 1) / 2] = ${from[part]}[${count} - 1];`));
    out.block(loop(`${count} / 2`), [...pair(left, `2 * ${k}`), ...pair(right, `2 * ${k} + 1`)], () =>
      store(to, combined),
    );
    out.add(...from.map((name, part) => `${name} = ${to[part]};`));
  });
  out.add(...left.map(({ type }, part) => out.syntax.declare(results[part], type, `${from[part]}[0]`, false)));
  return results;
}
