/**
 * The adjoint of a clamped stencil reads an array's first and last rows, though only the cells near them use the result.
 * Here the other cells read a row near their own instead, so that the stage can share a pass with the one before it.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, type Node, type Read, type Scalar } from "../../ir/nodes.js";
import { replaceInCell } from "../../ir/rewrite.js";
import { readsIn, stageSources, stageTargets, type Stage } from "../../plan/plan.js";
import { mapScalars, simplifiedBy } from "../../plan/rewrite-stage.js";
import { interiorFacts, type Margins } from "../edges.js";

function replacing(graph: Graph, stage: Stage, reads: ReadonlyMap<Node, Scalar>): Stage {
  return mapScalars(graph, stage, (scalars) => replaceInCell(graph, scalars, reads));
}

export function withEndRowsInReach(graph: Graph, stage: Stage, divided: number, margins: Margins): Stage {
  const own = graph.index(divided);
  const [before, after] = margins[divided];
  const reads = readsIn(stage);
  const ownAxis = ({ indices }: Read): number => indices.findLastIndex(({ free }) => free.some((it) => it === own));
  const rowAxes = new Map(reads.filter((read) => ownAxis(read) >= 0).map((read) => [read.array, ownAxis(read)]));
  const far = reads.filter(
    (read) =>
      ownAxis(read) < 0 &&
      rowAxes.has(read.array) &&
      !stageTargets(stage).includes(read.array) &&
      !cellNodes(read.indices).some(({ kind }) => kind === "read"),
  );
  if (far.length === 0) return stage;

  // Each is replaced by a read of an array of its own, which shows whether the cells away from an end still need it.
  const markers = far.map(({ type }) => graph.slot(type, [], "marker"));
  const marked = replacing(graph, stage, new Map(far.map((read, k) => [read, graph.read(markers[k], [])])));
  const neededWithin = (margin: Margins[number]): readonly Node[] => {
    const only: Margins = margins.map((_, axis) => (axis === divided ? margin : [0, 0]));
    return stageSources(simplifiedBy(graph, marked, interiorFacts(graph, stage.domain, only)));
  };
  const [pastStart, beforeEnd] = [neededWithin([before, 0]), neededWithin([0, after])];
  const moved = far.map(({ array, indices }, k): [Node, Scalar] => {
    const axis = rowAxes.get(array) as number;
    const lowest = graph.plus(own, 1 - before);
    const excess = graph.apply("sub", array.shape[axis], stage.domain[divided]);
    const highest = graph.apply("add", graph.plus(own, after - 1), excess);
    const row = !pastStart.includes(markers[k])
      ? graph.apply("max", indices[axis], lowest)
      : !beforeEnd.includes(markers[k])
        ? graph.apply("min", indices[axis], highest)
        : indices[axis];
    return [far[k], graph.read(array, indices.with(axis, row))];
  });
  return replacing(graph, stage, new Map(moved));
}
