/** The invariants of a CPU schedule. */
import { expect } from "../../ir/verify.js";
import { stageTargets } from "../../plan/plan.js";
import { verifyStage } from "../../plan/verify.js";
import type { Procedure, Verified } from "../form.js";
import { verifyClosed, verifySchedule } from "../verify.js";
import { nestRoots, type CpuSchedule, type Nest } from "./form.js";

function verifyProcedure(procedure: Procedure<Nest>): void {
  const { parts, domain, written } = procedure;
  const [{ margins }] = parts;
  const kinds = parts.map(({ part }) => part).join();
  const covers = margins.flat().some(Boolean) ? kinds === "interior,rim" : kinds === "cells" || kinds === "interior";
  expect(
    covers && parts.every((nest) => nest.margins.join() === margins.join()),
    "the nests must cover each cell once",
  );
  expect(margins.length === domain.length, "there must be margins for each axis");
  for (const nest of parts) {
    const { carried = [], first = [], next = [] } = nest.row ?? {};
    verifyStage(nest.stage, carried);
    verifyClosed(procedure, [...domain, ...nestRoots(nest)]);
    expect(
      stageTargets(nest.stage).every((array) => written.includes(array)),
      "a nest may write only its procedure's targets",
    );
    const agree = [first, next].every(
      (values) => values.length === carried.length && values.every(({ type }, k) => type === carried[k].type),
    );
    expect(agree, "each carried value needs a first and a next value of its type");
  }
}

export function verifyCpuSchedule(form: CpuSchedule): Verified<CpuSchedule> {
  return verifySchedule(form, verifyProcedure);
}
