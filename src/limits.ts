/** What the compiler refuses, so that no input keeps it busy for more than seconds. docs/language.md lists these. */
export const LIMITS = {
  /** Characters in a file and all that it includes. */
  sourceLength: 1_000_000,
  files: 200,
  /** Brackets, blocks and right-leaning operators inside one another. */
  nesting: 100,
  /** Calls inside one another. */
  recursion: 200,
  /** Expressions evaluated for one kernel. */
  evaluationSteps: 1_000_000,
  /** IR nodes made for one kernel, dead ones included. */
  nodes: 300_000,
  /** Operations that are left in one kernel after fusion. */
  operations: 20_000,
  tupleLength: 4096,
  /** Bits in an untyped integer. */
  integerBits: 4096,
  /** Errors reported for one file. */
  errors: 20,
} as const;
