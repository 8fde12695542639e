// Seeded loops over elements: independent iterations, recurrences, deposits and their mixtures, with their gradients.
import { randomSource } from "../../src/tools/run/samples.js";
import { chooser } from "./solvers.js";

const PARAMETERS = "X::Float[nx, ny], x::Float[nx], K::Int32[nx], W::Float[nx, ny], s::Float";

function randomNest(pick) {
  const near = (name) => pick(name, name, name, `${name} - 1`, `${name} + 1`);
  const places = {
    i: () =>
      pick(
        `u[${near("i")}]`,
        `u[${near("i")}]`,
        `w[${near("i")}]`,
        "u[K[i]]",
        "w[nx + 1 - i]",
        "u[1]",
        `A[${near("i")}, 2]`,
      ),
    j: () => pick(`A[1, ${near("j")}]`, `B[nx, ${near("j")}]`, "u[2]"),
    ij: () =>
      pick(
        `A[${near("i")}, ${near("j")}]`,
        `B[${near("i")}, j]`,
        `B[i, ${near("j")}]`,
        "A[i, j]",
        "B[i, j]",
        "u[i]",
        "w[K[i]]",
      ),
  };
  const term = (axes) => pick(places[axes](), places[axes](), axes === "j" ? "X[2, j]" : `x[${near("i")}]`, "s");
  const value = (axes) =>
    pick(
      term(axes),
      `${term(axes)} - s * ${term(axes)}`,
      `${term(axes)} * ${term(axes)}`,
      `max(${term(axes)}, ${term(axes)})`,
    );
  const write = (axes) => `${places[axes]()} ${pick("=", "=", "+=", "-=")} ${value(axes)}`;
  const statement = (axes) =>
    pick(
      write(axes),
      write(axes),
      write(axes),
      `f = ${value(axes)}\n${places[axes]()} += f\n${places[axes]()} -= f`,
      `if ${term(axes)} > 0\n${write(axes)}\n${pick("", `else\n${write(axes)}\n`)}end`,
      pick(`t = t * s + ${term(axes)}\n${places[axes]()} = t`, `${term(axes)} > 0.3 && continue\n${write(axes)}`),
    );
  const body = (axes) => Array.from({ length: pick(1, 1, 2) }, () => statement(axes)).join("\n");
  const range = (size) => pick(`2:${size}-1`, `2:${size}-1`, `${size}-1:-1:2`, `2:2:${size}-1`);
  const [i, j] = [`i in ${range("nx")}`, `j in ${range("ny")}`];
  return pick(
    `for ${i}\n${body("i")}\nend`,
    `for ${i}\n${body("i")}\nend`,
    `for ${j}, ${i}\n${body("ij")}\nend`,
    `for ${i}, ${j}\n${body("ij")}\nend`,
    `for ${j}\n${statement("j")}\nfor ${pick(i, "i in 2:min(j, nx - 1)", "i in 2+j%2:2:nx-1")}\n${body("ij")}\nend\nend`,
    `for ${j}\nA[:, j] .${pick("=", "+=")} s .* ${pick("A", "B")}[:, ${near("j")}] .+ ${pick("u", "x")}\nend`,
  );
}

/** The kernel gives the arrays after the loops, or the gradients of a weighted sum of them. */
export function randomLoops(seed, withGradient = false) {
  const pick = chooser(seed);
  const nests = Array.from({ length: pick(1, 1, 2) }, () => randomNest(pick));
  const results = withGradient
    ? `loss((A, B, u, w)) = sum(W .* (A .+ B)) + sum(W[:, 1] .* u) + sum(W[:, 2] .* w)
dX, dx, ds = gradient((X, x, s) -> loss(nests(X, x, K, s)), X, x, s)
return dX, dx, ds`
    : "A, B, u, w = nests(X, x, K, s)\nreturn A, B, u, w";
  return `function nests(X, x, K, s)
nx, ny = size(X)
A, B, u, w, t = copy(X), zero(X), copy(x), zero(x), s
${nests.join("\n")}
return A, B, u, w
end
@kernel function loops(${PARAMETERS})
${results}
end`;
}

/** One element in three is a zero of either sign, since a pass that skips work must keep those signs. */
export function loopArguments(seed, nx, ny) {
  const random = randomSource(seed);
  const draw = () => [0, -0][Math.floor(6 * random())] ?? random() - 0.5;
  const floats = (...shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)).map(draw), shape });
  const K = { data: new Int32Array(nx).map(() => 1 + Math.floor(nx * random() ** 2)), shape: [nx] };
  return { X: floats(nx, ny), x: floats(nx), K, W: floats(nx, ny), s: 0.375 };
}
