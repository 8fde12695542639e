/** Prints the phases of a workgroup, with their barriers. */
import type { Scalar } from "../../ir/nodes.js";
import { stageTargets, type Stage } from "../../plan/plan.js";
import type { Phase, Repeat } from "../../schedule/gpu/phases.js";
import type { CellPrinter } from "../shared/cell-printer.js";
import { counting, variables } from "../shared/loops.js";
import { bare } from "../shared/syntax.js";

const BARRIER = "workgroupBarrier();";

function addIf(out: CellPrinter, when: Scalar, statement: string): void {
  out.add(when === out.graph.true ? statement : `if (${bare(out.text(when))}) { ${statement} }`);
}

/** Every value is computed before any is stored, since a thread may replace what it reads. */
function printFill(out: CellPrinter, { stores }: Stage): void {
  const { vectors } = out.syntax;
  const named = (value: Scalar): string => {
    const name = out.named(value, "item");
    return value.type === "Bool" ? `u32(${name})` : name;
  };
  const values = stores.map(({ value, lanes = [] }) => [value, ...lanes].map(named).join(", "));
  stores.forEach(({ array, indices, when, lanes }, k) => {
    const { operands, text } = lanes && vectors ? vectors.at(array, indices) : out.syntax.element(array, indices);
    const place = text(operands.map((operand) => out.text(operand)));
    addIf(out, when, `${place} = ${lanes ? `vec4(${values[k]})` : values[k]};`);
  });
}

export function printPhase(out: CellPrinter, { fill, loop }: Phase): void {
  const totals = loop?.totals;
  if (!loop || !totals) {
    if (loop) counting(out, loop.counter, out.text(loop.count), [], () => printFill(out, fill));
    else printFill(out, fill);
    return out.add(BARRIER);
  }
  const names = variables(out, totals.init, (k) => totals.carried[k].name ?? "state");
  const carried = totals.carried.map((variable, k) => [variable, names[k]] as const);
  // The blocks change in each iteration, so no read of them may move out of the loop.
  const blocks = stageTargets(fill).map((block) => [block, ""] as const);
  counting(out, loop.counter, out.snapshot(loop.count, "rounds"), [...carried, ...blocks], () => {
    printFill(out, fill);
    out.add(BARRIER);
    out.assign(names, totals.next);
    out.add(BARRIER);
  });
  for (const [variable, name] of carried) out.bind(variable, name);
}

export function printDrain(out: CellPrinter, { stores }: Stage, { counter, count }: Repeat): void {
  const { syntax } = out;
  if (syntax.doubts) out.add(syntax.doubts.stop);
  counting(out, counter, out.text(count), [], () => {
    for (const { array, indices, value, when } of stores)
      addIf(out, when, syntax.store(array.type, out.element(array, indices), bare(out.text(value))));
  });
}
