/** Prints a loop along one row, or along the rows of a tile: its chunks, their buffers, and the cells. */
import { splitFailure } from "../../ir/failures.js";
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, sameNodes, type Node, type Read } from "../../ir/nodes.js";
import { isInPlace, stageNodes } from "../../plan/plan.js";
import { loopRoots, rowBuffers, type RowLoop, type Sweep } from "../../schedule/native/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import type { Namer } from "../shared/names.js";
import { bare, type Syntax } from "../shared/syntax.js";
import { C } from "./backend.js";
import { printRowFold, type Chunk } from "./row-folds.js";
import { printRowScan } from "./row-scan.js";
import { elementType, failedWith } from "./syntax.js";

export interface SweepContext {
  readonly graph: Graph;
  readonly sweep: Sweep;
  /** The names of the indices, by axis, and those of the procedure's arguments. */
  readonly indices: readonly string[];
  readonly names: ReadonlyMap<Node, string>;
}

type Names = readonly (readonly [Node, string])[];

/** The function's statements, apart from those that `syntax` puts at its start. */
export function printRowLoop(
  { graph, sweep, indices, names: given }: SweepContext,
  loop: RowLoop,
  namer: Namer,
  syntax: Syntax,
): string[] {
  const { stage, shared, folds, scan, streaming, rows } = loop;
  const length = scan?.chunk ?? C.limits.rowChunk;
  const { axes, loops } = sweep;
  const [inner] = axes;
  // The loop for any cell takes only the ends of rows, if there is another.
  const isHot = (loop.part !== "cells" || loops.length === 1) && !stage.failure && !stage.isSerial;
  const targets = isHot && streaming ? stage.stores.map(({ array }) => namer.fresh(`${given.get(array)}_to`)) : [];
  const inTargets: Syntax["element"] = (array, at) => {
    const target = targets[stage.stores.findIndex((store) => store.array === array && sameNodes(store.indices, at))];
    return target ? { operands: [at[0]], text: ([index]) => `${target}[${index} - start]` } : syntax.element(array, at);
  };
  const addresses = stage.stores.flatMap(({ array, indices: at }) => syntax.element(array, at).operands);
  const out = new CellPrinter(graph, { ...syntax, element: inTargets }, namer, [...loopRoots(loop), ...addresses]);
  indices.forEach((index, axis) => axis !== inner && out.bind(graph.index(axis), axes.includes(axis) ? index : "0"));
  const index = indices[inner];
  const along = (from: string, to: string, mayRepeat: boolean, body: () => void, names: Names = []): void => {
    if (inner === undefined) return body();
    const plain = `${isHot ? "INDEPENDENT " : ""}for (int32_t ${index} = ${from}; ${index} < ${to}; ${index}++)`;
    const header = isHot && mayRepeat ? `IN_WHOLE_VECTORS(${index}, ${from}, ${to})` : plain;
    out.block(header, [[graph.index(inner), index], ...names], body);
  };
  const cell = (): void => {
    if (stage.failure) {
      const { number, details } = splitFailure(graph, stage.failure);
      const failure = out.snapshot(number, "site");
      out.add(`if (${failure} != 0) return ${failedWith(failure, details, (word) => bare(out.text(word)))};`);
    }
    out.stage(stage);
  };
  const mayRepeat = !isInPlace(stage) && !stage.scan && !stageNodes(stage).some(isCellLoop);
  const together: Chunk = {
    out,
    eachCell: (...loop) => along("start", "stop", false, ...loop),
    places: (buffers, level) =>
      buffers.map((buffer) => syntax.element(buffer, []).text([level ? `${length} * ${level} + ${index}` : index])),
  };
  /** The address of the chunk's first element in a row. */
  const rowAt = ({ array, indices: at }: Pick<Read, "array" | "indices">): string => {
    const { operands, text } = syntax.element(array, at);
    return `&${text(["start", ...operands.slice(1).map((operand) => out.text(operand))])}`;
  };
  const chunk = (): void => {
    const bytes = (pointer: string): string => `(size_t)(stop - start) * sizeof *${pointer}`;
    out.add(`stop = min_i32((start + ${length}) & -VECTOR_CELLS, end);`);
    const stored = targets.map((target, k) => {
      const type = elementType(stage.stores[k].array.type);
      const [row, buffer] = [rowAt(stage.stores[k]), namer.fresh(`${target}_stream`)];
      out.add(`${type} ${buffer}[${length}], *${target} = streams ? ${buffer} : ${row};`);
      return `stream_out(${row}, ${target}, ${bytes(target)});`;
    });
    const fetches = (targets.length > 0 ? (streaming?.ahead ?? []) : []).map((read) => {
      const array = given.get(read.array) as string;
      const offset = `(int64_t)sizeof *${array} * ${out.text(read.array.shape[0])} * ${rows}`;
      return `fetch_ahead(${rowAt(read)}, ${offset}, ${bytes(array)});`;
    });
    if (fetches.length > 0) out.block("if (streams)", [], () => out.add(...fetches));
    for (const extra of new Set(shared.map((it) => it.extra))) {
      along("start", `stop + ${extra}`, true, () => {
        for (const { buffer, value } of shared.filter((it) => it.extra === extra))
          out.add(`${out.element(buffer, [graph.index(inner)])} = ${bare(out.text(value))};`);
      });
    }
    for (const fold of folds) printRowFold(together, fold);
    if (scan && stage.scan) printRowScan(together, stage.scan, scan);
    else along("start", "stop", mayRepeat, cell);
    if (stored.length > 0) out.block("if (streams)", [], () => out.add(...stored));
  };
  if (targets.length > 0) out.add("streams &= end - first >= STREAMED_ROW;");
  if (rowBuffers(loop).length + targets.length > 0)
    out.block("for (int32_t start = first, stop; start < end; start = stop)", [], chunk);
  else along("first", "end", mayRepeat, cell);
  return [...out.lines];
}
