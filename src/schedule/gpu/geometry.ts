/** Says which cells each thread has. */
import type { Graph } from "../../ir/graph.js";
import type { Scalar, Shape } from "../../ir/nodes.js";
import type { Settings } from "../../passes/backend.js";

/** A thread's place in a grid of threads. */
export interface Placement {
  readonly threads: Scalar;
  readonly position: readonly Scalar[];
  /** Set where a workgroup is a block of the grid, which may reach past its end. */
  readonly block?: {
    readonly shape: readonly number[];
    /** The position of its first thread, and this thread's from there. */
    readonly corner: readonly Scalar[];
    readonly local: readonly Scalar[];
    readonly isInside: Scalar;
    /** Whether the threads can be numbered, idle ones and all. */
    readonly fits: Scalar;
  };
}

/** The indices of a position that is in range. The last axis that is longer than 1 needs no remainder. */
export function positionIn(graph: Graph, shape: Shape, position: Scalar): Scalar[] {
  const rank = 1 + shape.findLastIndex((size) => size !== graph.int(1));
  return [...graph.unflatten(shape.slice(0, rank), position), ...shape.slice(rank).map(() => graph.int(0))];
}

/**
 * The indices of the position `steps` after the one at `indices`, for at most `most` steps, which is at most 256. Each carry
 * is so small that a product and a shift find it, where `positionIn` would divide.
 */
export function positionAfter(
  graph: Graph,
  shape: Shape,
  indices: readonly Scalar[],
  steps: Scalar,
  most: number,
): Scalar[] {
  const last = shape.findLastIndex((size) => size !== graph.int(1));
  let carry = steps;
  return shape.map((size, axis) => {
    if (size === graph.int(1)) return graph.int(0);
    const sum = graph.apply("add", indices[axis], carry);
    if (axis === last) return sum;
    // A longer axis carries at most 1, as its last `most` positions alone would.
    const short = graph.apply("min", size, graph.int(most));
    const dividend = graph.apply("max", graph.apply("add", sum, graph.apply("sub", short, size)), graph.int(0));
    const inverse = graph.plus(graph.apply("div", graph.int(2 ** 20), short), 1);
    carry = graph.apply("shr", graph.apply("mul", dividend, inverse), graph.int(20));
    return graph.apply("sub", sum, graph.apply("mul", carry, size));
  });
}

/** With one row, workgroups simply follow each other through the grid. */
export function placeThread(
  graph: Graph,
  grid: Shape,
  thread: Scalar,
  { workgroup, rows }: Settings,
  inBlocks: boolean,
): Placement {
  const [across, down] = grid.flatMap((size, axis) => (size === graph.int(1) ? [] : axis));
  const height = down === undefined ? 1 : rows;
  if (across === undefined || (height === 1 && !inBlocks))
    return { threads: graph.product(grid), position: positionIn(graph, grid, thread) };
  const shape = grid.map((_, axis) => (axis === across ? workgroup / height : axis === down ? height : 1));
  const blocks = grid.map((size, axis) => graph.blocks(size, shape[axis]));
  const [own, group] = graph.unflatten([graph.int(workgroup), graph.product(blocks)], thread);
  const corner = positionIn(graph, blocks, group).map((k, axis) => graph.apply("mul", k, graph.int(shape[axis])));
  const local = graph
    .unflatten(
      shape.map((n) => graph.int(n)),
      own,
    )
    .map((k, axis) => (shape[axis] > 1 ? k : graph.int(0)));
  const position = corner.map((first, axis) => graph.apply("add", first, local[axis]));
  const fits = graph.apply("le", graph.product(blocks), graph.int(Math.floor(2 ** 30 / workgroup)));
  const isInside = graph.all(position.flatMap((k, axis) => (shape[axis] > 1 ? graph.apply("lt", k, grid[axis]) : [])));
  return {
    threads: graph.product([...blocks, graph.int(workgroup)]),
    position,
    block: { shape, corner, local, isInside, fits },
  };
}

/** The indices of the `thread`th cell outside a box. They come in slabs: outside along one axis, inside along all later ones. */
export function rimCell(graph: Graph, domain: Shape, start: readonly Scalar[], box: Shape, thread: Scalar): Scalar[] {
  let rest = thread;
  const slabs = domain.map((_, outside) => {
    const shape = domain.map((size, axis) =>
      axis < outside ? size : axis > outside ? box[axis] : graph.apply("sub", size, box[axis]),
    );
    const indices = graph.unflatten(shape, rest).map((index, axis) => {
      if (axis !== outside) return axis < outside ? index : graph.apply("add", index, start[axis]);
      return graph.apply("select", graph.apply("lt", index, start[axis]), index, graph.apply("add", index, box[axis]));
    });
    const isHere = graph.apply("lt", rest, graph.product(shape));
    rest = graph.apply("sub", rest, graph.product(shape));
    return { isHere, indices };
  });
  return slabs.reduceRight((later, { isHere, indices }) => ({
    isHere,
    indices: indices.map((index, axis) => graph.apply("select", isHere, index, later.indices[axis])),
  })).indices;
}
