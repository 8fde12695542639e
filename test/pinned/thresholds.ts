// Programs on both sides of each threshold in src/ir/numerics-1/thresholds.ts, whose bits show which side they are on.
// The sizes are written out here, so that they stay where they are if a threshold moves.
import { drawer } from "./pin.js";

const times = (count, make) => Array.from({ length: count }, (_, k) => make(k + 1));

/** The derivative of `body`, a function of a vector of constant length, a matrix of run-time size and a number. */
function pulledBack(length, body, definitions = "") {
  const { floats } = drawer(length);
  const source = `${definitions}
@kernel function k(v::Float[${length}], A::Float[nx, ny], s::Float, n::Int32)
    function f((v, A, s))
        ${body}
    end
    result = f((v, A, s))
    v̄, Ā, s̄ = pullback(f, (v, A, s), 1 .- result ./ 7)
    return v̄, Ā, s̄
end`;
  return { source, args: { v: floats(length), A: floats(300, 3), s: 0.625, n: 3 } };
}

/** A loop in each cell. Where it is written out, the contributions to the cotangent of `x` add in another order. */
const cellLoop = (iterations, first = "", operations = 2) => `[begin
            x, y = A[i, 1] / 2, A[i, 2]
            for _ in 1:${iterations}
                ${first}
                ${times(operations, (k) => (k % 2 ? "y *= x" : "y += x")).join("; ")}
            end
            y
        end for i in 1:nx]`;

/** Iterations, and operations in each, that make a given number of operations. */
const FACTORS = { 1023: [31, 33], 1024: [32, 32], 1025: [25, 41], 1026: [27, 38] };

/** 20 iterations are written out only if the prover removes the assertion, which would be an exit. */
const proved = (before, claim) => `${before}\n${cellLoop(20, `@assert ${claim}`)}`;

const SHARED = "v .* reverse(v) .* s .+ v .* sum(v)";

/** For each threshold: its value, and the program of a given size. */
const FAMILIES = {
  cellArray: [
    256,
    (m) =>
      pulledBack(
        m,
        `[gradient(w -> w[1] * s * w[1] * A[i, 2] + sum(w[k] * w[1] for k in 1:5), v .* A[i, 1])[1] for i in 1:9]`,
      ),
  ],
  loopArray: [16, (m) => pulledBack(m, `for _ in 1:n; v = v .* s .+ v .* sum(v) ./ 17 .- v[2] .* v ./ 3; end; v`)],
  serialWork: [256, (m) => pulledBack(m, `y = s; for _ in 1:5; y = y * s + sum(v .* y .* v .+ v .* s) / 300; end; y`)],
  // The cotangent of `s` is −0 from one element, and +0 as a sum over all.
  updatedArray: [16, (m) => pulledBack(m, `v[3] = s; -ldexp.(v, -300)`)],
  selectedArray: [16, (m) => pulledBack(m, `u = n > 2 ? ${SHARED} : v .* v; u .* v .* s`)],
  writtenOutScan: [64, (m) => pulledBack(m, `cumsum(v .* s) .* v`)],
  fusedOperators: [64, (m) => pulledBack(9, `s${times(m, (k) => (k % 2 ? " .+ v .* s" : " .- A[1:9, 1]")).join("")}`)],
  foldingSteps: [
    50_000,
    (m) =>
      pulledBack(
        9,
        cellLoop("trips(20)"),
        `function trips(x)\n for _ in 1:${Math.floor((m - 4) / 2)}; x = ~x; end\n ${"x = ~x; ".repeat(m % 2)}\nreturn max(x, ~x)\nend`,
      ),
  ],
  plainShift: [
    2 ** 29,
    (m) => pulledBack(9, `circshift(v, ${m}) .* circshift(v, ${m % 9}) .* s .+ circshift(v, ${m % 9}) .* v`),
  ],
  writtenOutIterations: [128, (m) => pulledBack(9, cellLoop(m))],
  writtenOutIterationsWithExit: [8, (m) => pulledBack(9, cellLoop(m, "y > 100 && break"))],
  writtenOutOperations: [1024, (m) => pulledBack(9, cellLoop(FACTORS[m][0], "", FACTORS[m][1]))],
  searchedMargin: [
    64,
    (m) =>
      pulledBack(9, `[A[min(i + ${m}, nx), 1] * A[i, 1] * A[min(i + 1, nx), 1] * A[min(i + 70, nx), 1] for i in 1:nx]`),
  ],
  gatheredMargin: [
    4,
    (m) =>
      pulledBack(
        9,
        `[A[min(i + ${m}, 9), j] * A[i, j] * A[min(i + 1, 9), j] * A[max(i - ${m}, 1), j] for i in 1:9, j in 1:ny] .* sum(pad(A', (${m}, 0)) .^ 2)`,
      ),
  ],
  gatheredDivisor: [64, (m) => pulledBack(9, `[A[i ÷ ${m} + 1, 1] * A[i, 1] * A[i ÷ 2 + 1, 1] for i in 1:nx]`)],
  filterTaps: [
    9,
    (m) =>
      pulledBack(
        m,
        `[sum(A[clamp(i + p - 5, 1, nx), 1] * v[p] * A[i, 2]^2 * c for p in 1:${m}, c in 1:n) for i in 1:nx]`,
      ),
  ],
  tableEntries: [
    32,
    (m) => pulledBack(9, `[A[mod1(i + (${times(m, (k) => (k * k) % 5)})[q], nx), 1]^2 * s for i in 1:nx, q in 1:${m}]`),
  ],
  boundedLength: [
    128,
    (m) => pulledBack(9, `[sum(A[k+i, 1] * A[i, 2] for k in 1:trunc(Int32, 150A[i, 3]) % ${m + 1}) for i in 1:100]`),
  ],
  sumTerms: [
    6,
    (m) => {
      const terms = times(m - 1, (k) => `(n & ${2 ** k})`);
      const [a, b] = [terms, terms.toReversed()].map((order) => `A[i + ${order.join(" + ")}, 1]`);
      return pulledBack(9, `[${a} * A[i+1, 1] * ${b} * A[i+3, 1] * ${a} for i in 1:200]`);
    },
  ],
  proofSteps: [200, (m) => pulledBack(9, proved("", `min(n, ${times(m, (k) => `n ⊻ ${k}`)}) <= n`))],
  rememberedFacts: [
    64,
    (m) => pulledBack(9, proved(`@assert s > 0\n${times(m - 3, (k) => `@assert s < ${k}`).join("\n")}`, "s > 0")),
  ],
  conditionDepth: [
    8,
    (m) => pulledBack(9, proved(`@assert (s > 0)${times(m + 1, (k) => ` & (s < ${k})`).join("")}`, "s > 0")),
  ],
};

export const THRESHOLD_PINS = Object.entries(FAMILIES).flatMap(([threshold, [value, make]]) =>
  [-1, 0, 1, 2].map((offset) => ({ name: `${threshold} at ${value + offset}`, threshold, ...make(value + offset) })),
);
