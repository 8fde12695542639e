/** `start:step:stop`, of integers or of constant floats. */
import type { Scalar } from "../../ir/nodes.js";
import type { ExprOf } from "../../parser/ast.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import type { Env } from "../names/scope.js";
import { tabulate } from "../values/arrays.js";
import { FORMATS, simpleFraction } from "../values/literals.js";
import { settledType, toInt } from "../values/promote.js";
import { rangeOf } from "../values/sizes.js";
import { isConstant, isFloat, isNumeric, typed, untyped, type Numeric, type Value } from "../values/values.js";
import { evaluate } from "./evaluate.js";

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** As in Julia, parts that are simple fractions count as exact, so `0:0.1:0.3` has 4 elements and ends in 0.3. */
function floatRange(ctx: Context, parts: readonly Numeric[]): Value {
  const { graph } = ctx;
  if (!parts.every(isConstant))
    ctx.refuse(
      "type",
      "a range of floats must be made of constants",
      "for floats, write `range(start; step, length = n)`; for indices, divide with `÷`",
    );
  const type = settledType(ctx, parts) as FloatType;
  const numbers = parts.map((part) =>
    Number(part.kind === "untyped" ? part.value : (part.node as { value: number }).value),
  );
  if (numbers[1] === 0 || !numbers.every(Number.isFinite))
    ctx.refuse("failure", "a range needs finite ends, and a step that is not 0");
  const fractions = numbers.map((x, k) => simpleFraction(x, parts[k].kind === "untyped" ? "Float64" : type));
  const common = fractions.reduce((lcm, it) => (it && lcm < 2 ** 53 ? (lcm / gcd(lcm, it[1])) * it[1] : Infinity), 1);
  const scaled = fractions.map((it) => (it ? it[0] * (common / it[1]) : NaN));
  const isExact = scaled.every(Number.isSafeInteger);
  const [start, step, stop] = isExact ? scaled : numbers;
  const nearest = Math.round((stop - start) / step);
  const length = Math.max(0, nearest + Number((start + nearest * step - stop) * step <= 0));
  // Where the type holds every whole number involved, one division in it rounds as Float64 would.
  const isNarrow =
    isExact && Math.max(common, ...[start, stop, stop - start].map(Math.abs)) <= 2 ** FORMATS[type].precision;
  const work = isNarrow ? type : "Float64";
  const element = ([k]: readonly Scalar[]): Value => {
    const x = graph.apply("fma", graph.converted(k, work), graph.constant(work, step), graph.constant(work, start));
    return typed(graph.converted(isExact ? graph.apply("div", x, graph.constant(work, common)) : x, type));
  };
  return tabulate(ctx, [graph.int(Math.min(length, 2 ** 31 - 1))], element, { constant: true });
}

export function evaluateRange(ctx: Context, expr: ExprOf<"range">, env: Env): Value {
  const parts = [expr.start, expr.step, expr.stop].map((part) => (part ? evaluate(ctx, part, env) : untyped(1n)));
  ctx.span = expr.span;
  if (parts.every(isNumeric) && parts.some(isFloat)) return floatRange(ctx, parts);
  const [start, step, stop] = parts.map((it) => toInt(ctx, it, "each part of a range"));
  return rangeOf(ctx, { start, step, stop }, parts.every(isConstant));
}
