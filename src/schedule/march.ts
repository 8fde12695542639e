/**
 * Marching: a thread loops along an axis, and keeps in variables the values that the next row would compute again. That
 * shares as much as a tall tile with the code of a single row, so it suits cells that are too costly to unroll.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isInCell, isScalar, reachable } from "../ir/nodes.js";
import type { Index, Node, Scalar, Variable } from "../ir/nodes.js";
import { rewrite, withChildren, type Mapping } from "../ir/rewrite.js";

export interface Carry {
  /** The scalars of one row, in terms of `carried`. */
  readonly row: readonly Scalar[];
  readonly carried: readonly Variable[];
  /** What each of them holds in the next row. */
  readonly next: readonly Scalar[];
  /** The value that each of them stands for. Computing these first takes the place of warming up. */
  readonly first: readonly Scalar[];
  /** The rows to run before every carried value is right. */
  readonly warmUp: number;
}

/** A thread repeats its stage `count` times along an axis. That index of the launch's `origin` depends on the counter. */
export interface March extends Pick<Carry, "carried" | "next"> {
  readonly axis: number;
  readonly counter: Variable;
  readonly count: Scalar;
}

/** What marching would save, found without rewriting anything. */
export interface Reuse {
  /** The scalars of one row. */
  readonly scalars: readonly Scalar[];
  /** Each value that the row before has computed, with the value that this row computes for the next. */
  readonly kept: ReadonlyMap<Scalar, Scalar>;
  /** The nodes that each row still computes. */
  readonly computed: readonly Node[];
}

/** For each value that the cell also computes one row further on, that other value. */
export function valuesAhead(graph: Graph, scalars: readonly Scalar[], index: Index): Map<Node, Scalar> {
  const nodes = cellNodes(scalars).filter((node) => node.free.includes(index));
  const isValue = (node: Node): node is Scalar => isScalar(node) && (node.type !== "Int32" || node.kind === "read");
  const present = new Set(nodes);
  const shifted = new Map<Node, Node>([[index, graph.plus(index, 1)]]);
  const get = ((node: Node) => shifted.get(node) ?? node) as Mapping;
  const ahead = new Map<Node, Scalar>();
  for (const node of nodes) {
    // Once a shifted value is missing from the cell, so is all that uses it. Those are never made.
    if (node === index || node.children.some((child) => !shifted.has(child) && present.has(child))) continue;
    const next = withChildren(graph, node, get);
    if (isValue(node) && !present.has(next) && next.free.includes(index)) continue;
    shifted.set(node, next);
    if (isValue(node) && present.has(next) && next !== node) ahead.set(node, next as Scalar);
  }
  return ahead;
}

/** The rows after which nothing in `row` depends on what the variables held at first. */
function warmUpOf({ row, carried, next }: Omit<Carry, "warmUp" | "first">): number {
  let stale = new Set<Node>(carried);
  const isStale = ({ free }: Scalar): boolean => free.some((binder) => stale.has(binder));
  let rows = 0;
  for (; row.some(isStale) && rows <= carried.length; rows++)
    stale = new Set(carried.filter((_, k) => isStale(next[k])));
  return rows;
}

export function reuseAlong(graph: Graph, scalars: readonly Scalar[], axis: number): Reuse {
  const ahead = valuesAhead(graph, scalars, graph.index(axis));
  const kept = new Map<Scalar, Scalar>();
  const computed: Node[] = [];
  const seen = new Set<Node>();
  const roots = new Set(scalars);
  const enter = (node: Node): boolean => isInCell(node) && !ahead.has(node) && !seen.has(node);
  for (const root of roots) {
    for (const node of reachable([root], enter)) {
      if (seen.has(node)) continue;
      seen.add(node);
      const next = ahead.get(node);
      if (!next) computed.push(node);
      else {
        kept.set(node as Scalar, next);
        roots.add(next);
      }
    }
  }
  return { scalars, kept, computed };
}

/** Rewrites a row so that it takes the kept values from variables. */
export function carrying(graph: Graph, { scalars, kept }: Reuse): Carry {
  const variables = new Map<Node, Variable>();
  for (const node of kept.keys()) {
    const { name = "value" } = node.kind === "read" ? node.array : node;
    variables.set(node, graph.variable(node.type, "device", `${name}_kept`));
  }
  const get = rewrite(graph, [...scalars, ...kept.values()], {
    enter: (node) => isInCell(node) && !variables.has(node),
    leave: (_, node) => variables.get(node),
  });
  const carry = { row: scalars.map(get), carried: [...variables.values()], next: [...kept.values()].map(get) };
  return { ...carry, first: [...kept.keys()], warmUp: warmUpOf(carry) };
}
