/** The messages of `@assert` and `error`, in which `$x` and `$(…)` give a scalar's value. */
import { textOf } from "../../diagnostics/source.js";
import type { Scalar } from "../../ir/nodes.js";
import type { Expr } from "../../parser/ast.js";
import { stringParts } from "../../parser/interpolation.js";
import { showFloat } from "../../runtime/host/decimal.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import type { MessagePart } from "../failures.js";
import type { Env } from "../names/scope.js";
import { isSequence, NOTHING, type Value } from "../values/values.js";
import { evaluate } from "./evaluate.js";

function shown(ctx: Context, value: Value, written: Expr): MessagePart[] {
  if (value.kind === "untyped")
    return [typeof value.value === "number" ? showFloat(value.value, "Float64") : String(value.value)];
  if (value.kind === "symbol" || value.kind === "type") return [value.name];
  if (isSequence(value))
    return ["(", ...value.items.flatMap((item, k) => [...(k > 0 ? [", "] : []), ...shown(ctx, item, written)]), ")"];
  if (value.kind !== "scalar")
    ctx.refuse(
      "type",
      `a message can show numbers, and this is ${ctx.describe(value)}`,
      "show one element, or `maximum(abs, A)`",
      written.span,
    );
  const { node } = value;
  if (node.kind !== "constant") return [{ shown: node, otherwise: `$${textOf(written.span)}` }];
  return [
    isFloatType(node.type)
      ? showFloat(Number(node.value), node.type === "Float16" ? "Float32" : node.type)
      : String(node.value),
  ];
}

/** Fails the call unless `holds`. As in Julia, the message is evaluated only then. */
export function fail(ctx: Context, env: Env, holds: Scalar, message: readonly (string | Expr)[]): Value {
  const { graph, span } = ctx;
  const pieces = message.flatMap((piece) =>
    typeof piece !== "string" && piece.kind === "string" ? stringParts(piece.span) : [piece],
  );
  const parts = pieces.flatMap((piece) => {
    if (typeof piece === "string") return [piece];
    return ctx.under(graph.apply("not", holds), () =>
      shown(ctx, evaluate(ctx, piece, { ...env, dotted: false }), piece),
    );
  });
  ctx.span = span;
  ctx.check(holds, ...parts);
  return NOTHING;
}
