/**
 * Conditions and early exits. A run-time condition evaluates both arms, each under its own path condition, and merges
 * the variables afterwards. An exit is noted with its condition, and merged where it lands.
 */
import type { Scalar } from "../../ir/nodes.js";
import type { Context } from "../context.js";
import { mergeAll } from "./merge.js";
import { settle } from "../values/promote.js";
import { currentValue } from "../names/references.js";
import type { Env, Exit, Target, Variable } from "../names/scope.js";
import { partsOf, type Typed, type Value } from "../values/values.js";

/** Thrown by an exit: nothing after it on this path is evaluated. */
const LEFT = Object.freeze({ left: true });

/** The value of `body`, or undefined if every path through it exits. */
export function unlessLeft<T>(body: () => T): T | undefined {
  try {
    return body();
  } catch (error) {
    if (error === LEFT) return undefined;
    throw error;
  }
}

/** Notes an exit that is taken where `when` holds, and goes on where it does not. */
export function noteExit(ctx: Context, { target }: Env, kind: Exit["kind"], value: Value, when: Scalar): void {
  if (!target || (kind !== "return" && !target.variables)) {
    const where = kind === "return" ? "a function, and not in a comprehension" : "a loop";
    ctx.refuse("syntax", `\`${kind}\` belongs in ${where}`);
  }
  const state = (target.variables ?? []).map((variable) => valueOrUndefined(ctx, variable));
  const taken = ctx.graph.apply("and", ctx.guard(target.depth), when);
  target.exits.push({ kind, value, state, when: taken, unreachable: ctx.place.unreachable ?? false });
  ctx.assume(ctx.graph.apply("not", when));
}

export function exit(ctx: Context, env: Env, kind: Exit["kind"], value: Value): never {
  ctx.within({}, () => noteExit(ctx, env, kind, value, ctx.graph.true));
  throw LEFT;
}

/** One of the ways in which a function or an iteration can end. */
export interface Alternative {
  readonly when: Scalar;
  readonly values: readonly Value[];
  readonly unreachable?: boolean;
}

/** `mergeAll`, except that a value from unreachable code is dropped where it does not merge. */
function mergeReachable(ctx: Context, condition: Scalar, a: Omit<Alternative, "when">, b: typeof a): Value[] {
  const merged = mergeAll(ctx, condition, a.values, b.values);
  const reachable = a.unreachable ? b : b.unreachable ? a : undefined;
  return merged.map((value, k) => (reachable && value.kind === "deferred" ? reachable.values[k] : value));
}

/** Merges alternatives of which the first whose condition holds is taken. The last needs no condition. */
export function firstOf(ctx: Context, alternatives: readonly Alternative[]): readonly Value[] {
  return alternatives.reduceRight((rest, first) => ({
    when: first.when,
    values: mergeReachable(ctx, first.when, first, rest),
    unreachable: first.unreachable && rest.unreachable,
  })).values;
}

/** Evaluates a function's body, and merges its `return`s with the value that it ends in. */
export function withReturns(ctx: Context, body: (target: Target) => Value): Value {
  const entry = ctx.place;
  const target: Target = { depth: entry.path.length, exits: [] };
  const last = unlessLeft(() => body(target));
  const ends: Alternative[] = target.exits.map(({ when, value, unreachable }) => ({
    when,
    values: [value],
    unreachable,
  }));
  if (last) ends.push({ when: ctx.graph.true, values: [last], unreachable: ctx.place.unreachable });
  // What was learned on the way holds afterwards only if there was a single way.
  ctx.place = ends.length === 1 ? { ...entry, facts: ctx.place.facts } : entry;
  if (ends.every(({ unreachable }) => unreachable)) ctx.markUnreachable();
  return firstOf(ctx, ends)[0];
}

/** The variable's value, or if it has none, one that is an error to use. */
export function valueOrUndefined(ctx: Context, variable: Variable): Value {
  const { name } = variable;
  const value = currentValue(variable);
  const help = "give it a value before the condition, or in every arm";
  return (
    value ?? { kind: "deferred", force: () => ctx.refuse("name", `\`${name}\` is assigned on only some paths`, help) }
  );
}

/** `condition ? yes() : no()`. `variables` are those that an arm may assign. */
export function branch(
  ctx: Context,
  condition: Typed,
  yes: () => Value,
  no: () => Value,
  variables: readonly Variable[] = [],
): Value {
  const { graph, span } = ctx;
  if (condition.constant) return condition.node === graph.true ? yes() : no();
  const before = variables.map((variable) => variable.value);
  /** Undefined if the arm always exits. Otherwise `when` says where it does not. */
  const arm = (taken: Scalar, body: () => Value): Alternative | undefined =>
    ctx.under(taken, () => {
      const depth = ctx.place.path.length;
      variables.forEach((variable, k) => (variable.value = before[k]));
      const value = unlessLeft(body);
      if (!value) return undefined;
      const values = [value, ...variables.map((variable) => valueOrUndefined(ctx, variable))];
      return { values, when: ctx.guard(depth), unreachable: ctx.place.unreachable };
    });
  const a = arm(condition.node, yes);
  const b = arm(graph.apply("not", condition.node), no);
  ctx.span = span;
  const survivor = a ?? b;
  if (!survivor) throw LEFT;
  ctx.assume(graph.apply("select", condition.node, a?.when ?? graph.false, b?.when ?? graph.false));
  if ([a, b].every((it) => !it || it.unreachable)) ctx.markUnreachable();

  const [result, ...values] = a && b ? mergeReachable(ctx, condition.node, a, b) : survivor.values;
  variables.forEach((variable, k) => (variable.value = values[k]));
  // Even two equal untyped arms are arms of a run-time condition.
  const settles = a && b && partsOf(result).every((part) => part.kind !== "untyped" || part.constant);
  return settles ? settle(ctx, result) : result;
}
