/** Assignments: to names, to tuples of targets, and to parts of arrays. */
import { counted } from "../diagnostics/diagnostic.js";
import { excerpt } from "../diagnostics/source.js";
import type { Assignment, Expr, FunctionExpr, Name } from "../parser/ast.js";
import { pattern } from "../parser/forms.js";
import { itemsOf, named } from "./arrays.js";
import { force, plain, type Lazy } from "./broadcast.js";
import type { Context } from "./context.js";
import { evaluate, evaluateIndices } from "./evaluate.js";
import { read, select, updated, type Selection } from "./indexing.js";
import { overlap } from "./modules.js";
import { applyOperator, lazy } from "./operators.js";
import { hasEffects, type Env, type Variable } from "./scope.js";
import { isData, NOTHING, tuple, type ArrayValue, type Value } from "./values.js";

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

/** The array that an update changes. */
function arrayNamed(ctx: Context, env: Env, name: Name): ArrayValue {
  const array = evaluate(ctx, name, env);
  if (array.kind === "array") return array;
  const help = array.kind === "tuple" ? "tuples cannot change; make a new one" : "assign it without the dot";
  ctx.refuse("type", `only an array can be updated, and this is ${ctx.describe(array)}`, help, name.span);
}

interface Update {
  /** `A[indices]`, or a bare name. */
  readonly target: Expr;
  /** Whether it is dotted. */
  readonly stretch: boolean;
  /** Evaluates the right side, given a way to read the old elements. */
  readonly source: (old: () => Value) => Lazy;
  /** Julia reads `A[i] += x` as `A[i] = A[i] + x`, so an index that is a plain name is read again after `x`. */
  readonly rereadsNames?: boolean;
}

/** Evaluates the indices, then the right side, and writes into the array as both have left it. Returns what it wrote. */
function updateArray(ctx: Context, env: Env, { target, stretch, source, rereadsNames }: Update): () => Value {
  const { span } = ctx;
  const base = target.kind === "index" ? target.target : target;
  if (base.kind !== "name") {
    ctx.refuse("unsupported", "only an array that a variable names can be updated", "give it a name first", base.span);
  }
  const variable = ownVariable(ctx, env, base);
  let array = arrayNamed(ctx, env, base);
  let indices = target.kind === "index" ? evaluateIndices(ctx, target, array, env) : undefined;
  const selected = (): Selection => {
    ctx.span = target.span;
    const given = indices?.flat() ?? array.shape.map((): Value => ({ kind: "colon" }));
    return select(ctx, array, given, `\`${excerpt(base.span)}\``);
  };
  if (hasEffects(target)) array = arrayNamed(ctx, env, base);
  let selection = selected();
  const before = variable.value;
  const values = source(() => read(ctx, array, selection));
  if (rereadsNames && target.kind === "index")
    indices = target.indices.map((index, k) => (index.kind === "name" ? [evaluate(ctx, index, env)] : indices![k]));
  if (rereadsNames || variable.value !== before) {
    array = arrayNamed(ctx, env, base);
    selection = selected();
  }
  ctx.span = span;
  const result = updated(ctx, array, selection, values, stretch);
  setVariable(ctx, env, base, result);
  return () => (target === base ? result : read(ctx, result, selection));
}

/** What is on the right of the `=`, once `a += b` is read as `a = a + b`. */
function rightSide(ctx: Context, env: Env, { operator, value, span }: Assignment, old: () => Value): Lazy {
  if (operator.name === "=") return lazy(ctx, value, env);
  const left = plain(old());
  const right = lazy(ctx, value, env);
  ctx.span = span;
  return applyOperator(ctx, env, operator, left, right);
}

/**
 * `A .= …` and `A[…] .= …`, whose value is the elements that they wrote. In a chain such as `A[1, :] .= B[:, 1] .= 0`,
 * the number is passed on as it is, so the slices need not agree.
 */
function assignDotted(ctx: Context, expr: Assignment, env: Env, inChain: boolean): Value {
  const { target, operator, value } = expr;
  const isChain = operator.name === "=" && value.kind === "assignment" && (value.operator.dotted || env.dotted);
  let right: Lazy | undefined;
  ctx.span = expr.span;
  pattern(target, true);
  const written = updateArray(ctx, env, {
    target,
    stretch: true,
    source: (old) => (right = isChain ? plain(assignDotted(ctx, value, env, true)) : rightSide(ctx, env, expr, old)),
  });
  return inChain && target.kind === "index" && right?.value && isData(right.value) ? right.value : written();
}

export function assign(ctx: Context, expr: Assignment, env: Env): Value {
  const { target, operator, span } = expr;
  if (operator.dotted || env.dotted) return assignDotted(ctx, expr, env, false);
  pattern(target, true);
  const effects = hasEffects(target) || hasEffects(expr.value);
  // Julia evaluates the right side of `A[i] = x` first. Where that cannot show, the indices are checked first, which
  // spares the right side the same checks.
  if (target.kind === "index" && (operator.name !== "=" || !effects)) {
    let value = NOTHING;
    const source = (old: () => Value): Lazy => {
      const right = rightSide(ctx, env, expr, old);
      ctx.span = span;
      return plain((value = force(ctx, right)));
    };
    updateArray(ctx, env, { target, stretch: false, source, rereadsNames: effects });
    return value;
  }
  const right = rightSide(ctx, env, expr, () => evaluate(ctx, target, env));
  ctx.span = expr.value.span;
  const value = force(ctx, right);
  const store = (place: Expr, part: Value): void =>
    void updateArray(ctx, env, { target: place, stretch: false, source: () => plain(part) });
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
