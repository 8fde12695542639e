// Every program whose released bits are pinned.
import { BY_GATHER, BY_SCATTER, kernelFor, RULES } from "../support/derivatives.js";
import { randomProgram } from "../support/programs.js";
import { fieldShapes, randomSolver } from "../support/solvers.js";
import { randomFormula } from "./formulas.js";
import { drawer } from "./pin.js";
import { THRESHOLD_PINS } from "./thresholds.js";

/** Half of the seeds get constant sizes, since lowering writes small arrays out, and a quarter get Float64. */
function seeded(family, count, make, argumentsOf = commonArguments) {
  return Array.from({ length: count }, (_, seed) => {
    const [nx, ny] = seed % 3 ? [5, 3] : [19, 5];
    const sizes = seed % 2 ? `const nx, ny = ${nx}, ${ny}\n` : "";
    const Float = seed % 8 < 2 ? "Float64" : "Float32";
    const source = sizes + make(seed);
    const all = argumentsOf(drawer(seed, Float === "Float64" ? Float64Array : Float32Array), nx, ny);
    const args = Object.fromEntries(Object.entries(all).filter(([name]) => new RegExp(`\\b${name}::`).test(source)));
    return { name: `${family} ${seed}`, source, args, defines: { Float } };
  });
}

function commonArguments({ floats, integers, bools }, nx, ny) {
  return {
    A: floats(nx, ny),
    B: floats(nx, ny),
    K: integers(5, nx, ny),
    M: bools(nx, ny),
    v: floats(nx),
    s: 0.625,
    n: 3,
  };
}

function solverArguments({ floats }, nx, ny) {
  return {
    ...Object.fromEntries(fieldShapes(nx, ny).map(([name, shape]) => [name, floats(...shape)])),
    s: 0.625,
    steps: 3,
  };
}

/** derivatives.json pins the same constructs at run-time sizes. */
const CONSTRUCTS = Object.entries({ ...BY_GATHER, ...BY_SCATTER, ...RULES }).map(([name, code]) => {
  const { A, K, v, s, n } = commonArguments(drawer(3), 7, 6);
  return {
    name: `${name}, at constant sizes`,
    source: `const nx, ny = 7, 6\n${kernelFor(code)}`,
    args: { A, K, v, s, n },
  };
});

/** Whether a gather stores a term depends on the term's form, which the fallback of `norm` must not change. */
const NORM_IN_A_GATHER = {
  name: "a second derivative of norms that read a shifted array",
  source: `@kernel function k(A::Float[3, 5], v::Float[3])
f((A, v)) = sum(abs2, [norm(v .* A[max(i - 1, 1), j]) for i in 1:3, j in 1:5])
a, b = pullback(p -> gradient(f, p), (A, v), (A .- 1, 2 .- v))
return a, b
end`,
  args: { A: drawer(1).floats(3, 5), v: drawer(2).floats(3) },
};

export const PINS = [
  ...THRESHOLD_PINS,
  ...CONSTRUCTS,
  ...seeded("program", 60, (seed) => randomProgram(seed)),
  ...seeded("derivatives of program", 40, (seed) => randomProgram(seed, true)),
  ...seeded("solver", 20, randomSolver, solverArguments),
  ...seeded("formula", 120, randomFormula),
  NORM_IN_A_GATHER,
];
