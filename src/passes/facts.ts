/** The optimiser's prover. No result depends on what it proves, so it may be made stronger or quicker at will. */
import type { Linear } from "../ir/nodes.js";
import { FrozenFacts } from "../ir/numerics-1/prover.js";

export { simplify } from "../ir/numerics-1/prover.js";

/** Improve it by overriding methods here. Lowering and derivatives use the base class, which must not change. */
export class Facts extends FrozenFacts {
  /** For each sum of terms, the least constant with which it was proved, and the greatest with which it was not. */
  private bounds?: Map<string, { proved: number; unproved: number }>;

  /** A stencil asks about the same terms with many constants, and what holds with one holds with any greater. */
  override nonNegative(goal: Linear): boolean {
    let key = "";
    for (const [atom, coefficient] of goal.terms) key += `${atom.id}*${coefficient} `;
    this.bounds ??= new Map();
    const known = this.bounds.get(key) ?? { proved: Infinity, unproved: -Infinity };
    if (goal.constant >= known.proved || goal.constant <= known.unproved) return goal.constant >= known.proved;
    const holds = super.nonNegative(goal);
    this.bounds.set(key, holds ? { ...known, proved: goal.constant } : { ...known, unproved: goal.constant });
    return holds;
  }
}
