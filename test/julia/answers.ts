// What stencilc says of a program of programs.ts, in the form in which Julia's answers are stored.
import { build, referenceFunction } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { CALLS } from "./programs.js";

/** The result of each call, with "fails" for one that fails. */
export function answerOf(source) {
  const built = build(loadProgram(source, {}), {});
  const reference = referenceFunction(built.kernels[0], built.schedule);
  const results = CALLS.map(([p, q, n]) => {
    try {
      return reference({ p, q, n }).y;
    } catch (error) {
      if (error.name !== "KernelError") throw error;
      return "fails";
    }
  });
  return results.join(" ");
}
