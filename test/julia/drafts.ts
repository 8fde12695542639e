// Seeded programs in everyday Julia: records, methods, `step!`, masks, index arrays, sorting, small algebra and steady
// states. Each runs as it stands in Julia, after scripts/julia-drafts.jl has defined stencilc's own few names.
import { chooser } from "../support/solvers.js";

/** The length of the vectors in each call. */
export const LENGTHS = [5, 12];

const PREAMBLE = `using LinearAlgebra, Statistics
abstract type Law end
Base.@kwdef struct Linear{T} <: Law
    slope::T
    offset::T = 0.25slope
end
struct Saturating <: Law
    limit
end
response(law::Linear, x::Real) = muladd(law.slope, x, law.offset)
response(law::Saturating, x::Real) = law.limit * tanh(x)
response(law::Law, v::AbstractVector{T}) where {T<:AbstractFloat} = [response(law, x) for x in v]
struct Phasor
    re::Float
    im::Float
end
Base.:+(a::Phasor, b::Phasor) = Phasor(a.re + b.re, a.im + b.im)
Base.:*(a::Phasor, b::Phasor) = Phasor(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
@inplace function relax!(a, b, c)
    @views a[2:end-1] .+= c .* (b[1:end-2] .- b[3:end])
    b[1] = a[2]
    return nothing
end
function root(a)
    y = a
    while abs(y * y - a) > 8eps(Float) * a
        y = (y + a / y) / 2
    end
    return y
end
cubed(x) = x^3
@adjoint cubed(x) = (cubed(x), ȳ -> (3x^2 * ȳ,))`;

const FUNCTIONS = [
  "asin(@ / 2)",
  "acos(@ / 2)",
  "sinh(@)",
  "cosh(@)",
  "asinh(@)",
  "acosh(2 + @)",
  "atanh(@ / 2)",
  "erf(@)",
  "erfc(@)",
  "sind(50 * @)",
  "cosd(50 * @)",
  "tand(40 * @)",
  "prod(sincos(@))",
  "deg2rad(40 * @)",
  "rad2deg(@) / 60",
  "root(2 + @)",
  "cubed(@)",
];

function statementFor(pick) {
  const [a, b] = pick(["u", "w"], ["w", "u"]);
  const law = pick("Linear(slope = c)", "Linear(c, 0.5c)", "Saturating(c)");
  const matrix = `[4+${a}[i] c 1; ${b}[i] 0.5 -3; 1 5 ${a}[1]]`;
  const number = pick(
    `sum(${a}[${b} .> 0])`,
    `sum(x^2 for x in ${a} if x < 0.2; init = 0.0)`,
    `${pick("maximum", "minimum", "mean", "prod")}(${a}[K .> 1])`,
    `${pick("first", "last")}(extrema(${a}))`,
    `${b}[${pick("argmax", "argmin")}(${a})]`,
    `${pick("findmax", "findmin")}(${a})[1]`,
    `(${a} .* ${b}')[argmax(${a} .+ 2 .* ${b}')]`,
    `${pick("var", "std")}(${a})`,
    `norm(${a}, ${pick("1", "3", "Inf")})`,
    `sum(k * x for (k, x) in enumerate(${a})) / n`,
    `sum(x * y for (x, y) in zip(${a}, ${b}))`,
    `${pick("sum", "prod")}(Phasor(${a}[k], 1 + 0.1 * ${b}[k]) for k in eachindex(${a})).im`,
    `(${a} |> sum |> sin)`,
    `only(${a}[3:3])`,
  );
  const vector = pick(
    `${a}[K]`,
    `[${pick(...FUNCTIONS).replaceAll("@", "tanh(x)")} for x in ${a}]`,
    `[${pick(...FUNCTIONS).replaceAll("@", "sin(x)")} for x in ${a}]`,
    `response(${law}, ${a})`,
    `sort(${a}${pick("", "; rev = true", "; by = abs")})`,
    `${b}[sortperm(${a})]`,
    `cumprod(cos.(${a}))`,
    `scatter(${pick("+", "+", "max", "*")}, ${a}, K, ${b})`,
    pick(`vcat(${a}[2:end], c)`, `[c; ${a}[1:end-1]]`, `repeat(${a}, 2)[3:n+2]`, `hcat(${a}, ${b})[:, 2]`),
    `${pick("range(0, c; length = n)", "collect(LinRange(c, 1, n))")} .* ${a}`,
    `sum(circshift(${a}, k) ./ k for k in 1:${pick("3", "n")})`,
    `[${a}[mod(i + 2, 1:n)] for i in eachindex(${a})]`,
    `[sum(vcat(${a}, ${b})[2*(i-1)+1:2*i]) for i in 1:n]`,
    `[${pick(`det(${matrix}) / 50`, `tr(inv(${matrix}))`, `(${matrix} \\ [1, c, ${b}[i]])[2]`)} for i in 1:n]`,
    `[cross([${a}[i], c, 1], [1, ${b}[i], 2])[${pick(1, 2, 3)}] for i in 1:n]`,
    `fixedpoint((x, p) -> p.c .* sin.(circshift(x, 1)) .+ p.f, zero(${a}), (c = 0.4tanh(c), f = ${a}); tol = 64eps(Float), maxiter = 200)`,
    `let (; left, right) = (left = ${a}, right = ${b})\n@. left * right + $reverse(left)\nend`,
  );
  return pick(
    `c = 0.3 + 0.5sin(${number})`,
    `${b} = 0.5 .* ${b} .+ sin.(${vector})`,
    `${b} = 0.5 .* ${b} .+ sin.(${vector})`,
    pick(
      `relax!(${a}, ${b}, c)`,
      `for _ in 1:n\nrelax!(${a}, ${b}, 0.1c)\nend`,
      `${a}[K] = ${b} .* c`,
      `${a}[${b} .> 0] .*= c`,
      `@inbounds for p in eachindex(K)\n${a}[K[p]] += c * ${b}[p]\nend`,
      `state = (; u, w)\nstate.u[2:end] .-= c .* state.w[1:end-1]\nu, w = state.u, state.w`,
      `spare = similar(${a})\ncopy!(spare, ${a})\nfill!(${a}, c)\n${a} .*= spare`,
    ),
  );
}

/** The kernel gives a number, and its derivative along one direction in reverse and in forward mode. */
export function randomDraft(seed) {
  const pick = chooser(seed);
  return `${PREAMBLE}
function model(p, n)
u, w, c = copy(p.field), [cos(2.3k + 1) for k in 1:n], p.scale
K = [mod1(k * k + 1, n) for k in 1:n]
w .+= 0.3 .* u
${Array.from({ length: 3 }, () => statementFor(pick)).join("\n")}
return c + sum(sin(k) * u[k] + cos(k) * w[k] for k in 1:n)
end
@kernel function draft(n::Int32)
p = (field = [sin(1.7k * k) for k in 1:n], scale = 0.6)
along = (field = [cos(0.9k) for k in 1:n], scale = 0.5)
(; val, grad) = withgradient(p -> model(p, n), p)
backward = dot(grad.field, along.field) + grad.scale * along.scale
forward = pushforward(p -> model(p, n), p, along)
return val, backward, forward
end`;
}
