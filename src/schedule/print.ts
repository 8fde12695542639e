/** A schedule as text, for `--emit`: the host's steps, and then each procedure with its footprint and its parts. */
import type { ArrayNode, Node } from "../ir/nodes.js";
import { indented, lineComment, PlanPrinter } from "../plan/print.js";
import type { Margins } from "./edges.js";
import type { Call, Procedure, Reach, Scheduled } from "./form.js";

export function showMargins(margins: Margins): string {
  return `[${margins.map(([before, after]) => `${before}:${after}`).join(", ")}]`;
}

function showReach(reach: Reach): string {
  if (reach.kind !== "near") return reach.kind;
  const shifted = (by: number): string => `i${reach.axis + 1}${by === 0 ? "" : by < 0 ? ` - ${-by}` : ` + ${by}`}`;
  return reach.low === reach.high ? shifted(reach.low) : `${shifted(reach.low)} to ${shifted(reach.high)}`;
}

/** Prints one part. `defined` holds the values that its procedure has printed. */
export type PartPrinter<Part> = (out: PlanPrinter, part: Part, defined: Set<Node>) => string[];

function procedureLines<Part>(out: PlanPrinter, procedure: Procedure<Part>, printPart: PartPrinter<Part>): string[] {
  const { number, arrays, scalars, domain, written, footprint, parts, spans } = procedure;
  const defined = new Set<Node>();
  const read = ([array, reaches]: [ArrayNode, readonly Reach[]]): string =>
    `reads ${out.show(array)}[${reaches.map(showReach).join(", ")}]`;
  return [
    `procedure ${number}(${[...arrays, ...scalars].map((it) => out.typed(it)).join(", ")})${lineComment(spans[0])}`,
    ...indented([
      ...out.definitions([...domain, ...arrays.flatMap(({ shape }) => shape)], defined),
      `over ${out.sizes(domain)}, with boundary logic within ${showMargins(footprint.margins)}`,
      ...[...footprint.reads].map(read),
      ...written.map((array) => `writes ${out.show(array)}`),
      ...parts.flatMap((part) => printPart(out, part, new Set(defined))),
    ]),
  ];
}

export function printSchedule<Part>(form: Scheduled<Part>, printPart: PartPrinter<Part>): string {
  const out = new PlanPrinter();
  const steps = out.plan(form, ({ procedure, arrays, scalars, span }: Call<Part>, defined) => [
    ...out.definitions(scalars, defined),
    `call ${procedure.number}(${out.list([...arrays, ...scalars])})${lineComment(span)}`,
  ]);
  const procedures = form.procedures.map((procedure) => procedureLines(out, procedure, printPart));
  return `${[steps, ...procedures].map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
