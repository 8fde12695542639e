/** Finds how far from the edges a stage's clamps, wraps and edge tests can be proved away. */
import type { Graph } from "../ir/graph.js";
import { constantOf, type Linear, type Shape } from "../ir/nodes.js";
import { Facts, simplify } from "../passes/facts.js";
import type { Stage } from "../plan/plan.js";
import { mapScalars } from "../plan/rewrite-stage.js";

/** The widest rim. A test further from the edge stays in the interior. */
export const MAX_MARGIN = 16;

/** Cells left out before and after the interior, along each axis. */
export type Margins = [before: number, after: number][];

/** What holds of the first cell of each tile. */
export function interiorFacts(graph: Graph, domain: Shape, margins: Margins, cells: readonly number[] = []): Facts {
  return domain.reduce(
    (facts, extent, axis) =>
      facts.withPosition(graph.index(axis), extent, margins[axis][0], margins[axis][1] + (cells[axis] ?? 1) - 1),
    new Facts(),
  );
}

/** A stage for cells away from the edges, and the least margins that make it right. */
export type Interior = readonly [stage: Stage, margins: Margins];

export function withoutEdges(graph: Graph, stage: Stage): Interior {
  const { domain } = stage;
  const margins: Margins = domain.map(() => [0, 0]);
  const widest = (axis: number): number =>
    Math.min(MAX_MARGIN, Math.floor(((constantOf(domain[axis]) ?? Infinity) - 1) / 4));
  const facts = new Map<string, Facts>();
  const holdsWith = (trial: Margins, sum: Linear): boolean => {
    const key = trial.join();
    if (!facts.has(key)) facts.set(key, interiorFacts(graph, domain, trial));
    return (facts.get(key) as Facts).nonNegative(sum);
  };
  const holds = (sum: Linear): boolean => {
    if (holdsWith(margins, sum)) return true;
    const trial: Margins = domain.map((_, axis) => [Math.max(0, widest(axis)), Math.max(0, widest(axis))]);
    if (!holdsWith(trial, sum)) return false;
    trial.forEach((sides, axis) =>
      sides.forEach((most, side) => {
        for (sides[side] = margins[axis][side]; sides[side] < most && !holdsWith(trial, sum);) sides[side]++;
      }),
    );
    margins.splice(0, margins.length, ...trial);
    return true;
  };
  return [mapScalars(graph, stage, (scalars) => simplify(graph, scalars, holds)), margins];
}
