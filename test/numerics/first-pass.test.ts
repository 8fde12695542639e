// The checks that a first pass chooses: that they are few, and that nothing can underflow while they all hold.
import { expect, test } from "vitest";
import { build, gpuSchedules } from "../../src/build.js";
import { cellNodes } from "../../src/ir/nodes.js";
import { loadProgram } from "../../src/lower/modules.js";
import { randomSource } from "../../src/tools/run/samples.js";

function shaderOf(expression, options = { arithmetic: "fused" }) {
  const source = `f(a, b, c, d) = ${expression}
    @kernel function k(A::Float[n], B::Float[n], C::Float[n], D::Float[n])
      Y = f.(A, B, C, D)
      return Y
    end`;
  const built = build(loadProgram(source, {}), { ...options, schedule: { small: 2 ** 30 } });
  return gpuSchedules(built)[0].procedures[0].parts[0];
}

const checksIn = (expression) =>
  [...shaderOf(expression).firstPass.checked]
    .map(([node, exponent]) => `${node.kind === "read" ? node.array.name : node.op} ${exponent}`)
    .sort();

test.each([
  ["a + b + c - 4d", ["A -103", "B -103", "C -103", "D -103"]],
  ["a * b", ["A -63", "B -63"]],
  ["a^3 - b^3", ["A -34", "B -34"]],
  ["(a - b) * c + d", ["A -103", "B -103", "C -51", "D -103", "sub -51"]],
  ["fma(fma(a, 0.3, 0.5), a, 1) * b", ["A -103", "B -78"]],
  ["a / b / c", ["A -103", "B -103", "C -103"]],
])("%s has the checks %j", (expression, checks) => expect(checksIn(expression)).toEqual(checks));

test("a quotient is tested for NaN only where something could hide one", () => {
  const tested = (expression) => [...shaderOf(expression).firstPass.tested].map(({ op }) => op);
  expect(["max(a / b + c, d)", "(a / b + c < d) * a", "exp(a / b)"].map(tested)).toEqual([[], ["add"], ["div"]]);
});

test("only code for graphics cards, or under fused, has a first pass", () => {
  const has = (arithmetic, target) => shaderOf("a * b", { arithmetic, target }).firstPass !== undefined;
  expect([has("auto", "gpu"), has("fused", "software")]).toEqual([true, true]);
  expect([has("auto", "software"), has("guarded", "gpu"), has("integer", "gpu"), has("relaxed", "gpu")]).not.toContain(
    true,
  );
});

const UNROUNDED = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  fma: (a, b, c) => a * b + c,
};

const isBelow = (value, exponent) => value !== 0 && Math.abs(value) < 2 ** exponent;

function randomExpression(pick, depth) {
  if (depth === 0) return pick("a", "b", "c", "d");
  const [x, y, z] = [0, 1, 2].map(() => randomExpression(pick, pick(depth - 1, depth - 1, 0)));
  const constant = pick("0.25", "3", "0.1", "1e-12", "1e-31", "1e9");
  const forms = [`${x} + ${y}`, `${x} - ${y}`, `${x} - ${y}`, `${x} * ${y}`, `${x} * ${y}`, `fma(${x}, ${y}, ${z})`];
  const others = [`${constant} * ${x}`, `${x} - ${constant}`, `fma(${x}, ${y}, -${constant})`, `${x} / ${y}`, `${x}^3`];
  return `(${pick(...forms, ...others, `fma(${x}, ${y}, -(${x} * ${y}))`, `sqrt(${x}^2 + ${y}^2)`, `max(${x}, -${y})`)})`;
}

test("in seeded expressions, nothing underflows while every check holds, even for operands just at their bounds", () => {
  const random = randomSource(11);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  let passed = 0;
  for (let program = 0; program < 300; program++) {
    const expression = `a * ${randomExpression(pick, 1 + (program % 3))} - b`.slice(program % 2 ? 0 : 4);
    const { stage, firstPass } = shaderOf(expression);
    const nodes = cellNodes([stage.stores[0].value]).filter(({ type, shape }) => type === "Float32" && !shape);
    const bounds = [...firstPass.checked.values()];
    for (let trial = 0; trial < 400; trial++) {
      const values = new Map();
      const common = pick(...bounds, ...bounds.map((it) => it >> 1), -Math.floor(126 * random()));
      let underflow;
      const holds = nodes.every((node) => {
        const args = node.args?.map((arg) => values.get(arg)) ?? [];
        const digits = pick(1, -1) * pick(0, 1, 1, 1 + 2 ** -23, 1 + 2 ** -22, 2 - 2 ** -23);
        const loaded = digits * 2 ** pick(common, common, firstPass.checked.get(node) ?? 0);
        const value = node.kind === "read" ? loaded : (node.value ?? node.definition.evaluate(...args));
        values.set(node, value);
        const least = firstPass.quotients.get(node);
        if (least !== undefined && isBelow(args[0], Math.max(-78, Math.log2(Math.abs(args[1])) + least))) return false;
        if (isBelow(UNROUNDED[node.op]?.(...args) ?? 0, -126) || (node.op === "sqrt" && isBelow(args[0], -78)))
          underflow ??= `${node.op}(${args}) in ${expression}`;
        return !isBelow(value, firstPass.checked.get(node) ?? -Infinity);
      });
      if (holds) expect(underflow).toBeUndefined();
      passed += holds;
    }
  }
  expect(passed).toBeGreaterThan(30_000);
});
