/**
 * Numerics version 1. Everything in this folder is frozen, because it decides the order in which derivatives add:
 *
 * - `thresholds.ts`: the sizes at which lowering and reverse mode change from one form to another;
 * - `fold.ts` and `linear.ts`: which expressions become one node, and the form of every index;
 * - `prover.ts`: which checks and boundary tests lowering and reverse mode drop.
 *
 * An improvement to any of them changes users' bits. The optimiser has a prover of its own for that purpose.
 * `test/pinned/` holds hashes from both sides of each threshold, and `npm run thresholds` shows that they guard it.
 */

/** Recorded in manifests and goldens. */
export const NUMERICS_VERSION = 1;

export const THRESHOLDS = Object.freeze({
  // Lowering: which arrays become separate scalars. A scalar's cotangent is not summed as an array's is.

  /** Elements in an array that a loop or a derivative inside a cell holds as scalars. */
  cellArray: 256,
  /** Elements in an array that a loop outside any cell holds as scalars. */
  loopArray: 16,
  /** Elements in a map or reduction that does not move the loop around it to the host. */
  serialWork: 256,
  /** Elements in an array that an assignment updates by a selection in each element. */
  updatedArray: 16,
  /** Elements in an array that a run-time condition chooses element by element, and not as a whole. */
  selectedArray: 16,
  /** Elements in an array whose scan is written out as scalar operations. */
  writtenOutScan: 64,
  /** Operators in a dotted chain before it is cut into several broadcasts. */
  fusedOperators: 64,
  /** Interpreter steps spent on making a constant of a value that need not be one. */
  foldingSteps: 50_000,
  /** The magnitude below which `circshift` uses a shift without reducing it first. */
  plainShift: 2 ** 29,

  // Reverse mode: which loops and trees are written out first.

  /** Iterations of a loop, or elements of a tree. */
  writtenOutIterations: 128,
  /** Iterations of a loop that has an exit. */
  writtenOutIterationsWithExit: 8,
  /** Float operations and reads in all the iterations together. */
  writtenOutOperations: 1024,

  // Reverse mode: which reads are gathered, and which are scattered.

  /** Cells from an edge within which a boundary rule is looked for. */
  searchedMargin: 64,
  /** Cells at an edge that are gathered one by one. A wider margin is scattered. */
  gatheredMargin: 4,
  /** The largest divisor of an index that is gathered, as in `A[i ÷ 2]`. */
  gatheredDivisor: 64,
  /** Taps of a filter that are taken one at a time, where that keeps its edges from being scattered. */
  filterTaps: 9,
  /** Entries of a table that are taken one at a time, where that makes an index solvable. */
  tableEntries: 32,
  /** The largest bound that stands in for a length which varies from cell to cell. */
  boundedLength: 128,

  // Folding and the prover.

  /** Terms in an integer sum that is brought into the one canonical form. */
  sumTerms: 6,
  /** Steps that one proof may take. */
  proofSteps: 200,
  /** Facts that the prover remembers. It forgets the oldest. */
  rememberedFacts: 64,
  /** Levels of `&&`, `||` and `!` that the prover looks through. */
  conditionDepth: 8,
});
