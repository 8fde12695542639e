/**
 * Tangents and cotangents that exist only along the arms taken. An arm that is not taken may compute anything, and not
 * the same on every back end, so nothing of it may reach a result: not even the sign of a zero.
 */
import { isOp } from "../ir/fold.js";
import type { Graph } from "../ir/graph.js";
import { isArray, type ArrayNode, type Binder, type Loop, type LoopFields, type Scalar } from "../ir/nodes.js";
import { substitute } from "../ir/rewrite.js";

export type Part = Scalar | ArrayNode;

/** `value` where `guard` holds, and nothing elsewhere. */
export interface Flow {
  readonly value: Scalar;
  readonly guard: Scalar;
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
    : graph.variable(binder.type, binder.known as "host" | "device", name ?? binder.name, binder.range);
}

/** `0 - x`, which unlike `-x` keeps +0. */
export function minus(graph: Graph, x: Scalar): Scalar {
  return graph.apply("sub", graph.zero(x.type), x);
}

export function plus(graph: Graph, a: Scalar, b: Scalar): Scalar {
  const negated = (x: Scalar): Scalar | undefined =>
    isOp(x, "sub") && x.args[0] === graph.zero(x.type) ? x.args[1] : undefined;
  const [p, q] = [negated(a), negated(b)];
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
  if (a.guard === b.guard) return { value: plus(graph, a.value, b.value), guard: a.guard };
  const [condition, guard] = arms(graph, a.guard, b.guard) ?? [];
  if (condition && guard) return { value: graph.apply("select", condition, a.value, b.value), guard };
  return { value: plus(graph, dense(graph, a), dense(graph, b)), guard: graph.apply("or", a.guard, b.guard) };
}

/** A copy of a loop that leaves the checks to the original. With new variables, that need not carry anything for it. */
export function unchecked(graph: Graph, loop: LoopFields): Loop {
  const carried = loop.carried.map((it) => binderLike(graph, it));
  const [condition, ...next] = substitute(graph, [loop.condition, ...loop.next], loop.carried, carried);
  const replay = loop.replay && {
    ...loop.replay,
    carried: loop.replay.carried.map((it) => carried[loop.carried.indexOf(it)]),
  };
  return graph.loop({ ...loop, carried, condition: condition as Scalar, next, replay, checks: [], loops: [] });
}
