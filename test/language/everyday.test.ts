// The Julia that solvers are first drafted in: records, methods, updates in place, masks, sorting and small algebra.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/index.js";
import { compiled, everywhere, floats, inTurn } from "../support/harness.js";
import { ARGS, expectValues, programWith } from "../support/values.js";

const DEFINITIONS = `
using LinearAlgebra, Statistics
abstract type Wall end
struct Open <: Wall end
struct Fixed{T} <: Wall
    value::T
end
ghost(::Wall, a) = a
ghost(wall::Fixed, a) = 2wall.value - a
kind(::Integer) = 1
kind(::AbstractFloat) = 2
kind(::AbstractVector) = 3
kind(::Matrix{T}) where {T<:Real} = 4
kind(x) = 5
Base.@kwdef struct Grid
    dx::Float = 0.5
    area = dx^2
end
struct State{T}
    P::T
    steps::Int
end
struct Money
    cents::Int
end
Base.:+(a::Money, b::Money) = Money(a.cents + b.cents)
Base.:*(k::Integer, a::Money) = Money(k * a.cents)
Base.:-(a::Money) = Money(-a.cents)
@inplace function shift!(X, by)
    X .+= by
    return nothing
end
@inplace function advance!(s)
    s.P[2:end] .= 0
    shift!(s.P, 1)
end
@inplace function drain!(X, limit)
    for k in eachindex(X)
        X[k] > limit && return k
        X[k] = 0
    end
    return 0
end
clipped(y) = y
@adjoint clipped(y) = (y, ȳ -> (clamp.(ȳ, -1, 1),))
halved(y) = (while y > 1; y /= 2; end; y)
`;

const GROUPS = {
  syntax: [
    ["@inbounds @simd for k in eachindex(v)\n v[k] *= 2\n end; v", [2, 4, 6, 8, 10]],
    ["y = 1; z = let y = y + n, w = 2y\n w\n end; z + y", 9],
    ["v |> sum |> y -> y / 2", 7.5],
    ["@. v - $sum(v)", [-14, -13, -12, -11, -10]],
    ["[u & ~0xff, u | -1, u ⊻ -2]", [0xffffff00, 0xffffffff, 0]],
    ["f(y = nothing) = y === nothing ? 1 : y; f() + f(n)", 4],
    ["w = @view v[2:3]; sum(w)", 5],
    ["f(y)::Float = y; f(n) / 2", 1.5],
  ],
  "records and methods": [
    ["[ghost(Open(), x), ghost(Fixed(n), x)]", [2.5, 3.5]],
    ["[kind(2), kind(2.0), kind(x), kind(v), kind(A), kind((1, 2))]", [1, 2, 2, 3, 4, 5]],
    ["[Grid().area, Grid(dx = x).area, Grid(; area = 1).dx]", [0.25, 6.25, 0.5]],
    ["p = (; x, at = n, w = v); (; w, at) = p; w[at] + p.x + p[2]", 8.5],
    ["s = State(v, n); s.P[2:end] .= x; s.P .+ v", [2, 4.5, 5.5, 6.5, 7.5]],
    ["s = State(v, 0); for _ in 1:n\n s = State(2s.P, s.steps + 1)\n end; s.P .+ s.steps", [11, 19, 27, 35, 43]],
    ["(sum(k * Money(k) for k in 1:n) + -Money(4)).cents", 10],
  ],
  "updates in place": [
    ["shift!(v, x); v", [3.5, 4.5, 5.5, 6.5, 7.5]],
    ["s = State(v, 0); for _ in 1:n\n advance!(s)\n end; s.P", [4, 1, 1, 1, 1]],
    ["k = drain!(v, x); v .* k", [0, 0, 9, 12, 15]],
    ["w = similar(v); n > 2 && copy!(w, v); fill!(v, 1); w + v", [2, 3, 4, 5, 6]],
    ["[(w = [1.0, k]; shift!(w, k); sum(w)) for k in 1:n]", [4, 7, 10]],
  ],
  making: [
    ["collect(range(0, 1; length = m))", [0, 0.25, 0.5, 0.75, 1]],
    ["LinRange(x, 0.5, n) .+ (0:0.5:1)", [2.5, 2, 1.5]],
    ["[v[1:2]; x; K]", [1, 2, 2.5, 3, 1, 2]],
    ["hcat(A, K)[:, 3] + vcat(A, A)[4:6, 2] + cat(A, 2A; dims = 3)[:, 1, 2]", [9, 10, 14]],
    ["repeat(K, 2) + repeat(K; inner = 2)", [6, 4, 3, 4, 3, 4]],
  ],
  "running over": [
    ["s = 0; for (k, (a, b)) in enumerate(zip(v, reverse(v)))\n s += k * a * b\n end; s", 105],
    ["[first(v), last(A), only(v[n:n]), v[mod(n + 4, 1:m)]]", [1, 6, 3, 2]],
    ["sum(k .* v for k in 1:n) + foldl(-, (v .+ k for k in 1:2))", [5, 11, 17, 23, 29]],
    ["[sum(A[2*(i-1)+1:2*i]) for i in 1:n]", [3, 7, 11]],
  ],
  combining: [
    ["[extrema(v)..., argmax(-v), argmin(-v), findmax(abs.(v .- 3))...]", [1, 5, 1, 5, 2, 1]],
    ["at = argmax(A .* (A .< 6)); [at..., A[at]]", [2, 2, 5]],
    ["argmax([1, x * NaN, 3, x * NaN])", 2],
    ["[cumprod(v)[end], var(v), std([1, 3, 5]), norm(-v, 1), norm(v, Inf)]", [120, 2.5, 2, 15, 5]],
    ["sortperm(abs.(v .- 3))", [3, 2, 4, 1, 5]],
    ["sortperm(abs.(v .- 3); rev = true)", [1, 5, 2, 4, 3]],
    ["sort([x * NaN, 0, -0.0, -x])", [-2.5, -0, 0, NaN]],
    ["[sort(vec(window(A, 1, i, 1)))[5] for i in 1:nx]", [2, 3, 3]],
  ],
  "masks and indices": [
    ["A[A .> x] .= 0; vec(A)", [1, 2, 0, 0, 0, 0]],
    [
      "[sum(v[v .> x]), mean(v[v .< x]), maximum(y for y in v if y < 4), sum(v[v .> 9]), length(v[v .> 1])]",
      [12, 1.5, 3, 0, 4],
    ],
    // The tree is (1 − (3 − 4)) − 5, in which 1 passes up alone.
    ["reduce(-, v[v .!= 2])", -3],
    ["sum(-0.0y for y in v if y > x)", -0],
    ["v[K] + A[K, 2]", [9, 5, 7]],
    ["v[[2, n, 2]] = [7, 8, 9]; v", [1, 9, 8, 4, 5]],
    ["scatter(+, v, [1, n, 1], [10, 20, 30])", [41, 2, 23, 4, 5]],
    ["scatter(-, v, fill(2, m - 1), v[1:4])", [1, 2, 3, 4, 5]],
    ["vec(scatter(max, A, [(k, 1) for k in K], x))", [2.5, 2.5, 3, 4, 5, 6]],
  ],
  algebra: [
    ["M = [0 2; n 1]; [det(M), tr(M), (M \\ [4, 5])...]", [-6, 1, 1, 2]],
    ["vec(inv([2 0; n 4]))", [0.5, -0.375, 0, 0.25]],
    ["cross([1, 0, x], [0, n, 0])", [-7.5, 0, 3]],
    ["[muladd(1 + x / 2^20, 1 - x / 2^20, -1) * 2^40, sind(10n), sincos(x - x)...]", [-6.25, 0.5, 0, 1]],
  ],
  derivatives: [
    ["a, b = gradient((w, y) -> y * sum(abs2, w), v, x); [a[2], b]", [10, 55]],
    ["(; val, grad) = withgradient(w -> sum(abs2, w), v); grad .+ val", [57, 59, 61, 63, 65]],
    ["s = gradient(s -> s.steps * sum(s.P), State(v, n)); s.P .+ s.steps", [3, 3, 3, 3, 3]],
    ["gradient(w -> sum(w .* ignore_derivatives(w)), v)", [1, 2, 3, 4, 5]],
    ["[gradient(y -> 5clipped(y), x), pushforward(y -> 5clipped(y), x, 1)]", [1, 5]],
    ["gradient(w -> sum(halved.(w)), v)", [1, 0.5, 0.25, 0.25, 0.125]],
    ["gradient(w -> (B = zeros(m); B[[2, n, 2]] = w[1:3]; dot(B, v)), v)", [0, 3, 2, 0, 0]],
    ["round(gradient(p -> fixedpoint((y, p) -> y / 2 + p^2, 0.0, p; tol = 1e-6, maxiter = 99), x))", 10],
    // The ends are only copied, so they come from the first guess, and so do their derivatives.
    [
      `relax(w, f) = (w[2:end-1] .= (w[1:end-2] .+ w[3:end]) ./ 2 .+ f; w)
      ends, source = gradient((w, f) -> sum(fixedpoint(relax, w, f; tol = 1e-6, maxiter = 999)), v, x)
      round.(100 .* [ends; source])`,
      [250, 0, 0, 0, 250, 1000],
    ],
  ],
};

test.each(Object.entries(GROUPS).map((group, k) => [...group, k]))("%s", (_, rows, k) =>
  expectValues(DEFINITIONS, rows, inTurn(k)),
);

test("normal numbers have the right moments, and keep their bits", async () => {
  const kernel = await compiled(`@kernel function k(n::Int32)
    z = randn(Float, n; seed = 7)
    moments, firsts = [mean(z), var(z), mean(z .^ 4)], z[1:2]
    return moments, firsts
  end`);
  const { moments, firsts } = await everywhere(kernel, { n: 100_000 }, inTurn(1));
  [0, 1, 3].forEach((wanted, k) => expect(Math.abs(moments.data[k] - wanted)).toBeLessThan(0.02 * (1 + wanted)));
  expect([...firsts.data]).toMatchInlineSnapshot(`
    [
      1.8738797903060913,
      0.48231616616249084,
    ]
  `);
});

describe("a record as a parameter", () => {
  const source = `@kwdef struct Physics
      κ::Float = 2
      P::Float[nx]
  end
  @kernel function k(p::Physics, scale::Float = 1)
      return (; Q = p.κ .* p.P .* scale, count = nx)
  end`;

  test("is a nested object, with its defaults", async () => {
    const kernel = await compiled(source);
    expect(kernel.cpu({ p: { P: floats([1, 2]) } })).toEqual({ Q: floats([2, 4]), count: 2 });
    expect(kernel.cpu({ p: { κ: 3, P: floats([1]) }, scale: 2 }).Q).toEqual(floats([6]));
    expect(kernel.cpu({ p: {} }).error).toContain("p.P");
    expect(kernel.cpu({ p: { P: floats([1]), k: 3 } }).error).toContain("p.k");
  });
});

test("a lone expression is named after the kernel", async () =>
  expect((await compiled("@kernel twice(x::Float) = 2x")).cpu({ x: 2 })).toEqual({ twice: 4 }));

test.each([
  ['n > 2 && error("n is $n and x is $(2x)"); y = 1', "n is 3 and x is 5"],
  ['@assert all(v .< 5) "the largest is $(maximum(v))"; y = 1', "the largest is 5"],
  ["y = fixedpoint((w, p) -> w .+ p, v, x; tol = 1e-3, maxiter = n)", "has not converged after 3 iterations"],
  ["y = [1 2; 2 n+1] \\ [1, 1]", "singular"],
  ["y = maximum(v[v .> 9])", "no elements"],
])("%s fails", async (body, text) => {
  const kernel = await compiled(programWith("", `${body}\nreturn y`));
  expect(kernel.cpu(ARGS).error).toContain(text);
});

test.each(["sqrtt", "eigen", "fft", "median", "findall", "push!", "gamma", "rand!", "kron", "sec"])(
  "the hint for %s leads to no other computation",
  async (name) => {
    const [{ message, help = "" }] = (await compile(programWith("", `y = ${name}(v)\nreturn y`))).diagnostics;
    if (name === "sqrtt") expect(help).toContain("`sqrt`");
    else expect([message.includes("Julia"), help.includes("did you mean")]).toEqual([true, false]);
  },
);
