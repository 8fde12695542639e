/** The invariants of a native schedule. */
import { cellNodes, isArray, reachable, isInCell } from "../../ir/nodes.js";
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
  expect(
    "cells,interior,tile".startsWith(loops.map(({ part }) => part).join()),
    "the loops must go from the most general",
  );
  expect(margins.length === domain.length, "there must be margins for each axis");
  expect(
    divided === undefined ? axes.length === 0 : axes.includes(divided),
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
    const fills = reachable([...shared.map(({ value }) => value), ...folds.map(({ node }) => node)], isInCell).filter(
      isArray,
    );
    expect(!fills.some((array) => buffers.includes(array)), "a shared value or a fold must not need another's buffer");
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
