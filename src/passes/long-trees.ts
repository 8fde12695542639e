/** Cuts a tree over a field into blocks on MPI ranks, where a position in the field may not fit an Int32. */
import { exactProduct, MAX_INT32, wholeQuotient } from "../ir/counts.js";
import type { Graph } from "../ir/graph.js";
import { isInCell, isOp, type Node, type Scalar, type Sequence, type Shape } from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { MAX_EXTENT } from "../ir/numerics-1/linear.js";

/** A position, or its quotient by some sizes: a Float64 that is the same for a whole block, plus a small Int32. */
interface Position {
  readonly start: Scalar;
  readonly offset: Scalar;
  /** How many of the field's axes have been divided out. */
  readonly axes: number;
}

function clamped(graph: Graph, whole: Scalar, most: Scalar): Scalar {
  return graph.apply("max", graph.apply("min", graph.apply("int", whole), most), graph.int(0));
}

/** How many blocks there are. */
export function blocksIn(graph: Graph, shape: Shape, size: Scalar): Scalar {
  const roundedUp = graph.apply("add", exactProduct(graph, shape), graph.converted(graph.plus(size, -1), "Float64"));
  const blocks = wholeQuotient(graph, roundedUp, size);
  // No array may be this long, so a call with more blocks fails.
  const tooMany = 2 * MAX_EXTENT + 1;
  return clamped(graph, blocks, graph.int(tooMany));
}

/** The tree's element at `position`. The indices that the tree divides out of its counter are found without overflow. */
function elementInBlock(graph: Graph, of: Sequence, shape: Shape, position: Position): Scalar[] {
  const positions = new Map<Node, Position>([[of.counter, position]]);
  const asInt32 = ({ start, offset, axes }: Position): Scalar =>
    graph.apply("add", clamped(graph, start, graph.int(axes === shape.length - 1 ? MAX_EXTENT : MAX_INT32)), offset);
  const leave = (_: Node, original: Node): Scalar | undefined => {
    const isDivision = original.kind === "operation" && (isOp(original, "div") || isOp(original, "rem"));
    const whole = isDivision && original.args[1].known === "call" ? positions.get(original.args[0]) : undefined;
    if (!isDivision || !whole) {
      const used = original.children.flatMap((child) => positions.get(child) ?? []);
      for (const { axes } of used) graph.uncheckedCount(shape.slice(axes), MAX_INT32);
      return original === of.counter ? asInt32(position) : undefined;
    }
    const size = original.args[1];
    const start = wholeQuotient(graph, whole.start, size);
    const left = graph.apply("sub", whole.start, graph.apply("mul", start, graph.converted(size, "Float64")));
    const along = graph.apply("add", clamped(graph, left, graph.plus(size, -1)), whole.offset);
    if (original.op === "rem") return graph.apply("rem", along, size);
    const next = shape.findIndex((it, axis) => axis >= whole.axes && it !== graph.int(1));
    const quotient = {
      start,
      offset: graph.apply("div", along, size),
      axes: shape[next] === size ? next + 1 : whole.axes,
    };
    positions.set(original, quotient);
    return asInt32(quotient);
  };
  if (of.element.includes(of.counter)) graph.uncheckedCount(shape, MAX_INT32);
  const enter = (node: Node): boolean => isInCell(node) && node.free.includes(of.counter);
  return of.element.map(rewrite(graph, of.element, { enter, leave }));
}

/** The same operator over the elements of one block. The tree runs over `shape`. */
export function blockIn(graph: Graph, of: Sequence, shape: Shape, block: Scalar, size: Scalar): Sequence {
  const total = exactProduct(graph, shape);
  const [blocks, length] = [wholeQuotient(graph, total, size), graph.converted(size, "Float64")];
  const rest = graph.apply("sub", total, graph.apply("mul", blocks, length));
  const isWhole = graph.apply("lt", block, clamped(graph, blocks, graph.int(MAX_INT32)));
  const count = graph.apply("select", isWhole, size, clamped(graph, rest, size));
  const counter = graph.counter("device", count);
  const start = graph.apply("mul", graph.converted(block, "Float64"), length);
  return { ...of, count, counter, element: elementInBlock(graph, of, shape, { start, offset: counter, axes: 0 }) };
}
