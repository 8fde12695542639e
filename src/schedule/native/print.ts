/** A native schedule as text, for `--emit`. */
import type { Node } from "../../ir/nodes.js";
import { indented, type PlanPrinter } from "../../plan/print.js";
import { printSchedule, showMargins } from "../print.js";
import type { NativeSchedule, RowLoop, Sweep } from "./form.js";

function loopLines(
  out: PlanPrinter,
  { part, rows, stage, shared, folds, scan, pairwise, streaming }: RowLoop,
  outer: ReadonlySet<Node>,
): string[] {
  const defined = new Set(outer);
  const fills = shared.flatMap(({ buffer, value, extra }) => [
    ...out.definitions([value], defined),
    `share ${out.show(buffer)} = ${out.show(value)}, for ${extra} more`,
  ]);
  const together = folds.flatMap(({ node, buffers }) => [
    ...out.definitions([node], defined),
    `fold ${buffers.map((buffer) => out.show(buffer)).join(", ")} = ${out.show(node)}, a chunk at a time`,
  ]);
  return [
    `loop ${part}${rows > 1 ? ` of ${rows} rows` : ""}${streaming ? ", may stream" : ""}`,
    ...indented([
      ...fills,
      ...together,
      ...out.cell(stage, defined),
      ...(scan ? [`scan ${scan.chunk} cells at a time`] : []),
      ...pairwise.map(({ tree, rows }) => `take ${out.show(tree)} in pairs${rows ? ", filled row by row" : ""}`),
    ]),
  ];
}

function sweepLines(
  out: PlanPrinter,
  { divided, margins, loops, hardwareFlushes, polls, rowUse }: Sweep,
  defined: Set<Node>,
): string[] {
  const facts = [
    divided === undefined ? "on one thread" : `threads divide axis ${divided + 1}`,
    ...(loops.length > 1 ? [`margins ${showMargins(margins)}`] : []),
    ...(hardwareFlushes ? [] : ["explicit flushes"]),
    ...(polls ? ["its loops can be aborted"] : []),
    ...(rowUse ? [`may wait, with reach ${rowUse.reach}`] : []),
  ];
  return [`sweep, ${facts.join(", ")}`, ...indented(loops.flatMap((loop) => loopLines(out, loop, defined)))];
}

export function printNativeSchedule(form: NativeSchedule): string {
  return printSchedule(form, sweepLines);
}
