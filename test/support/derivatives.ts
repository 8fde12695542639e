// Functions of a matrix A, a vector v and a number s, one for each way in which a derivative is made.

export const DEFINITIONS = `
struct Affine
    scale::Float
    offset::Float
end
compose(f, g) = Affine(f.scale * g.scale, f.offset * g.scale + g.offset)
function logistic(x, r, trips)
    for _ in 1:trips
        x = r * x * (1 - 0.3x)
    end
    return x
end
function damped(column, r, trips)
    y = r
    for k in 1:trips
        y = 0.5y * y + column[k]
        y > 1.9 && break
    end
    return y
end
function root_of(x)
    y = x + 1
    while abs(y * y - x) > 1e-6
        y = 0.5 * (y + x / y)
    end
    return y
end
function thomas(d, r)
    c, m = zero(d), length(d)
    c[1], d[1] = r / 4, d[1] / 4
    for k in 2:m
        c[k] = r / (4 - r * c[k-1])
        d[k] = (d[k] - d[k-1]) * c[k]
    end
    for k in m-1:-1:1
        d[k] -= c[k] * d[k+1]
    end
    return d
end
function relaxed(T, κ, limit)
    t = 0.0
    while t < limit
        Δt = 0.1 / (1 + κ * maximum(T))
        T[2:end-1, 2:end-1] .+= Δt .* inn(T) .* (δˣₐ(δˣ(T)) .+ δʸₐ(δʸ(T)))
        t += Δt
    end
    return T .* t
end
function forced(F, r)
    u, seen = F[:, 1], zeros(size(F, 2))
    for step in 2:size(F, 2)
        for _ in 1:2
            u = r .* u .* circshift(u, 1) .+ 0.1 .* F[:, step]
        end
        if isodd(step)
            u = sqrt.(u .+ r)
        end
        seen[step] = u[1]
    end
    return u .* sum(seen)
end
function edited(X, x)
    X[1:2:end, end:-1:1] .*= x
    X[2, :] = X[3, :] .* X[2, :]
    X[end, 1] = X[1, 1]^2
    X[2:end, :] = X[1:end-1, :] .* X[2:end, :]
    return X
end
`;

/** K is an Int32 matrix of values from 1 to 5, n is 3, and A is 7 × 6. */
export const BY_GATHER = {
  "an edge that is clamped": "[sum(st3x3(A, i, j) .^ 2) for i in 1:nx, j in 1:ny]",
  "edges that wrap and mirror": "pad(A, 3; boundary = (:wrap, :mirror)) .^ 2",
  "an edge that is filled": "av4(pad(A .* s, 2; boundary = 1.5))",
  "edges by hand": "[A[i == nx ? 1 : i + 1, max(j - 2, 1)] * (j > 1 ? A[i, j-1] : s) for i in 1:nx, j in 1:ny]",
  "strides and reversals":
    "A[1:2:end, end:-1:1] .* reverse(A; dims = 1)[1:2:end, :] .+ circshift(A, (n, -1))[1:2:end, :]",
  "a coarser grid": "[A[(i + 1) ÷ 2, cld(j, 1)]^2 * v[i÷3+1] for i in 1:2nx, j in 1:ny]",
  "reshapes and transposes": "reshape(A', nx, ny) .* reshape(vec(A) .^ 2, nx, ny) .* vec(A)[3]",
  "a diagonal": "[A[j, j] * A[j, K[1, j]] for j in 1:ny]",
  broadcasts: "(A .* v .+ A[1:1, :] .* s) ./ sum(A; dims = 2)",
  "a filter of constant size": "[sum(A[i+p-1, j+q-1] * v[p+2q-2] for p in 1:2, q in 1:3) for i in 1:nx-1, j in 1:ny-2]",
  "a filter over edges and channels":
    "[sum(A[clamp(i + p, 1, nx), c] * v[p+c+1] for p in -1:1, c in 1:n) for i in 1:nx]",
  "shifts from a table": "[A[mod1(i - (0, 1, -1)[q], nx), (3, 1, 2)[q]]^2 * s for i in 1:nx, q in 1:3]",
  "matrix products": "@fma (A' * A) * (A' * v)",
  "a convolution of run-time length": "[sum(v[i+k-1] * A[k, 1] for k in 1:n) for i in 1:nx-n+1]",
  "a triangle": "[sum(v[k] * A[i, 1] for k in 1:i) + foldl(+, A[k, 2]^2 for k in i:nx) for i in 1:nx]",
  updates: "edited(A, s)",
  "a condition around whole arrays": "sum(v) > 1 ? (n > 5 ? A : A .* cumsum(A; dims = 1)) : A ./ s",
  extremes: "maximum(A; dims = 1) .* minimum(v) .+ clamp(s, 0, 1) .+ max.(A[1:1, :], 0.7)",
  "exact sums and means": "exactsum(A .^ 2) * mean(v) + norm(A) * dot(v, v)",
  "trees with any operator":
    "prod(A; dims = 1) .* reduce((a, b) -> s * a * a - b, v) .+ reduce(compose, Affine.(v, A[:, 1])).offset",
  "a tree whose length varies": "[prod(A[k, j] for k in 1:j) for j in 1:ny]",
  "scans by the tree": "accumulate((a, b) -> a * b + s, A; dims = 1) .+ cumsum(A .^ 2; dims = 2) .+ accumulate(max, v)",
  "scans from the left": "scanl((a, b) -> s * a * b + 1, A; dims = 2) .* scanl((a, b) -> a / 2 + b^2, v; init = s)",
  "a loop in a cell": "logistic.(A, s + 1, 30n)",
  "a loop in a cell that reads": "[damped(A[:, j], s, nx) + damped(v, A[1, j], j) for j in 1:ny]",
  "a while outside any cell": "v .* root_of(s)",
  "a cell that updates its own array": "[thomas(A[:, j], s)[i] for i in 1:nx, j in 1:ny]",
  "a while around whole arrays": "relaxed(A, s, 0.4)",
  "nested loops over a forcing": "forced(A, s)",
  "a gradient inside a cell":
    "[sum(abs2, gradient(W -> s * sum(W .^ 3) * W[1, 2], st3x3(A, i, j))) for i in 1:nx, j in 1:ny]",
  "a gradient of a column in each cell": "[gradient(c -> sum(cumsum(c) .^ 3) * v[j], A[:, j])[j] for j in 1:ny]",
  "a gradient through time": "gradient(F -> sum(forced(F, s) .^ 2), A)",
  "a gradient of a loop in a cell": "[gradient(r -> logistic(v[i], r, 4n), s + 1) for i in 1:nx]",
  "a pushforward": "pushforward(X -> relaxed(X, s, 0.1), A, A .^ 2)",
};

export const BY_SCATTER = {
  "indices from data": "[A[K[i, j], K[i, 1]] * (K[i, j] > 2 ? v[K[i, j]+2] : s) for i in 1:nx, j in 1:ny]",
  "rows of any length": "[sum(v[K[k, j]] * A[k, j] for k in 1:K[1, j]) for j in 1:ny]",
  "a wide window": "[sum(window(A, (9, 5), i, j; boundary = :mirror) .^ 2) for i in 1:nx, j in 1:ny]",
  "a stride given at run time": "v[1:n:end] .^ 2",
  "a gradient of a scatter": "gradient(u -> sum(u[K[i, 1]]^3 * A[i, 1] for i in 1:nx), v)",
};

export const RULES = {
  arithmetic:
    "@. A / v - rem(5A, s) + fma(A, v, s)^-2 + abs(A - 0.7) + copysign(A, -v) + sqrt(A) + ldexp(A, n) + A^n + mod(-A, s)",
  exponentials: "@. exp(A) + exp2(s * A) + expm1(-A) + tanh(A - v) + A^v + 2^A + cbrt(-A) + hypot(A, v)",
  logarithms: "@. log(A) + log2(A * v) + log10(A + s) + log1p(A)",
  angles: "@. sin(A) * cos(v) + tan(A) + sinpi(A) * cospi(s) + atan(A) + atan(A, -v)",
};

/** A kernel that takes both derivatives of `code`. */
export const kernelFor = (code) => `${DEFINITIONS}
@kernel function k(A::Float[nx, ny], v::Float[nx], s::Float, K::Int32[nx, ny], n::Int32)
    f((A, v, s)) = ${code}
    y = f((A, v, s))
    Ā, v̄, s̄ = pullback(f, (A, v, s), 1 .- y ./ 3)
    ẏ = pushforward(f, (A, v, s), (A .- 1, 2 .- v, 0.5))
    return Ā, v̄, s̄, ẏ
end`;
