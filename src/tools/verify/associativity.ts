/** Looks for operators that are given to a tree and are not associative. The result is the same everywhere, but seldom what was meant. */
import type { BuiltKernel } from "../../build.js";
import { diagnostic, type Diagnostic } from "../../diagnostics/diagnostic.js";
import type { Span } from "../../diagnostics/source.js";
import { Failed, OutOfSteps, type Item } from "../../ir/interpret.js";
import type { Variable } from "../../ir/nodes.js";
import { interpreterFor } from "../../ir/run.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Argument } from "../run/runners.js";

const STEPS = 3_000_000;
const TRIPLES = 100;

/** Rounding stays far below this share of the largest value involved. */
const TOLERANCE = 1e-3;

function counterexample(
  items: readonly Item[],
  parts: readonly Variable[],
  join: (left: Item, right: Item) => Item,
): string | undefined {
  for (let k = 0; k + 2 < Math.min(items.length, TRIPLES); k++) {
    const [a, b, c] = items.slice(k, k + 3);
    const [ab, bc] = [join(a, b), join(b, c)];
    const [left, right] = [join(ab, c), join(a, bc)];
    const floats = [a, b, c, ab, bc, left, right].flatMap((item) =>
      item.filter((_, part) => isFloatType(parts[part].type)),
    );
    const scale = Math.max(0, ...floats.map((value) => Math.abs(Number(value))));
    const differs = ({ type, role }: Variable, part: number): boolean =>
      isFloatType(type)
        ? Math.abs(Number(left[part]) - Number(right[part])) >
          Math.max((type === "Float16" ? 30 : 1) * TOLERANCE * scale, 1e-30)
        : role !== "failure" && left[part] !== right[part];
    const show = (item: Item): string => {
      const shown = item
        .filter((_, part) => parts[part].role !== "failure")
        .map((value) =>
          typeof value === "number" ? Number(value.toPrecision(Number.isInteger(value) ? 10 : 4)) : value,
        );
      return shown.length === 1 ? String(shown[0]) : `(${shown.join(", ")})`;
    };
    if (parts.some(differs))
      return `for a = ${show(a)}, b = ${show(b)}, c = ${show(c)}: op(op(a, b), c) = ${show(left)}, and op(a, op(b, c)) = ${show(right)}`;
  }
  return undefined;
}

/** Samples each tree on its own elements, as far as the interpreter gets with each set of arguments. */
export function associativityWarnings(
  { kernel, userTrees }: BuiltKernel,
  calls: readonly ReadonlyMap<string, Argument>[],
): Diagnostic[] {
  const found = new Map<string, Diagnostic>();
  const warn = (span: Span, example: string): void => {
    const help = "a tree groups the elements its own way; for a result from left to right, use `foldl` or `scanl`";
    found.set(`${span.source.path}:${span.start}`, {
      ...diagnostic("order", "this operator is not associative", span, help),
      severity: "warning",
      notes: [example],
    });
  };
  for (const args of userTrees.length > 0 ? calls : []) {
    const interpreter = interpreterFor(kernel, args, STEPS);
    interpreter.onTree = (node, items, join) => {
      const tree = userTrees.find(({ counter }) => counter === node.counter);
      const example = tree && counterexample(items, node.left, join);
      if (example) warn(tree.span, example);
    };
    try {
      for (const { array } of kernel.outputs) interpreter.elements(array);
    } catch (error) {
      if (!(error instanceof OutOfSteps || error instanceof Failed || error instanceof RangeError)) throw error;
    }
  }
  return [...found.values()];
}
