// Seeded derivatives of the functions that switch to another formula near the ends of the float range. On the tame
// inputs here they must give the bits of their plain formulas, also in short loops and at second order.
import { randomSource } from "../../src/tools/run/samples.js";

export function randomFormula(seed) {
  const random = randomSource(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const one = (...makers) => pick(...makers)();
  /** A positive number of moderate size, made of `leaves`. */
  const number = (depth, leaves) => {
    if (depth === 0) return pick(...leaves);
    const x = () => number(depth - 1, leaves);
    return one(
      () => `(${x()} ${pick("+", "*", "/")} ${x()})`,
      () => `(4 - tanh(${x()} - ${x()}))`,
      () => `(0.5 + ${x()})^${pick("-1", "-2", "-3", "-n", "(n - 1)", "-1.5", "s")}`,
      () => `inv(${x()})`,
      () => `(0.25 + ${pick("mod1", "mod")}(${x()}, ${pick("0.7", x())}))`,
      () => `${pick("hypot", "atan")}(${x()}, ${x()})`,
      () => `atan(${x()})`,
      () => `${pick("norm", "mean")}(${pick(`(${x()}, ${x()}, ${x()})`, `[${x()}, ${x()}]`)})`,
      () => `${pick("norm", "mean")}(${pick("v", "A[:, 1]", "A")} .* ${x()})`,
    );
  };
  const whole = ["s", "v[1]", "A[2, 2]"];
  const cell = ["s", "v[i]", "A[i, j]", "A[max(i - 1, 1), j]"];
  const body = one(
    () => `sum(${number(2, cell)} for i in 1:nx, j in 1:ny)`,
    () => `norm([${number(2, cell)} for i in 1:nx, j in 1:ny]) * ${number(1, whole)}`,
    () => `mean(abs2, mean(A .* v; dims = ${pick(1, 2, "(1, 2)")}) .- ${number(2, whole)})`,
    () => `sum(v ./ norm(v) .* A ./ mean(A)) + norm(v .- mean(v))`,
    () => `y = s\nfor _ in 1:${pick(3, 40, 100, "n")}\ny = 0.5y + s * atan(${number(1, ["y", "s"])})\nend\ny * norm(v)`,
    () => `for _ in 1:n\nv = v ./ norm(v) .+ mean(A) .* v .^ -1 ./ 9\nend\nmean(v)`,
    () => `sum(norm(st3x3(A, i, j)) * mean(st3x3(A, i, j)) * ${number(1, cell)} for i in 1:nx, j in 1:ny)`,
  );
  const derivative = pick(
    "gradient(f, x)",
    "gradient(f, x)",
    "pushforward(f, x, (A .- 1, 2 .- v, 0.5)), 0, 0",
    "pushforward(p -> gradient(f, p), x, (A .- 1, 2 .- v, 0.5))",
    "pullback(p -> gradient(f, p), x, (A .- 1, 2 .- v, 0.5))",
  );
  return `@kernel function k(A::Float[nx, ny], v::Float[nx], s::Float, n::Int32)
function f((A, v, s))
${body}
end
x = (A, v, s)
value = f(x)
a, b, c = ${derivative}
return value, a, b, c
end`;
}
