/** Prints the reference's loops over the cells of a stage. */
import type { Graph } from "../../ir/graph.js";
import type { Node, Scalar } from "../../ir/nodes.js";
import type { Margins } from "../../schedule/edges.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import { innerRow, type Row } from "../../schedule/cpu/rows.js";
import { bare, INDEX_NAMES, type CellPrinter } from "../shared/cell-printer.js";

/** Loops over all of a stage's cells, over those of `row` alone, or over those outside `skipped`. */
export interface Nest {
  readonly stage: Stage;
  readonly row?: Row;
  readonly skipped?: Margins;
}

export function nestsOf(graph: Graph, stage: Stage): Nest[] {
  const row = innerRow(graph, stage);
  if (!row) return [{ stage }];
  return [{ stage: row.stage, row }, ...(row.margins.flat().some(Boolean) ? [{ stage, skipped: row.margins }] : [])];
}

export function nestRoots({ stage, row }: Nest): Node[] {
  return [...stageRoots(stage), ...(row ? [...row.first, ...row.next] : [])];
}

export function printNest(out: CellPrinter, { stage, row, skipped }: Nest, fail: (failure: Scalar) => void): void {
  const { graph } = out;
  const indices = stage.domain.map((_, axis) => out.namer.fresh(INDEX_NAMES[axis] ?? "index"));
  const extents = stage.domain.map((size) => out.text(size));
  const inner = (row?.margins ?? skipped)?.map(([before, after], axis) => ({
    first: before,
    end: after > 0 ? `${extents[axis]} - ${after}` : extents[axis],
  }));
  const loop = (axis: number, bound: readonly (readonly [Node, string])[], body: () => void): void => {
    const [index, { first, end }] = [indices[axis], row && inner ? inner[axis] : { first: 0, end: extents[axis] }];
    out.block(
      `for (let ${index} = ${first}; ${index} < ${end}; ${index}++)`,
      [[graph.index(axis), index], ...bound],
      body,
    );
  };
  const cell = (): void => {
    if (skipped && inner) {
      const tests = inner.flatMap(({ first, end }, axis) => [
        ...(first > 0 ? [`${indices[axis]} >= ${first}`] : []),
        ...(skipped[axis][1] > 0 ? [`${indices[axis]} < ${end}`] : []),
      ]);
      out.add(`if (${tests.join(" && ")}) { ${indices[0]} = ${extents[0]} - ${skipped[0][1] + 1}; continue; }`);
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
