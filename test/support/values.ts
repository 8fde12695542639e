// Runs rows of code, each with the value that it must give, on the reference, the interpreter and a GPU.
import { expect } from "vitest";
import { compiled, everywhere, floats, ints, mismatch } from "./harness.js";

export const ARGS = {
  A: floats([1, 2, 3, 4, 5, 6], [3, 2]),
  v: floats([1, 2, 3, 4, 5]),
  K: ints([3, 1, 2]),
  x: 2.5,
  n: 3,
  u: 0xfffffffe,
};

export const programWith = (definitions, body) =>
  `${definitions}@kernel function k(A::Float[nx, ny], v::Float[m], K::Int32[3], x::Float, n::Int32, u::UInt32)\n${body}\nend`;

/** The rows are one kernel, with an output for each. */
export async function expectValues(definitions, rows, stacks) {
  const names = rows.map((_, k) => `out${k}`);
  const lines = rows.map(([code], k) => `case${k}(A, v) = begin\n${code}\nend\n${names[k]} = case${k}(A, v)`);
  const kernel = await compiled(programWith(definitions, `${lines.join("\n")}\nreturn ${names.join(", ")}`));
  const outputs = await everywhere(kernel, ARGS, stacks);
  expect(mismatch(kernel.interpret(ARGS), outputs)).toBeUndefined();
  expect(
    rows.map(([code], k) => [code, outputs[names[k]]?.data ? [...outputs[names[k]].data] : outputs[names[k]]]),
  ).toEqual(rows);
}
