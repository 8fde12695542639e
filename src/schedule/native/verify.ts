/** The invariants of a native schedule. */
import { cellNodes, isArray, isInCell, reachable, type ArrayNode, type Node } from "../../ir/nodes.js";
import { expect } from "../../ir/verify.js";
import { stageTargets } from "../../plan/plan.js";
import { verifyStage } from "../../plan/verify.js";
import type { Procedure, Verified } from "../form.js";
import { verifyClosed, verifySchedule } from "../verify.js";
import { elementsStored, loopRoots, rowBuffers, type NativeSchedule, type Sweep } from "./form.js";

function verifyProcedure(procedure: Procedure<Sweep>): void {
  const { parts, domain, written } = procedure;
  expect(parts.length === 1, "a procedure has one sweep");
  const [{ loops, margins, axes, divided, rowUse }] = parts;
  const { isSerial = false } = loops[0].stage;
  expect("cells,row,tile".startsWith(loops.map(({ part }) => part).join()), "the loops must go from the most general");
  expect(margins.length === domain.length, "there must be margins for each axis");
  expect(
    divided === undefined ? axes.length === 0 || isSerial : axes.includes(divided),
    "threads must divide an axis that has a loop",
  );
  expect(
    !rowUse || written.every((array) => rowUse.axes.has(array)),
    "a stage that may wait must write only near its rows",
  );
  for (const loop of loops) {
    const { stage, shared, folds, clamps } = loop;
    const buffers = rowBuffers(loop);
    const roots = loopRoots(loop);
    verifyStage(stage, []);
    verifyClosed({ ...procedure, arrays: [...procedure.arrays, ...buffers] }, [...domain, ...roots]);
    expect(
      stageTargets(stage).every((array) => written.includes(array)),
      "a loop may write only its procedure's targets",
    );
    const reads = (node: Node, among: readonly ArrayNode[]): boolean =>
      reachable([node], isInCell).some((it) => isArray(it) && among.includes(it));
    const unfilled = (extra: number): ArrayNode[] =>
      shared.filter((it) => it.extra <= extra).map(({ buffer }) => buffer);
    expect(
      shared.every(({ value, extra }, k) => !reads(value, unfilled(extra)) && extra <= (shared[k - 1]?.extra ?? extra)),
      "a shared value may read only the longer buffers, which come first",
    );
    expect(!folds.some(({ node }) => reads(node, buffers)), "a fold must not need another's buffer");
    for (const { array, indices } of [
      ...cellNodes(roots).filter((node) => node.kind === "read"),
      ...elementsStored(stage),
    ])
      expect(clamps.find("", [array, ...indices]) !== undefined, "each access must be proved or clamped");
  }
}

export function verifyNativeSchedule(form: NativeSchedule): Verified<NativeSchedule> {
  return verifySchedule(form, verifyProcedure);
}
