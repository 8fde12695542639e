/** The scheduled form for native code. Each procedure has one sweep, which goes through its cells row by row. */
import type { Graph } from "../../ir/graph.js";
import { isOp, sameNodes } from "../../ir/nodes.js";
import type { ArrayNode, Loop, Node, Read, Reduce, Scalar } from "../../ir/nodes.js";
import type { NodeTable } from "../../ir/table.js";
import type { Backend } from "../../passes/backend.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import type { Margins } from "../edges.js";
import type { Scheduled } from "../form.js";
import type { Division } from "../ranks/form.js";

export interface NativeBackend extends Backend {
  readonly name: "native";
  readonly limits: Backend["limits"] & {
    /** The cost of a cell up to which it may get a second loop without boundary logic. */
    readonly interiorCost: number;
    /** The arithmetic that a cell must save by sharing a value with its neighbours through a buffer. */
    readonly sharedCost: number;
    /** The cells of a row that such a buffer serves at a time. */
    readonly rowChunk: number;
  };
}

/** A value that neighbours in a row share, such as a flux. A loop of its own computes it for `extra` more cells than the row has. */
export interface SharedValue {
  readonly buffer: ArrayNode;
  readonly value: Scalar;
  readonly extra: number;
}

/** A fold or tree that a chunk of a row takes together, with a buffer for each of its results. */
export interface RowFold {
  readonly node: Loop | Reduce;
  readonly buffers: readonly ArrayNode[];
}

/** The buffers in which `chunk` cells of a row take their stage's scan together. A left scan keeps only prefixes. */
export interface RowScan {
  readonly chunk: number;
  readonly prefixes: readonly ArrayNode[];
  readonly runs: readonly ArrayNode[];
}

/** A read that goes through neighbouring elements as a tree's counter does. `at` is its indices, or one offset into the whole array. */
export interface Run {
  readonly read: Read;
  readonly at: readonly Scalar[];
}

/** How a tree's terms lie in rows: `column` and `row` are the remainder and quotient of `position` by `length`. */
export interface TermRows {
  readonly position: Scalar;
  readonly length: Scalar;
  readonly column: Scalar;
  readonly row: Scalar;
}

/** A tree that one cell takes through a buffer, level by level. With `rows`, it fills that a row at a time, and a run ends with its row. */
export interface PairwiseTree {
  readonly tree: Reduce;
  readonly runs: readonly Run[];
  readonly rows?: TermRows;
}

/** For a loop that stores whole rows, and so can gather a chunk of each and write that past the cache. */
export interface Streaming {
  /** A read of each row whose successor the loop should fetch ahead, for its next turn. */
  readonly ahead: readonly Read[];
}

/** A loop along the first axis that is longer than 1. The compiler makes vector code of it. */
export interface RowLoop {
  /** For any cell; for those of any row that are within the first axis's margins; or for `rows` rows within all margins. */
  readonly part: "cells" | "row" | "tile";
  readonly stage: Stage;
  readonly rows: number;
  readonly shared: readonly SharedValue[];
  readonly folds: readonly RowFold[];
  readonly scan?: RowScan;
  readonly pairwise: readonly PairwiseTree[];
  readonly streaming?: Streaming;
  /** Whether a selection skips the arm that it does not take. That suits the ends of rows, which are not vector code. */
  readonly lazyArms?: boolean;
  /** By array and indices, for each load and store: which indices are not proved in range, and so are clamped. A flat offset counts as one index. */
  readonly clamps: NodeTable<readonly boolean[]>;
  /** The loads of Float32 inputs that only sums and products use. They need no flush where the hardware flushes. */
  readonly arithmeticInputs: ReadonlySet<Node>;
}

/** Which rows of its arrays a cell uses, where a row is an index along the axis that threads divide. */
export interface RowUse {
  /** They lie within this many of the cell's own row, or of an end of the axis. */
  readonly reach: number;
  /** For each array that is used only so, its axis of rows. Any other array is only read. */
  readonly axes: ReadonlyMap<ArrayNode, number>;
}

export interface Sweep {
  /** The axes that may be longer than 1, innermost first, and the one of them that threads divide. */
  readonly axes: readonly number[];
  readonly divided?: number;
  readonly margins: Margins;
  /** The first is for any cell. */
  readonly loops: readonly RowLoop[];
  /** Whether Float32 is left for the hardware to flush. That would flush Float64 too, so a sweep with any does not. */
  readonly hardwareFlushes: boolean;
  /** Whether it gives every NaN that it stores the same bits, as an output needs. */
  readonly cleansNaNs: boolean;
  /** Whether it first refuses a domain with too many cells. Allocating a map of that shape would have done so. */
  readonly checksSize: boolean;
  /** Whether its loops let the caller end the call. Other stages are short, or go in slices. */
  readonly polls: boolean;
  /** A rough count of one cell's instructions. */
  readonly cost: number;
  /** Set if it may wait, to go through the rows together with later stages. */
  readonly rowUse?: RowUse;
  /** Set in a program for MPI. */
  readonly division?: Division;
}

export interface NativeSchedule extends Scheduled<Sweep> {
  /** The arrays whose buffers may become outputs, each with that output's position. */
  readonly destinations: ReadonlyMap<ArrayNode, number>;
  /** The positions of the outputs that a loop writes. Their NaNs get the same bits once, at the end, and not in every trip. */
  readonly uncleanOutputs: ReadonlySet<number>;
  /** The arrays whose buffers a checkpoint may hold too. Such a buffer is copied only if a stage is to write it. */
  readonly sharedWithTapes: ReadonlySet<ArrayNode>;
  /** The instructions of a stage up to which it starts no threads. */
  readonly serialWork: number;
  /** What the rows of the stages that run together may take, for each thread. */
  readonly cacheBytes: number;
}

/** A row loop's code, before its accesses are proved. */
export type RowCode = Pick<RowLoop, "stage" | "shared" | "folds" | "scan">;

export function loopRoots({ stage, shared, folds }: RowCode): Node[] {
  return [...stageRoots(stage), ...shared.map(({ value }) => value), ...folds.map(({ node }) => node)];
}

/** The buffers that a row loop keeps on its stack. */
export function rowBuffers({ shared, folds, scan }: RowCode): ArrayNode[] {
  return [
    ...shared.map(({ buffer }) => buffer),
    ...folds.flatMap(({ buffers }) => buffers),
    ...(scan ? [...scan.prefixes, ...scan.runs] : []),
  ];
}

/** The offset into the whole array, if the indices only divide that up, as those of `vec(A)` do. */
export function flatOffset(graph: Graph, array: ArrayNode, indices: readonly Scalar[]): Scalar | undefined {
  const [first] = indices;
  const isFlat = first && isOp(first, "rem") && sameNodes(graph.unflatten(array.shape, first.args[0]), indices);
  return isFlat ? first.args[0] : undefined;
}

/** The elements that a stage writes. */
export function elementsStored({ stores, scan }: Stage): { array: ArrayNode; indices: readonly Scalar[] }[] {
  return [
    ...stores,
    ...(scan?.targets.flatMap((array) => (array ? { array, indices: scan.node.position } : [])) ?? []),
  ];
}
