/** Cheaper forms of integer division, which is slow on every kind of adapter. */
import type { Facts } from "../../passes/facts.js";
import type { Graph } from "../../ir/graph.js";
import { combine, exactLinear } from "../../ir/numerics-1/linear.js";
import type { Operation, Scalar } from "../../ir/nodes.js";

/** Whether a `mod` or `mod1` moves its operand by at most one period, as at a periodic edge. */
export function wrapsOnce({ op, args }: Operation, facts: Facts): boolean {
  if (op !== "mod" && op !== "mod1") return false;
  const [a, b] = args.map(exactLinear);
  const first = Number(op === "mod1");
  return facts.nonNegative(combine(a, 1, b, 1, -first)) && facts.nonNegative(combine(b, 2, a, -1, first - 1));
}

/** For a divisor that the host knows, ⌊(2³² − 1) / |divisor|⌋. A shader multiplies by that, and corrects the result. */
export function inverseOfDivisor(graph: Graph, { op, type, args: [, divisor] }: Operation): Scalar | undefined {
  if (type !== "Int32" || !["div", "rem", "mod", "mod1"].includes(op)) return undefined;
  if (divisor.known === "device" || divisor.kind === "constant") return undefined;
  const size = graph.apply("uint", graph.apply("max", divisor, graph.apply("sub", graph.int(0), divisor)));
  const inverse = graph.apply("div", graph.constant("UInt32", 2 ** 32 - 1), size);
  inverse.name ??= `${divisor.name ?? "value"}_inverse`;
  return inverse;
}
