// Seeded integer programs that are rich in scoping, nested assignment, closures, early exits and aliasing. Each is both
// a .stc file and, once scripts/julia-answers.jl has made its arrays values, a Julia program.
import { randomSource } from "../../src/tools/run/samples.js";

/** `p`, `q` and `n` for each call of a program. */
export const CALLS = [
  [0, 3, 3],
  [5, -2, 4],
  [2, 7, 2],
];

const PREAMBLE = `const top = 7
digest(a, b, c, U, V) = a + 31b + 997c + sum(U[k] * (k + 10)^2 for k in 1:4) + sum(V[k] * (k + 20)^2 for k in 1:length(V))
shifted(x, by = top; top = 1) = x + 2by + 3top
function bumped(X, k)
X[mod1(k, length(X))] += 1
return X
end`;

/** The length of each kind of array: a constant one is held as scalars, and a run-time one is not. */
const LENGTHS = { fixed: "4", sized: "n" };

/** In a call or a tuple, Julia takes `(a = 1)` for a keyword, so there an expression in brackets becomes a block. */
const item = (text) => (text.startsWith("(") ? `(0; ${text})` : text);
const items = (make, count) => Array.from({ length: count }, () => item(make())).join(", ");

export function randomProgram(seed) {
  const random = randomSource(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const one = (...makers) => pick(makers.filter(Boolean))();
  const often = (maker) => [maker, maker, maker];
  let names = 0;
  const fresh = (prefix) => `${prefix}${++names}`;
  const anyKind = () => pick(["fixed", "sized"]);

  // A scope lists what may be read and what may be assigned, and says how the code can exit.
  const withInteger = (scope, name) => ({ ...scope, reads: [...scope.reads, name], writes: [...scope.writes, name] });
  const closure = (scope) => ({ ...scope, writes: [], updates: false, inLoop: false, result: undefined });
  const variableName = (scope) => (random() < 0.3 ? pick(["a", "b", "c"]) : fresh(scope.inLoop ? "j" : "i"));
  const arrayName = (scope, kind) => pick(scope.arrays[kind]);

  function element(scope, depth) {
    const kind = anyKind();
    const index = one(
      () => pick(["1", "2", "end", "end - 1"]),
      () => `mod1(${item(integer(scope, depth))}, ${pick(["end", LENGTHS[kind]])})`,
      () => `mod1(${pick(scope.reads)}, ${LENGTHS[kind]})`,
    );
    return `${arrayName(scope, kind)}[${index}]`;
  }

  const place = (scope, depth) => (scope.updates && random() < 0.4 ? element(scope, depth) : pick(scope.writes));

  function generator(scope, depth, length = pick(["3", "n"])) {
    const name = variableName(scope);
    const source = length === "n" && random() < 0.3 ? arrayName(scope, "sized") : `1:${length}`;
    return `${integer(withInteger(closure(scope), name), depth)} for ${name} in ${source}`;
  }

  function integer(scope, depth) {
    if (depth <= 0) return random() < 0.25 ? String(Math.floor(random() * 6)) : pick(scope.reads);
    const x = () => integer(scope, depth - 1 - Number(random() < 0.3));
    const y = () => item(x());
    const assigns = scope.writes.length > 0;
    return one(
      () => `(${x()} ${pick(["+", "-"])} ${x()})`,
      () => `(${x()} + ${x()} + ${x()})`,
      () => `mod(${x()} * ${x()}, 13)`,
      () => `${pick(["min", "max"])}(${items(x, 2)})`,
      () => `(${condition(scope, depth - 1)} ? ${x()} : ${x()})`,
      () => element(scope, depth - 1),
      () => `(${items(x, 2)})[mod1(${item(x())}, 2)]`,
      () => `mod(sum(${random() < 0.5 ? array(scope, anyKind(), depth - 1) : generator(scope, depth - 1)}), 17)`,
      () =>
        `shifted(${y()}${pick([() => "", () => `, ${y()}`, () => `; top = ${x()}`, () => `, top = ${x()}, ${y()}`])()})`,
      ...often(scope.calls.length > 0 && (() => pick(scope.calls)(y))),
      ...often(assigns && (() => `(${place(scope, depth - 1)} ${pick(["=", "=", "+=", "-="])} ${x()})`)),
      assigns && (() => `(${simpleStatement(scope, depth - 1)}; ${x()})`),
    );
  }

  function condition(scope, depth) {
    const x = () => integer(scope, depth);
    const order = () => pick(["<", "<=", ">", "!="]);
    return one(
      () => `${x()} ${order()} ${x()}`,
      () => `iseven(${item(x())})`,
      () => `${x()} ${order()} ${x()} ${order()} ${x()}`,
      depth > 0 && (() => `(${condition(scope, depth - 1)} ${pick(["&&", "||"])} ${condition(scope, depth)})`),
    );
  }

  function array(scope, kind, depth) {
    if (depth <= 0) return arrayName(scope, kind);
    const X = () => array(scope, kind, depth - 1);
    const x = () => integer(scope, depth - 1);
    return one(
      () => arrayName(scope, kind),
      () => `(${X()} ${pick([".+", ".-"])} ${pick([X, x])()})`,
      () => `[${generator(scope, depth - 1, LENGTHS[kind])}]`,
      () => `reverse(${X()})`,
      () => `bumped(${X()}, ${item(x())})`,
      () => `(${condition(scope, depth - 1)} ? ${X()} : ${X()})`,
      () => `map(e -> ${integer(withInteger(closure(scope), "e"), depth - 1)}, ${X()})`,
      kind === "fixed" && (() => `[${items(x, 4)}]`),
      scope.updates && (() => `(${arrayName(scope, kind)} ${pick([".=", ".+="])} ${pick([X, x])()})`),
    );
  }

  function exit(scope, depth) {
    const jump = one(
      scope.inLoop && (() => "break"),
      scope.inLoop && (() => "continue"),
      scope.result && (() => `return ${scope.result} + ${integer(scope, depth)}`),
    );
    return `${condition(scope, depth)} ${pick(["&&", "&&", "||"])} ${jump}`;
  }

  function simpleStatement(scope, depth) {
    const x = () => integer(scope, depth);
    const target = () => place(scope, depth - 1);
    const kind = anyKind();
    const name = () => arrayName(scope, kind);
    return one(
      ...often(() => `${target()} ${pick(["=", "+=", "-="])} ${x()}`),
      () => `${target()} = ${target()} ${pick(["=", "+="])} ${x()}`,
      () => `(${target()}, ${target()}) = (${items(x, 2)})`,
      () =>
        `(${target()}, ${target()}) = ${pick([() => `(${items(() => integer(scope, 0), 2)})`, () => array(scope, "fixed", 1)])()}`,
      () => `${condition(scope, depth - 1)} && (${target()} = ${x()})`,
      (scope.inLoop || scope.result) && (() => exit(scope, depth - 1)),
      scope.updates && (() => `${name()} ${pick([".=", ".+=", ".-="])} ${array(scope, kind, depth)}`),
      scope.updates && (() => `${name()}[2:end] ${pick(["=", ".=", ".+="])} ${array(scope, kind, depth)}[1:end-1]`),
      scope.updates && (() => `${name()}[1:2] .= ${name()}[end-1:end] .= ${x()}`),
    );
  }

  function collection(scope, depth) {
    const x = () => integer(scope, depth);
    return one(
      () => pick(["1:n", "1:3", "n:-1:2"]),
      () => `1:mod(${item(x())}, 4)`,
      () => `(${items(x, 2)})`,
      () => array(scope, anyKind(), depth),
      () => `(${generator(scope, depth)})`,
    );
  }

  function loop(scope, depth) {
    const inner = { ...scope, inLoop: true };
    const name = variableName(scope);
    const fuel = fresh("w");
    return one(
      ...often(() => `for ${name} in ${collection(scope, 1)}\n${block(withInteger(inner, name), depth)}\nend`),
      () => {
        const second = fresh("j");
        const outer = withInteger({ ...scope, inLoop: false, result: undefined }, name);
        const head = `${name} in ${collection(scope, 1)}, ${second} in ${collection(outer, 1)}`;
        return `for ${head}\n${block(withInteger(withInteger(inner, name), second), depth)}\nend`;
      },
      () => {
        const arrays = [array(scope, "fixed", 1), array(scope, "sized", 1)];
        return `for ${fuel} in (${arrays})\n${pick(scope.writes)} += ${fuel}[end]\n${block(inner, depth)}\nend`;
      },
      () => {
        const test = condition({ ...scope, inLoop: false }, 1);
        return `${fuel} = 0\nwhile (${fuel} += 1) < 4 && ${test}\n${block(inner, depth)}\nend`;
      },
      () => `${fuel} = 0\nwhile ${fuel} < n\n${fuel} += 1\n${block(inner, depth)}\nend`,
      () => `${fuel} = 0\nwhile true\n(${fuel} += 1) > 3 && break\n${block(inner, depth)}\nend`,
    );
  }

  /** Each gives a definition, and the scope after it. */
  function definition(scope, depth) {
    const calling = (call) => ({ ...scope, calls: [...scope.calls, call] });
    const name = fresh("t");
    const parameter = variableName(scope);
    const inside = withInteger(closure(scope), parameter);
    return one(
      () => [`${name} = ${integer(scope, 2)}`, withInteger(scope, name)],
      () => [`${name} = ${parameter} -> ${integer(inside, 2)}`, calling((x) => `${name}(${x()})`)],
      () => [`${name} = (${generator(scope, 1)})`, calling(() => `mod(sum(${name}), 17)`)],
      () => {
        const end = pick([
          `return ${integer(inside, 1)}`,
          `while true\n(${parameter} += 5) > 0 && return ${parameter}\nend`,
        ]);
        const body = `${block({ ...inside, result: parameter }, Math.min(depth, 1))}\n${end}`;
        return [`${name} = function (${parameter})\n${body}\nend`, calling((x) => `${name}(${x()})`)];
      },
      scope.isOutermost &&
        (() => {
          const keyword = pick(["a", "b", "c"].filter((it) => it !== parameter));
          const head = `${name}(${parameter} = ${integer(closure(scope), 1)}; ${keyword} = ${integer(inside, 0)})`;
          const call = (x) =>
            `${name}(${pick([() => "", x, () => `${x()}; ${keyword} = ${x()}`, () => `; ${keyword}`])()})`;
          return [`${head} = ${integer(withInteger(inside, keyword), 2)}`, calling(call)];
        }),
      scope.updates &&
        (() => {
          const kind = anyKind();
          const alias = fresh("T");
          const arrays = { ...scope.arrays, [kind]: [...scope.arrays[kind], alias] };
          return [`${alias} = ${array(scope, kind, 1)}`, { ...scope, arrays }];
        }),
      () => {
        const arm = () => `${block(scope, 0)}\n${name} = ${integer(scope, 1)}`;
        return [`if ${condition(scope, 1)}\n${arm()}\nelse\n${arm()}\nend`, withInteger(scope, name)];
      },
      () => {
        // The assignment after the loop makes the name local to the scope around it, so its value outlives the loop.
        const rest = block({ ...withInteger(scope, name), inLoop: true }, 0);
        const source = pick(["1:2", "(1, 2)", "(U, V)"]);
        return [
          `for _ in ${source}\n${name} = ${integer(closure(scope), 1)}\n${rest}\nend\n${name} += 1`,
          withInteger(scope, name),
        ];
      },
    );
  }

  function block(outer, depth, count = 1 + Math.floor(random() * 2.5), isOutermost = false) {
    let scope = { ...outer, isOutermost };
    const statement = () =>
      one(
        ...often(() => simpleStatement(scope, 2)),
        ...often(depth > 0 && (() => loop(scope, depth - 1))),
        depth > 0 &&
          (() => `if ${condition(scope, 1)}\n${block(scope, depth - 1)}\nelse\n${block(scope, depth - 1)}\nend`),
        ...often(
          depth > 0 &&
            random() < 0.7 &&
            (() => {
              const [text, after] = definition(scope, depth - 1);
              scope = after;
              return text;
            }),
        ),
        scope.updates &&
          (() => {
            const kind = anyKind();
            return `${arrayName(scope, kind)} = ${array(scope, kind, 2)}`;
          }),
      );
    return Array.from({ length: count }, statement).join("\n");
  }

  const result = "digest(a, b, c, U, V)";
  const scope = {
    reads: ["a", "b", "c", "a", "b", "c", "p", "top"],
    writes: ["a", "b", "c"],
    arrays: { fixed: ["U"], sized: ["V"] },
    calls: [],
    updates: true,
    result,
  };
  // A third of the programs run inside a cell, where loops and arrays take other forms.
  const call = seed % 3 === 0 ? "sum([run(p + i, q, n) * i for i in 1:3])" : "run(p, q, n)";
  return `${PREAMBLE}
function run(p, q, n)
a, b, c = p, q, 1
U, V = [1, p, 3, q], [k * k for k in 1:n]
${block(scope, 2, 4, true)}
return ${result}
end
@kernel function k(p::Int32, q::Int32, n::Int32)
y = ${call}
return y
end`;
}
