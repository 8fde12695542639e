/** Finds a faster way through the inside of each row of a stage, for the reference. */
import type { Graph } from "../../ir/graph.js";
import { costOf, type Scalar } from "../../ir/nodes.js";
import { atIndices } from "../../ir/rewrite.js";
import { cost, joined, scalarsOf } from "../../plan/copies.js";
import { withoutEdges, type Margins } from "../edges.js";
import { carryAlong, type Carry } from "../march.js";
import { mayLoop, stageRoots, type Stage } from "../../plan/plan.js";

/** A second loop makes the reference longer, so it must spare this share of the work, and a long cell gets none. */
const GAIN = 0.15;
const LONGEST = 1500;

export interface Row extends Pick<Carry, "carried" | "next"> {
  /** What is carried into the first cell of each row. */
  readonly first: readonly Scalar[];
  readonly margins: Margins;
  /** For the cells within the margins, in terms of `carried`. */
  readonly stage: Stage;
}

export function innerRow(graph: Graph, stage: Stage): Row | undefined {
  const isLong = stage.domain.length > 0 && stage.domain[0].range[1] > 64;
  if (!isLong || stage.scan || cost(stage) > LONGEST || mayLoop(stageRoots(stage))) return undefined;
  const [inner, margins] = withoutEdges(graph, stage);
  const { row, carried, next, first } = carryAlong(graph, scalarsOf(inner, graph.int(0)), 0);
  const left: Scalar[] = [...row, ...next];
  if (costOf(left) > (1 - GAIN) * costOf(stageRoots(stage))) return undefined;
  return {
    margins,
    stage: joined(graph, inner, [row]),
    carried,
    next,
    first: atIndices(graph, first, [graph.int(margins[0][0])]),
  };
}
