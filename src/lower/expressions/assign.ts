/** Assignments: to names, to tuples of targets, and to parts of arrays. */
import { counted } from "../../diagnostics/diagnostic.js";
import { excerpt } from "../../diagnostics/source.js";
import { walk, type Assignment, type Expr, type FunctionExpr, type Name, type ExprOf } from "../../parser/ast.js";
import { pattern } from "../../parser/forms.js";
import { itemsOf } from "../values/arrays.js";
import { force, plain, type Lazy } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { evaluate, evaluateIndices } from "./evaluate.js";
import { access, type Access } from "../values/gathers.js";
import { isSameMethod } from "../modules.js";
import { applyOperator, lazy } from "./operators.js";
import { currentValue } from "../names/references.js";
import { hasEffects, type Env } from "../names/scope.js";
import { ownVariable, placeOf, setVariable, updatePlace } from "./places.js";
import { fieldPosition } from "../values/records.js";
import { isData, NOTHING, tuple, type ArrayValue, type Tuple, type Value } from "../values/values.js";

export function isPlainAssignment(expr: Expr): expr is Assignment {
  return expr.kind === "assignment" && expr.operator.name === "=" && !expr.operator.dotted;
}

/** Each item of a tuple or record pattern, with its part of `value`. */
function matched(ctx: Context, target: ExprOf<"tuple" | "record">, value: Value): (readonly [Expr, Value])[] {
  ctx.span = target.span;
  if (target.kind === "record")
    return target.entries.map(({ value: name }) => {
      const position = fieldPosition(ctx, value, name as Name);
      return [name, (value as Tuple).items[position]];
    });
  const items = itemsOf(ctx, value, "destructuring");
  const needed = target.items.filter((item) => item.kind !== "splat").length;
  if (items.length < needed)
    ctx.refuse("shape", `this takes ${counted(needed, "value")}, and is given ${items.length}`);
  return target.items.map((item, k) =>
    item.kind === "splat" ? [item.operand, tuple(items.slice(k))] : [item, items[k]],
  );
}

/** Takes a value apart as a pattern of names says, and hands each part to `bind`. */
export function destructure(ctx: Context, target: Expr, value: Value, bind: (name: Name, value: Value) => void): void {
  if (target.kind === "name" && target.name !== "_") bind(target, ctx.observe(target.span, value));
  if (target.kind === "tuple" || target.kind === "record")
    for (const [item, part] of matched(ctx, target, value)) destructure(ctx, item, part, bind);
}

/** The array that an update changes. */
function arrayAt(ctx: Context, env: Env, base: Expr): ArrayValue {
  const array = evaluate(ctx, base, env);
  if (array.kind === "array") return array;
  const help =
    array.kind === "tuple"
      ? "tuples cannot change; make a new one"
      : base.kind === "field"
        ? NEW_RECORD
        : "assign it without the dot";
  ctx.refuse("type", `only an array can be updated, and this is ${ctx.describe(array)}`, help, base.span);
}

const NEW_RECORD = "make a new record, as in `s = (; s..., t = s.t + dt)` or with the struct's constructor";

interface Update {
  /** `A[indices]`, or a whole array. The array is a variable or a field of one. */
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
  const isIndexed =
    target.kind === "index" && !(stretch && target.target.kind !== "index" && holdsTuple(ctx, env, target.target));
  const indexed = isIndexed ? target : undefined;
  const base = indexed?.target ?? target;
  const place = placeOf(ctx, env, base);
  if (!place) {
    ctx.refuse("unsupported", "only an array that a variable names can be updated", "give it a name first", base.span);
  }
  const variable = ownVariable(ctx, env, place.name);
  let array = arrayAt(ctx, env, base);
  let indices = indexed && evaluateIndices(ctx, indexed, array, env);
  const selected = (): Access => {
    ctx.span = target.span;
    const given = indices?.flat() ?? array.shape.map((): Value => ({ kind: "colon" }));
    return access(ctx, array, given, `\`${excerpt(base.span)}\``);
  };
  if (hasEffects(ctx, target)) array = arrayAt(ctx, env, base);
  let selection = selected();
  const [part, whole] = [selection, array];
  if (indexed) ctx.observe(target.span, () => part.read(whole));
  const before = currentValue(variable);
  const values = source(() => selection.old(array));
  if (rereadsNames && indexed)
    indices = indexed.indices.map((index, k) => (index.kind === "name" ? [evaluate(ctx, index, env)] : indices![k]));
  if (rereadsNames || currentValue(variable) !== before) {
    array = arrayAt(ctx, env, base);
    selection = selected();
  }
  ctx.span = span;
  const result = selection.write(array, values, stretch);
  updatePlace(ctx, env, place, result, target);
  return () => (indexed ? selection.read(result) : result);
}

/** In `V[1] .= 0`, where V is a tuple, the index chooses the array. */
function holdsTuple(ctx: Context, env: Env, expr: Expr): boolean {
  return placeOf(ctx, env, expr) !== undefined && evaluate(ctx, expr, env).kind === "tuple";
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

/** As in Julia, the names in a tuple are assigned before its other items: `A[i], i = pair` writes at the new `i`. */
function store(ctx: Context, env: Env, target: Expr, value: Value): void {
  if (target.kind === "name") return target.name === "_" ? undefined : setVariable(ctx, env, target, value);
  if (target.kind === "field") {
    const help = `to change an array's elements, write \`${excerpt(target.span)} .= …\`; otherwise ${NEW_RECORD}`;
    ctx.refuse("syntax", "a record's fields cannot be assigned", help, target.span);
  }
  if (target.kind !== "tuple" && target.kind !== "record")
    return void updateArray(ctx, env, { target, stretch: false, source: () => plain(value) });
  const pairs = matched(ctx, target, value);
  for (const names of [true, false])
    for (const [item, part] of pairs) if ((item.kind === "name") === names) store(ctx, env, item, part);
}

function mentions(exprs: readonly Expr[], name: string): boolean {
  let found = false;
  for (const root of exprs) walk(root, (expr) => !(found ||= expr.kind === "name" && expr.name === name));
  return found;
}

/**
 * `a, b = x, y`, with both sides written out. The values are evaluated and then assigned from left to right, except
 * that Julia assigns a literal or a name to a name at once, if no later value mentions that name.
 */
function assignInParallel(ctx: Context, env: Env, targets: readonly Expr[], sources: readonly Expr[]): Value {
  const later: (readonly [Expr, Value])[] = [];
  const values = sources.map((source, k) => {
    const target = targets[k];
    const value = evaluate(ctx, source, env);
    const isNegated = source.kind === "unary" && source.operator.name === "-" && source.operand.kind === "number";
    const isAtom =
      source.kind === "name"
        ? !mentions(targets, source.name)
        : isNegated || ["number", "boolean"].includes(source.kind);
    if (target.kind === "name" && isAtom && !mentions(sources.slice(k + 1), target.name))
      store(ctx, env, target, value);
    else later.push([target, value]);
    return value;
  });
  for (const [target, value] of later) store(ctx, env, target, value);
  return tuple(values);
}

function isWrittenOut(expr: Expr): expr is ExprOf<"tuple"> {
  return (
    expr.kind === "tuple" &&
    !expr.keywords?.length &&
    !expr.items.some((it) => it.kind === "splat" || isPlainAssignment(it))
  );
}

/** `inChain` says that the assignment is the right side of another, as in `a = b = 0`. */
export function assign(ctx: Context, expr: Assignment, env: Env, inChain: boolean = false): Value {
  const { target, operator, span } = expr;
  if (operator.dotted || env.dotted) return assignDotted(ctx, expr, env, false);
  pattern(target, true);
  const effects = hasEffects(ctx, target) || hasEffects(ctx, expr.value);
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
  const source = expr.value;
  const isPlain = operator.name === "=";
  if (
    isPlain &&
    !inChain &&
    isWrittenOut(target) &&
    isWrittenOut(source) &&
    target.items.length === source.items.length
  )
    return assignInParallel(ctx, env, target.items, source.items);
  const right =
    isPlain && isPlainAssignment(source)
      ? plain(assign(ctx, source, env, true))
      : rightSide(ctx, env, expr, () => evaluate(ctx, target, env));
  ctx.span = source.span;
  const value = force(ctx, right);
  if (isPlain) ctx.observe(source.span, value);
  store(ctx, env, target, value);
  // Julia reads `x = A[i] = a` as `A[i] = a; x = a`, so where `i` assigns to `a`, x gets the new value.
  let last = source;
  while (isPlainAssignment(last)) last = last.value;
  return inChain && last.kind === "name" && hasEffects(ctx, target) ? evaluate(ctx, last, env) : value;
}

/** A lambda, or a local function, which joins those of its name that take other arguments. */
export function defineFunction(ctx: Context, definition: FunctionExpr, env: Env): Value {
  const method = { definition, env };
  if (!definition.name) return { kind: "function", name: "->", methods: [method] };
  const variable = ownVariable(ctx, env, definition.name);
  const earlier = variable.value?.kind === "function" ? variable.value.methods : [];
  if (
    earlier.some((other) => other.definition.name?.name === variable.name && isSameMethod(other.definition, definition))
  ) {
    const help = "definitions of one name must differ in the number or the types of their parameters";
    ctx.refuse("name", `\`${variable.name}\` is defined twice`, help, definition.name.span);
  }
  variable.value = { kind: "function", name: variable.name, methods: [method, ...earlier] };
  return variable.value;
}
