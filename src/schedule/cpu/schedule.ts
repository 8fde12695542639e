/** Schedules a plan for a CPU. The interior of a stage gets loops of its own where that saves enough work. */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, type Node } from "../../ir/nodes.js";
import { atIndices } from "../../ir/rewrite.js";
import { costOf, costOfNodes, mayLoop } from "../../passes/backend.js";
import { stageRoots, type Plan, type Stage } from "../../plan/plan.js";
import { scalarsOf, stageFromCopies } from "../../plan/rewrite-stage.js";
import { codeCost } from "../../plan/stage-cost.js";
import type { Interior } from "../edges.js";
import { carrying, reuseAlong } from "../march.js";
import { scheduleStages } from "../procedures.js";
import { mayUnderflow } from "../underflow.js";
import { nestRoots, type CpuBackend, type CpuSchedule, type Nest } from "./form.js";

/** A second nest makes the reference longer, so it must save this fraction of the work. */
const GAIN = 0.15;

/** A first axis that cannot be longer than this is not worth a second nest. */
const SHORT_ROW = 64;

type Loops = Pick<Nest, "part" | "margins" | "stage" | "row">;

/** Loops without boundary logic, which carry shared values from one cell of a row to the next. */
function interiorLoops(graph: Graph, stage: Stage, [inner, margins]: Interior, backend: CpuBackend): Loops | undefined {
  const roots = stageRoots(stage);
  if (stage.domain.length === 0 || stage.domain[0].range[1] <= SHORT_ROW || stage.scan || stage.isSerial)
    return undefined;
  if (codeCost(stage, backend) > backend.limits.rowCost || mayLoop(roots, backend)) return undefined;
  const reuse = reuseAlong(graph, scalarsOf(inner, graph.int(0)), 0);
  if (costOfNodes(reuse.computed, backend) > (1 - GAIN) * costOf(roots, backend)) return undefined;
  const { row, carried, next, first } = carrying(graph, reuse);
  return {
    part: "interior",
    margins,
    stage: stageFromCopies(graph, inner, [row]),
    row: { carried, next, first: atIndices(graph, first, [graph.int(margins[0][0])]) },
  };
}

function loopsOf(graph: Graph, stage: Stage, interior: Interior, backend: CpuBackend): Loops[] {
  const inner = interiorLoops(graph, stage, interior, backend);
  if (!inner) return [{ part: "cells", margins: stage.domain.map(() => [0, 0]), stage }];
  return inner.margins.flat().some(Boolean) ? [inner, { part: "rim", margins: inner.margins, stage }] : [inner];
}

export function scheduleForCpu(graph: Graph, plan: Plan, backend: CpuBackend): CpuSchedule {
  const hasManyRoundings = (nodes: readonly Node[]): boolean =>
    nodes.filter(mayUnderflow).length > backend.limits.inlinedRoundings;
  const scheduled = scheduleStages<Nest>(graph, plan, (stage, interior, [caller]) => {
    const allocates = caller.stores.some(({ array }) => array.kind === "map");
    return loopsOf(graph, stage, interior, backend).map((loops) => ({
      ...loops,
      roundsInPlace: hasManyRoundings(cellNodes(nestRoots(loops))),
      checksSize: stage.domain.length > 0 && loops.part !== "rim" && !allocates,
    }));
  });
  const nodes = scheduled.procedures.flatMap(({ parts }) => parts).flatMap((nest) => cellNodes(nestRoots(nest)));
  return { ...scheduled, hasFunctionPerNest: nodes.length > backend.limits.functionNodes || hasManyRoundings(nodes) };
}
