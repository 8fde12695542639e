/** Assignments: to names, to tuples of targets, and to parts of arrays. */
import { counted } from "../diagnostics/diagnostic.js";
import { excerpt } from "../diagnostics/source.js";
import type { Assignment, Expr, FunctionExpr, Name } from "../parser/ast.js";
import { pattern } from "../parser/forms.js";
import { itemsOf, named } from "./arrays.js";
import { force, plain, type Lazy } from "./broadcast.js";
import type { Context } from "./context.js";
import { evaluate, evaluateIndices } from "./evaluate.js";
import { read, select, updated } from "./indexing.js";
import { overlap } from "./modules.js";
import { applyOperator, lazy } from "./operators.js";
import type { Env, Variable } from "./scope.js";
import { tuple, type ArrayValue, type Value } from "./values.js";

/** Takes a value apart as a pattern says, and hands each part to `bind`, or to `store` for a target with indices. */
export function destructure(
  ctx: Context,
  target: Expr,
  value: Value,
  bind: (name: Name, value: Value) => void,
  store?: (target: Expr, value: Value) => void,
): void {
  if (target.kind === "name") return target.name === "_" ? undefined : bind(target, value);
  if (target.kind !== "tuple") return store?.(target, value);
  ctx.span = target.span;
  const items = itemsOf(ctx, value, "destructuring");
  const needed = target.items.filter((item) => item.kind !== "splat").length;
  if (items.length < needed)
    ctx.refuse("shape", `this takes ${counted(needed, "value")}, and is given ${items.length}`);
  target.items.forEach((item, k) => {
    if (item.kind === "splat") destructure(ctx, item.operand, tuple(items.slice(k)), bind, store);
    else destructure(ctx, item, items[k], bind, store);
  });
}

function ownVariable(ctx: Context, env: Env, { name, span }: Name): Variable {
  const variable = env.scope.find(name);
  if (variable?.frame === env.scope.frame) return variable;
  if (!variable) ctx.refuse("name", `\`${name}\` cannot be assigned here`, undefined, span);
  const help = "a function or comprehension cannot change what is around it; return the new value, or use another name";
  return ctx.refuse("name", `this assigns to the captured variable \`${name}\``, help, span);
}

function setVariable(ctx: Context, env: Env, name: Name, value: Value): void {
  ownVariable(ctx, env, name).value = name.span.source.builtin ? value : named(value, name.name);
}

/** `A[indices] = …`, or with a bare name `A .= …`. `source` gets a way to read the old elements. */
function updateArray(
  ctx: Context,
  env: Env,
  target: Expr,
  stretch: boolean,
  source: (old: () => Value) => Lazy,
): ArrayValue {
  const { span } = ctx;
  const base = target.kind === "index" ? target.target : target;
  if (base.kind !== "name") {
    ctx.refuse("unsupported", "only an array that a variable names can be updated", "give it a name first", base.span);
  }
  ownVariable(ctx, env, base);
  const array = evaluate(ctx, base, env);
  if (array.kind !== "array") {
    const help = array.kind === "tuple" ? "tuples cannot change; make a new one" : "assign it without the dot";
    ctx.refuse("type", `only an array can be updated, and this is ${ctx.describe(array)}`, help, base.span);
  }
  const indices =
    target.kind === "index"
      ? evaluateIndices(ctx, target, array, env)
      : array.shape.map((): Value => ({ kind: "colon" }));
  ctx.span = target.span;
  const selection = select(ctx, array, indices, `\`${excerpt(base.span)}\``);
  const values = source(() => read(ctx, array, selection));
  ctx.span = span;
  const result = updated(ctx, array, selection, values, stretch);
  setVariable(ctx, env, base, result);
  return result;
}

export function assign(ctx: Context, expr: Assignment, env: Env): Value {
  const { target, operator, span } = expr;
  pattern(target, true);
  const dotted = operator.dotted || env.dotted;
  const combined = (old: () => Value): Lazy => {
    if (operator.name === "=") return lazy(ctx, expr.value, env);
    const [left, right] = [plain(old()), lazy(ctx, expr.value, env)];
    ctx.span = span;
    return applyOperator(ctx, env, operator, left, right);
  };
  if (target.kind === "index" || dotted) {
    let assigned: Lazy | undefined;
    const array = updateArray(ctx, env, target, dotted, (old) => (assigned = combined(old)));
    return target.kind === "name" ? array : (assigned?.value ?? { kind: "nothing" });
  }
  const result = combined(() => evaluate(ctx, target, env));
  ctx.span = expr.value.span;
  const value = force(ctx, result);
  const store = (place: Expr, part: Value): void => void updateArray(ctx, env, place, false, () => plain(part));
  destructure(ctx, target, value, (name, part) => setVariable(ctx, env, name, part), store);
  return value;
}

/** A lambda, or a local function, which joins those of its name that take other numbers of arguments. */
export function defineFunction(ctx: Context, definition: FunctionExpr, env: Env): Value {
  const method = { definition, env };
  if (!definition.name) return { kind: "function", name: "->", methods: [method] };
  const variable = ownVariable(ctx, env, definition.name);
  const earlier = variable.value?.kind === "function" ? variable.value.methods : [];
  if (earlier.some((other) => other.definition.name?.name === variable.name && overlap(other.definition, definition))) {
    const help = "there is one definition for each name and number of arguments";
    ctx.refuse("name", `\`${variable.name}\` is defined twice`, help, definition.name.span);
  }
  variable.value = { kind: "function", name: variable.name, methods: [method, ...earlier] };
  return variable.value;
}
