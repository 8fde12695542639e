// Seeded random programs. Every field has the shape [nx, ny], so that any of them can meet any other.
import { randomSource } from "../../src/tools/run/samples.js";

/** With `differentiated`, the kernel takes the derivatives of such a program, which then avoids what has none or is not finite. */
export function randomProgram(seed, differentiated = false) {
  const random = randomSource(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const one = (...makers) => pick(...makers)();
  const [fields, scalars] = [["A", "B"], ["s"]];
  const [anyField, anyScalar] = [() => pick(...fields), () => pick(...scalars)];
  const literal = () => pick("0.1", "3", "-2.5", "0", "1e-20", "0.5", "1", "7.25");
  const boundary = () => pick(":clamp", ":wrap", ":mirror", "1.5", "(:wrap, 0)", "(:mirror, :clamp)");

  // Expressions inside a cell, where i and j are the indices.
  const load = () =>
    one(
      () => `${anyField()}[i, j]`,
      () => `v[i]`,
      () => anyScalar(),
      () => `st3x3(${anyField()}, i, j; boundary = ${boundary()})[${pick(1, 2, 3)}, ${pick(1, 2, 3)}]`,
      () => `window(${anyField()}, 2, i, j; boundary = ${boundary()})[${pick(1, 4, 5)}, ${pick(1, 2, 5)}]`,
      () => `${anyField()}[mod1(K[i, j], nx), clamp(j + ${pick(-1, 2)}, 1, ny)]`,
      () => `(i > 1 ? ${anyField()}[i-1, j] : ${literal()})`,
      () => `${anyField()}[end+1-i, j]`,
    );
  const int = (d) =>
    d <= 0
      ? pick("i", "j", "K[i, j]", "n", "K[i, j]")
      : one(
          () => `(${int(d - 1)} ${pick("+", "-", "*", "&", "|", "⊻", "<<", ">>", ">>>")} ${int(d - 1)})`,
          () =>
            `${pick("div", "rem", "fld", "mod", "mod1", "cld")}(${int(d - 1)}, ${one(
              () => pick("3", "-4", "8"),
              () => `${int(d - 1)} | 1`,
            )})`,
          () => `${pick("min", "max")}(${int(d - 1)}, ${pick(int(d - 1), "2")})`,
          () => `${pick("floor", "ceil", "trunc", "round")}(Int32, ${float(d - 1)})`,
          () => `Int32(reinterpret(UInt32, Float32(${float(d - 1)})) >> ${pick(3, 23)})`,
          () => `abs(${int(d - 1)} - 3)`,
          () => `(${int(d - 1)})^${pick(2, 3, "(n & 3)")}`,
        );
  const bool = (d) =>
    one(
      () => `(${float(d - 1)} ${pick("<", "<=", ">", "==", "!=")} ${one(literal, () => float(d - 1))})`,
      () => `(${int(d - 1)} ${pick("<", ">=", "==")} ${pick("2", "nx", "ny - 1", int(0))})`,
      () => (d > 0 ? `(${bool(d - 1)} ${pick("&&", "||", "⊻")} !${bool(d - 1)})` : "M[i, j]"),
      () => `${pick("isnan", "isinf", "isfinite")}(${float(d - 1)})`,
    );
  const float = (d) => {
    if (d <= 0) return load();
    const x = () => float(d - 1);
    // A generator whose bounds vary cannot hold a loop over an array of run-time size.
    const inGenerator = (term = x()) => (term.includes("sweep") ? load() : term);
    const arithmetic = () => `(${x()} ${pick("+", "-", "*", "+", "*", "/")} ${one(x, x, literal)})`;
    return one(
      ...[arithmetic, arithmetic, arithmetic, arithmetic],
      () => `${pick("abs", "sqrt", "floor", "ceil", "round", "trunc", "sign", "abs2", "inv", "-")}(${x()})`,
      () => `${pick("exp", "log1p", "sin", "tanh", "cbrt")}(${x()})`,
      () => `exactsum(st3x3(${anyField()}, i, j))`,
      () => `${pick("min", "max", "copysign", "rem", "mod")}(${x()}, ${x()})`,
      () => `(${bool(d - 1)} ? ${x()} : ${one(x, literal)})`,
      () => `ifelse(${bool(d - 1)}, ${literal()}, ${x()})`,
      () => `(${bool(d - 1)} * ${x()})`,
      () => `(${int(d - 1)} * ${x()})`,
      () => `(${x()})^${pick("2", "3", "-2", "(n - 2)")}`,
      () => `(@fma ${x()} * ${x()} ${pick("+", "-")} ${x()})`,
      () => `clamp(${x()}, -1, ${x()})`,
      () => `δˣ(δˣ(st3x3(${anyField()}, i, j; boundary = ${boundary()})))`,
      () => `sum(st3x3(${anyField()}, i, j) .* [1 2 1; 0 ${literal()} 0; -1 -2 -1])`,
      () =>
        `${pick("sum(", "foldl(+, ", "maximum(")}${anyField()}[k, j] * ${inGenerator()} for k in 1:${pick("i", "nx", "min(nx, 3)")})`,
      () => `${pick("halve", "search", "smooth")}(${x()}, ${pick("n", "i", "2")})`,
      () => `(${x()}, ${literal()}, ${x()})[mod1(${int(d - 1)}, 3)]`,
      () => `cumsum(${anyField()}[:, j])[i]`,
      () => `sweep(${anyField()}[:, j], ${pick("n", "j")})[i]`,
    );
  };

  const whole = (d) => {
    if (d <= 0) return anyField();
    const x = () => whole(d - 1);
    const comprehension = () => `[${float(pick(1, 2, 2))} for i in 1:nx, j in 1:ny]`;
    return one(
      ...[comprehension, comprehension, comprehension],
      () => `(${x()} ${pick(".+", ".-", ".*", "./", "+", "-")} ${x()})`,
      () => `(${x()} ${pick(".*", ".+")} ${pick(anyScalar(), literal(), "v")})`,
      () => `(@fma ${x()} .* ${x()} .- ${anyScalar()} * ${x()})`,
      () => `${pick("δˣₐ(δˣ(", "δʸₐ(δʸ(", "av4(av4(", "inn(abs.(")}pad(${x()}, 1; boundary = ${boundary()})))`,
      () => `circshift(${x()}, (${pick(1, -2, "n")}, ${pick(0, 1)}))`,
      () => `reverse(${x()}; dims = ${pick(1, 2)})`,
      () => `reshape(vec(permutedims(${x()})), nx, ny)`,
      () =>
        `${pick("cumsum(", "accumulate(max, ", "scanl((a, b) -> 0.5a + b, ")}${x()}; dims = ${pick(1, 2)}${pick("", "", ", init = 1")})`,
      () => `(${x()} .- ${pick("sum", "mean", "minimum")}(${x()}; dims = ${pick(1, 2)}))`,
      () => `map(p -> p.offset, accumulate(compose, Affine.(${x()}, ${x()}); dims = 1))`,
      () => `(${pick("", "@fma ")}${x()} * (${x()}' * ${anyField()}))`,
      () => `(${x()} .+ rand(Float, nx, ny; seed = n, step = 2))`,
    );
  };
  const scalar = () =>
    one(
      () => `${pick("sum", "maximum", "norm", "mean", "exactsum")}(${whole(1)})`,
      () => `dot(${anyField()}, ${anyField()}) * ${anyScalar()}`,
      () => `foldl(-, ${anyField()}; init = ${literal()})`,
      () => `count(${anyField()} .> 1) * ${anyScalar()}`,
      () => `reduce(compose, Affine.(v, ${anyField()}[:, 1])).offset`,
      () => `${anyField()}[end, 1] + ${anyScalar()}`,
    );
  const condition = () =>
    one(
      () => `n > ${pick(1, 3)}`,
      () => `${anyScalar()} > 0.1`,
      () => `any(${anyField()} .< 0)`,
    );

  const change = (d, inLoop) => {
    const [X, x] = [anyField(), anyScalar()];
    const body = (loop) => `${change(d - 1, loop)}\n${change(d - 1, loop)}`;
    const simple = [
      () => `${X} = ${whole(1)}`,
      () => `${x} = ${scalar()}`,
      () => `${X}[2:end-1, :] ${pick("=", ".+=", ".*=")} ${whole(1)}[${pick("2:end-1", "3:end", "1:end-2")}, :]`,
      () => `${X}[${pick(1, "end")}, :] = ${anyField()}[${pick(1, "end", "min(2, nx)")}, :]`,
      () => `${X}[1:2:end, end:-1:1] .= ${anyScalar()}`,
      () => `${X}[mod1(K[1, 1], nx), end] += ${anyScalar()}`,
      () => `${X} .-= ${whole(1)}`,
      () => `${X}, ${anyField()} = ${anyField()}, ${X}`,
      ...(inLoop ? [() => `${condition()} && ${pick("break", "continue")}`] : []),
    ];
    if (d <= 0) return one(...simple);
    const name = `t${Math.floor(random() * 1e6)}`;
    return one(
      () => one(...simple),
      () => `for step in ${pick("1:n", "1:2", "n:-1:2")}\n${body(true)}\nend`,
      () => `${name} = 0\nwhile ${name} < 3 && !(${anyScalar()} > 1e6)\n${name} += 1\n${body(true)}\nend`,
      () => `if ${condition()}\n${body(inLoop)}\n${pick("", `else\n${change(d - 1, inLoop)}\n`)}end`,
    );
  };

  const lines = [];
  for (let k = 1; k <= 4; k++) {
    const kind = pick("field", "field", "scalar", "change", "change");
    if (kind === "change") lines.push(change(pick(0, 1, 1, 2), false));
    else lines.push(kind === "field" ? `F${k} = ${whole(2)}` : `x${k} = ${scalar()}`);
    if (kind !== "change") (kind === "field" ? fields : scalars).push(`${kind === "field" ? "F" : "x"}${k}`);
  }
  lines.push(`words = [${int(2)} for i in 1:nx, j in 1:ny]`, `last = [${float(3)} for i in 1:nx, j in 1:ny]`);
  return `struct Affine
    scale::Float
    offset::Float
end
compose(f, g) = Affine(f.scale * g.scale, f.offset * g.scale + g.offset)

function halve(x, most)
    trips = 0
    while abs(x) > 0.3 && trips < most
        x, trips = x / 2, trips + 1
    end
    return x + trips
end

function search(x, most)
    for k in 1:most
        k == 2 && continue
        k * x > 2 && return x - k
    end
    return -x
end

function sweep(column, most)
    for k in 2:min(length(column), most)
        column[k] += 0.5 * column[k-1]
        column[k] > 2 && break
    end
    return column
end

function smooth(x, trips)
    w = [x, 1, 2x]
    for k in 1:trips
        w[mod1(k, 3)] += 0.25 * sum(w)
    end
    return w[1] - w[3]
end

${differentiated ? derivativesOf(lines, [...fields, "last"], scalars) : kernelOf(lines, [...fields, ...scalars, "words", "last"])}`;
}

const PARAMETERS =
  "A::Float[nx, ny], B::Float[nx, ny], K::Int32[nx, ny], M::Bool[nx, ny], v::Float[nx], s::Float, n::Int32";

const kernelOf = (lines, outputs) =>
  `@kernel function k(${PARAMETERS})\n${lines.join("\n")}\nreturn ${outputs.join(", ")}\nend\n`;

function derivativesOf(lines, fields, scalars) {
  const body = lines
    .join("\n")
    .replace(/\bhalve\(/g, "search(")
    .replace(/reinterpret\(UInt32, /g, "trunc(UInt32, ")
    .replace(/\b(sqrt|log1p|inv|cbrt)\(/g, "$1_above_one(")
    .replace(/\bexp\(/g, "atan(");
  return `${["sqrt", "log1p", "inv", "cbrt"].map((name) => `${name}_above_one(x) = ${name}(1 + x * x)`).join("\n")}

function program(${PARAMETERS})
${body}
return ${fields.join(" .+ ")}, ${scalars.join(" + ")}
end

@kernel function k(${PARAMETERS})
f((a, b, c, d)) = program(a, b, K, M, c, d, n)
noise(seed, sizes...) = rand(Float, sizes...; seed) .- 0.5
x, ẋ, ȳ = (A, B, v, s), (noise(1, nx, ny), noise(2, nx, ny), noise(3, nx), noise(4)), (noise(5, nx, ny), noise(6))
Ẏ, ṫ = pushforward(f, x, ẋ)
Ā, B̄, v̄, s̄ = pullback(f, x, ȳ)
forward = dot(Ẏ, ȳ[1]) + ṫ * ȳ[2]
backward = dot(Ā, ẋ[1]) + dot(B̄, ẋ[2]) + dot(v̄, ẋ[3]) + s̄ * ẋ[4]
scale = sum(abs, Ẏ) + abs(ṫ) + sum(abs, Ā) + sum(abs, B̄)
return forward, backward, scale, Ẏ, ṫ, Ā, B̄, v̄, s̄
end
`;
}
