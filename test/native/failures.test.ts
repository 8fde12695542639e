// A failure's message is the same on every back end, with the index, the cell and the step.
import { expect, test } from "vitest";
import { compiled, floats, ints, STACKS } from "../support/harness.js";
import { native } from "../support/native.js";

const ARGS = { v: floats([1, 2, 3, 4]), K: ints([1, 2, 1, 3, 1, 2], [3, 2]), steps: 5 };

test.each(
  [
    [
      "y = zeros(3, 2)\nfor t in 1:steps\ny .+= [v[K[i, j] + t - 1] for i in 1:a, j in 1:b]\nend",
      /index 5 is out of range.* 1 to 4 \(cell \[1, 2\], step 3 of the loop at line 3\)/,
    ],
    ["y = v\nfor p in 1:a\ny[2K[p, 2]] += 1\nend", /index 6 is out of range.*step 1 of the loop at line 3/],
    ["y = v[steps]", /index 5 is out of range/],
    ['y = [v[k] < 4 ? 1 : error("cell $k holds $(v[k] / 8)") for k in 1:n]', /cell 4 holds 0\.5/],
  ].map((row, k) => [...row, k]),
)("%j", async (body, message, k) => {
  const source = `@kernel function k(v::Float[n], K::Int32[a, b], steps::Int32)\n${body}\nreturn y\nend`;
  const [kernel, program] = await Promise.all([compiled(source), native(source)]);
  const { error } = kernel.cpu(ARGS);
  expect(error).toMatch(message);
  expect(await kernel.gpu(STACKS[k % STACKS.length], ARGS)).toEqual({ error });
  expect(await program.run(ARGS, { threads: 2 })).toEqual({ error });
});
