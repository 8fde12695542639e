/** The optimiser's prover. No result depends on what it proves, so it may be made stronger or quicker at will. */
import { FrozenFacts } from "../ir/numerics-1/prover.js";

export { simplify } from "../ir/numerics-1/prover.js";

/** Improve it by overriding methods here. Lowering and derivatives use the base class, which must not change. */
export class Facts extends FrozenFacts {}
