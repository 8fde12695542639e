/**
 * Conditions and early exits. A run-time condition evaluates both arms, each under its own path condition, and merges
 * the variables afterwards. An exit is noted with its condition, and merged where it lands.
 */
import type { Scalar } from "../ir/nodes.js";
import type { Context } from "./context.js";
import { mergeAll } from "./merge.js";
import { settle } from "./promote.js";
import type { Env, Exit, Target, Variable } from "./scope.js";
import { NOTHING, partsOf, type Deferred, type Typed, type Value } from "./values.js";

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
  const state = (target.variables ?? []).map((variable) => variable.value ?? NOTHING);
  target.exits.push({ kind, value, state, when: ctx.graph.apply("and", ctx.guard(target.depth), when) });
  if (when !== ctx.graph.true) ctx.assume(ctx.graph.apply("not", when));
}

export function exit(ctx: Context, env: Env, kind: Exit["kind"], value: Value): never {
  noteExit(ctx, env, kind, value, ctx.graph.true);
  throw LEFT;
}

/** Merges alternatives of which the first whose condition holds is taken. The last needs no condition. */
export function firstOf(
  ctx: Context,
  alternatives: readonly { when: Scalar; values: readonly Value[] }[],
): readonly Value[] {
  return alternatives
    .slice(0, -1)
    .reduceRight(
      (rest, { when, values }) => mergeAll(ctx, when, values, rest),
      alternatives[alternatives.length - 1].values,
    );
}

/** Evaluates a function's body, and merges its `return`s with the value that it ends in. */
export function withReturns(ctx: Context, body: (target: Target) => Value): Value {
  const entry = ctx.place;
  const target: Target = { depth: entry.path.length, exits: [] };
  const last = unlessLeft(() => body(target));
  // What was learned on the way holds afterwards only if there was a single way.
  const single = target.exits.length + Number(last !== undefined) === 1;
  ctx.place = single ? { ...entry, facts: ctx.place.facts } : entry;
  const ends = [...target.exits, ...(last ? [{ when: ctx.graph.true, value: last }] : [])];
  return firstOf(
    ctx,
    ends.map(({ when, value }) => ({ when, values: [value] })),
  )[0];
}

export function undefinedOnSomePath(ctx: Context, name: string): Deferred {
  const help = "give it a value before the condition, or in every arm";
  return { kind: "deferred", force: () => ctx.refuse("name", `\`${name}\` is assigned on only some paths`, help) };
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
  const arm = (taken: Scalar, body: () => Value): { values: (Value | undefined)[]; goesOn: Scalar } | undefined =>
    ctx.under(taken, () => {
      const depth = ctx.place.path.length;
      variables.forEach((variable, k) => (variable.value = before[k]));
      const value = unlessLeft(body);
      return value && { values: [value, ...variables.map((variable) => variable.value)], goesOn: ctx.guard(depth) };
    });
  const [a, b] = [arm(condition.node, yes), arm(graph.apply("not", condition.node), no)];
  ctx.span = span;
  const survivor = a ?? b;
  if (!survivor) throw LEFT;
  ctx.assume(graph.apply("select", condition.node, a?.goesOn ?? graph.false, b?.goesOn ?? graph.false));

  let { values } = survivor;
  if (a && b) {
    const filled = (of: typeof a): Value[] =>
      of.values.map((value, k) => value ?? undefinedOnSomePath(ctx, variables[k - 1].name));
    values = mergeAll(ctx, condition.node, filled(a), filled(b));
    // Even two equal untyped arms are arms of a run-time condition.
    if (values[0] && partsOf(values[0]).every((part) => part.kind !== "untyped" || part.constant))
      values[0] = settle(ctx, values[0]);
  }
  variables.forEach((variable, k) => (variable.value = values[k + 1]));
  return values[0] as Value;
}
