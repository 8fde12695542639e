/** Describes a stage for the ranks. Which arrays are cut, and what must be sent, is decided when their sizes are known. */
import type { Span } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, sameNodes, type ArrayNode, type Read, type Scalar } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { substitute } from "../../ir/rewrite.js";
import { FEW, longAxes } from "../../passes/loops/sizes.js";
import { readsIn, stageTargets, type Stage } from "../../plan/plan.js";
import { shiftIn } from "../../plan/rewrite-stage.js";
import { elementsStored } from "../native/form.js";
import type { Access, Division, Locality, Points, Target } from "./form.js";
import { SpanCode } from "./spans.js";

/** An array is cut along this axis, unless the stage that writes it needs another. */
export function cutAxisOf({ shape }: ArrayNode): number {
  const long = shape.findLastIndex(({ range }) => range[1] > FEW);
  return long < 0 ? shape.length - 1 : long;
}

function targetOf(graph: Graph, stage: Stage, array: ArrayNode, own: Scalar, code: SpanCode): Target | undefined {
  const stores = elementsStored(stage).filter((store) => store.array === array);
  for (const [axis, index] of [...stores[0].indices.entries()].reverse()) {
    const moving = linearOf(index).terms.filter(([atom]) => atom.known === "device");
    const [[atom, stride] = []] = moving;
    if (moving.length !== 1 || atom !== own || !stride || stride < 1) continue;
    if (stores.some(({ indices }) => indices[axis] !== index)) continue;
    const [offset] = substitute(graph, [index], [own as Scalar & { kind: "index" }], [graph.int(0)]);
    const covers = longAxes(stage.domain).length + Number(stage.scan !== undefined) >= longAxes(array.shape).length;
    return { axis, stride, offset: code.input(offset), covers };
  }
  return undefined;
}

/** Set for a read whose indices are the host's, or stand at one place in arrays of one shape. See passes/store-points.ts. */
function pointsOf({ array, indices }: Read, written: readonly ArrayNode[], code: SpanCode): Points | undefined {
  const fromData = indices.filter(({ known }) => known === "device");
  const [first] = fromData;
  if (first?.kind !== "read") return undefined;
  const isBeside = (index: Scalar): boolean =>
    index.kind === "read" &&
    sameNodes(index.indices, first.indices) &&
    sameNodes(index.array.shape, first.array.shape) &&
    !written.includes(index.array);
  if (!fromData.every(isBeside)) return undefined;
  return { array, indices: indices.map((index) => (index.kind === "read" ? index.array : code.input(index))) };
}

/** `read` is from the stage's interior, which has no boundary logic. */
function localityOf(graph: Graph, { array, indices }: Read, stage: Stage, divided: number | undefined): Locality {
  const index = indices[cutAxisOf(array)];
  if (index.known !== "device") return { kind: "fixed" };
  const nodes = cellNodes([index]);
  if (divided === undefined || !index.free.some((it) => it.kind === "index" && it.axis === divided))
    return { kind: "any" };
  if (nodes.some((node) => node.kind === "read" || isCellLoop(node))) return { kind: "any" };
  const shift = shiftIn(
    graph,
    stage.domain.map(() => index),
    divided,
  );
  return shift === undefined ? { kind: "computed" } : { kind: "near", low: shift, high: shift };
}

function withLocality(known: readonly Locality[], found: Locality): Locality[] {
  const same = known.find(({ kind }) => kind === found.kind);
  const others = known.filter((it) => it !== same);
  if (same?.kind !== "near" || found.kind !== "near") return [...others, found];
  return [...others, { kind: "near", low: Math.min(same.low, found.low), high: Math.max(same.high, found.high) }];
}

export function divisionOf(graph: Graph, stage: Stage, interior: Stage, divided: number | undefined): Division {
  const code = new SpanCode(stage, divided);
  const guards = code.guards();
  const own = divided === undefined ? undefined : graph.index(divided);
  const written = stageTargets(stage);
  const [store] = stage.stores;
  const isOwn = ({ array, indices }: Read): boolean =>
    stage.stores.length === 1 && !stage.failure && array === store.array && sameNodes(indices, store.indices);

  const points = new Map<string, Points>();
  const follows = new Map<ArrayNode, Set<number>>();
  const reads = readsIn(stage).filter(({ indices }) => indices.length > 0);
  const accesses = reads.map((read): Access => {
    const { array, indices } = read;
    const at = isOwn(read) ? undefined : pointsOf(read, written, code);
    if (at) points.set([array, ...at.indices].map((it) => (typeof it === "number" ? `#${it}` : it.id)).join(), at);
    const axes = follows.get(array) ?? new Set();
    indices.forEach(({ free }, axis) => own && !at && free.includes(own) && axes.add(axis));
    follows.set(array, axes);
    const kind = at ? "point" : isOwn(read) ? "own" : "read";
    return { array, kind, guard: guards.get(read) ?? code.always, indices: indices.map((index) => code.of(index)) };
  });
  for (const { array, indices } of elementsStored(stage))
    accesses.push({ array, kind: "store", guard: code.always, indices: indices.map((index) => code.of(index)) });

  const localities = new Map<ArrayNode, Locality[]>();
  const farReads = new Map<ArrayNode, Span | undefined>();
  const atPoints = new Set([...points.values()].map(({ array }) => array));
  for (const read of readsIn(interior).filter((it) => it.indices.length > 0 && !isOwn(it))) {
    const found = localityOf(graph, read, stage, divided);
    if (found.kind === "any") farReads.set(read.array, farReads.get(read.array) ?? read.span);
    localities.set(
      read.array,
      withLocality(
        localities.get(read.array) ?? [],
        found.kind === "any" && atPoints.has(read.array) ? { kind: "points" } : found,
      ),
    );
  }

  const targets = new Map(written.map((array) => [array, own && targetOf(graph, stage, array, own, code)]));
  const canDivide = own !== undefined && [...targets.values()].every(Boolean);
  return {
    targets: canDivide ? (targets as Map<ArrayNode, Target>) : undefined,
    inputs: code.inputs,
    code: code.steps,
    accesses: [...new Map(accesses.map((it) => [JSON.stringify({ ...it, array: it.array.id }), it])).values()],
    points: [...points.values()],
    follows,
    farReads,
    localities,
  };
}
