/**
 * Makes one pass of stages that follow each other over nearly the same cells, as on a staggered grid. They then share
 * their loads, and what one stores for the same cell of the next need not be loaded, or stored at all.
 */
import type { Graph } from "../ir/graph.js";
import { sameNodes, type ArrayNode, type Node, type Read, type Scalar } from "../ir/nodes.js";
import { combine, difference, nominal } from "../ir/numerics-1/linear.js";
import { atIndices } from "../ir/rewrite.js";
import { mayLoop, type Settings } from "../passes/backend.js";
import { Facts } from "../passes/facts.js";
import { readsIn, stageRoots, stageSources, stageTargets, type Stage, type Step } from "./plan.js";
import { mapScalars, rewriteStage, shiftIn, simplifiedBy } from "./rewrite-stage.js";
import { codeCost } from "./stage-cost.js";

/** Domains may differ by this many cells along an axis. */
const NEAR = 4;

/** A stage, with the steps that give its targets their buffers. */
export interface BufferedStage {
  readonly buffers: readonly (Step & { kind: "allocate" | "move" })[];
  readonly stage: Stage;
}

export function withReads(graph: Graph, stage: Stage, replace: (read: Read) => Scalar | undefined): Stage {
  const leave = (node: Node): Node | undefined => (node.kind === "read" ? replace(node) : undefined);
  return rewriteStage(graph, stage, leave);
}

/** The stage over a larger domain, in which its own starts at `first`. */
function overLargerDomain(graph: Graph, stage: Stage, first: readonly number[], domain: readonly Scalar[]): Stage {
  const own = first.map((n, axis) => graph.plus(graph.index(axis), -n));
  const inside = graph.all(
    own.flatMap((k, axis) => [graph.apply("le", graph.int(0), k), graph.apply("lt", k, stage.domain[axis])]),
  );
  const { stores, failure, span } = mapScalars(graph, stage, (scalars) => atIndices(graph, scalars, own));
  const guarded = {
    domain,
    span,
    stores: stores.map((store) => ({ ...store, when: graph.apply("and", inside, store.when) })),
    failure: failure && graph.apply("select", inside, failure, graph.int(0)),
  };
  return simplifiedBy(graph, guarded, new Facts().withDomain(graph, domain));
}

/** The offset of `b`'s domain within `a`'s at which a cell of `b` reads what the same cell of `a` writes. */
function shiftOf(graph: Graph, a: Stage, b: Stage): number[] {
  const read = readsIn(b).find(({ array }) => stageTargets(a).includes(array));
  const store = a.stores.find(({ array }) => array === read?.array);
  return b.domain.map((_, axis) => {
    const [wanted, given] = [read, store].map((it) => it && shiftIn(graph, it.indices, axis));
    return wanted === undefined || given === undefined ? 0 : wanted - given;
  });
}

function overOneDomain(graph: Graph, a: Stage, b: Stage): [Stage, Stage] | undefined {
  const isNear = (size: Scalar, axis: number): boolean => {
    const { terms, constant } = combine(nominal(size), 1, nominal(b.domain[axis]), -1);
    return (
      terms.length === 0 && Math.abs(constant) <= (size.kind === "constant" && Number(size.value) < 8 * NEAR ? 0 : NEAR)
    );
  };
  if (a.domain.length !== b.domain.length || !a.domain.every(isNear)) return undefined;
  const shift = shiftOf(graph, a, b);
  if (shift.some((n) => Math.abs(n) > NEAR)) return undefined;
  const [firstA, firstB] = [-1, 1].map((sign) => shift.map((n) => Math.max(0, sign * n)));
  const domain = a.domain.map((size, axis) => {
    const ends = [graph.plus(size, firstA[axis]), graph.plus(b.domain[axis], firstB[axis])];
    return ends.find((end, k) => new Facts().nonNegative(difference(end, ends[1 - k]))) ?? graph.apply("max", ...ends);
  });
  return [overLargerDomain(graph, a, firstA, domain), overLargerDomain(graph, b, firstB, domain)];
}

export function mergePair(
  graph: Graph,
  earlier: BufferedStage,
  later: BufferedStage,
  { bindings, tileCost, backend, onRanks }: Settings,
): BufferedStage | undefined {
  const touched = ({ stage }: BufferedStage): ArrayNode[] => [...stageSources(stage), ...stageTargets(stage)];
  const taken = new Map(
    later.buffers.flatMap((step) => (step.kind === "move" ? [[step.from[0], step.to[0]] as const] : [])),
  );
  const written = stageTargets(earlier.stage);
  const others = touched(earlier);
  // Ranks must see stored indices before the stage that reads at them.
  if (onRanks && written.some(({ type }) => type === "Int32")) return undefined;
  if ([earlier, later].some(({ stage }) => stage.scan || stage.isSerial || mayLoop(stageRoots(stage), backend)))
    return undefined;
  if (![...touched(later), ...taken.keys()].some((array) => array.shape.length > 0 && others.includes(array)))
    return undefined;
  if (
    written.some((array) => taken.has(array)) ||
    codeCost(earlier.stage, backend) + codeCost(later.stage, backend) > tileCost
  )
    return undefined;
  const [a, b] = overOneDomain(graph, earlier.stage, later.stage) ?? [];
  if (!a || !b) return undefined;

  const isOwn = (indices: readonly Scalar[]): boolean =>
    a.domain.every((size, axis) => size === graph.int(1) || shiftIn(graph, indices, axis) !== undefined);
  const storeAt = (stage: Stage, array: ArrayNode, indices: readonly Scalar[]): Stage["stores"][number] | undefined =>
    isOwn(indices)
      ? stage.stores.find((store) => store.array === array && sameNodes(store.indices, indices))
      : undefined;
  let isSafe = true;
  // Where `a` does not store the element, it is out of range or keeps the value that it had.
  const second = withReads(graph, b, (read) => {
    if (!written.includes(read.array)) return undefined;
    const store = storeAt(a, read.array, read.indices);
    if (!store) return void (isSafe = false);
    return read.array.kind === "update" ? graph.apply("select", store.when, store.value, read) : store.value;
  });
  // An element that `b` overwrites may be read only by the cell that overwrites it.
  const both = { ...a, stores: [...a.stores, ...second.stores] };
  const failures = [a.failure, second.failure].filter((it) => it !== undefined);
  const failure = failures.length > 1 ? graph.apply("max", ...failures) : failures[0];
  const stage = withReads(graph, { ...both, failure }, ({ array, indices }) => {
    const successor = taken.get(array);
    if (successor && !storeAt(b, successor, indices)) isSafe = false;
    return successor && graph.read(successor, indices);
  });
  const joined = { buffers: [...earlier.buffers, ...later.buffers], stage };
  return isSafe && new Set(touched(joined)).size + Number(failure !== undefined) <= bindings ? joined : undefined;
}
