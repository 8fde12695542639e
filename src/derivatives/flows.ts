/**
 * Tangents and cotangents that exist only along the arms taken. An arm that is not taken may compute anything, and not
 * the same on every back end, so nothing of it may reach a result: not even the sign of a zero.
 */
import { derivativeOf, isSameText, type Span } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import {
  isArray,
  isFallback,
  isOp,
  type ArrayNode,
  type Binder,
  type Loop,
  type LoopFields,
  type Node,
  type Scalar,
  reachable,
} from "../ir/nodes.js";
import { substitute } from "../ir/rewrite.js";
import { plainOf } from "./fallbacks.js";

export type Part = Scalar | ArrayNode;

/** A subtraction that a cotangent has passed through. `sides` has one bit for each operand that it went to. */
interface Fork {
  readonly span: Span;
  readonly sides: number;
  /** How many other subtractions the cotangent had passed through before this one. */
  readonly depth: number;
}

/** `value` where `guard` holds, and nothing elsewhere. */
export interface Flow {
  readonly value: Scalar;
  readonly guard: Scalar;
  /** The outermost first. They choose the source line that the audit blames for a sum of flows, and affect no value. */
  readonly forks?: readonly Fork[];
}

const MOST_FORKS = 8;

function withForks(known: readonly Fork[] = [], more: readonly Fork[] = []): Fork[] {
  const all = [...known];
  for (const fork of more) {
    const k = all.findIndex(({ span }) => isSameText(span, fork.span));
    if (k < 0) all.push(fork);
    else all[k] = { ...all[k], sides: all[k].sides | fork.sides };
  }
  return all.sort((a, b) => a.depth - b.depth).slice(0, MOST_FORKS);
}

/** The forks of `flow`, once it has gone to one operand of a subtraction. */
export function forked({ forks }: Flow, { span }: Scalar, operand: number): Flow["forks"] {
  return span ? withForks(forks, [{ span, sides: 1 << operand, depth: (forks?.at(-1)?.depth ?? -1) + 1 }]) : forks;
}

/** Makes nodes that come from `span`. */
export function madeAt<T>(graph: Graph, span: Span | undefined, make: () => T): T {
  const outer = graph.span;
  graph.span = span ?? outer;
  const made = make();
  graph.span = outer;
  return made;
}

/** The subtraction to blame if these flows cancel: the adjoint of a difference is a sum of flows of opposite signs. */
export function meetingPlace(flows: readonly Flow[]): Span | undefined {
  const isIn = ({ span }: Fork, { forks = [] }: Flow): boolean => forks.some((other) => isSameText(span, other.span));
  const opposed = flows
    .reduce<Fork[]>((all, { forks }) => withForks(all, forks), [])
    .filter(({ sides }) => sides === 3);
  const fork = opposed.find((it) => flows.every((flow) => isIn(it, flow))) ?? opposed[0];
  return fork && derivativeOf({ ...fork.span, trips: undefined });
}

export function always(graph: Graph, value: Scalar): Flow {
  return { value, guard: graph.true };
}

export function dense(graph: Graph, { value, guard }: Flow): Scalar {
  return graph.apply("select", guard, value, graph.zero(value.type));
}

export function zeroLike(graph: Graph, part: Part): Part {
  return isArray(part) ? graph.map(part.shape, graph.zero(part.type)) : graph.zero(part.type);
}

export function binderLike(graph: Graph, binder: Exclude<Binder, { kind: "index" }>, name?: string): typeof binder {
  return isArray(binder)
    ? graph.slot(binder.type, binder.shape, name ?? binder.name)
    : graph.variable(binder.type, binder.known as "host" | "device", name ?? binder.name, binder.range, binder.role);
}

/** `0 - x`, which unlike `-x` keeps +0. */
export function minus(graph: Graph, x: Scalar): Scalar {
  return graph.apply("sub", graph.zero(x.type), x);
}

export function plus(graph: Graph, a: Scalar, b: Scalar): Scalar {
  const negated = (x: Scalar): Scalar | undefined =>
    isOp(x, "sub") && x.args[0] === graph.zero(x.type) ? x.args[1] : undefined;
  const inner = [b, a].find((x) => negated(plainOf(x)));
  if (inner && isFallback(inner)) {
    const [holds, plain] = inner.args;
    return graph.fallback(holds, inner === b ? plus(graph, a, plain) : plus(graph, plain, b), graph.apply("add", a, b));
  }
  const p = negated(a);
  const q = negated(b);
  return q ? graph.apply("sub", a, q) : p ? graph.apply("sub", b, p) : graph.apply("add", a, b);
}

/** For guards that are the two arms of one condition: that condition, and the guard around it. */
function arms(graph: Graph, a: Scalar, b: Scalar): [Scalar, Scalar] | undefined {
  if (a === graph.apply("not", b)) return [a, graph.true];
  const nested = isOp(a, "and") && isOp(b, "and") && a.args[0] === b.args[0];
  return nested && a.args[1] === graph.apply("not", b.args[1]) ? [a.args[1], a.args[0]] : undefined;
}

export function merged(graph: Graph, a: Flow, b: Flow): Flow {
  if (a.guard === graph.false || b.guard === graph.false) return a.guard === graph.false ? b : a;
  return { ...madeAt(graph, meetingPlace([a, b]), () => sumOf(graph, a, b)), forks: withForks(a.forks, b.forks) };
}

function sumOf(graph: Graph, a: Flow, b: Flow): Flow {
  if (a.guard === b.guard) return { value: plus(graph, a.value, b.value), guard: a.guard };
  const [condition, guard] = arms(graph, a.guard, b.guard) ?? [];
  if (condition && guard) return { value: graph.apply("select", condition, a.value, b.value), guard };
  return { value: plus(graph, dense(graph, a), dense(graph, b)), guard: graph.apply("or", a.guard, b.guard) };
}

/** Whether `a` holds wherever `b` does, as far as their forms show. */
function covers(a: Scalar, b: Scalar): boolean {
  const isAnd = (node: Node): boolean => node.kind === "operation" && node.op === "and";
  const isOr = (node: Node): boolean => node.kind === "operation" && node.op === "or";
  const given = new Set(reachable([b], isAnd));
  const known = new Set<Node>();
  for (const node of reachable([a], (it) => isAnd(it) || isOr(it))) {
    const holding = node.children.filter((child) => known.has(child)).length;
    if (given.has(node) || (isAnd(node) && holding === 2) || (isOr(node) && holding > 0)) known.add(node);
  }
  return known.has(a);
}

/** Adds a flow that comes from the safe formula of a fallback. Where there is none, `flow` keeps every bit. */
export function repaired(graph: Graph, flow: Flow, repair: Flow): Flow {
  if (flow.guard === graph.false) return repair;
  const sum = graph.apply("add", dense(graph, flow), repair.value);
  const value = graph.fallback(graph.apply("not", repair.guard), flow.value, sum);
  const guard = covers(flow.guard, repair.guard) ? flow.guard : graph.apply("or", flow.guard, repair.guard);
  return { ...flow, value, guard };
}

/** A copy of a loop without its checks, which the original makes. It has new variables, so the two are pruned apart. */
export function unchecked(graph: Graph, loop: LoopFields): Loop {
  const carried = loop.carried.map((it) => binderLike(graph, it));
  const [condition, ...next] = substitute(graph, [loop.condition, ...loop.next], loop.carried, carried);
  const replay = loop.replay && {
    ...loop.replay,
    carried: loop.replay.carried.map((it) => carried[loop.carried.indexOf(it)]),
  };
  return graph.loop({ ...loop, carried, condition: condition as Scalar, next, replay, checks: [], loops: [] });
}
