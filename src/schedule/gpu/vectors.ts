/**
 * Loads and stores four neighbours at once. An array can be bound as vectors if its first size is a multiple of four,
 * which the host tests, and then the place of an element in its vector follows from its first index.
 */
import type { Graph } from "../../ir/graph.js";
import { linearOf, nominal } from "../../ir/numerics-1/linear.js";
import { cellNodes, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import { shiftIn } from "../../plan/rewrite-stage.js";
import { stageRoots, stageTargets, type Stage, type Store } from "../../plan/plan.js";

export const LANES = 4;

export interface Vectors {
  readonly arrays: ReadonlySet<ArrayNode>;
  /** An element's place in its vector, if that is the same in every thread. */
  readonly laneOf: (array: ArrayNode, indices: readonly Scalar[]) => number | undefined;
}

export interface Vectorised {
  readonly stage: Stage;
  readonly vectors: Vectors;
  /** Whether the call's sizes allow it. */
  readonly when: Scalar;
  /** Whether no access is left that strides from thread to thread. */
  readonly isComplete: boolean;
}

/** Users choose round sizes, so a size such as `nx + 1` is not worth a shader. */
export function mayBeVectors({ kind, type, shape }: ArrayNode): boolean {
  if (type === "Float64" || (type === "Float16" && kind === "input") || shape.length === 0) return false;
  return nominal(shape[0]).constant % LANES === 0;
}

/** A value modulo four, given that `size` is 0 and the first index is `first`. */
function residue(node: Scalar, size: Scalar, first: number | undefined): number | undefined {
  if (node === size) return 0;
  if (node.kind === "index") return node.axis === 0 ? first : undefined;
  if (node.kind === "operation" && !node.linear) {
    const [a, b] = node.args;
    if (node.op === "mul") return node.args.some((arg) => residue(arg, size, first) === 0) ? 0 : undefined;
    return node.op === "rem" && b === size ? residue(a, size, first) : undefined;
  }
  if (node.kind !== "operation" && node.kind !== "constant") return undefined;
  const { terms, constant } = linearOf(node);
  const parts = terms.map(([atom, times]) =>
    times % LANES === 0 ? 0 : (times % LANES) * (residue(atom, size, first) ?? NaN),
  );
  const sum = parts.reduce((a, b) => a + b, constant % LANES);
  return Number.isNaN(sum) ? undefined : sum & (LANES - 1);
}

/** `first` is the first index of each thread's first cell, modulo four, if it has several along that axis. */
export function vectorised(
  graph: Graph,
  stage: Stage,
  more: readonly Node[],
  first: number | undefined,
): Vectorised | undefined {
  const laneOf: Vectors["laneOf"] = ({ shape }, indices) => residue(indices[0], shape[0], first);
  const vectorOf = ({ array, indices }: Pick<Store, "array" | "indices">): Scalar =>
    graph.plus(graph.offset(array.shape, indices), -(laneOf(array, indices) ?? 0));
  const strides = (indices: readonly Scalar[]): boolean =>
    indices[0]?.free.includes(graph.index(0)) && (first !== undefined || shiftIn(graph, indices, 0) === undefined);
  const reads = cellNodes([...stageRoots(stage), ...more]).filter((node) => node.kind === "read");
  const arrays = new Set<ArrayNode>();
  const stores: Store[] = [];
  let isComplete = true;
  for (const array of new Set([...reads.map((read) => read.array), ...stageTargets(stage)])) {
    const [loaded, stored] = [reads, stage.stores].map((all) => all.filter((it) => it.array === array)) as [
      typeof reads,
      Store[],
    ];
    // A store to one lane may write the whole vector, so all four lanes must be stored together.
    const whole = (): Store[] =>
      stored.flatMap((store) => {
        if (laneOf(array, store.indices) !== 0) return [];
        const others = [1, 2, 3].map((lane) =>
          stored.find(
            (it) => laneOf(array, it.indices) === lane && vectorOf(it) === vectorOf(store) && it.when === store.when,
          ),
        );
        return others.every((it) => it !== undefined) ? { ...store, lanes: others.map(({ value }) => value) } : [];
      });
    const written = mayBeVectors(array) ? whole() : [];
    const gains =
      mayBeVectors(array) &&
      written.length * LANES === stored.length &&
      (stored.length > 0 || new Set(loaded.map(vectorOf)).size < 0.8 * loaded.length);
    if (gains) arrays.add(array);
    else isComplete &&= ![...loaded, ...stored].some(({ indices }) => strides(indices));
    stores.push(...(gains ? written : stored));
  }
  if (arrays.size === 0) return undefined;
  // An empty array's buffer is smaller than one vector.
  const tests = [...arrays].flatMap(({ shape }) => [
    graph.apply("eq", graph.apply("and", shape[0], graph.int(LANES - 1)), graph.int(0)),
    ...shape.map((size) => graph.apply("lt", graph.int(0), size)),
  ]);
  return { stage: { ...stage, stores }, vectors: { arrays, laneOf }, when: graph.all([...new Set(tests)]), isComplete };
}
