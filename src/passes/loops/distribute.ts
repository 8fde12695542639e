/** Takes out of a loop each array that can be computed for all of its iterations at once. No value changes. */
import type { Graph } from "../../ir/graph.js";
import { effectRoots, isArray, isOp, reachable } from "../../ir/nodes.js";
import type { ArrayNode, Check, Loop, Node, Scalar, Slot, Variable } from "../../ir/nodes.js";
import { unclamped } from "../../ir/numerics-1/linear.js";
import { atIndices, replaceInCell, substitute } from "../../ir/rewrite.js";
import type { Facts } from "../facts.js";
import { Dependences } from "./dependences.js";
import { depositOf } from "./deposits.js";
import { BetterInTurn, Lifter, type Iterations } from "./lift.js";
import { longAxes } from "./sizes.js";
import { Forwarder, writesOf, type Write } from "./writes.js";

/** A larger body is left as it is. */
const MOST_NODES = 4000;

export interface Distributed {
  /** What is left of the loop. It still carries everything, until `prune` drops what nothing reads. */
  readonly loop: Loop;
  /** By position, the results that no longer come from the loop. */
  readonly results: ReadonlyMap<number, ArrayNode>;
  /** Its checks, if they have left it too. */
  readonly checks: readonly Check[];
}

/** The length of a range with a step is a quotient, which the prover does not look into. */
function isAtMost(graph: Graph, facts: Facts, count: Scalar, size: Scalar): boolean {
  if (isOp(count, "max")) return count.args.every((arg) => isAtMost(graph, facts, arg, size));
  if (isOp(count, "fld") && count.args[1].range[0] >= 1) return isAtMost(graph, facts, count.args[0], size);
  return facts.proves(graph, graph.apply("le", count, size));
}

/** A number of iterations that is known at the call: the loop's own, or for a triangular nest the size of an array. */
function boundOf(graph: Graph, { count, carried }: Loop, facts: Facts): Scalar | undefined {
  if (!count || count.known === "call") return count;
  return carried
    .filter(isArray)
    .flatMap((slot) => (slot as Slot).shape)
    .find((size) => isAtMost(graph, facts, count, size));
}

/** The loop's state as arrays. A counter that goes up by a fixed amount is written in terms of the loop's own. */
function asSlots(
  graph: Graph,
  loop: Loop,
): { slots: Slot[]; init: ArrayNode[]; next: ArrayNode[]; failures: Scalar[] } {
  const { counter, carried } = loop;
  const slots = carried.map((it) => (it.kind === "slot" ? it : graph.slot(it.type, [], it.name)));
  const asArray = (part: Scalar | ArrayNode): ArrayNode => (isArray(part) ? part : graph.map([], part));
  const standIn = (binder: Variable | Slot, k: number): Scalar | ArrayNode => {
    if (binder.kind === "slot") return binder;
    const step = binder.type === "Int32" ? graph.apply("sub", loop.next[k] as Scalar, binder) : binder;
    if (step.free.some((it) => it === counter || carried.includes(it as Slot))) return graph.read(slots[k], []);
    return graph.apply("add", loop.init[k] as Scalar, graph.apply("mul", step, counter));
  };
  const parts = substitute(
    graph,
    [...loop.next, ...loop.checks.map(({ failure }) => failure)],
    carried,
    carried.map(standIn),
  );
  return {
    slots,
    init: loop.init.map(asArray),
    next: parts.slice(0, carried.length).map(asArray),
    failures: parts.slice(carried.length) as Scalar[],
  };
}

/** An update whose axes are in the array's order, so that neighbouring cells write neighbouring elements. */
function inMemoryOrder(
  graph: Graph,
  base: ArrayNode,
  domain: readonly Scalar[],
  indices: readonly Scalar[],
  value: Scalar,
): ArrayNode {
  const own = graph.indices(domain.length);
  const firstUse = (index: Scalar): number =>
    indices.findIndex(({ free }) => free.includes(index as (typeof own)[number]));
  const order = own.toSorted((a, b) => firstUse(a) - firstUse(b));
  const [moved, ...at] = atIndices(
    graph,
    [value, ...indices],
    own.map((index) => graph.index(order.indexOf(index))),
  );
  return graph.update(
    base,
    order.map(({ axis }) => domain[axis]),
    at,
    moved,
  );
}

/** `for k in eachindex(A)` over several axes, as a map over those, which spares every cell a division. */
function overWholeArray(
  graph: Graph,
  { slot: { shape }, indices }: Write,
  { counter, count }: Iterations,
  value: Scalar,
): ArrayNode | undefined {
  if (
    shape.length < 2 ||
    graph.offset(shape, indices) !== counter ||
    (unclamped(count) ?? count) !== graph.product(shape)
  )
    return undefined;
  const own = graph.indices(shape.length);
  const position = graph.index(0);
  const pairs = graph.unflatten(shape, position).map((index, axis): [Scalar, Scalar] => [index, own[axis]]);
  return graph.map(shape, replaceInCell(graph, [value], new Map([...pairs, [position, graph.offset(shape, own)]]))[0]);
}

function attempt<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch (error) {
    if (error instanceof BetterInTurn) return undefined;
    throw error;
  }
}

export function distribute(graph: Graph, loop: Loop, outer: Facts): Distributed | undefined {
  const { counter, carried } = loop;
  const count = boundOf(graph, loop, outer);
  const binders = new Set<Node>([counter, ...carried]);
  const isInside = (node: Node): boolean => node.free.some((binder) => binders.has(binder));
  const updatesArray = loop.next.some((it) => isArray(it) && it.shape.length > 0 && it.kind !== "map");
  if (!count || !updatesArray || loop.replay || isInside(loop.condition)) return undefined;
  if (reachable([...loop.next, ...effectRoots(loop)], isInside).length > MOST_NODES) return undefined;

  const { slots, init, next: given, failures } = asSlots(graph, loop);
  slots.forEach((slot) => binders.add(slot));
  const active = graph.apply(
    "and",
    loop.condition,
    count === loop.count ? graph.true : graph.apply("lt", counter, loop.count as Scalar),
  );
  const iterations = { counter, count, active, isInside, initial: new Map(slots.map((slot, k) => [slot, init[k]])) };
  const facts = outer.withPosition(counter, count);
  const forwarder = new Forwarder(graph, isInside);
  const forwarded = (roots: readonly Scalar[]): Scalar[] => roots.map(forwarder.forwarded(roots));
  const next = given.map(forwarder.forwarded(given));
  const found = slots.map((slot, k) => [slot, writesOf(graph, forwarder, facts, slot, next[k], active)] as const);
  const dependences = new Dependences(
    graph,
    counter,
    isInside,
    facts,
    new Map(found.flatMap(([slot, writes]) => (writes ? [[slot, writes]] : []))),
  );
  const lifter = new Lifter(graph, iterations, dependences);
  const isKnown = (roots: readonly Scalar[]): boolean => roots.every((root) => dependences.allNeededBy(root));
  const checked = forwarded(failures);

  const everyWrite = [...dependences.writes.values()].flat();
  /** Whether its values in earlier iterations are needed, other than by a recurrence of writes that stay in place. */
  const isRead = (write: Write): boolean => {
    const cycle = dependences.cycleOf(write);
    const readers = [...everyWrite.filter((it) => !cycle.includes(it)).map(({ value }) => value), ...checked];
    const members = [write, ...cycle];
    return (
      cycle.some((it) => dependences.motionOf(it)) ||
      readers.some((root) => members.some((it) => dependences.needsOf(root)?.has(it)))
    );
  };
  const applied = (base: ArrayNode, write: Write): ArrayNode => {
    const { domain, indices } = write;
    if (!dependences.motionOf(write))
      return graph.update(base, domain, indices, lifter.lastValue(write, isRead(write)));
    const value = lifter.everyValue(write, isRead(write));
    return (
      overWholeArray(graph, write, iterations, value) ??
      inMemoryOrder(graph, base, [...domain, count], lifter.lifted(indices, domain.length), value)
    );
  };
  const byWrites = (slot: Slot, k: number): ArrayNode | undefined => {
    const writes = dependences.writes.get(slot);
    if (!writes || !isKnown(writes.map(({ value }) => value))) return undefined;
    // Of two writes that reach one element, the one that is further ahead gets there first.
    const lead = (write: Write): number =>
      (dependences.motionOf(write)?.offset ?? 0) / (dependences.motionOf(write)?.stride ?? 1);
    return attempt(() => writes.toSorted((a, b) => lead(b) - lead(a)).reduce(applied, init[k]));
  };
  const byDeposit = (slot: Slot, k: number): ArrayNode | undefined => {
    const deposit = longAxes(slot.shape).length > 0 ? depositOf(graph, slot, given[k], counter, active) : undefined;
    const scalars = deposit && forwarded([deposit.value, ...deposit.indices]);
    if (!scalars || !isKnown(scalars) || !deposit.indices.some(isInside)) return undefined;
    const [value, ...indices] = attempt(() => lifter.lifted(scalars, deposit.domain.length)) ?? [];
    return value && graph.update(init[k], [...deposit.domain, count], indices, value, deposit);
  };
  const solved = slots.map((slot, k) =>
    carried[k].kind === "slot" ? (byWrites(slot, k) ?? byDeposit(slot, k)) : undefined,
  );

  const liftedCheck = ({ domain }: Check, k: number): Check => {
    const failure = graph.apply("select", active, checked[k], graph.int(0));
    if (isInside(failure)) return { domain: [...domain, count], failure: lifter.lifted([failure], domain.length)[0] };
    return { domain, failure: graph.apply("select", graph.apply("lt", graph.int(0), count), failure, graph.int(0)) };
  };
  const isWhole =
    loop.loops.length === 0 && carried.every((it, k) => it.kind !== "slot" || solved[k]) && isKnown(checked);
  const checks = isWhole ? attempt(() => loop.checks.map(liftedCheck)) : undefined;
  const results = (keep: (k: number) => boolean): Map<number, ArrayNode> =>
    new Map(solved.flatMap((array, k) => (array && keep(k) ? [[k, array]] : [])));
  if (checks) return { loop: graph.loop({ ...loop, checks: [] }), results: results(() => true), checks };

  // The scalars that stay read what the iteration writes without the arrays, so those can often leave.
  const rest = graph.loop({
    ...loop,
    next: loop.next.map((it) => (it.kind === "map" && it.shape.length === 0 ? forwarder.forwarded([it])(it) : it)),
  });
  const needed = new Set<Node>([
    ...carried.filter((it, k) => !solved[k] || !(isArray(it) && it.shape.length > 0)),
    ...effectRoots(rest).flatMap(({ free }) => free),
  ]);
  for (const binder of needed) rest.next[carried.indexOf(binder as Slot)]?.free.forEach((it) => needed.add(it));
  const leaving = results((k) => !needed.has(carried[k]));
  return leaving.size > 0 ? { loop: rest, results: leaving, checks: [] } : undefined;
}
