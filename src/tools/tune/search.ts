/** Searches for a fast schedule, one group of fields at a time, for as long as a round finds a faster one. */
import type { Schedule } from "../../passes/choices.js";

export type Fields = Partial<Schedule>;

const each = <Name extends keyof Schedule>(name: Name, ...values: Schedule[Name][]): Fields[] =>
  values.map((value) => ({ [name]: value }));

/** The changes to try, with those that tend to matter most first. */
const GPU_MOVES: readonly Fields[] = [
  ...each("cells", [4, 4], [1, 4, 2], [8, 4, 2], [1], [16, 4], [4, 2, 2], [1, 8], [8, 2], [4, 1]),
  ...each("steps", 1, 2, 3, 4, 6),
  ...each("vectors", "none", "some", "all"),
  ...each("accumulators", 16, 32, 64, 128),
  ...each("block", 16, 32, 64, 256, 1024),
  ...each("tileCost", 700, 1400, 3000),
  ...[8, 32].map((march) => ({ preferMarch: true, march })),
  { preferMarch: false, march: 1 },
  ...[64, 128, 256].flatMap((workgroup) => [1, workgroup / 32].map((rows) => ({ workgroup, rows }))),
  { workgroupMemory: true, vectors: "none", cells: [1, 2], workgroup: 256, rows: 8 },
  { workgroupMemory: false },
  ...each("recompute", 0, 30, 120, 500),
  ...each("edges", false, true),
  ...each("cooperate", false, true),
  ...each("merge", false, true),
  ...each("small", 0, 2 ** 16),
];

const NATIVE_MOVES: readonly Fields[] = [
  ...each("cache", 512, 1024, 2048, 4096, 8192, 16384, 0),
  ...each("cells", [1, 1], [1, 2], [1, 3], [1, 4]),
  ...each("recompute", 0, 30, 120, 500),
  ...each("merge", false, true),
  ...each("block", 256, 1024, 4096),
  ...each("small", 20_000, 200_000, 2_000_000),
];

export const MOVES = { gpu: GPU_MOVES, native: NATIVE_MOVES } as const;

export interface Contest<Entrant> {
  /** Makes a candidate ready, or gives nothing if it is no different from an earlier one, or cannot be used. */
  enter(fields: Fields): Promise<Entrant | undefined>;
  /** Whether the second is clearly the faster. */
  beats(best: Entrant, candidate: Entrant): Promise<boolean>;
  /** Called for each that has lost. */
  drop(entrant: Entrant): void;
  isOver(): boolean;
}

export async function search<Entrant>(
  start: Fields,
  first: Entrant,
  contest: Contest<Entrant>,
  moves: readonly Fields[] = GPU_MOVES,
): Promise<[Fields, Entrant]> {
  let fields = start;
  let best = first;
  for (let next = 0, failures = 0; failures < moves.length && !contest.isOver(); next++, failures++) {
    const changed = { ...fields, ...moves[next % moves.length] };
    const candidate = await contest.enter(changed);
    if (candidate === undefined) continue;
    const wins = await contest.beats(best, candidate);
    contest.drop(wins ? best : candidate);
    if (wins) {
      fields = changed;
      best = candidate;
      failures = 0;
    }
  }
  return [fields, best];
}
