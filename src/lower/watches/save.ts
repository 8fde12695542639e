/** `@save H err`. */
import type { ArrayNode, Scalar } from "../../ir/nodes.js";
import type { Expr, ExprOf } from "../../parser/ast.js";
import type { Context } from "../context.js";
import { isPlainAssignment } from "../expressions/assign.js";
import { evaluate } from "../expressions/evaluate.js";
import type { Env } from "../names/scope.js";
import { settle } from "../values/promote.js";
import { NOTHING, type Value } from "../values/values.js";
import { forWatch, recordWatch, requireOutsideCells, watchedNode } from "./record.js";

type Saved = readonly [name: string, node: Scalar | ArrayNode];

function nameOf(ctx: Context, expr: Expr): string {
  if (expr.kind === "name") return expr.name;
  if (expr.kind === "field") return `${nameOf(ctx, expr.target)}.${expr.field.name}`;
  const help =
    expr.kind === "string"
      ? "`stencilc run -o DIR` chooses where they go"
      : "name it, as in `@save speed = hypot.(u, v)`";
  return ctx.refuse("syntax", "`@save` takes the names of values", help, expr.span);
}

/** A record or a tuple gives one value for each field, as an output does. */
function fieldsOf(ctx: Context, name: string, given: Value): Saved[] {
  const value = settle(ctx, given);
  if (value.kind === "tuple" && value.items.length > 0)
    return value.items.flatMap((item, k) => fieldsOf(ctx, `${name}.${value.struct?.fields?.[k] ?? k + 1}`, item));
  const node = watchedNode(ctx, value);
  if (!node)
    ctx.refuse("type", `\`@save\` takes numbers and arrays of numbers, and \`${name}\` is ${ctx.describe(value)}`);
  return [[name, node]];
}

export function saveMacro(ctx: Context, { args, span }: ExprOf<"watch">, env: Env): Value {
  requireOutsideCells(ctx, "`@save`");
  const saved = forWatch(ctx, () =>
    args.flatMap((arg) => {
      const [target, source] =
        arg.kind === "assignment" && isPlainAssignment(arg) ? [arg.target, arg.value] : [arg, arg];
      return fieldsOf(ctx, nameOf(ctx, target), evaluate(ctx, source, env));
    }),
  );
  ctx.span = span;
  const names = saved.map(([name]) => name);
  const twice = names.find((name, k) => names.indexOf(name) < k);
  if (twice) ctx.refuse("name", `this saves \`${twice}\` twice`);
  recordWatch(
    ctx,
    { names },
    saved.map(([, node]) => node),
  );
  return NOTHING;
}
