/**
 * A graph that remembers what each folded float came from. A typed constant is rounded at every operation just as a
 * value at run time is, so an audit has to see those operations too.
 */
import { Graph } from "../ir/graph.js";
import type { Constant, Kernel, Node, Scalar } from "../ir/nodes.js";
import type { Op } from "../ir/operations.js";
import { rewrite, rewriteKernel, type Rule } from "../ir/rewrite.js";
import { isFloatType } from "../runtime/numerics/formats.js";

/** Arithmetic on whole numbers below this is exact in every float type. */
const SMALL = 2048;

export class TracingGraph extends Graph {
  private readonly origins = new Map<Node, Scalar>();
  private readonly constants = new Map<Node, Constant>();
  private readonly unfolding: Rule = { leave: (node) => this.origins.get(node) };
  private folds = true;

  override apply(op: Op, ...args: Scalar[]): Scalar {
    if (op === "select" && args[0].kind === "constant") return args[args[0].value ? 1 : 2];
    const result = super.apply(op, ...args);
    if (result.kind !== "constant" || !isFloatType(result.type) || op === "select") return result;
    const isPlain = (node: Scalar): boolean =>
      node.kind === "constant" &&
      !this.origins.has(node) &&
      Number.isInteger(node.value) &&
      Math.abs(Number(node.value)) < SMALL;
    if (args.some(({ kind }) => kind !== "constant") || [result, ...args].every(isPlain)) return result;
    const operands = args.map((arg) => this.origins.get(arg) ?? arg);
    const origin = operands.every(({ kind }) => kind === "constant")
      ? this.operation(op, operands)
      : super.apply(op, ...operands);
    return this.folds ? this.standIn(result, origin) : origin;
  }

  /** Returns `constant`, and remembers that it was folded from `node`. */
  traced(constant: Constant, node: Scalar): Constant {
    if (!isFloatType(constant.type)) return constant;
    this.folds = false;
    const origin = rewrite(this, [node], this.unfolding)(node);
    this.folds = true;
    return origin.kind === "constant" ? constant : this.standIn(constant, origin);
  }

  /** The kernel with the operations in place of the constants. No float is folded after this. */
  unfolded(kernel: Kernel): Kernel {
    this.folds = false;
    return rewriteKernel(this, kernel, this.unfolding);
  }

  /** Equal constants share a node, so a folded constant needs a node of its own to remember its operation. */
  private standIn(constant: Constant, origin: Scalar): Constant {
    const own = this.constants.get(origin) ?? { ...constant, id: this.parameter("", constant.type).id };
    this.constants.set(origin, own);
    this.origins.set(own, origin);
    return own;
  }
}
