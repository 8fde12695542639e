/** A CPU schedule as text, for `--emit`. */
import type { Node } from "../../ir/nodes.js";
import { indented, type PlanPrinter } from "../../plan/print.js";
import { printSchedule, showMargins } from "../print.js";
import type { CpuSchedule, Nest } from "./form.js";

function nestLines(out: PlanPrinter, { part, margins, stage, row }: Nest, defined: Set<Node>): string[] {
  const { carried = [], first = [], next = [] } = row ?? {};
  return [
    `nest ${part}${part === "cells" ? "" : `, margins ${showMargins(margins)}`}`,
    ...indented([
      ...out.definitions(first, defined),
      ...carried.map((variable, k) => `carry ${out.show(variable)} from ${out.show(first[k])}`),
      ...out.cell(stage, defined),
      ...out.definitions(next, defined),
      ...carried.map((variable, k) => `next ${out.show(variable)} = ${out.show(next[k])}`),
    ]),
  ];
}

export function printCpuSchedule(form: CpuSchedule): string {
  return printSchedule(form, nestLines);
}
