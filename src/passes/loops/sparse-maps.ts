/**
 * Makes an iteration cost what it changes. The adjoint of `u[i] += …` is a map over the whole array that adds a term at a
 * few positions, and zero at the rest. Here it becomes updates of those positions.
 *
 * Adding zero is not nothing: it turns -0 into +0. So the array keeps each element as it was last written, and whoever reads
 * it adds the zero, unless no such map has run since that write.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isInCell, isOp, isScalar, isUniform, sameNodes } from "../../ir/nodes.js";
import type { ArrayNode, Compound, Kernel, Loop, MapNode, Node, Scalar, Slot, Update } from "../../ir/nodes.js";
import { coverOf } from "../../ir/covers.js";
import { atIndices, replacingResults, rewrite, rewriteKernel, substitute, type Mapping } from "../../ir/rewrite.js";
import { solveForIndex } from "../narrow.js";
import { longAxes } from "./sizes.js";

const MOST_SPOTS = 32;

/** For each axis a position, or undefined for all of it. */
type Spot = readonly (Scalar | undefined)[];

/** One link of the chain that leads from a loop's array to its next value. */
interface Link {
  readonly node: MapNode | Update;
  readonly base: ArrayNode;
  /** Where a map differs from its base. */
  readonly spots: readonly Spot[];
  readonly addsZero: boolean;
  /** Whether it writes the element at the first indices. */
  readonly covers: Scalar;
}

function spotOf(graph: Graph, test: Scalar, rank: number): Spot {
  if (isOp(test, "and")) {
    const [a, b] = test.args.map((arg) => spotOf(graph, arg, rank));
    return a.map((position, axis) => position ?? b[axis]);
  }
  return graph.indices(rank).map((index) => {
    const position = solveForIndex(graph, test, index);
    return position && isUniform(position) ? position : undefined;
  });
}

function sparseLink(graph: Graph, node: MapNode): Link | undefined {
  const { shape, body } = node;
  const own = graph.indices(shape.length);
  const conditions = cellNodes([body]).flatMap((it) =>
    isScalar(it) && (isOp(it, "select") || isOp(it, "or")) ? it.args.filter(({ type }) => type === "Bool") : [],
  );
  const tests = new Map<Node, Spot>();
  for (const test of conditions) {
    const spot = spotOf(graph, test, shape.length);
    if (longAxes(shape.filter((_, axis) => spot[axis])).length > 0) tests.set(test, spot);
  }
  if (tests.size === 0) return undefined;
  const leave = (_: Node, original: Node): Node | undefined => (tests.has(original) ? graph.false : undefined);
  const elsewhere = rewrite(graph, [body], { enter: isInCell, leave })(body);
  const zero = graph.zero(node.type);
  let kept = elsewhere;
  while (isOp(kept, "add") && kept.args.includes(zero)) kept = kept.args[kept.args[0] === zero ? 1 : 0];
  if (kept.kind !== "read" || !sameNodes(kept.indices, own) || !sameNodes(kept.array.shape, shape)) return undefined;
  const spots = [...new Map([...tests.values()].map((spot) => [spot.map((it) => it?.id).join(), spot])).values()];
  const isAt = (spot: Spot): Scalar =>
    graph.all(spot.flatMap((it, axis) => (it ? graph.apply("eq", it, own[axis]) : [])));
  const covers = spots.map(isAt).reduce((a, b) => graph.apply("or", a, b));
  return spots.length <= MOST_SPOTS
    ? { node, base: kept.array, spots, addsZero: kept !== elsewhere, covers }
    : undefined;
}

function linkOf(graph: Graph, node: ArrayNode): Link | undefined {
  if (node.kind === "map") return sparseLink(graph, node);
  if (node.kind !== "update" || node.adds || node.previous) return undefined;
  const covers = coverOf(graph, node);
  return covers && { node, base: node.base, spots: [], addsZero: false, covers };
}

/** The links from `slot` to `next`, if they are all small and some are maps. */
function chainOf(graph: Graph, loop: Loop, slot: Slot, next: ArrayNode): Link[] | undefined {
  const isUpdates = (node: ArrayNode): boolean => (node.kind === "update" ? isUpdates(node.base) : node.kind !== "map");
  if (isUpdates(next)) return undefined;
  const chain: Link[] = [];
  for (let node = next; node !== slot; node = chain[0].base) {
    const link = node.free.includes(slot) ? linkOf(graph, node) : undefined;
    if (!link) return undefined;
    chain.unshift(link);
  }
  const dependsOnState = ({ covers }: Link): boolean => loop.carried.some((it) => covers.free.includes(it));
  return chain.some(({ addsZero }) => addsZero) && chain.some(dependsOnState) ? undefined : chain;
}

/** The loop with one chain as updates, and the value of that array after it. */
function withUpdates(
  graph: Graph,
  loop: Loop,
  k: number,
  chain: readonly Link[],
): [Loop, (stored: ArrayNode) => ArrayNode] {
  const { counter, next } = loop;
  const slot = loop.carried[k] as Slot;
  const { shape, type } = slot;
  const own = graph.indices(shape.length);
  const after = (isFresh: Scalar, { addsZero, covers }: Link): Scalar =>
    addsZero ? covers : graph.apply("or", isFresh, covers);
  /** Whether an element owes no zero after so many iterations. */
  const isFreshAfter = (iterations: Scalar): Scalar => {
    const [inLast] = substitute(graph, [chain.reduce(after, graph.true)], [counter], [graph.plus(iterations, -1)]);
    return graph.apply("or", graph.apply("le", iterations, graph.int(0)), inLast);
  };
  const valueAt = (stored: ArrayNode, isFresh: Scalar, indices: readonly Scalar[]): Scalar => {
    const element = graph.read(stored, indices);
    return graph.apply(
      "select",
      atIndices(graph, [isFresh], indices)[0],
      element,
      graph.apply("add", element, graph.zero(type)),
    );
  };
  const freshness = new Map<Node, Scalar>([[slot, isFreshAfter(counter)]]);
  for (const link of chain) freshness.set(link.node, after(freshness.get(link.base) as Scalar, link));

  const stored = new Map<Node, ArrayNode>([[slot, slot]]);
  const updated = ({ node, base, spots }: Link, get: Mapping): ArrayNode => {
    const before = stored.get(base) as ArrayNode;
    if (node.kind === "update") return graph.update(before, node.domain, node.indices.map(get), get(node.value));
    return spots.reduce((array, spot) => {
      let axes = 0;
      const indices = spot.map((position) => (position ? get(position) : graph.index(axes++)));
      const domain = shape.filter((_, axis) => !spot[axis]);
      return graph.update(array, domain, indices, atIndices(graph, [get(node.body)], indices)[0]);
    }, before);
  };
  const instead = (node: Node, get: Mapping): Node | undefined => {
    const link = chain.find((it) => it.node === node);
    if (link) stored.set(node, updated(link, get));
    const array = node.kind === "read" ? node.array : node;
    const isFresh = freshness.get(array);
    if (!isFresh) return undefined;
    const value = (indices: readonly Scalar[]): Scalar => valueAt(stored.get(array) as ArrayNode, isFresh, indices);
    return node.kind === "read" ? value(node.indices.map(get)) : graph.map(shape, value(own));
  };
  const get = rewrite(graph, next, { enter: ({ free }) => free.includes(slot), instead });
  const made = graph.loop({
    ...loop,
    next: next.map((part, n) => (n === k ? (stored.get(part) as ArrayNode) : get(part))),
  });
  return [made, (last) => graph.map(shape, valueAt(last, isFreshAfter(loop.count as Scalar), own))];
}

function narrowed(graph: Graph, given: Compound): (Scalar | ArrayNode)[] | undefined {
  if (given.kind !== "loop" || !given.host || !given.count || given.condition !== graph.true) return undefined;
  if (given.checks.length + given.loops.length > 0) return undefined;
  let loop = given;
  const finishers = new Map<number, (stored: ArrayNode) => ArrayNode>();
  given.carried.forEach((slot, k) => {
    if (!isArray(slot) || longAxes(slot.shape).length === 0 || given.replay?.carried.includes(slot)) return;
    const chain = chainOf(graph, loop, slot, loop.next[k] as ArrayNode);
    if (!chain) return;
    const [made, finish] = withUpdates(graph, loop, k, chain);
    loop = made;
    finishers.set(k, finish);
  });
  if (loop === given) return undefined;
  return graph.resultsOf(loop).map((result, k) => finishers.get(k)?.(result as ArrayNode) ?? result);
}

export function narrowSparseMaps(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, { leave: replacingResults((node) => narrowed(graph, node)) });
}
