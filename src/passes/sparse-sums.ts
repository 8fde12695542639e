/**
 * Shortens a sum whose elements are all zero, except where one of its axes is at a given position. Reverse mode makes
 * these from `rec[it, :] = …` on an array that is local to a cell. The new sum has the old tree's bits: it leaves out only
 * subtrees of zeros, and adds one zero wherever the old tree added any, since that turns -0 into +0.
 */
import type { Graph } from "../ir/graph.js";
import { cellNodes, isInCell, isOp, isScalar, isUniform, sameNodes } from "../ir/nodes.js";
import type { Compound, Kernel, Node, Operation, Reduce, Scalar } from "../ir/nodes.js";
import { elementAt, replacingResults, rewrite, substitute } from "../ir/rewrite.js";
import { rewriteCells, type Cell } from "./cells.js";
import { FEW, longAxes } from "./loops/sizes.js";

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

    // The smallest subtree that holds the run has `whole` places, and its sides meet at `middle`. Each holds at most
    // `side` elements of the run. A subtree that is no longer than both is added up as it stands.
    const powerAbove = (n: Scalar): Scalar => graph.apply("shl", one, graph.bitLength(graph.apply("max", n, none)));
    const whole = powerAbove(graph.apply("xor", low, high));
    const half = graph.apply("max", graph.apply("shr", whole, one), one);
    const middle = graph.apply("and", high, graph.apply("sub", none, half));
    const side = graph.apply("max", powerAbove(graph.plus(length, -1)), one);
    const isShort = graph.apply("le", graph.apply("sub", size, side), side);
    const from = (begin: Scalar, count: Scalar): Scalar =>
      this.total(count, (offset) => {
        const k = graph.apply("add", begin, offset);
        const isInRun = graph.apply("and", graph.apply("le", low, k), graph.apply("le", k, high));
        return graph.apply("select", isInRun, at(k), this.zero);
      });
    const left = from(
      graph.apply("select", isShort, none, graph.apply("sub", middle, side)),
      graph.apply("select", isShort, size, side),
    );
    const both = this.join(this.join(left, this.zero), from(middle, side));
    return graph.apply("select", isShort, left, this.withZeroIf(graph.apply("lt", whole, size), both));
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

function shortened(graph: Graph, tree: Compound): Scalar | undefined {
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
    if (elsewhere === graph.zero(joined.type)) return new SparseTree(graph, tree).over(runs);
  }
  return undefined;
}

/** A sum that varies along fewer axes than its cell is computed once for each point of those. */
function shared(graph: Graph, sum: Scalar, { domain }: Cell): Scalar {
  const lanes = sum.free.filter((it) => it.kind === "index").sort((a, b) => a.axis - b.axis);
  const sizes = lanes.map(({ axis }) => domain[axis]);
  if (
    longAxes(sizes).length === longAxes(domain).length ||
    !sum.free.every((it) => it.kind === "index" || isUniform(it))
  )
    return sum;
  return graph.read(graph.map(sizes, substitute(graph, [sum], lanes, graph.indices(lanes.length))[0]), lanes);
}

export function shortenSparseSums(graph: Graph, kernel: Kernel): Kernel {
  return rewriteCells(graph, kernel, (cell) => {
    const replace = (node: Compound): Scalar[] | undefined => {
      const sum = shortened(graph, node);
      return sum && [shared(graph, sum, cell)];
    };
    return rewrite(graph, cell.roots, { enter: isInCell, leave: replacingResults(replace) });
  });
}
