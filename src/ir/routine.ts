/** An operation that is defined by other operations: an elementary function. */
import type { FloatType } from "../runtime/numerics/formats.js";
import type { Graph } from "./graph.js";
import { Interpreter } from "./interpret.js";
import { reachable, type Node, type Parameter, type Scalar } from "./nodes.js";
import { SUFFIX, type Definition, type Elementary } from "./operations.js";

/** `body` is made of operations on the parameters and on constants, in a graph of its own. */
export interface Routine {
  readonly graph: Graph;
  readonly parameters: readonly Parameter[];
  readonly body: Scalar;
}

export type Routines = (op: Elementary, type: FloatType) => Definition;

export function definitionFrom(op: Elementary, type: FloatType, routine: Routine): Definition {
  const { parameters, body } = routine;
  return {
    op,
    name: `${op}_${SUFFIX[type]}`,
    operands: parameters.map(() => type),
    result: type,
    evaluate: (...operands) => new Interpreter(new Map(parameters.map((it, k) => [it, operands[k]]))).scalar(body),
    routine,
  };
}

/** A routine's body on `args`, in their graph. */
export function inlined(graph: Graph, { parameters, body }: Routine, args: readonly Scalar[]): Scalar {
  const copies = new Map<Node, Scalar>(parameters.map((parameter, k) => [parameter, args[k]]));
  const copyOf = (node: Node): Scalar => copies.get(node) as Scalar;
  for (const node of reachable([body])) {
    if (node.kind === "constant") copies.set(node, graph.constant(node.type, node.value));
    if (node.kind === "operation") copies.set(node, graph.apply(node.op, ...node.args.map(copyOf)));
  }
  return copyOf(body);
}
