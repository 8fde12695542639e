/** What the launches with phases have in common. */
import type { Graph } from "../../ir/graph.js";
import { constantOf, type Scalar, type ScalarType, type Shape } from "../../ir/nodes.js";
import type { Settings } from "../../passes/backend.js";
import type { GpuBackend, Launch } from "./form.js";
import type { Vectors } from "./vectors.js";

/** The words of a 128-byte line, and the threads that a card runs together. */
export const LINE_WORDS = 32;

/** A run or a loop shorter than this is not worth a barrier. */
export const SHORTEST_RUN = 8;

/** Ways for workgroups to share a stage's loads. At most one suits a call. */
export interface Cooperation {
  readonly choices: readonly { readonly launch: Launch & { readonly vectors?: Vectors }; readonly when: Scalar }[];
  /** Whether the calls that none of them suits are too small to need tiles. */
  readonly replacesTiles: boolean;
}

export function powerOfTwoBelow(n: number): number {
  return 2 ** Math.floor(Math.log2(n));
}

/** The remainder and the quotient, for a value that is not negative and a power of two. The mask goes first, to give the range. */
export function split(graph: Graph, value: Scalar, divisor: number): Scalar[] {
  if (value.range[0] >= 0 && value.range[1] < divisor) return [value, graph.int(0)];
  return [graph.apply("and", graph.int(divisor - 1), value), graph.apply("div", value, graph.int(divisor))];
}

export function wordsOf(type: ScalarType): number {
  return type === "Float64" ? 2 : 1;
}

/** The words of workgroup memory for blocks. The rest decide whether the workgroup takes a second pass. */
export function roomForBlocks({ limits }: GpuBackend): number {
  return limits.workgroupWords - limits.restartWords;
}

/** The axes that may be longer than 1. */
export function longAxes(domain: Shape): number[] {
  return domain.flatMap((size, axis) => (constantOf(size) === 1 ? [] : axis));
}

/** Whether cells of `length` elements each are too many for one cell a thread. */
export function hasManyElements(graph: Graph, domain: Shape, length: Scalar, { small }: Settings): Scalar {
  const isLong = graph.apply("le", graph.int(SHORTEST_RUN), length);
  const most = domain.reduce((cells, { range }) => cells * range[1], length.range[1]);
  if (most <= small) return graph.false;
  return graph.all([isLong, graph.apply("lt", graph.apply("div", graph.int(small), length), graph.product(domain))]);
}
