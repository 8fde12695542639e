// Small programs and the values that the language gives them, on the reference, the interpreter and a GPU.
import { describe, expect, test } from "vitest";
import { compiled, everywhere, mismatch, STACKS } from "../support/harness.js";
import { ARGS, expectValues, programWith } from "../support/values.js";

const f = Math.fround;

const DEFINITIONS = `
struct Point
    x::Float
    at::Tuple{Int32, Int32}
end
const weights = [1, 2, 1] / 4
const p, q = 2, 0.1
fact(k) = k == 0 ? 1 : k * fact(k - 1)
area(w, h = w; scale = 1) = w * h * scale
count_args(xs...) = length(xs)
function triangle(k)
    total = 0
    for i in 1:k
        total += i
    end
    return total
end
function thomas(d)
    c, m = zero(d), length(d)
    c[1], d[1] = 0.5, d[1] / 2
    for k in 2:m
        c[k] = 1 / (2 - c[k-1])
        d[k] = (d[k] - d[k-1]) * c[k]
    end
    for k in m-1:-1:1
        d[k] -= c[k] * d[k+1]
    end
    return d
end
function first_above(X, limit)
    for j in axes(X, 2), i in axes(X, 1)
        X[i, j] > limit && return (i, j)
    end
    return (0, 0)
end
function doubled_until(X, limit)
    while true
        X = 2X
        sum(X) > limit && return X
    end
    return X
end
`;

const program = (body) => programWith(DEFINITIONS, body);

const GROUPS = {
  "untyped numbers": [
    ["0.1 * 9", f(0.1 * 9)],
    ["0.1f0 * 9", f(f(0.1) * 9)],
    ["(p > 1 ? 0.1 : 0.2) * 9", f(0.1 * 9)],
    ["(n > 1 ? 0.1 : 0.2) * 9", f(f(0.1) * 9)],
    ["(n > 1 ? q : q) * 9", f(f(0.1) * 9)],
    ["[(i > 0 ? 0.1 : 0.2) * 9 for i in 1:1]", [f(f(0.1) * 9)]],
    ["2^70 ÷ 2^68 + fact(20) % 11", 4],
    ["x * 0 + (2^60 + 2^36 + 1)", 2 ** 60 + 2 ** 37],
    ["1.00000005960464477539062500000001f0", 1 + 2 ** -23],
    ["fma(0.1, 10, -1) * 2^54", 1],
    ["10.0 / n", f(10 / 3)],
    ["[1.1^k for k in (n, -n, 900, 1000n)]", [f(1.1 * 1.1 * 1.1), f(1 / (1.1 * 1.1 * 1.1)), f(1.1 ** 900), Infinity]],
    ["zeros(triangle(2)) .+ weights[2]", [0.5, 0.5, 0.5]],
  ],
  integers: [
    ["[-7 ÷ n, -7 % n, fld(-7, n), mod(-7, n), mod1(6, n), cld(7, n), cld(-7, n)]", [-2, -1, -3, 2, 3, 3, -2]],
    ["typemin(Int32) ÷ (2 - n)", -(2 ** 31)],
    ["[n << 31, n << 32, -n >> 40, -n >>> 30, n << -1, n >> -2]", [-(2 ** 31), 0, -1, 3, 1, 12]],
    ["[u + 3, u ÷ 2, u >> n, ~u, u * u]", [1, 0x7fffffff, 0x1fffffff, 1, 4]],
    ["[Int32(u), n^n, 2^n, true + true, abs(-n), sign(-n)]", [-2, 27, 8, 2, 3, -1]],
    ["[floor(Int32, -x), round(Int32, x), trunc(Int32, x * 1e30), ceil(Int32, x * NaN)]", [-3, 2, 2 ** 31 - 1, 0]],
    ["[isodd(n), iseven(x), 1 < n <= 3, n isa Int32, isconstant(n), isconstant(size(K))]", [1, 0, 1, 1, 0, 1]],
  ],
  floats: [
    ["[-x % 2, mod(-x, 2), fld(-x, 2), cld(x, 2), x ÷ 2, mod1(x, 2.5)]", [-0.5, 1.5, -2, 2, 1, 2.5]],
    ["[false * -x, (n < 0) * (x * NaN), min(0 * x, -0.0), copysign(x, -0.0)]", [-0, 0, -0, -2.5]],
    ["[eps(x), ldexp(x, n), exponent(x), floatmin(Float) / x, x^-n]", [2 ** -22, 20, 1, 0, f(1 / 15.625)]],
    ["reinterpret(UInt32, -(x * NaN))", 0x7fc00000],
    ["reinterpret(Float32, UInt32(n))", 0],
  ],
  "the order of evaluation": [
    ["v[1] = v[end] = 0; v", [0, 2, 3, 4, 0]],
    ["A[1, :] .= A[:, 1] .= 0; vec(A)", [0, 0, 0, 0, 5, 6]],
    ["v[1] += (v[2] = 10); v", [11, 10, 3, 4, 5]],
    ["i = 1; v[i] = (i += 1; 9); v", [1, 9, 3, 4, 5]],
    ["v[(v[2] = 7; 1)] = 0; v", [0, 7, 3, 4, 5]],
    ["a = 0; n < 1 < (a = 5); a", 0],
    ["a = 1; (a *= 2) < (a += 3) < 9; a", 8],
    ["i = 1; pair = (0, 2); v[i], i = pair; v", [1, 0, 3, 4, 5]],
    ["i = 1; v[i], i = 0, i + 1; v", [0, 2, 3, 4, 5]],
    ["a = n; area(a; scale = (a += 1; 1))", 16],
    ["f(k, d = p; p = 0) = k + d + p; f(1; p = 5)", 8],
    ["a = 1; for y in (a + k for k in 1:n)\n a += y\n end; a", 19],
    ["a = 1; b = v[(a += 1; a)] = a; b + v[2]", 3],
    ["f(k; d = (k += 1)) = k + d; f(1)", 4],
    ["a = 1; g = (a * k for k in 1:n); a = 10; sum(g)", 60],
  ],
  "what leaves a loop": [
    ["s = 0; for i in 1:n, j in 1:2\n s += i\n i = 0\n end; s", 12],
    ["for B in (v, A)\n y = sum(B)\n y > 1 && break\n end; y *= 2", 30],
    ["y = x; while true\n y *= 2\n y > 9 && return y\n end", 10],
    ["for k in 1:m\n v[k] > x && return k\n end; @assert false", 3],
    ["for B in (v, A)\n return B[2]\n end; v[100]", 2],
    ["k = 0; while (k += 1) < 4 && n < n\n x > 0 && return 1\n end; 0", 0],
  ],
  "what the manual calls surprising": [
    ["v' * v", [55]],
    ["y = x; while y > 0\n y += 1\n end; n", 3],
    ["[gradient(y -> max(y, 0) + min(y, 0), x - x), gradient(y -> max(y, 0) + min(0, y), x - x)]", [2, 1]],
    [
      "second(f) = gradient(y -> gradient(f, y), x - x); [second(y -> abs(y)^2), second(abs2), second(y -> sqrt(y^2)^2)]",
      [0, 2, 0],
    ],
    ["second(f) = gradient(y -> gradient(f, y), x - x); [second(y -> max(y, 0)^2), second(y -> max(0, y)^2)]", [2, 0]],
  ],
  "functions and tuples": [
    ["[area(x), area(x, 2), area(2; scale = x), count_args(1, (2, 3)..., 4)]", [6.25, 5, 10, 4]],
    ["scale = 2; area(x; scale)", 12.5],
    ["map(v) do y\n y + n\n end", [4, 5, 6, 7, 8]],
    ["adder(a) = b -> a + b; adder(x)(n)", 5.5],
    ["(a, (b, c)), d = (1, (x, 3)), n; a + b + c + d", 9.5],
    ["(10, 20, x)[n] + (1, 2)[end]", 4.5],
    ["[((1, 2) .+ (n, x))...]", [4, 4.5]],
    ["(A, 2A)[n - 1][:, 1]", [2, 4, 6]],
    ["[s.x + s.at[2] for s in [Point(i, (0, 2i)) for i in 1:n]]", [3, 6, 9]],
    ["av4 = x; δˣₐ(v) .* av4", [2.5, 2.5, 2.5, 2.5]],
  ],
  arrays: [
    ["A'", [1, 4, 2, 5, 3, 6]],
    ["v[end:-2:1]", [5, 3, 1]],
    ["v[n .+ (-1:1)]", [2, 3, 4]],
    ["A[5] + A[end]", 11],
    ["v[2:end-4]", []],
    ["reshape(A, :, 3)[2, :]", [2, 4, 6]],
    ["circshift(v, n)", [3, 4, 5, 1, 2]],
    ["reverse(A; dims = 2)", [4, 5, 6, 1, 2, 3]],
    ["dropdims(sum(A; dims = 1); dims = 1)", [6, 15]],
    ["[0 1; 2 3] .* [1, 10]", [0, 20, 1, 30]],
    ["(1:2) .+ 10 .* (1:2)'", [11, 12, 21, 22]],
    ["[v[k] for k in K]", [3, 1, 2]],
    [
      "[permutedims([i + 10j + 100k + 1000l for i in 1:n, j in 1:2, k in 1:m, l in 1:ny], (4, 3, 2, 1))[2, 5, 1, 3]]",
      [2513],
    ],
    ["pad(v[1:2], 3; boundary = :mirror)", [2, 1, 2, 1, 2, 1, 2, 1]],
    ["pad(K[1:1], 2; boundary = :mirror)", [3, 3, 3, 3, 3]],
    ["window(A, 1, 1, 1; boundary = (7, 9))", [7, 9, 9, 7, 1, 2, 7, 4, 5]],
    ["(K .!= 1) .&& (6 .÷ (K .- 1) .> 3)", [0, 0, 1]],
    ["n > 2 ? v : v[1:2]", [1, 2, 3, 4, 5]],
  ],
  updates: [
    ["B = v; B[2:end] = B[1:end-1]; B + 10v", [11, 21, 32, 43, 54]],
    ["B = v; B[1], B[n] = B[n], B[1]; B", [3, 2, 1, 4, 5]],
    ["B = A; B[1:2:end, :] .= [10 20]; B[2, 2] += x; B", [10, 2, 10, 20, 7.5, 20]],
    ["B = A; B[2:4] .*= 2; B", [1, 4, 6, 8, 5, 6]],
    ["B = v; @. B = B^2 + 1; B", [2, 5, 10, 17, 26]],
    ["B = zeros(Int32, 4m); for k in K\n B[k] += k\n end; B[1:4]", [1, 2, 3, 0]],
  ],
  control: [
    ["[triangle(k) for k in K]", [6, 1, 3]],
    ["[first_above(A, x)..., first_above(A, 10)...]", [3, 1, 0, 0]],
    ["doubled_until(v, 100)", [8, 16, 24, 32, 40]],
    ["s = 0; for g in (abs, y -> 2y), y in (-x, n)\n s += g(y)\n end; s", 6.5],
    ["s = 0; for i in 1:n, j in 1:n\n i + j > 4 && break\n s += 1\n end; s", 5],
    ["k = 1; while v[k] < x\n k += 1\n end; k", 3],
    ["a = b = 0; for k in 1:n\n a = b + k; b = x\n end; a", 5.5],
    ["sum(zeros(Int32, 1000, 1000) .+ 1) + triangle(40_000)", 801_020_000],
    ["a = b = 0; for _ in 1:n\n a = b; b += x\n end; a", 5],
    ["if x > 3\n y = 1\n elseif x > 2\n y = v[n]\n else\n y = v[100]\n end; y", 3],
    ["B = v; while sum(B) < 100\n B = B .* 2\n B[1] > 3 && continue\n B[1] += 1\n end; B", [12, 16, 24, 32, 40]],
    ["[round(Int32, 4thomas(A[:, j])[i]) for i in 1:nx, j in 1:ny]", [2, 0, 6, 8, 0, 12]],
    ["[doubled_until(v .* k, 100)[1] for k in K]", [12, 8, 8]],
  ],
  combining: [
    ["[reduce(-, v), foldl(-, v), reduce(-, v; init = 100), foldl(-, v; init = 100)]", [-5, -13, 105, 85]],
    ["accumulate(-, v)", [1, -1, -4, 0, -5]],
    ["scanl(-, v; init = 1)", [0, -2, -5, -9, -14]],
    [
      "[sum(v[1:0]), prod(v[1:m-5]), maximum(v[1:m-5]; init = -1), any(v[6:m] .> 0), all(v[6:m] .> 0)]",
      [0, 1, -1, 0, 1],
    ],
    ["[count(isodd, K), sum(v .> 2), sum((n, 1, 2))]", [2, 3, 6]],
    ["[mean(A), dot(v, v), norm([n, 4])]", [3.5, 55, 5]],
    ["mean(A; dims = 2)", [2.5, 3.5, 4.5]],
    ["A' * v[1:3]", [14, 32]],
    ["[sum(v[k] for k in 1:i) for i in 0:n]", [0, 1, 3, 6]],
    ["reduce((a, b) -> b[1] > a[1] ? b : a, [(-abs(v[k] - 4), k) for k in 1:m])[2]", 4],
    ["foldl((s, y) -> (s[1] + 1, s[2] + y), v; init = (0, 0))[2]", 15],
    ["map(s -> s[2], scanl((s, y) -> (y, y - s[1]), v .^ 2; init = (0, 0)))", [1, 3, 5, 7, 9]],
    ["s = 0; for k in 1:n\n B = v .* k\n s += sum(B) + sum(v[i] for i in 1:k)\n end; s", 100],
    ["[philox((0, 0, 0, 0), (0, n - 3))...]", [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]],
  ],
};

test.each(Object.entries(GROUPS))("%s", (_, rows) => expectValues(DEFINITIONS, rows));

describe("a call fails exactly when evaluating everything that it reaches would", () => {
  const outcome = async (code) => {
    const kernel = await compiled(program(`${code}\nreturn x`));
    const result = await everywhere(kernel, ARGS, [STACKS[1]]);
    expect(mismatch(kernel.interpret(ARGS), result)).toBeUndefined();
    return result.error;
  };

  test.each([
    ["unused = [v[i+1] for i in 1:m]", "out of range"],
    ["y = [v[i+1] for i in 1:m][1]", "out of range"],
    ["y = [st3x3(A, i, 1)[i + 1, 1] for i in 1:nx]", "out of range"],
    ["y = ifelse(n > 5, v[n + 5], 0)", "index 8 is out of range"],
    ["y = v .+ A[:, 1]", "the shapes [5] and [3] do not agree"],
    ["y = 1 .÷ (K .- 1)", "division by zero"],
    ["y = n^(2 - n)", "negative power"],
    ["y = zeros(2 - n)", "cannot be negative"],
    ["y = maximum(v[6:m])", "no elements"],
    ["y = reduce((a, b) -> a ÷ (b - 1), [K[i] for i in 1:n])", "division by zero"],
    ["y = scanl((a, b) -> a ÷ (b - 2), [K[i] for i in 1:n])", "division by zero"],
    ["y = [sum(v[k + i] for k in 1:i) for i in 1:n]", "out of range"],
    ["k = 1; while v[k] < 10\n k += 1\n end", "out of range"],
    ['for k in 1:n\n v = v .* 2\n @assert v[1] < 5 "too hot"\n end', "assertion failed: too hot"],
    ["v[2n] = 0; x = v[1]", "index 6 is out of range"],
    ["y = sum(i for i in 1:n+65533, j in 1:n+65533)", "past the limit of 2^30 elements"],
    ["for i in -700_000_000n:700_000_000n\n x += 1\n end", "too far apart"],
    ["y = reshape(v, 2, :)", "cannot be reshaped"],
  ])("%s", async (code, message) => expect(await outcome(code)).toContain(message));

  test.each([
    "y = [i < m ? v[i+1] : 0 for i in 1:m]",
    "y = n > 5 ? v[100] + 1 ÷ 0 : 0",
    "y = [v[100] for i in 1:n-3]",
    "y = v[100:n]",
    "if n > 5\n v = v .+ A[:, 1]\n while true\n v = 2v\n @assert v[1] != 0\n end\n end",
    "for k in 1:n-3\n v[100] = 1\n end; x = v[1]",
    "y = [i > 9 ? doubled_until([0.0], 1)[1] : 0 for i in 1:m]; x = sum(y)",
  ])("%s does not", async (code) => expect(await outcome(code)).toBeUndefined());
});

test("included files see their own names, and are read once", async () => {
  const files = {
    "lib/a.stc": 'include("b.stc")\ninclude("../main.stc")\nf(x) = x + c',
    "lib/b.stc": "const c = 1\n@kernel function inner(A::Float[n + 1])\n s = A[n]\n return s\nend",
  };
  const source =
    'include("lib/a.stc"); include("./lib/b.stc")\n@kernel function k(v::Float[m], d::Float = 10 / m)\n y = f(inner(v)) + d\n return y\nend';
  const kernel = await compiled(source, { read: (path) => files[path], defines: { c: "2^4" } });
  expect(await everywhere(kernel, { v: ARGS.v })).toEqual({ y: 22 });
});
