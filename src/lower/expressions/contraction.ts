/** Which sums fuse with a product, as the table in numerics.md gives it. */
import type { Scalar } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { commonType, convert, settledType, toNode } from "../values/promote.js";
import {
  isBool,
  isConstant,
  isNumeric,
  typed,
  type Numeric,
  type Term,
  type Typed,
  type Value,
} from "../values/values.js";

/** The factors of a term, if they make a float product. Integer, untyped and masked products are not. */
export function floatFactors(ctx: Context, { factors }: Term): readonly [Typed, Typed] | undefined {
  const [a, b] = factors ?? [];
  if (!a || !b || !isNumeric(a) || !isNumeric(b) || [a, b].some(isBool)) return undefined;
  const type = commonType(ctx, [a, b]);
  return type && isFloatType(type) ? [convert(ctx, a, type), convert(ctx, b, type)] : undefined;
}

/** `left ± right` where contraction is on. Of two products, the right one fuses. */
export function contractedSum(ctx: Context, sign: "+" | "-", left: Term, right: Term): Value {
  const { graph } = ctx;
  const onRight = floatFactors(ctx, right);
  const factors = onRight ?? floatFactors(ctx, left);
  const other = (onRight ? left : right).value;
  if (!factors || !isNumeric(other)) return ctx.invoke(sign, left.value, right.value);
  const type = settledType(ctx, [...factors, other]);
  const node = (value: Numeric): Scalar => toNode(ctx, value, type);
  const product = graph.operation("mul", factors.map(node), true);
  const sum = graph.operation(
    sign === "+" ? "add" : "sub",
    onRight ? [node(other), product] : [product, node(other)],
    true,
  );
  return [...factors, other].every(isConstant) ? typed(ctx.folded(sum), true) : typed(sum);
}
