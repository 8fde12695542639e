/** For `--emit mpi`: the steps of a kernel, with what each stage cuts, exchanges and gathers when its arrays are large. */
import { constantCount, type ArrayNode } from "../../ir/nodes.js";
import { indented, lineComment, PlanPrinter } from "../../plan/print.js";
import type { Call } from "../form.js";
import type { NativeSchedule, Sweep } from "../native/form.js";
import { cutAxisOf } from "./division.js";
import type { Division, Locality } from "./form.js";

/** By default, every rank holds an array of fewer elements. */
export const WHOLE_BELOW = 4096;

const mayBeCut = ({ shape }: ArrayNode): boolean => (constantCount(shape) ?? Infinity) >= WHOLE_BELOW;

function useOf(name: string, locality: Locality, isDivided: boolean): string | undefined {
  if (locality.kind === "points") return `asks the owners of ${name} for single elements`;
  if (locality.kind === "fixed") return `gets single rows of ${name} from their owners`;
  if (locality.kind === "any" || !isDivided) return `gathers ${name}, if it is large`;
  if (locality.kind !== "near") return `exchanges the rows of ${name} that its own cells reach`;
  const { low, high } = locality;
  return low === 0 && high === 0
    ? undefined
    : `exchanges a halo of ${name}, for reads from ${low} to ${high} rows away`;
}

export function printRanks(form: NativeSchedule): string {
  const out = new PlanPrinter();
  const lines = out.plan(form, ({ procedure, arrays, span }: Call<Sweep>) => {
    const { targets, localities } = procedure.parts[0].division as Division;
    const uses = procedure.arrays.flatMap((parameter, k) => {
      if (!mayBeCut(arrays[k])) return [];
      const name = out.show(arrays[k]);
      const target = targets?.get(parameter);
      const isNew = arrays[k].kind === "map";
      const writes = target?.covers
        ? `cuts ${name} along axis ${target.axis + 1}`
        : isNew
          ? `leaves all of ${name} on every rank`
          : `updates ${name} on the owners of its rows along axis ${cutAxisOf(parameter) + 1}`;
      const reads = (localities.get(parameter) ?? []).flatMap((it) => useOf(name, it, targets !== undefined) ?? []);
      return [...reads, ...(procedure.written.includes(parameter) ? [writes] : [])];
    });
    return [`stage ${targets ? "divided among the ranks" : "on every rank"}${lineComment(span)}`, ...indented(uses)];
  });
  return `${lines.join("\n")}\n`;
}
