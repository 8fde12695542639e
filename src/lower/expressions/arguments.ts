/** The arguments of a call, and the items of a tuple, an array or an index. */
import { LIMITS } from "../../limits.js";
import type { Call, Expr } from "../../parser/ast.js";
import { itemsOf } from "../values/arrays.js";
import type { Context } from "../context.js";
import { evaluate } from "./evaluate.js";
import { hasEffects, type Env } from "../names/scope.js";
import { entriesOf } from "../values/records.js";
import type { Value } from "../values/values.js";

function limited<T>(ctx: Context, values: T[]): T[] {
  if (values.length > LIMITS.tupleLength)
    ctx.refuse("limit", `this lists more than ${LIMITS.tupleLength} values`, "pass a large table as an argument");
  return values;
}

/** Evaluates a list in which `xs...` stands for several values. */
export function evaluateArguments(ctx: Context, exprs: readonly Expr[], env: Env): Value[] {
  const values = exprs.flatMap((expr) =>
    expr.kind === "splat" ? itemsOf(ctx, evaluate(ctx, expr.operand, env), "`...`") : [evaluate(ctx, expr, env)],
  );
  return limited(ctx, values);
}

/** `written` has the keywords so far that no splat gave. Those from a splat may be replaced. */
function addKeyword(ctx: Context, expr: Expr, env: Env, keywords: Map<string, Value>, written: Set<string>): void {
  if (expr.kind === "splat") {
    for (const [key, value] of entriesOf(ctx, evaluate(ctx, expr.operand, env), "`...` after `;`"))
      keywords.set(key, value);
    return;
  }
  const [name, value] = expr.kind === "assignment" ? [expr.target, expr.value] : [expr, expr];
  const key = name.kind === "field" && name === value ? name.field : name;
  if (key.kind !== "name") ctx.refuse("syntax", "expected `name = value` or a name", undefined, expr.span);
  if (written.has(key.name)) ctx.refuse("call", `the keyword \`${key.name}\` is given twice`, undefined, key.span);
  written.add(key.name);
  keywords.set(key.name, evaluate(ctx, value, env));
}

/**
 * Julia's order in a call with keywords: as written, except that a keyword's value which is a name is read after the
 * positional arguments, and a positional argument which is a name is read last.
 */
function turnOf({ args, span }: Call, expr: Expr): number {
  if (args.includes(expr)) return expr.kind === "name" ? span.end : expr.span.start;
  const isName = expr.kind === "assignment" && expr.value.kind === "name";
  return Math.max(expr.span.start, isName ? (args.at(-1)?.span.end ?? 0) : 0);
}

/** Evaluates a call's keywords, and with `positional` its other arguments. */
export function evaluateCall<T>(
  ctx: Context,
  call: Call,
  env: Env,
  positional: (arg: Expr) => T[],
): { args: T[]; keywords: Map<string, Value> } {
  const order = [...call.args, ...call.keywords];
  if (call.keywords.length > 0 && hasEffects(ctx, call)) order.sort((a, b) => turnOf(call, a) - turnOf(call, b));
  const given = new Map<Expr, T[]>();
  const keywords = new Map<string, Value>();
  const written = new Set<string>();
  for (const expr of order) {
    if (call.keywords.includes(expr)) addKeyword(ctx, expr, env, keywords, written);
    else given.set(expr, positional(expr));
  }
  return {
    args: limited(
      ctx,
      call.args.flatMap((arg) => given.get(arg) as T[]),
    ),
    keywords,
  };
}
