import { expect, test } from "vitest";
import { compile, renderDiagnostic } from "../../src/index.js";

const kernel = (body) => `@kernel function k(A::Float[nx, ny], n::Int32)\n    ${body}\n    return B\nend\n`;

const BROKEN = [
  kernel("r̄ = ∇Hˣ = A; B = r̄ .+ ∇Hˣ .+ av5(A)"),
  kernel("B = sqrt(A)"),
  kernel("B = A + 1"),
  kernel("B = abs2(A)"),
  kernel("B = δˣₐ(A) .+ δʸₐ(A)"),
  kernel("B = δᶻₐ(A)"),
  kernel("B = A[1, 2, 3][4, 5]"),
  kernel("B = f32.(A)"),
  kernel("B = A²"),
  kernel("B = Int32.(A)"),
  kernel("B = n + UInt32(1)"),
  kernel("B = n + 0xffffffff"),
  kernel("B = A[n / 2, 1]"),
  kernel("B = A .> 0 ? 1 : 2"),
  kernel("B = A .+ Float64.(A)"),
  kernel("B = A; B[1, 1] = Float16(1)"),
  kernel("B = reinterpret(UInt32, Float64(n))"),
  kernel("B = [A[1:i, 1][1] for i in 1:nx]"),
  kernel("B = [A[:, j] for j in 1:ny]"),
  kernel("B = pad(A, 1; boundary = :reflect)"),
  kernel("B = pad(A, 1; boundry = :wrap)"),
  kernel("B = window(A, n, 1, 1)"),
  kernel("B = A; B[1, :] = 0"),
  kernel("B = [1, 2][3]"),
  kernel("B = 10^-3"),
  kernel("if n > 0; B = A; end"),
  kernel("for k in 1:n; B = A; end"),
  kernel("B = n; for k in 1:n; B /= 2; end"),
  kernel("B = A; for k in 1:n; B = δˣₐ(B); end"),
  kernel("s = 0; B = [(s += i) for i in 1:n]"),
  kernel("sum = sum(A); B = A"),
  kernel("B = [A[i -1, 1] for i in 2:nx]"),
  kernel("B = [i for i in 1:n if i > 2]"),
  kernel("B = 2.*A"),
  kernel("B = A ** 2"),
  kernel("B = A × 2"),
  kernel("B = A\u200B"),
  kernel("B = A\n        .* 2"),
  kernel("B = sqrt.(A .+ 1\n    C = A .+ * 2"),
  kernel("B = n > 0 ? 1:2"),
  kernel("try\n    end"),
  kernel("@fastmath B = A"),
  kernel("using Plots; B = A"),
  kernel("B = inv(A)"),
  kernel("B = median(A)"),
  kernel("B = A[A .> 0]"),
  kernel("K = [1, n]; B = A; B[K] .+= 1"),
  kernel("row = @view A[1, :]; A[1, 1] = 0; B = A .+ row[1]"),
  kernel("fill!(2A, 0); B = A"),
  kernel("B = (; A, n).m"),
  `@inplace add!(X, Y) = (X .+= Y)\n${kernel("add!(A, A); B = A")}`,
  `f(x::Int32, y) = 1\nf(x, y::Int32) = 2\n${kernel("B = f(n, n)")}`,
  `f(x::Int32) = 1\nf(x::Bool) = 2\n${kernel("B = f(A)")}`,
  `Base.:+(a::Int32, b::Int32) = 1\n${kernel("B = n + n")}`,
  `@kwdef struct P\n    dx::Float\nend\n${kernel("B = P().dx")}`,
  "struct P\n    field\nend\n@kernel k(p::P) = p.field",
  kernel("if n > 0\n        B = A"),
  `function clear(X)\n    X[1, 1] = 0\n    return 1\nend\n${kernel("B = clear(A)")}`,
  `function clear(X)\n    X[1, 1] = 0\n    return X\nend\n${kernel("clear(A); B = A")}`,
  `f(x) = x\nf(y) = y\n${kernel("B = A")}`,
  `f(x) = g(x, 1)\ng(x) = x\n${kernel("B = f(A)")}`,
  `const a = b\nconst b = a\n${kernel("B = a")}`,
  `include("missing.stc")\n${kernel("B = A")}`,
  `x = 1\n${kernel("B = A")}`,
  "@kernel function k(A::f32[nx])\n    return A\nend",
  "@kernel function k(A::Float[2nx], dt)\n    return A\nend",
  "@kernel function k(A::Float[2nx])\n    return A\nend",
  "@kernel function k(A::Float[nx])\n    return 2A, 3A\nend",
  "f(x) = x",
];

test("error messages", async () => {
  const reports = [];
  for (const source of BROKEN) {
    const { diagnostics, files } = await compile(source, { path: "file.stc" });
    expect([diagnostics.length > 0, files], source).toEqual([true, {}]);
    reports.push(diagnostics.map(renderDiagnostic).join("\n"));
  }
  await expect(`${reports.join("\n\n")}\n`).toMatchFileSnapshot("../snapshots/errors.txt");
});

test.each([
  ["a long file", `# ${"x".repeat(1_000_001)}`],
  ["deep brackets", kernel(`B = ${"(".repeat(5000)}A${")".repeat(5000)}`)],
  ["many signs", kernel(`B = ${"- ".repeat(5000)}A`)],
  ["many powers", kernel(`B = n${"^n".repeat(5000)}`)],
  ["many suffixes", kernel(`B = A${"'".repeat(5000)}`)],
  ["endless recursion", `f(x) = f(x + 1)\n${kernel("B = f(n)")}`],
  ["branching recursion", `f(k) = k == 0 ? 1 : f(k - 1) + f(k - 1)\n${kernel("B = f(60)")}`],
  ["a doubling tuple", `f(t, k) = k == 0 ? t : f((t, t), k - 1)\n${kernel("B = [f(n, 60) for i in 1:n]")}`],
  ["a doubling graph", `f(x, k) = k == 0 ? x : f(x * 1.5, k - 1) + f(x + k, k - 1)\n${kernel("B = f.(A, 14)")}`],
  ["a huge integer", kernel("B = 9^9^9")],
  ["a huge shift", kernel("B = 1 << 10^12")],
  [
    "an endless constant",
    `function f(x)\n while x > 0\n x += 0\n end\n return x\nend\nconst c = f(1)\n${kernel("B = c")}`,
  ],
])("%s is past a limit", async (_, source) => {
  expect((await compile(source)).diagnostics.map(({ code }) => code)).toEqual(["limit"]);
});

test.each([
  ["a sum of 2000 terms", kernel(`B = A${" .+ 0.5 .* A".repeat(2000)}`)],
  [
    "recursion 150 deep",
    `function f(x, k)\n if k == 0\n return x\n end\n return f(x, k - 1) + 1\nend\n${kernel("B = f.(A, 150)")}`,
  ],
  ["brackets 90 deep", kernel(`B = ${"(1 .+ ".repeat(90)}A${")".repeat(90)}`)],
  ["a window of radius 50", kernel("B = [sum(window(A, 50, i, j)) for i in 1:nx, j in 1:ny]")],
])("%s is within the limits", async (_, source) => {
  expect((await compile(source)).diagnostics).toEqual([]);
});
