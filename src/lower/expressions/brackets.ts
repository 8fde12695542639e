/** Array literals: `[a, b]`, and `[a b; c d]`, which joins its items if any is an array. */
import { joinSpans } from "../../diagnostics/source.js";
import type { ExprOf } from "../../parser/ast.js";
import type { Context } from "../context.js";
import type { Env } from "../names/scope.js";
import { literalArray } from "../values/arrays.js";
import type { Value } from "../values/values.js";
import { evaluateArguments } from "./arguments.js";

export function bracketed(ctx: Context, expr: ExprOf<"vector" | "matrix">, env: Env): Value {
  const written = expr.kind === "matrix" ? expr.rows : [expr.items];
  const rows = written.map((row) => evaluateArguments(ctx, row, env));
  ctx.span = expr.span;
  const isColumn = expr.kind === "vector" || written.every((row) => row.length === 1);
  if (expr.kind === "matrix" && rows.flat().some(({ kind }) => kind === "array"))
    return ctx.invoke("vcat", ...(isColumn ? rows.flat() : rows.map((row) => ctx.invoke("hcat", ...row))));
  if (isColumn) return literalArray(ctx, [ctx.graph.int(rows.flat().length)], rows.flat());
  const ragged = rows.findIndex((row) => row.length !== rows[0].length);
  if (ragged >= 0) {
    const message = `this row has length ${rows[ragged].length}, and the first has length ${rows[0].length}`;
    const span = joinSpans(written[ragged][0].span, written[ragged][written[ragged].length - 1].span);
    ctx.refuse("shape", message, "in brackets `a -b` is two elements, and `a - b` is one", span);
  }
  const shape = [rows.length, rows[0].length].map((size) => ctx.graph.int(size));
  return literalArray(
    ctx,
    shape,
    rows[0].flatMap((_, column) => rows.map((row) => row[column])),
  );
}
