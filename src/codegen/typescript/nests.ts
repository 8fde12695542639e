/** Prints the reference's loops over the cells of a stage. */
import type { Node, Scalar } from "../../ir/nodes.js";
import type { Nest, Row } from "../../schedule/cpu/form.js";
import type { CellPrinter } from "../shared/cell-printer.js";
import { INDEX_NAMES } from "../shared/names.js";
import { bare } from "../shared/syntax.js";

export function printNest(
  out: CellPrinter,
  { part, margins, stage, row }: Nest,
  fail: (failure: Scalar) => void,
): void {
  const { graph } = out;
  const indices = stage.domain.map((_, axis) => out.namer.fresh(INDEX_NAMES[axis] ?? "index"));
  const extents = stage.domain.map((size) => out.text(size));
  const inner = margins.map(([before, after], axis) => ({
    first: before,
    end: after > 0 ? `${extents[axis]} - ${after}` : extents[axis],
  }));
  const loop = (axis: number, bound: readonly (readonly [Node, string])[], body: () => void): void => {
    const index = indices[axis];
    const { first, end } = part === "interior" ? inner[axis] : { first: 0, end: extents[axis] };
    out.block(
      `for (let ${index} = ${first}; ${index} < ${end}; ${index}++)`,
      [[graph.index(axis), index], ...bound],
      body,
    );
  };
  const cell = (): void => {
    if (part === "rim") {
      const tests = inner.flatMap(({ first, end }, axis) => [
        ...(first > 0 ? [`${indices[axis]} >= ${first}`] : []),
        ...(margins[axis][1] > 0 ? [`${indices[axis]} < ${end}`] : []),
      ]);
      out.add(`if (${tests.join(" && ")}) { ${indices[0]} = ${extents[0]} - ${margins[0][1] + 1}; continue; }`);
    }
    if (stage.failure) fail(stage.failure);
    out.stage(stage);
  };
  const carrying = ({ carried, first, next }: Row): void => {
    const names = carried.map(({ name }) => out.namer.fresh(name ?? "kept"));
    const values = first.map((value) => bare(out.text(value)));
    out.add(...carried.map(({ type }, k) => out.syntax.declare(names[k], type, values[k], true)));
    loop(
      0,
      carried.map((variable, k) => [variable, names[k]]),
      () => {
        cell();
        out.assign(names, next);
      },
    );
  };
  const nest = (axis: number): void => {
    if (axis < 0) return cell();
    if (axis === 0 && row) return carrying(row);
    loop(axis, [], () => nest(axis - 1));
  };
  nest(stage.domain.length - 1);
}
