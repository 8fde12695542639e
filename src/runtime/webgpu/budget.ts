/**
 * Sizes submissions. Work is in the manifest's rough operations. An entry point's budget is the work that the device
 * does of it in about `MILLISECONDS.share`, and a dispatch's share is its work over that budget.
 */

export interface Budgeted {
  budget: number;
}

/** It starts low enough for any device. Above a submission's ceiling, it only lets more submissions be queued. */
export const BUDGET = { first: 2 ** 29, least: 2 ** 22, mostInCeilings: 8 } as const;

/** An answer may be `late` without any work behind it: Firefox gives each from a 100 ms timer. */
export const MILLISECONDS = { share: 80, late: 120 } as const;

/**
 * A submission has at most the work `ceiling`, however fast earlier ones were, since its cells may loop for longer than
 * theirs did. The slowest adapters of each kind need under a second for that. They run `workgroups` side by side, so a
 * dispatch of fewer would end no sooner.
 */
export const CEILINGS = {
  gpu: { ceiling: 2 ** 36, workgroups: 64 },
  software: { ceiling: 2 ** 31, workgroups: 2 },
} as const;

/** What an entry point had of a submission, and its budget at that time. */
export interface Portion {
  readonly budget: number;
  share: number;
}

/** `queued` is the share of a submission and of all that were ahead of it, and `elapsed` the time to its answer. */
export function adjustBudgets(
  portions: ReadonlyMap<Budgeted, Portion>,
  queued: number,
  elapsed: number,
  ceiling: number,
): void {
  const pace = Math.min(2, Math.max(0.25, (MILLISECONDS.share * queued + MILLISECONDS.late) / elapsed));
  let total = 0;
  for (const { share } of portions.values()) total += share;
  for (const [entry, { budget, share }] of portions) {
    // A quick answer says little about an entry point that had little of the work.
    const factor = pace < 1 ? pace : pace ** Math.min(1, (4 * queued * share) / total);
    entry.budget = Math.min(BUDGET.mostInCeilings * ceiling, Math.max(BUDGET.least, budget * factor));
  }
}
