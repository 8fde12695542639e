/** The choices that change speed and never a bit. */
import type { Arithmetic, Target } from "../runtime/manifest.js";

export interface Schedule {
  /** The cells that one thread computes along each axis, at most. */
  readonly cells: readonly number[];
  /** Tiles shrink until their code costs no more than this, since drivers compile long shaders slowly. */
  readonly tileCost: number;
  /** The rows that a thread walks through where a whole tile is too costly. With 1, none does. */
  readonly march: number;
  /** Threads in a workgroup. */
  readonly workgroup: number;
  /** Whether cells away from the edges get a shader without boundary logic. */
  readonly interior: boolean;
  /** How many instructions fusion may spend on recomputing an array, to save its buffer. Below 0, nothing is fused. */
  readonly recompute: number;
  /** The elements that one thread combines in a parallel tree: a power of two. */
  readonly block: number;
  /** The trips of a long loop in one dispatch. */
  readonly chunk: number;
  /** Storage buffers that one shader may bind. */
  readonly bindings: number;
  /** MiB for the checkpoints of each loop that a derivative takes backward. Its first state is kept in any case. */
  readonly checkpointMemory: number;
}

export const TARGETS: readonly Target[] = ["gpu", "software"];

const SOFTWARE: Schedule = {
  cells: [4, 4],
  tileCost: 1400,
  march: 32,
  workgroup: 64,
  interior: true,
  recompute: 120,
  block: 256,
  chunk: 4096,
  bindings: 8,
  checkpointMemory: 1024,
};

const GPU: Schedule = { ...SOFTWARE, cells: [1, 4], workgroup: 128 };

export function defaultSchedule(target: Target, arithmetic: Arithmetic): Schedule {
  const schedule = target === "gpu" ? GPU : SOFTWARE;
  // In integers, a Float32 operation is many instructions.
  return arithmetic === "integer" ? { ...schedule, tileCost: 400 } : schedule;
}

/** What is wrong with a schedule, if anything. */
export function scheduleProblem({
  cells,
  march,
  workgroup,
  block,
  chunk,
  bindings,
  checkpointMemory,
}: Schedule): string | undefined {
  const within = (n: number, low: number, high: number): boolean => Number.isInteger(n) && n >= low && n <= high;
  if (cells.length > 4 || !cells.every((n) => within(n, 1, 16))) return "cells are 1 to 16 along each of up to 4 axes";
  if (!within(march, 1, 1024)) return "a march is 1 to 1024 rows";
  if (!within(workgroup, 1, 256)) return "a workgroup has 1 to 256 threads";
  if (!within(block, 2, 4096) || (block & (block - 1)) !== 0) return "a block is a power of two from 2 to 4096";
  if (!within(chunk, 1, 2 ** 20)) return "a chunk is 1 to 2^20 trips";
  if (!(checkpointMemory >= 0 && checkpointMemory <= 2 ** 24)) return "the memory for checkpoints is 0 to 2^24 MiB";
  return within(bindings, 6, 64) ? undefined : "a shader binds 6 to 64 buffers";
}
