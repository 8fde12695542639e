// Each family of programs, and how stencilc's results are compared with the line that Julia prints for one of them.
import { build, referenceFunction } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { LENGTHS, randomDraft } from "./drafts.js";
import { CALLS, randomProgram } from "./programs.js";

function referenceFor(source, options = {}) {
  const built = build(loadProgram(source, options), options);
  return referenceFunction(built.kernels[0], built.schedule);
}

/** The result of each call, with "fails" for one that fails. */
function integerAnswer(source) {
  const reference = referenceFor(source);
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

/** Julia's sums have another order, and its slope is a difference. The two modes must agree far more closely. */
function draftDifference(source, answer) {
  const reference = referenceFor(source, { defines: { Float: "Float64" } });
  const numbers = answer.split(" ").map(Number);
  const isNear = (a, b, tolerance) => Math.abs(a - b) <= tolerance * (1 + Math.abs(b));
  const results = LENGTHS.map((n) => reference({ n }));
  const agrees = ({ val, backward, forward }, k) =>
    isNear(val, numbers[2 * k], 1e-11) && isNear(forward, numbers[2 * k + 1], 1e-6) && isNear(backward, forward, 1e-11);
  return results.every(agrees) ? undefined : JSON.stringify(results);
}

/** `difference` gives stencilc's results where they are not Julia's. */
export const FAMILIES = {
  scoping: {
    generate: randomProgram,
    calls: CALLS,
    script: "scripts/julia-answers.jl",
    stored: "test/julia/answers.json",
    difference: (source, answer, own = integerAnswer(source)) => (own === answer ? undefined : own),
  },
  drafts: {
    generate: randomDraft,
    calls: LENGTHS,
    script: "scripts/julia-drafts.jl",
    stored: "test/julia/draft-answers.json",
    difference: draftDifference,
  },
};
