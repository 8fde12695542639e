/** Schedules a plan for native code: threads divide an outer axis, and vector code runs along the first. */
import { madeOfIntegers } from "../../ir/counts.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, isScalar, type Node } from "../../ir/nodes.js";
import { NodeTable } from "../../ir/table.js";
import { costOfNodes, type Settings } from "../../passes/backend.js";
import { stageNodes, stageRoots, stageTargets, type Plan, type Stage } from "../../plan/plan.js";
import { simplifiedBy, tiled } from "../../plan/rewrite-stage.js";
import { codeCost } from "../../plan/stage-cost.js";
import { interiorFacts, type Interior, type Margins } from "../edges.js";
import { groupTrees } from "../trees.js";
import { scheduleStages } from "../procedures.js";
import { divisionOf } from "../ranks/division.js";
import { arithmeticInputs } from "../underflow.js";
import { bufferRoles } from "./buffers.js";
import { proveInRange } from "./clamps.js";
import { withEndRowsInReach } from "./end-rows.js";
import { loopRoots, type NativeBackend, type NativeSchedule, type RowCode, type RowLoop, type Sweep } from "./form.js";
import { inPairwiseBlocks, pairwiseTrees, suitsPairs } from "./pairwise.js";
import { rowScanOf, sharesLoadsBetweenRows, withRowFolds } from "./row-folds.js";
import { rowUseOf } from "./row-use.js";
import { withSharedValues } from "./shared-values.js";
import { streamingOf } from "./streaming.js";

/** An axis that cannot be longer than this is too short to divide, or to be worth a loop for its interior. */
const SHORT_AXIS = 16;

/** A tile of several rows must save this fraction of the arithmetic, in a cell that costs at least this much. A processor follows only so many rows of memory at once. */
const TILE = { gain: 0.15, leastCost: 30, mostRows: 24 } as const;

/** The iterations assumed of a loop in a cell. */
const ITERATIONS = 64;

function rowLoop(
  graph: Graph,
  loop: Omit<RowLoop, "clamps" | "arithmeticInputs" | "streaming" | "pairwise">,
  margins: Margins,
  axes: readonly number[],
): RowLoop {
  const { stage, shared, folds, rows } = loop;
  const cells = stage.domain.map((_, axis) => (axis === axes[1] ? rows : 1));
  const clamps = new NodeTable<readonly boolean[]>();
  // The loops that go furthest come first, since a load that two of them share must be safe in both.
  for (const { value, extra } of shared) {
    const further = margins.with(axes[0], [margins[axes[0]][0], margins[axes[0]][1] - extra]);
    proveInRange(graph, interiorFacts(graph, stage.domain, further, cells), cellNodes([value]), undefined, clamps);
  }
  proveInRange(
    graph,
    interiorFacts(graph, stage.domain, margins, cells),
    cellNodes([...stageRoots(stage), ...folds.map(({ node }) => node)]),
    stage,
    clamps,
  );
  const roots = loopRoots(loop);
  const storesInRange = stage.stores.every(
    ({ array, indices }) => !clamps.find("", [array, ...indices])?.includes(true),
  );
  const streaming = storesInRange ? streamingOf(graph, loop, axes, rows) : undefined;
  const pairwise = pairwiseTrees(graph, loop);
  return { ...loop, clamps, streaming, pairwise, arithmeticInputs: arithmeticInputs(roots, cellNodes(roots)) };
}

const isStencil = (stage: Stage): boolean => !stage.failure && !stageNodes(stage).some(isCellLoop);

/** What a chunk of a row does before its cells: the values that a stencil's cells share, or else their folds. */
function rowCode(graph: Graph, stage: Stage, axis: number, backend: NativeBackend): RowCode {
  return isStencil(stage)
    ? { ...withSharedValues(graph, stage, axis, backend), folds: [] }
    : { ...withRowFolds(graph, stage, axis, backend), shared: [] };
}

function rowsTouched(code: RowCode): number {
  const accesses = [...cellNodes(loopRoots(code)).filter((node) => node.kind === "read"), ...code.stage.stores];
  return new Set(accesses.map(({ array, indices }) => [array, ...indices.slice(1)].map(({ id }) => id).join())).size;
}

/** A loop for the middle of any row, and one for the interior where that saves enough more. */
function innerLoops(
  graph: Graph,
  stage: Stage,
  [inner, margins]: Interior,
  axes: readonly number[],
  { backend, cells: [, stencilRows = 1] }: Settings<NativeBackend>,
): RowLoop[] {
  const [along, across] = axes;
  const costOf = (code: RowCode): number =>
    costOfNodes(
      cellNodes(loopRoots(code)).filter(({ kind, free }) => kind === "operation" && free.includes(graph.index(along))),
      backend,
    );
  const ends: Margins = margins.map((margin, axis) => (axis === along ? margin : [0, 0]));
  const hasEdgeRows = margins.some((margin, axis) => axis !== along && margin.some(Boolean));
  const anyRow = hasEdgeRows ? simplifiedBy(graph, stage, interiorFacts(graph, stage.domain, ends)) : inner;
  const row = rowLoop(graph, { ...rowCode(graph, anyRow, along, backend), part: "row", rows: 1 }, ends, axes);
  if (across === undefined) return [row];

  const one = hasEdgeRows ? rowCode(graph, inner, along, backend) : row;
  const cost = costOf(one);
  const isProduct = one.folds.some((fold) => sharesLoadsBetweenRows(graph, fold, along, across));
  const rows = isProduct ? 4 * stencilRows : stencilRows;
  const withTile = (code: RowCode, count: number): RowLoop[] => [
    row,
    rowLoop(graph, { ...code, part: "tile", rows: count }, margins, axes),
  ];
  const mayGain = isProduct ? !inner.failure : isStencil(inner) && cost >= TILE.leastCost;
  if (mayGain && stencilRows > 1 && rows * cost <= backend.limits.interiorCost) {
    const cells = inner.domain.map((_, axis) => (axis === across ? rows : 1));
    const several = rowCode(graph, tiled(graph, inner, cells), along, backend);
    const saves = costOf(several) <= (1 - TILE.gain) * rows * cost && rowsTouched(several) <= TILE.mostRows;
    if (isProduct ? several.folds.length > 0 : saves) return withTile(several, rows);
  }
  return hasEdgeRows ? withTile(one, 1) : [row];
}

/** Whether the code has a Float64 that may be subnormal, in an elementary function or not. */
function hasFloat64(nodes: readonly Node[]): boolean {
  const harmless = madeOfIntegers(nodes);
  return nodes.some((node) => {
    const routine = node.kind === "operation" ? node.definition.routine : undefined;
    return (
      (isScalar(node) && node.type === "Float64" && !harmless.has(node)) ||
      (routine !== undefined && hasFloat64(cellNodes([routine.body])))
    );
  });
}

function loopsOf(
  graph: Graph,
  stage: Stage,
  interior: Interior,
  axes: readonly number[],
  settings: Settings<NativeBackend>,
): Pick<Sweep, "loops" | "margins"> {
  const { backend } = settings;
  const none: Margins = stage.domain.map(() => [0, 0]);
  const { unrolledCost } = backend.limits;
  const grouped = (it: Stage): Stage =>
    it.scan
      ? it
      : inPairwiseBlocks(
          graph,
          groupTrees(graph, it, unrolledCost, backend, (tree) => suitsPairs(graph, tree)),
        );
  const hasLongRows = !stage.isSerial && axes.length > 0 && stage.domain[axes[0]].range[1] > SHORT_AXIS;
  const code =
    hasLongRows && !stage.scan
      ? withRowFolds(graph, grouped(stage), axes[0], backend)
      : { stage: grouped(stage), folds: [], scan: hasLongRows ? rowScanOf(graph, stage, axes[0], backend) : undefined };
  const anyCell = rowLoop(graph, { ...code, part: "cells", rows: 1, shared: [] }, none, axes);
  const isWorthMore =
    settings.interior && hasLongRows && !stage.scan && codeCost(stage, backend) <= backend.limits.interiorCost;
  const inner = isWorthMore
    ? innerLoops(graph, grouped(stage), [grouped(interior[0]), interior[1]], axes, settings)
    : [];
  const addsNothing = inner.length < 2 && !inner[0]?.shared.length && !interior[1].flat().some(Boolean);
  return inner.length === 0 || addsNothing
    ? { loops: [anyCell], margins: none }
    : { loops: [{ ...anyCell, lazyArms: !stageNodes(stage).some(isCellLoop) }, ...inner], margins: interior[1] };
}

export function scheduleForNative(graph: Graph, plan: Plan, settings: Settings<NativeBackend>): NativeSchedule {
  const { backend, small, cache = 0 } = settings;
  const { cleanedByStores, ...buffers } = bufferRoles(plan);
  const scheduled = scheduleStages<Sweep>(graph, plan, (given, interior, callers) => {
    const { domain } = given;
    const axes = domain.flatMap((size, axis) => (size === graph.int(1) ? [] : axis));
    const divided = given.isSerial
      ? undefined
      : (axes.findLast((axis) => domain[axis].range[1] > SHORT_AXIS) ?? axes.at(-1));
    const nodes = stageNodes(given);
    const loops = nodes.some(isCellLoop) || given.scan;
    const mayWait = divided !== undefined && !loops && !given.failure;
    const stage = mayWait && divided !== axes[0] ? withEndRowsInReach(graph, given, divided, interior[1]) : given;
    const sweep: Sweep = {
      ...loopsOf(graph, stage, interior, axes, settings),
      axes,
      divided,
      hardwareFlushes: !hasFloat64(nodes),
      cleansNaNs: callers.flatMap(stageTargets).some((array) => cleanedByStores.has(array)),
      checksSize: domain.length > 0 && !callers[0].stores.some(({ array }) => array.kind === "map"),
      polls: nodes.some((node) => node.kind === "loop" && (!node.count || axes.length === 0)),
      cost: (1 + codeCost(stage, backend)) * (loops ? ITERATIONS : 1),
      rowUse: mayWait ? rowUseOf(graph, stage, divided) : undefined,
      division: settings.onRanks ? divisionOf(graph, given, interior[0], divided) : undefined,
    };
    return [sweep];
  });
  return { ...scheduled, ...buffers, serialWork: small, cacheBytes: 1024 * cache };
}
