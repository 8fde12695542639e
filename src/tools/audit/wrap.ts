/** Notes the signed integer operations whose wrap reaches an output. */
import { WGSL } from "../../codegen/wgsl/backend.js";
import { referenceFunction, type Built } from "../../build.js";
import { CompileError, counted, placeOf } from "../../diagnostics/diagnostic.js";
import { excerpt } from "../../diagnostics/source.js";
import type { Operation, Update } from "../../ir/nodes.js";
import { optimise } from "../../pipeline.js";
import type { Arguments } from "../run/runners.js";
import { WrapMarks } from "./wrap-marks.js";

function noteOf({ kind, span }: Operation | Update, reached: readonly string[]): string {
  const where = span ? ` ${kind === "update" ? "on its way into" : "in"} \`${excerpt(span)}\` at ${placeOf(span)}` : "";
  return `an Int32 wraps around${where}, which reaches ${reached.join(" and ")}`;
}

/** `built` holds one kernel, which must succeed with these arguments. */
export function wrapNotes({ kernels: [built], schedule }: Built, args: Arguments): string[] {
  const { graph, kernel } = built;
  let marks: WrapMarks;
  let results;
  try {
    graph.renewBudget();
    marks = new WrapMarks(
      graph,
      kernel.outputs.map(({ array }) => array),
    );
    if (marks.origins.length === 0) return [];
    const outputs = kernel.outputs.map(({ name, array }) => ({ name, array: marks.markOf(array) }));
    const marking = { ...kernel, outputs, checks: [], loops: [] };
    const optimised = optimise(graph, marking, { ...schedule, backend: WGSL });
    results = referenceFunction({ ...built, kernel: marking, optimised }, schedule)(Object.fromEntries(args));
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    return ["the kernel is too large to follow integer wrap through it"];
  }

  // By origin. The operations of one expression, such as the additions of a `sum`, count as one.
  const places = marks.origins.map(({ span }) => span && `${placeOf(span)}:${span.end}`);
  const firstAtPlace = places.map((place) => places.indexOf(place));
  const reached = new Map<number, string[]>();
  for (const [name, result] of Object.entries(results)) {
    const counts = new Map<number, number>();
    for (const mark of typeof result === "object" ? result.data : [Number(result)])
      if (mark > 0) counts.set(firstAtPlace[mark - 1], (counts.get(firstAtPlace[mark - 1]) ?? 0) + 1);
    for (const [origin, count] of counts) {
      const what = typeof result === "object" ? `${counted(count, "element")} of \`${name}\`` : `\`${name}\``;
      reached.set(origin, [...(reached.get(origin) ?? []), what]);
    }
  }
  return [...reached].map(([origin, outputs]) => noteOf(marks.origins[origin], outputs));
}
