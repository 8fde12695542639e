/** Which nodes vary with the variables of a derivative. */
import { reachable, type ArrayNode, type Node, type Scalar } from "../ir/nodes.js";
import type { Op } from "../ir/operations.js";
import { isFloatType } from "../runtime/numerics/formats.js";
import { isRule, partsOfRule } from "./rules/own.js";

/** Of a float, these are constant between their jumps, or held fixed. */
const STEPWISE: ReadonlySet<Op> = new Set<Op>([
  "floor",
  "ceil",
  "trunc",
  "round",
  "quot",
  "int",
  "uint",
  "exponent",
  "held",
]);

/** The nodes whose values a node is made of, as opposed to those that only choose or count. */
function sourcesOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case "operation":
      if (node.type === "Bool" || (STEPWISE.has(node.op) && isFloatType(node.args[0].type))) return [];
      return node.op === "copysign" ? [node.args[0]] : node.args;
    case "read":
      return [node.array];
    case "update":
      return [node.base, node.value];
    case "result":
    case "arrayResult": {
      const { of, position } = node;
      if (of.kind === "branch") return [of.yes[position], of.no[position]];
      return [of.kind === "loop" ? of.carried[position] : of.kind === "tally" ? of.element : of.left[position]];
    }
    case "loop":
      return node.carried;
    case "reduce":
    case "scan":
      return node.left;
    default:
      return node.children;
  }
}

/** Each variable that a node binds, with the values that it takes. */
function feedsOf(node: Node): (readonly [Node, readonly Node[]])[] {
  if (isRule(node))
    return partsOfRule(node, node.carried).outputs.map((output) => [output, partsOfRule(node, node.next).inputs]);
  if (node.kind === "loop") return node.carried.map((binder, k) => [binder, [node.init[k], node.next[k]]]);
  if (node.kind !== "reduce" && node.kind !== "scan") return [];
  const { left, right, element, combined } = node;
  const seed = node.kind === "scan" ? node.seed : undefined;
  return [
    ...left.map((binder, k) => [binder, [combined[k], seed ? seed.values[k] : right[k]]] as const),
    ...right.map((binder, k) => [binder, seed ? [element[k]] : [element[k], left[k]]] as const),
  ];
}

/** An integer is active where it holds bits of an active float, which must not silently lose its derivative. */
export class Activity {
  readonly leaves: ReadonlySet<Node>;
  private readonly known = new Map<Node, boolean>();

  constructor(leaves: Iterable<Node>) {
    this.leaves = new Set(leaves);
    for (const leaf of this.leaves) this.known.set(leaf, true);
  }

  /** Ask about a loop before asking about its body, since the loop decides for its variables. */
  has(root: Node): boolean {
    if (!this.known.has(root)) this.classify(root);
    return this.known.get(root) as boolean;
  }

  /** Whether a node has a tangent and a cotangent. */
  varies(node: Scalar | ArrayNode): boolean {
    return isFloatType(node.type) && this.has(node);
  }

  /** Makes new variables as active as those that they stand for. */
  inherit(fresh: readonly Node[], old: readonly Node[]): void {
    fresh.forEach((binder, k) => this.known.set(binder, this.has(old[k])));
  }

  private classify(root: Node): void {
    const { known } = this;
    const nodes = reachable([root], (node) => !known.has(node)).filter((node) => !known.has(node));
    const rules = nodes.flatMap((node) => [...feedsOf(node), [node, sourcesOf(node)] as const]);
    for (const [node] of rules) if (!known.has(node)) known.set(node, false);
    for (let changed = true; changed;) {
      changed = false;
      for (const [node, sources] of rules) {
        if (!known.get(node) && sources.some((source) => known.get(source))) known.set(node, (changed = true));
      }
    }
  }
}
