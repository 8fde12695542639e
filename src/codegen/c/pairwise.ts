/** Prints a tree that adds the neighbours in a buffer, level by level. */
import type { Node, Scalar } from "../../ir/nodes.js";
import type { PairwiseTree, Run } from "../../schedule/native/form.js";
import type { CellPrinter } from "../shared/cell-printer.js";
import { bare } from "../shared/syntax.js";
import { elementType, TYPES } from "./syntax.js";

export interface RunNames {
  readonly array: string;
  readonly pointer: string;
}

/** Declares a pointer to a run's elements. */
function printRun(
  out: CellPrinter,
  { read: { array }, start }: Run,
  { array: whole, pointer: name }: RunNames,
  count: string,
  most: number,
): void {
  const sizes = array.shape.map((size) => out.text(size));
  const offset = start
    .map((index) => out.text(index))
    .reduceRight((later, index, axis) => `${index} + (int64_t)${sizes[axis]} * (${later})`);
  const [type, spare] = [elementType(array.type), out.namer.fresh(`${name}_spare`)];
  const total = `(int64_t)${sizes.join(" * ")}`;
  out.add(
    `${type} ${spare}[${most}];`,
    `const ${type} *${name} = run_of(${whole}, sizeof(${type}), ${total}, ${offset}, ${count}, ${spare});`,
  );
}

/** Returns the names of its results. The syntax must read each run through its pointer. */
export function printPairwise(out: CellPrinter, { tree, runs }: PairwiseTree, names: readonly RunNames[]): string[] {
  const { counter, element, left, right, combined } = tree;
  const most = tree.count.range[1];
  const [count, k] = ["terms", "term"].map((name) => out.namer.fresh(name));
  const [from, to, results] = ["level", "next_level", "total"].map((name) => left.map(() => out.namer.fresh(name)));
  const store = (buffers: readonly string[], values: readonly Scalar[]): void =>
    values.forEach((value, part) => out.add(`${buffers[part]}[${k}] = ${bare(out.text(value))};`));
  const loop = (end: string): string => `INDEPENDENT for (int32_t ${k} = 0; ${k} < ${end}; ${k}++)`;

  out.add(`int32_t ${count} = ${bare(out.text(tree.count))};`);
  runs.forEach((run, position) => printRun(out, run, names[position], count, most));
  left.forEach(({ type }, part) => {
    const buffer = out.namer.fresh("levels");
    out.add(`${TYPES[type]} ${buffer}[${2 * most + 16}], *${from[part]} = ${buffer};`, `${buffer}[0] = 0;`);
  });
  out.block(loop(count), [[counter, k]], () => store(from, element));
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
