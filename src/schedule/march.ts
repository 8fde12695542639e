/**
 * Lets a thread walk along an axis and keep what the next row needs of this one. That shares as much as a tall tile,
 * with the code of a single row, so it serves cells that are too costly to write out many times.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isInCell, isScalar, reachable, type Node, type Scalar, type Variable } from "../ir/nodes.js";
import { rewrite, substitute } from "../ir/rewrite.js";

export interface Carry {
  /** The scalars of one row, in terms of `carried`. */
  readonly row: readonly Scalar[];
  readonly carried: readonly Variable[];
  /** What each of them holds in the next row. */
  readonly next: readonly Scalar[];
  /** What each of them stands for, by which a walk can start without warming up. */
  readonly first: readonly Scalar[];
  /** The rows to walk before all that is carried is right. */
  readonly warmUp: number;
}

export function carryAlong(graph: Graph, scalars: readonly Scalar[], axis: number): Carry {
  const index = graph.index(axis);
  const nodes = cellNodes(scalars).filter(isScalar);
  const values = nodes.filter((node) => node.free.includes(index) && (node.type !== "Int32" || node.kind === "read"));
  const present = new Set(values);
  // A value is what the row before computed as the same expression one row on.
  const ahead = new Map<Node, Scalar>();
  substitute(graph, values, [index], [graph.plus(index, 1)]).forEach((shifted, k) => {
    if (present.has(shifted) && shifted !== values[k]) ahead.set(values[k], shifted);
  });

  const variables = new Map<Node, Variable>();
  const roots = new Set(scalars);
  const enter = (node: Node): boolean => isInCell(node) && !ahead.has(node);
  for (const root of roots) {
    for (const node of reachable([root], enter).filter((it) => ahead.has(it) && !variables.has(it))) {
      variables.set(
        node,
        graph.variable(
          (node as Scalar).type,
          "device",
          `${(node.kind === "read" ? node.array : node).name ?? "value"}_kept`,
        ),
      );
      roots.add(ahead.get(node) as Scalar);
    }
  }
  const get = rewrite(graph, roots, { enter, leave: (_, node) => variables.get(node) });
  const [carried, next] = [
    [...variables.values()],
    [...variables.keys()].map((node) => get(ahead.get(node) as Scalar)),
  ];
  const row = scalars.map(get);

  let [stale, warmUp] = [carried, 0];
  const isStale = ({ free }: Scalar): boolean => stale.some((variable) => free.includes(variable));
  for (; row.some(isStale) && warmUp <= carried.length; warmUp++) stale = carried.filter((_, k) => isStale(next[k]));
  return { row, carried, next, first: [...variables.keys()] as Scalar[], warmUp };
}
