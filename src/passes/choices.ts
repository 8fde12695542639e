/** A schedule's fields: the choices that change speed, and never a bit of a result. */
import type { Target } from "../runtime/host/manifest.js";

export interface Schedule {
  /** The cells that one thread computes along each axis, at most. */
  readonly cells: readonly number[];
  /** Tiles shrink until their code costs no more than this, since drivers compile long shaders slowly. */
  readonly tileCost: number;
  /** Up to this many cells, a stage takes one dispatch with one cell a thread, and its tiles are never compiled. */
  readonly small: number;
  /** Threads in a workgroup. */
  readonly workgroup: number;
  /** The rows that those threads stand in. With 1, workgroups simply follow each other through the tiles. */
  readonly rows: number;
  /** Whether a tile loads and stores four neighbours at once: never, if it can for some arrays, or only if for all. */
  readonly vectors: "none" | "some" | "all";
  /** The rows that a marching thread walks through. With 1, none does. */
  readonly march: number;
  /** Whether threads march wherever that shares more, and not only where a whole tile is too costly. */
  readonly preferMarch: boolean;
  /** Whether a workgroup first loads its block of each array into workgroup memory. Tiles with vectors do not. */
  readonly workgroupMemory: boolean;
  /** Whether loops run as suits a card: a workgroup shares their loads, and their tiles leave threads and registers enough. */
  readonly cooperate: boolean;
  /** Whether cells away from the edges get a shader without boundary logic. */
  readonly interior: boolean;
  /** Whether tiles without vectors also reach to the edges where that is cheap, as those with vectors do. */
  readonly edges: boolean;
  /** Whether stages over nearly the same cells may share a pass. */
  readonly merge: boolean;
  /** The most iterations of a time loop in one pass. */
  readonly steps: number;
  /** The most running totals of one thread, as in the tile of a matrix product. */
  readonly accumulators: number;
  /** How many instructions fusion may spend on recomputing an array, to save its buffer. Below 0, nothing is fused. */
  readonly recompute: number;
  /** The elements that one thread combines in a parallel tree: a power of two. */
  readonly block: number;
  /** The iterations of a long loop in one dispatch. */
  readonly chunk: number;
  /** Storage buffers that one shader may bind. */
  readonly bindings: number;
  /** MiB for the checkpoints of each loop that a derivative takes backward. Its first state is kept in any case. */
  readonly checkpointMemory: number;
  /** For native code alone: the KiB of cache that one thread may fill with the rows of several stages and time steps. */
  readonly cache?: number;
}

/** What a schedule is for: a kind of adapter, or native code. */
export type ScheduleTarget = Target | "native";

export const TARGETS: readonly Target[] = ["gpu", "software"];

export const SCHEDULE_TARGETS: readonly ScheduleTarget[] = [...TARGETS, "native"];

/** A rasteriser on the CPU pays for each thread and for each element that it moves, wherever that lies. */
const SOFTWARE: Schedule = {
  cells: [8, 4, 2],
  tileCost: 1400,
  small: 1024,
  workgroup: 64,
  rows: 1,
  vectors: "some",
  march: 32,
  preferMarch: true,
  workgroupMemory: false,
  cooperate: false,
  interior: true,
  edges: true,
  merge: true,
  steps: 4,
  accumulators: 64,
  recompute: 120,
  block: 256,
  chunk: 4096,
  bindings: 8,
  checkpointMemory: 1024,
};

/** A graphics card needs many threads, and neighbouring ones at neighbouring addresses: one word or one vector apart. */
const GPU: Schedule = {
  ...SOFTWARE,
  cells: [1, 4, 2],
  small: 16384,
  workgroup: 128,
  vectors: "all",
  cooperate: true,
  edges: false,
  march: 8,
  preferMarch: false,
  steps: 2,
  accumulators: 32,
  block: 32,
};

/** Here `cells` has the rows of a tile second, and `small` counts instructions. */
const NATIVE: Schedule = { ...SOFTWARE, cells: [1, 2], small: 200_000, block: 1024, cache: 4096 };

export function defaultSchedule(target: ScheduleTarget): Schedule {
  return { gpu: GPU, software: SOFTWARE, native: NATIVE }[target];
}

type Rule = readonly [holds: (value: unknown) => boolean, expected: string];

function whole(low: number, high: number): Rule {
  return [(n) => Number.isInteger(n) && Number(n) >= low && Number(n) <= high, `a whole number from ${low} to ${high}`];
}

const SWITCH: Rule = [(value) => typeof value === "boolean", "true or false"];

const RULES: Readonly<Record<keyof Schedule, Rule>> = {
  cells: [
    (cells) => Array.isArray(cells) && cells.length <= 4 && cells.every(whole(1, 16)[0]),
    "1 to 16 along each of up to 4 axes",
  ],
  tileCost: whole(0, 20_000),
  small: whole(0, 2 ** 30),
  workgroup: whole(1, 256),
  rows: whole(1, 256),
  vectors: [(value) => ["none", "some", "all"].includes(value as string), "none, some or all"],
  march: whole(1, 1024),
  preferMarch: SWITCH,
  workgroupMemory: SWITCH,
  cooperate: SWITCH,
  interior: SWITCH,
  edges: SWITCH,
  merge: SWITCH,
  steps: whole(1, 8),
  accumulators: whole(1, 128),
  recompute: whole(-1, 20_000),
  block: [(n) => whole(2, 4096)[0](n) && Number.isInteger(Math.log2(Number(n))), "a power of two from 2 to 4096"],
  chunk: whole(1, 2 ** 20),
  bindings: whole(6, 64),
  checkpointMemory: [(n) => typeof n === "number" && n >= 0 && n <= 2 ** 24, "0 to 2^24 MiB"],
  cache: whole(0, 2 ** 20),
};

/** What is wrong with some fields of a schedule, if anything. */
export function scheduleProblem(schedule: Partial<Schedule>): string | undefined {
  for (const [name, value] of Object.entries(schedule)) {
    if (!Object.hasOwn(RULES, name)) return `a schedule has no \`${name}\`; it has ${Object.keys(RULES).join(", ")}`;
    const [holds, expected] = RULES[name as keyof Schedule];
    if (!holds(value)) return `a schedule's \`${name}\` is ${expected}, and not ${JSON.stringify(value)}`;
  }
  const { workgroup = 0, rows = 1 } = schedule;
  return workgroup % rows === 0 ? undefined : `a workgroup of ${workgroup} threads cannot stand in ${rows} equal rows`;
}
