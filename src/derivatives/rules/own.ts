/**
 * A value with derivatives of its own, as `@adjoint` and `fixedpoint` make. It is a loop of one iteration, because a loop
 * binds variables and survives every substitution. What it carries are the value, the inputs, and for each mode a
 * placeholder for the seed and an expression in that. `unmark` replaces it by the value.
 */
import type { Graph } from "../../ir/graph.js";
import { isArray, type Loop, type Node, type Slot, type Variable } from "../../ir/nodes.js";
import { substitute } from "../../ir/rewrite.js";
import { zeroLike, type Part } from "../flows.js";

export interface OwnRule<T = Part> {
  readonly outputs: readonly T[];
  readonly inputs: readonly T[];
  /** Placeholders for the outputs' cotangents, and the inputs' cotangents in terms of those. */
  readonly seeds: readonly T[];
  readonly cotangents: readonly T[];
  /** Placeholders for the inputs' tangents, and the outputs' tangents in terms of those. */
  readonly directions: readonly T[];
  readonly tangents: readonly T[];
}

export function isRule(node: Node): node is Loop & { readonly rule: NonNullable<Loop["rule"]> } {
  return node.kind === "loop" && node.rule !== undefined;
}

export function placeholderFor(graph: Graph, part: Part): Variable | Slot {
  return isArray(part) ? graph.slot(part.type, part.shape) : graph.variable(part.type, "device");
}

/** The outputs. The parts are all arrays, or all scalars of one cell. */
export function withRule(graph: Graph, { outputs, inputs, seeds, cotangents, directions, tangents }: OwnRule): Part[] {
  const next = [...outputs, ...inputs, ...seeds, ...cotangents, ...directions, ...tangents];
  const fresh = (parts: readonly Part[]): Part[] => parts.map((part) => placeholderFor(graph, part));
  const carried = [
    ...fresh(outputs),
    ...fresh(inputs),
    ...seeds,
    ...fresh(cotangents),
    ...directions,
    ...fresh(tangents),
  ];
  const [host, count] = [next.some(isArray), graph.int(1)];
  const loop = graph.loop({
    ...{ host, count, counter: graph.counter(host ? "host" : "device", count), condition: graph.true },
    ...{ carried: carried as Loop["carried"], init: next.map((part) => zeroLike(graph, part)), next },
    ...{ anchors: [], checks: [], loops: [], rule: { outputs: outputs.length, inputs: inputs.length } },
  });
  return graph.resultsOf(loop).slice(0, outputs.length);
}

/** `parts` are the loop's `carried` or its `next`. */
export function partsOfRule<T>({ rule }: Loop, parts: readonly T[]): OwnRule<T> {
  const rest = [...parts];
  const { outputs: m, inputs: n } = rule as NonNullable<Loop["rule"]>;
  const [outputs, inputs, seeds, cotangents, directions, tangents] = [m, n, m, n, n, m].map((count) =>
    rest.splice(0, count),
  );
  return { outputs, inputs, seeds, cotangents, directions, tangents };
}

export function pulledBack(graph: Graph, loop: Loop, seeds: readonly Part[]): Part[] {
  return substitute(graph, partsOfRule(loop, loop.next).cotangents, partsOfRule(loop, loop.carried).seeds, seeds);
}

export function pushedForward(graph: Graph, loop: Loop, directions: readonly Part[]): Part[] {
  return substitute(
    graph,
    partsOfRule(loop, loop.next).tangents,
    partsOfRule(loop, loop.carried).directions,
    directions,
  );
}
