/** Prints the loops, trees and scans that run inside one cell, in either target. */
import {
  stackLength,
  type Loop,
  type Node,
  type Reduce,
  type Scalar,
  type Scan,
  type Sequence,
  type Tally,
} from "../../ir/nodes.js";
import type { Stage, StageScan } from "../../plan/plan.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { March } from "../../schedule/march.js";
import type { CellPrinter } from "./cell-printer.js";
import { INDEX_NAMES } from "./names.js";
import { bare } from "./syntax.js";

export function variables(out: CellPrinter, nodes: readonly Scalar[], name: (k: number) => string): string[] {
  const texts = nodes.map((node) => bare(out.text(node)));
  const names = nodes.map((_, k) => out.namer.fresh(name(k)));
  out.add(...nodes.map(({ type }, k) => out.syntax.declare(names[k], type, texts[k], true)));
  return names;
}

export function counting(
  out: CellPrinter,
  counter: Node,
  count: string | undefined,
  more: (readonly [Node, string])[],
  body: (k: string) => void,
): void {
  const k = out.namer.fresh("step");
  out.block(
    `for (${out.syntax.counter} ${k} = 0; ${count ? `${k} < ${count}` : ""}; ${k}++)`,
    [[counter, k], ...more],
    () => body(k),
  );
}

export function printLoop(out: CellPrinter, { counter, count, condition, carried, init, next }: Loop): string[] {
  const names = variables(out, init as Scalar[], (k) => carried[k].name ?? "state");
  counting(
    out,
    counter,
    count && out.snapshot(count, "iterations"),
    carried.map((variable, k) => [variable, names[k]]),
    () => {
      out.stopIfDoubted(count, condition);
      if (out.syntax.poll) out.add(out.syntax.poll);
      if (condition.kind !== "constant" || !condition.value) out.add(`if (!${out.text(condition)}) { break; }`);
      out.assign(names, next as Scalar[]);
    },
  );
  return names;
}

/** Repeats a stage along an axis, whose index is `position`. */
export function printMarch(out: CellPrinter, stage: Stage, march: March, position: Scalar): void {
  const { axis, counter, count, carried, next } = march;
  const names = variables(
    out,
    carried.map(({ type }) => out.graph.zero(type)),
    (k) => carried[k].name ?? "kept",
  );
  const index = out.namer.fresh(INDEX_NAMES[axis] ?? "index");
  const bound = [
    [out.graph.index(axis), index] as const,
    ...carried.map((variable, k) => [variable, names[k]] as const),
  ];
  counting(out, counter, out.snapshot(count, "rows"), bound, () => {
    out.add(out.syntax.declare(index, "Int32", bare(out.text(position)), false));
    out.stage(stage);
    out.assign(names, next);
  });
}

/** Sets `into` to `left` combined with `right`, under `header`. */
export function combine(
  out: CellPrinter,
  header: string,
  of: Sequence,
  left: readonly string[],
  right: readonly string[],
  into: readonly string[],
  first: string[] = [],
): void {
  const names = [
    ...of.left.map((variable, k) => [variable, left[k]] as const),
    ...of.right.map((variable, k) => [variable, right[k]] as const),
  ];
  out.block(header, names, () => {
    out.add(...first);
    out.assign(into, of.combined);
  });
}

/** Stacks for the finished runs of a tree: one for each 1 in the binary count so far. */
function stacks(out: CellPrinter, sequence: Sequence, name: string): string[] {
  const { left } = sequence;
  const length = stackLength(sequence);
  const names = left.map(() => out.namer.fresh(name));
  out.add(...left.map(({ type }, k) => out.syntax.stack(names[k], type, length)));
  return names;
}

/** Takes element `k`, and merges it with the runs that it completes. With `last`, the final element merges with all. */
function pushRun(
  out: CellPrinter,
  of: Sequence,
  k: string,
  runs: readonly string[],
  top: string,
  last?: string,
): string[] {
  const run = variables(out, of.element, () => "run");
  const bits = out.namer.fresh("bits");
  const test = last ? `${top} > 0 && ((${bits} & 1) > 0 || ${k} + 1 >= ${last})` : `(${bits} & 1) > 0`;
  const header = `for (${out.syntax.counter} ${bits} = ${k}; ${test}; ${bits} >>= 1)`;
  combine(
    out,
    header,
    of,
    runs.map((name) => `${name}[${top}]`),
    run,
    run,
    [`${top}--;`],
  );
  out.add(...runs.map((name, part) => `${name}[${top}] = ${run[part]};`));
  return run;
}

function depth(out: CellPrinter): string {
  const top = out.namer.fresh("top");
  out.add(`${out.syntax.counter} ${top} = 0;`);
  return top;
}

export function printTree(out: CellPrinter, reduce: Reduce): string[] {
  const count = out.snapshot(reduce.count, "count");
  const runs = stacks(out, reduce, "runs");
  const top = depth(out);
  counting(out, reduce.counter, count, [], (k) => {
    out.stopIfDoubted(reduce.count);
    pushRun(out, reduce, k, runs, top, count);
    out.add(`${top}++;`);
  });
  return runs.map((name) => `${name}[0]`);
}

export function printTally(out: CellPrinter, { count, counter, element, seed }: Tally): string[] {
  const name = out.namer.fresh("bins");
  const result = out.namer.fresh("total");
  const { start, add, total, words } = out.syntax.tally(name, element.type as FloatType);
  out.add(start);
  if (seed.length > 0)
    counting(out, counter, String(words.length / 2), [], (k) =>
      out.add(`${name}[${k}] = vec2u(${seed.map((word) => bare(out.text(word))).join(", ")});`),
    );
  counting(out, counter, out.snapshot(count, "count"), [], () => {
    out.stopIfDoubted(count);
    out.add(add(bare(out.text(element))));
  });
  out.add(out.syntax.declare(result, element.type, total, false));
  return [result, ...words];
}

/** Stores the prefix that ends at the counter. It may assign to those names. */
export function writePrefix(out: CellPrinter, { node, targets }: StageScan, prefix: readonly string[]): void {
  const { instead, position } = node;
  if (instead) out.block(`if (${bare(out.text(instead.when))})`, [], () => out.assign(prefix, instead.values));
  targets.forEach(
    (array, part) => array && out.add(out.syntax.store(array.type, out.element(array, position), prefix[part])),
  );
}

/** Takes element `k` of a left scan into its state. `seeded` is the text of the seed's condition. */
export function extendLeft(out: CellPrinter, node: Scan, state: readonly string[], k: string, seeded?: string): void {
  const item = node.element.map((part) => out.snapshot(part, "item"));
  const always = node.seed?.when.kind === "constant" && node.seed.when.value;
  combine(out, always ? "" : `if (${k} > 0${seeded ? ` || ${seeded}` : ""})`, node, state, item, state);
  if (!always) out.block("else", [], () => out.add(...state.map((name, part) => `${name} = ${item[part]};`)));
}

export function printScan(out: CellPrinter, scan: StageScan): void {
  const { node } = scan;
  const { seed, order, left } = node;
  const count = out.snapshot(node.count, "count");
  const seeded = seed && out.snapshot(seed.when, "seeded");
  if (order === "left") {
    const state = variables(out, seed?.values ?? left.map(({ type }) => out.graph.zero(type)), () => "state");
    return counting(out, node.counter, count, [], (k) => {
      extendLeft(out, node, state, k, seeded);
      writePrefix(out, scan, state);
    });
  }
  // Beside each run stands the prefix that ends before it. The first of those is the seed.
  const runs = stacks(out, node, "runs");
  const prefixes = stacks(out, node, "before");
  const top = depth(out);
  seed?.values.forEach((value, part) => out.add(`${prefixes[part]}[0] = ${bare(out.text(value))};`));
  counting(out, node.counter, count, [], (k) => {
    const run = pushRun(out, node, k, runs, top);
    combine(
      out,
      `if (${top} > 0${seeded ? ` || ${seeded}` : ""})`,
      node,
      prefixes.map((name) => `${name}[${top}]`),
      run,
      run,
    );
    out.add(`${top}++;`, ...prefixes.map((name, part) => `${name}[${top}] = ${run[part]};`));
    writePrefix(out, scan, run);
  });
}
