/** A failure is a number, and `detail` operations hang words on it. These take the two apart and put them together. */
import type { Detail } from "../runtime/host/details.js";
import type { Graph } from "./graph.js";
import { constantOf, reachable, type Node, type Scalar } from "./nodes.js";

export interface Failure {
  readonly number: Scalar;
  /** The words of the check that has that number, by position. They mean nothing where it is 0. */
  readonly details: ReadonlyMap<number, Scalar>;
}

export const isDetail = (part: string | Scalar | Detail): part is Detail =>
  typeof part !== "string" && "detail" in part;

export function withDetails(graph: Graph, { number, details }: Failure): Scalar {
  return [...details].reduce(
    (failure, [position, word]) => graph.apply("detail", failure, graph.int(position), word),
    number,
  );
}

/** Failures combine only by `max` and by selection. */
export function splitFailure(graph: Graph, failure: Scalar): Failure {
  const zero = graph.int(0);
  const split = new Map<Node, Failure>();
  const of = (node: Scalar): Failure => split.get(node) ?? { number: node, details: new Map() };
  const chosen = (first: () => Scalar, a: Failure, b: Failure): Failure["details"] => {
    const word = (position: number): Scalar => {
      const [x, y] = [a, b].map(({ details }) => details.get(position) ?? zero);
      return b.number === zero || x === y ? x : a.number === zero ? y : graph.apply("select", first(), x, y);
    };
    return new Map([...a.details.keys(), ...b.details.keys()].map((position) => [position, word(position)]));
  };
  const combines = (node: Node): boolean =>
    node.kind === "operation" && node.type === "Int32" && ["max", "select", "detail"].includes(node.op);
  for (const node of reachable([failure], combines)) {
    if (node.kind !== "operation" || !combines(node)) continue;
    const [a, b] = node.args.slice(node.op === "select" ? 1 : 0).map(of);
    if (node.op === "detail") {
      split.set(node, { ...a, details: new Map([...a.details, [constantOf(node.args[1]) as number, node.args[2]]]) });
    } else if (a.details.size + b.details.size > 0) {
      const [condition] = node.args;
      const isMax = node.op === "max";
      const number = isMax
        ? graph.apply("max", a.number, b.number)
        : graph.apply("select", condition, a.number, b.number);
      split.set(node, {
        number,
        details: chosen(() => (isMax ? graph.apply("le", b.number, a.number) : condition), a, b),
      });
    }
  }
  return of(failure);
}
