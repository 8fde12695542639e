// Loops over elements: which run in parallel, that they keep the bits of one iteration after another, and the warnings.
import { expect, test } from "vitest";
import { build } from "../../src/build.js";
import { printAfter } from "../../src/emit.js";
import { loadProgram } from "../../src/lower/modules.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { compiled, everywhere, ints, inTurn, mismatch } from "../support/harness.js";
import { loopArguments } from "../support/loop-nests.js";

const kernel = (body) => `@kernel function k(X::Float[nx, ny], x::Float[nx], K::Int32[nx], W::Float[nx, ny], s::Float)
${body}
return y
end`;

const built = (body) => build(loadProgram(kernel(body), {}), {});

const adjoint = (loop) => `y = gradient(x) do x\nlet y = copy(x)\n${loop}\ndot(y, W[:, 1])\nend\nend`;

const FLUX = "for i in 1:nx-1\nf = s * (y[i+1] - y[i])\ny[i] += f\ny[i+1] -= f\nend";
const RECURRENCE = "for i in 2:nx\ny[i] += sin(y[i-1])\nend";
const DEPOSIT = "for p in 1:nx\ny[K[p]] += x[p]^2\nend";

const PARALLEL = {
  "a stencil": "y = zero(X)\nfor j in 2:ny-1, i in 2:nx-1\ny[i, j] = X[i-1, j] + X[i, j+1] - 2X[i, j]\nend",
  "every element": "y = X\nfor k in eachindex(X)\ny[k] = X[k] > 0 ? y[k] * W[k] : s\nend",
  "a triangle": "y = zero(X)\nfor j in 1:ny, i in 1:min(j, nx)\ny[i, j] = X[i, j]\nend",
  "a recurrence down each column": "y = X\nfor j in 1:ny, i in 2:nx\ny[i, j] -= s * y[i-1, j]\nend",
  "a flux between neighbours": `y = x\n${FLUX}`,
  "a deposit": `y = x\n${DEPOSIT}`,
  "a deposit on two cells": "y = zeros(nx + 1)\nfor p in 1:nx\ny[K[p]] += s * x[p]\ny[K[p]+1] -= x[p]\nend",
  "the adjoint of independent iterations": adjoint("for i in 2:nx-1\ny[i] = x[i-1] * x[i+1]\nend"),
};

test.each(Object.entries(PARALLEL).map((row, k) => [...row, k]))("%s runs in parallel", async (_, body, k) => {
  const program = built(body);
  expect(program.warnings).toEqual([]);
  expect(printAfter(program, "optimised-ir")[0]).not.toContain("host loop");
  // Short chunks make a long run of one cell take several rounds.
  const code = await compiled(kernel(body), { schedule: { chunk: 5 } });
  const args = loopArguments(k, 300, 7);
  expect(mismatch(await everywhere(code, args, inTurn(k)), code.interpret(args))).toBeUndefined();
});

test.each([FLUX, RECURRENCE, DEPOSIT])("the adjoint of %j touches only what it changes", async (loop) => {
  const [plan] = printAfter(built(adjoint(loop)), "cpu:plan");
  expect(plan).not.toMatch(/^ {4,}(stage over \[\w|copy|save)/m);
  const code = await compiled(kernel(adjoint(loop)));
  for (const nx of [1, 2, 3, 40]) {
    const args = loopArguments(nx, nx, 2);
    expect(mismatch(code.cpu(args), code.interpret(args))).toBeUndefined();
  }
});

test.each([
  ["y = X\nfor j in 2:ny, i in 2:nx\ny[i, j] += y[K[i], j]\nend", 3, "a dispatch for each iteration"],
  ["y = x\nfor i in 1:nx\ny[i] = y[K[i]]\nend", 3, "a dispatch for each iteration"],
  [
    "y = gradient(X) do X\nL = zero(X)\nfor j in 1:ny, i in 2:nx\nL[i, j] = X[i-1, j] * X[i, j]\nend\nsum(L .* W)\nend",
    4,
    "a whole array",
  ],
])("%j is warned of", (body, line, text) =>
  expect(built(body).warnings).toMatchObject([
    { code: "slow", message: expect.stringContaining(text), location: { line } },
  ]),
);

test.each([
  "y = zeros(ny)\nfor t in 1:ny\nx = sin.(x)\nx[1] += 1\ny[t] = x[2]\nend",
  "y = gradient(x) do u\nseen = zeros(ny)\nfor t in 1:ny\nu = sin.(u)\nu[1] += 1\nseen[t] = u[2]\nend\nsum(abs2, seen)\nend",
  "y = X\nfor j in 2:ny, i in 2:nx\ny[i, j] += y[i-1, j] * y[i, j-1]\nend",
  "y = X\nfor c in 0:1, j in 2:ny-1, i in 2+mod(j + c, 2):2:nx-1\ny[i, j] = y[i-1, j] + y[i+1, j] + y[i, j-1]\nend",
  "y = x\nfor i in 1:8\ny[i] = y[K[i]]\nend",
])("%j is not", (body) => expect(built(body).warnings).toEqual([]));

test("a sum that is zero but for one position of an axis keeps the bits of its whole tree", async () => {
  const sums = ["k", "k % a", "k ÷ a", "k ÷ a % b"].map((axis) => `sum(${axis} == t ? X[k+1] : 0 for k in 0:n-1)`);
  const source = `@kernel function k(X::Float[n], P::Float[a, b], T::Int32[m])
    ${sums.map((sum, k) => `y${k} = [${sum} for t in T]`).join("\n")}
    return y0, y1, y2, y3
  end`;
  const code = await compiled(source);
  const [shortened] = printAfter(build(loadProgram(source, {}), {}), "cpu:sparseSums");
  expect(shortened).not.toMatch(/ < n with/);
  const random = randomSource(1);
  const draws = [() => -0, () => 1.5e-38 * (random() < 0.5 ? 1 : -1.1), () => random() - 0.5];
  for (let trial = 0; trial < 150; trial++) {
    const [n, a, b] = [70, 12, 5].map((most) => 1 + Math.floor(most * random()));
    const X = { data: new Float32Array(n).map(draws[trial % 3]), shape: [n] };
    const args = { X, P: { data: new Float32Array(a * b), shape: [a, b] }, T: ints([-1, 0, 1, 2, 3, 5, 2 ** 30]) };
    expect(mismatch(code.cpu(args), code.interpret(args)), `${n} ${a} ${b}`).toBeUndefined();
  }
});

test.each(["plan", "native:plan"])("a double loop that fills a new array is one stage in the %s", (plan) =>
  expect(printAfter(built(PARALLEL["a stencil"]), plan)[0].match(/stage over/g)).toHaveLength(1),
);
