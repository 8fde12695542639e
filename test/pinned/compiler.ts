// Today's compiler, as far as the pins need it.
export { build, referenceFunction } from "../../src/build.js";
export { THRESHOLDS } from "../../src/ir/numerics-1/thresholds.js";
export { loadProgram } from "../../src/lower/modules.js";
