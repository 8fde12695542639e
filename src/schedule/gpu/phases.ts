/**
 * What the threads of a workgroup do together, through workgroup memory, before each makes its own stores. Every thread
 * takes part in every phase, so none returns early, and each store has a condition that keeps it in range.
 */
import { cellNodes, type ArrayNode, type Node, type Scalar, type Variable } from "../../ir/nodes.js";
import { stageRoots, stageTargets, type Stage } from "../../plan/plan.js";

/** A loop whose count is the same in all threads. */
export interface Repeat {
  readonly counter: Variable;
  readonly count: Scalar;
}

/** Variables that go from one iteration to the next. After the loop they keep their last values. */
export interface Totals {
  readonly carried: readonly Variable[];
  readonly init: readonly Scalar[];
  readonly next: readonly Scalar[];
}

/**
 * Without `totals`, a phase makes its stores, in a loop if it has one, and then waits at a barrier. With them, each
 * iteration makes the stores, waits, takes the next totals from what was stored, and waits again.
 */
export interface Phase {
  /** Its targets are in workgroup memory. */
  readonly fill: Stage;
  readonly loop?: Repeat & { readonly totals?: Totals };
}

/** All that a phase computes, in the order in which it does so. */
export function phaseRoots({ fill, loop }: Phase): Node[] {
  const { init = [], next = [] } = loop?.totals ?? {};
  return [...(loop ? [loop.count] : []), ...init, ...stageRoots(fill), ...next];
}

/** The values that each variable of the phases can hold, and those that each read of a block can give. `stage` follows them. */
export function sharedValues(phases: readonly Phase[], stage: Stage): Map<Node, readonly Node[]> {
  const values = new Map<Node, readonly Node[]>();
  const contents = new Map<ArrayNode, Node[]>();
  const addReads = (roots: readonly Node[]): void => {
    for (const node of cellNodes(roots)) {
      const held = node.kind === "read" && contents.get(node.array);
      if (held) values.set(node, held);
    }
  };
  for (const { fill, loop } of phases) {
    addReads(stageRoots(fill));
    for (const block of stageTargets(fill)) {
      const stored = fill.stores
        .filter(({ array }) => array === block)
        .flatMap(({ value, lanes = [] }) => [value, ...lanes]);
      contents.set(block, stored);
    }
    const { carried = [], init = [], next = [] } = loop?.totals ?? {};
    addReads(next);
    carried.forEach((variable, k) => values.set(variable, [init[k], next[k]]));
  }
  addReads(stageRoots(stage));
  return values;
}
