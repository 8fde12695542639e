// Programs that compile, and do something other than what their author is likely to expect.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/index.js";

const DEFINITIONS = `
function step!(A, B)
    A .= A .+ B
    return sum(A)
end
function both!(A, B)
    A[1] = B[1]
    return A, sum(A)
end
function copied!(A)
    A = copy(A)
    A[1] = 0
    return sum(A)
end
function twice!(A, B)
    A, _ = both!(A, B)
    return 0
end
outer!(A, B) = step!(A, B)
function quiet(A)
    A[1] = 0
    return sum(A)
end
`;

/** Each warning as `code: message`, without places. */
async function warningsOf(body, head = "") {
  const source = `${head}${DEFINITIONS}@kernel function k(U::Float[n], V::Float[n], x::Float)\n${body}\nreturn y\nend`;
  const { diagnostics, warnings, files } = await compile(source);
  expect(diagnostics).toEqual([]);
  expect(Object.keys(files)).not.toEqual([]);
  return warnings.map(({ code, message }) => `${code}: ${message.replace(/ at \S+/, "")}`);
}

describe("an update that the caller does not see", () => {
  test.each([
    ["err = step!(U, V)\ny = U .* err", "step!"],
    ["y = 0.0\nfor _ in 1:n\ny = step!(U, V)\nend", "step!"],
    ["y = 0.0\nwhile step!(U, V) < y\ny -= 1\nend", "step!"],
    ["y = step!(U, V) + U[1]", "step!"],
    ["y = outer!(U, V) + U[1]", "outer!"],
    ["err = step!(U, V)\nif x > 0\nU = V\nend\ny = U .* err", "step!"],
  ])("%j is warned of", async (body, name) =>
    expect(await warningsOf(body)).toEqual([
      `update: \`${name}\` updates its own copy of \`U\`, so the read sees the old values`,
    ]),
  );

  test.each([
    "y = step!(U, V)",
    "y = step!(U, V) .* V",
    "y = U[1] + step!(U, V) * length(U)",
    "err = step!(U, V)\nU = V\ny = U .* err",
    "U, err = both!(U, V)\ny = U .* err",
    "y = copied!(U) + U[1]",
    "y = quiet(U) + U[1]",
    "y = x > 0 ? step!(U, V) : U[1]",
  ])("%j is not", async (body) => expect(await warningsOf(body)).toEqual([]));
});

describe("a constant that rounds to zero or infinity", () => {
  test.each([
    ["y = x * 2.5e-24^2", "the constant 6.25e-48 rounds to 0 in Float32"],
    ["y = -1e39", "the constant -1e+39 rounds to -Inf in Float32"],
    ["y = U .+ 2^200", "the constant 1.60694e+60 rounds to Inf in Float32"],
    ["y = [1e-40, x]", "the constant 1e-40 rounds to 0 in Float32"],
    ["y = Float16(x) * 1e5", "the constant 100000 rounds to Inf in Float16"],
    ["y = x * 1f-30^2", "this constant rounds to 0 in Float32"],
    ["y = abs2(1f30)", "this constant rounds to Inf in Float32"],
    ["y = Float16(1f-10)", "this constant rounds to 0 in Float16"],
    ["y = 3f38 + 3f38", "this constant rounds to Inf in Float32"],
    ["y = x * exp(-1000)", "this constant rounds to 0 in Float64"],
    ["y = norm(1e-50u for u in U)", "the constant 1e-50 rounds to 0 in Float32"],
    ["y = x + 1f-50", "this constant rounds to 0 in Float32"],
    ["y = x + 1e-400", "this constant rounds to 0 in Float64"],
    ["y = x\nfor _ in (U, (V, V))\ny += 1e-50\nend", "the constant 1e-50 rounds to 0 in Float32"],
  ])("%j is warned of, once", async (body, message) => expect(await warningsOf(body)).toEqual([`range: ${message}`]));

  test.each([
    "y = x * (2.5e-24^2 * 1e40)",
    "y = x * 0.0 + 0f0 + 0e-400 + 0x0p-3 + Inf + 1 / 0 + (1f0 - 1f0) + log(1f0) + 0f0 * 1f30",
    "y = norm(U) + mean(U) + norm((1f-30, 1f30)) + eps(1f-37) + exp(x) + rand(Float; seed = n)",
  ])("%j is not", async (body) => expect(await warningsOf(body)).toEqual([]));

  test("depends on the working precision", async () =>
    expect(await warningsOf("y = x * 2.5e-24^2", "const Float = Float64\n")).toEqual([]));
});
