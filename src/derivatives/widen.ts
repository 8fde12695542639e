/** Copies a derivative's nodes with every float a Float64, so that `verify` can see what the narrower type has lost. */
import type { Graph } from "../ir/graph.js";
import { isArray, isScalar, type Node, type Operation, type Scalar, type ScalarType } from "../ir/nodes.js";
import type { Slot, Variable } from "../ir/nodes.js";
import type { Op } from "../ir/operations.js";
import { rewrite, withChildren, type Mapping } from "../ir/rewrite.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import { binderLike, type Part } from "./flows.js";

/** Operations whose meaning is tied to their float type. They are done in that type. */
const TYPE_BOUND: ReadonlySet<Op> = new Set(["bits", "frombits", "fromhalfbits", "quot"]);

const CONVERTING: ReadonlySet<Op> = new Set(["half", "float", "double"]);

const EPSILON = { Float16: 2 ** -10, Float32: 2 ** -23 } as const;

const isNarrow = (type: ScalarType): type is keyof typeof EPSILON => type in EPSILON;

/** `x` as a Float64, moved away from zero by 1 to 5 of its own type's epsilons. Its bits and `salt` say how many. */
function perturbed(graph: Graph, x: Scalar, salt: number): Scalar {
  const word = (value: number): Scalar => graph.constant("UInt32", value);
  const hash = graph.apply("mul", graph.apply("add", graph.apply("bits", x), word(salt)), word(0x9e3779b1));
  const epsilon = EPSILON[x.type as keyof typeof EPSILON];
  const random = graph.apply("mul", graph.converted(hash, "Float64"), graph.constant("Float64", epsilon * 2 ** -30));
  const factor = graph.apply("add", random, graph.constant("Float64", 1 + epsilon));
  return graph.apply("mul", graph.converted(x, "Float64"), factor);
}

function eachElement(graph: Graph, part: Part, change: (element: Scalar) => Scalar): Part {
  return isArray(part)
    ? graph.map(part.shape, change(graph.read(part, graph.indices(part.shape.length))))
    : change(part);
}

function widenedOperation(graph: Graph, node: Operation, get: Mapping): Node | undefined {
  if (CONVERTING.has(node.op)) return graph.converted(get(node.args[0]), "Float64");
  if (!TYPE_BOUND.has(node.op)) return undefined;
  const args = node.args.map((arg) => (isNarrow(arg.type) ? graph.converted(get(arg), arg.type) : get(arg)));
  const result = graph.apply(node.op, ...args);
  return isNarrow(result.type) ? graph.converted(result, "Float64") : result;
}

/**
 * `parts`, computed in Float64 and rounded once to their own types. The nodes with ids up to `lastInput` are the
 * derivative's inputs, and keep their values. With `perturbs` each of those is off by a few roundings instead.
 */
export function computedInFloat64(graph: Graph, parts: readonly Part[], lastInput: number, perturbs: boolean): Part[] {
  const binders = new Map<Node, Variable | Slot>();
  const wideBinder = <B extends Variable | Slot>(binder: B): B => {
    if (isNarrow(binder.type) && !binders.has(binder))
      binders.set(binder, binderLike(graph, { ...binder, type: "Float64" }));
    return (binders.get(binder) ?? binder) as B;
  };
  const wideInput = (node: Node): Node => {
    if (!(isScalar(node) || isArray(node)) || !isNarrow(node.type)) return node;
    if (node.kind === "constant") return graph.constant("Float64", node.value);
    return eachElement(graph, node, (x) => (perturbs ? perturbed(graph, x, node.id) : graph.converted(x, "Float64")));
  };
  const enter = (node: Node): boolean => node.id > lastInput && node.kind !== "constant";
  const instead = (node: Node, get: Mapping): Node | undefined => {
    if (!enter(node)) return wideInput(node);
    switch (node.kind) {
      case "variable":
      case "slot":
        return wideBinder(node);
      case "operation":
        return widenedOperation(graph, node, get);
      case "reduce":
      case "scan":
        return withChildren(
          graph,
          { ...node, left: node.left.map(wideBinder), right: node.right.map(wideBinder) },
          get,
        );
      case "update":
        return withChildren(graph, { ...node, previous: node.previous && wideBinder(node.previous) }, get);
      case "loop": {
        const replay = node.replay && { ...node.replay, carried: node.replay.carried.map(wideBinder) };
        return withChildren(graph, { ...node, carried: node.carried.map(wideBinder), replay }, get);
      }
      default:
        return undefined;
    }
  };
  const get = rewrite(graph, parts, { enter, instead });
  return parts.map((part) => eachElement(graph, get(part), (x) => graph.converted(x, part.type as FloatType)));
}
