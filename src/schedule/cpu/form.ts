/** The scheduled form for a CPU. Each part of a procedure is a nest of loops, with the first axis innermost. */
import type { Node, Scalar } from "../../ir/nodes.js";
import type { Backend } from "../../passes/backend.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import type { Margins } from "../edges.js";
import type { Scheduled } from "../form.js";
import type { Carry } from "../march.js";

export interface CpuBackend extends Backend {
  readonly name: "cpu";
  readonly limits: Backend["limits"] & {
    /** The cost of a cell up to which it may get a second nest for the interior. */
    readonly rowCost: number;
    /** The calls of the Float32 rounding that the target's compiler inlines into one function. */
    readonly inlinedRoundings: number;
    /** The nodes up to which the target's compiler optimises a whole kernel as one function. */
    readonly functionNodes: number;
  };
}

/** The values that the innermost loop carries from one cell to the next. */
export interface Row extends Pick<Carry, "carried" | "next"> {
  /** What is carried into the first cell of each row. */
  readonly first: readonly Scalar[];
}

export interface Nest {
  /** All cells, those within the margins, or those outside them. */
  readonly part: "cells" | "interior" | "rim";
  readonly margins: Margins;
  readonly stage: Stage;
  readonly row?: Row;
  /** Whether the Float32 rounding is written out at each use, because there are too many calls to inline. */
  readonly roundsInPlace: boolean;
  /** Whether it first refuses a domain with too many cells. Allocating a map of that shape would have done so. */
  readonly checksSize: boolean;
}

export interface CpuSchedule extends Scheduled<Nest> {
  /** Whether each nest is a function of its own. */
  readonly hasFunctionPerNest: boolean;
}

export function nestRoots({ stage, row }: Pick<Nest, "stage" | "row">): Node[] {
  return [...stageRoots(stage), ...(row ? [...row.first, ...row.next] : [])];
}
