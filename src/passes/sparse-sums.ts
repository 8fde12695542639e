/**
 * Shortens a sum whose elements are all zero, except where one of its axes is at a given position. Reverse mode makes
 * these from `rec[it, :] = …` on an array that is local to a cell. The new sum has the old tree's bits: it leaves out only
 * subtrees of zeros, and adds one zero wherever the old tree added any, since that turns -0 into +0.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isInCell, isOp, isScalar, isUniform, sameNodes } from "../ir/nodes.js";
import type { Compound, Kernel, Node, Operation, Reduce, Scalar } from "../ir/nodes.js";
import { elementAt, replacingResults, rewrite, rewriteKernel } from "../ir/rewrite.js";
import { FEW } from "./loops/sizes.js";

/** The elements that may not be zero: `length` of them from `position * length`, and again after each `period`. */
interface Runs {
  readonly position: Scalar;
  readonly length: Scalar;
  readonly period?: Scalar;
}

function runsOf(graph: Graph, counter: Scalar, test: Operation): Runs | undefined {
  const moves = (node: Scalar): boolean => node.free.some((it) => it === counter);
  const [axis, position] = moves(test.args[0]) ? test.args : test.args.toReversed();
  const [quotient, extent] = isOp(axis, "rem") ? axis.args : [axis];
  const [flat, length] = isOp(quotient, "div") ? quotient.args : [quotient, graph.int(1)];
  const sizes = extent ? [length, extent] : [length];
  if (flat !== counter || moves(position) || sizes.some(({ known, range }) => known !== "call" || range[0] < 0))
    return undefined;
  return { position, length, period: extent && graph.apply("mul", length, extent) };
}

class SparseTree {
  private readonly graph: Graph;
  private readonly tree: Reduce;
  private readonly zero: Scalar;

  constructor(graph: Graph, tree: Reduce) {
    this.graph = graph;
    this.tree = tree;
    this.zero = graph.zero(tree.left[0].type);
  }

  private join(a: Scalar, b: Scalar): Scalar {
    return this.graph.apply((this.tree.combined[0] as Operation).op, a, b);
  }

  private withZeroIf(condition: Scalar, value: Scalar): Scalar {
    return this.graph.apply("select", condition, this.join(value, this.zero), value);
  }

  private total(count: Scalar, element: (k: Scalar) => Scalar): Scalar {
    const counter = this.graph.counter("device", count);
    return this.graph.result(this.graph.reduce({ ...this.tree, count, counter, element: [element(counter)] }), 0);
  }

  /** The subtree of `size` elements from `first`, in which only `length` of them from `start` may not be zero. */
  private ofRun(first: Scalar, size: Scalar, start: Scalar, length: Scalar): Scalar {
    const { graph } = this;
    const [none, one] = [graph.int(0), graph.int(1)];
    const at = (k: Scalar): Scalar => elementAt(graph, this.tree, graph.apply("add", first, k))[0];
    const low = graph.apply("max", start, none);
    const high = graph.plus(graph.apply("min", graph.apply("add", start, length), size), -1);
    const orZero = (value: Scalar): Scalar => graph.apply("select", graph.apply("le", low, high), value, this.zero);
    if (length === one) return orZero(this.withZeroIf(graph.apply("lt", one, size), at(low)));

    // The smallest subtree that holds the run has `2 * half` places, and its two sides meet at `middle`.
    const powerAbove = (n: Scalar): Scalar => graph.apply("shl", one, graph.bitLength(graph.apply("max", n, none)));
    const whole = powerAbove(graph.apply("xor", low, high));
    const half = graph.apply("shr", whole, one);
    const middle = graph.apply("and", high, graph.apply("sub", none, graph.apply("max", half, one)));
    const side = graph.apply("min", half, powerAbove(graph.plus(length, -1)));
    const left = this.total(side, (k) => at(graph.apply("add", graph.apply("sub", middle, side), k)));
    const rest = graph.apply("max", graph.apply("min", side, graph.apply("sub", size, middle)), one);
    const right = this.total(rest, (k) => at(graph.apply("add", middle, k)));
    const both = this.join(this.withZeroIf(graph.apply("lt", side, half), left), right);
    const joined = graph.apply("select", graph.apply("lt", none, half), both, right);
    return orZero(this.withZeroIf(graph.apply("lt", whole, size), joined));
  }

  over({ position, length, period }: Runs): Scalar {
    const { graph } = this;
    const { count } = this.tree;
    const start = graph.apply("mul", position, length);
    if (!period) return this.ofRun(graph.int(0), count, start, length);
    // A block is a subtree that is too short to meet two runs.
    const gap = graph.apply("max", graph.apply("sub", period, length), graph.int(0));
    const block = graph.apply("shl", graph.int(1), graph.plus(graph.bitLength(graph.plus(gap, 1)), -1));
    return this.total(graph.blocks(count, graph.apply("max", block, graph.int(1))), (k) => {
      const first = graph.apply("mul", k, block);
      const last = graph.plus(graph.apply("add", start, length), -1);
      const toLast = graph.apply("mod", graph.apply("sub", last, first), graph.apply("max", period, graph.int(1)));
      const size = graph.apply("min", block, graph.apply("sub", count, first));
      return this.ofRun(first, size, graph.plus(graph.apply("sub", toLast, length), 1), length);
    });
  }
}

function shortened(graph: Graph, tree: Compound): Scalar[] | undefined {
  if (tree.kind !== "reduce" || tree.left.length !== 1 || tree.count.range[1] <= FEW) return undefined;
  const { counter, element, left, right, combined } = tree;
  const [joined] = combined;
  const isPlain = isOp(joined, "add") || (isOp(joined, "max") && joined.type === "Int32");
  if (!isPlain || !sameNodes(joined.children, [...left, ...right]) || !isOp(element[0], "select")) return undefined;
  for (const test of cellNodes(element).filter(isScalar)) {
    const runs = isOp(test, "eq") && test.args[0].type === "Int32" ? runsOf(graph, counter, test) : undefined;
    // A long run in a sum that all cells share is better left to the parallel tree.
    if (!runs || (isUniform(tree) && (runs.period || runs.length !== graph.int(1)))) continue;
    const leave = (_: Node, original: Node): Node | undefined => (original === test ? graph.false : undefined);
    const elsewhere = rewrite(graph, element, { enter: isInCell, leave })(element[0]);
    if (elsewhere === graph.zero(joined.type)) return [new SparseTree(graph, tree).over(runs)];
  }
  return undefined;
}

export function shortenSparseSums(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, { leave: replacingResults((node) => shortened(graph, node)) });
}
