/** `for` and `while`: which variables a loop carries, and what `break`, `continue` and `return` do to them. */
import { joinSpans } from "../diagnostics/source.js";
import type { Scalar } from "../ir/nodes.js";
import type { Expr, ExprOf, Iteration } from "../parser/ast.js";
import { toArray } from "./arrays.js";
import { destructure } from "./assign.js";
import type { Context } from "./context.js";
import { firstOf, noteExit, unlessLeft } from "./control.js";
import { evaluate, execute } from "./evaluate.js";
import { iterate, type Carried, type Trip } from "./iterate.js";
import { settle, toCondition } from "./promote.js";
import { assignedIn, Scope, variablesAssignedIn, type Env, type Target, type Variable } from "./scope.js";
import { countOf } from "./sizes.js";
import { isData, isSequence, leavesOf, mapParts, NOTHING, sharesType, typed, type Value } from "./values.js";

/** What one trip leaves. */
interface Outcome {
  readonly state: readonly Value[];
  readonly stopped: Scalar;
  readonly returned: Scalar;
  readonly result?: Value;
}

/** Evaluates a loop's body once, in a scope of its own, and merges the ways in which it can end. */
function oneTrip(ctx: Context, env: Env, variables: readonly Variable[], run: (env: Env) => void): Outcome {
  const { graph } = ctx;
  const target: Target = { depth: ctx.place.path.length, exits: [], variables };
  const scope = new Scope(env.scope.frame, env.scope);
  const finished = ctx.within({}, () => unlessLeft(() => (run({ ...env, scope, target }), true)));
  const ends = target.exits.map(({ when, state }) => ({ when, values: state }));
  if (finished) ends.push({ when: graph.true, values: variables.map((variable) => variable.value ?? NOTHING) });
  const returns = target.exits.filter(({ kind }) => kind === "return");
  const any = (exits: typeof returns): Scalar =>
    exits.reduce<Scalar>((sum, { when }) => graph.apply("or", sum, when), graph.false);
  return {
    state: firstOf(ctx, ends),
    stopped: any(target.exits.filter(({ kind }) => kind !== "continue")),
    returned: any(returns),
    result:
      returns.length > 0
        ? firstOf(
            ctx,
            returns.map(({ when, value }) => ({ when, values: [value] })),
          )[0]
        : undefined,
  };
}

/** Runs `trip` while `test` holds, at most `count` times. Returns whether an exit ended the loop. */
function runLoop(
  ctx: Context,
  env: Env,
  parts: readonly Expr[],
  count: Scalar | undefined,
  test: ((env: Env) => Scalar) | undefined,
  trip: (env: Env, counter: Scalar) => void,
): Scalar {
  const { graph } = ctx;
  const assigned = variablesAssignedIn(env, parts);
  const variables = assigned.filter(({ value }) => value && value.kind !== "deferred");
  const others = assigned.filter((variable) => !variables.includes(variable));
  const restoreOthers = (): void => others.forEach((variable) => (variable.value = unassigned(ctx, variable.name)));
  const carried: Carried[] = [
    ...variables.map(({ name, value }) => ({ name: `\`${name}\``, init: value })),
    { name: "stopped", onHost: true },
    { name: "returned", onHost: true },
    { name: "the returned value" },
  ];
  const flag = (node: Scalar): Value | undefined => (node === graph.false ? undefined : typed(node));
  const state = iterate(ctx, {
    count,
    carried,
    trip: (counter, current): Trip => {
      variables.forEach((variable, k) => (variable.value = current[k]));
      restoreOthers();
      const [stopped = graph.false] = leavesOf(current[variables.length] ?? NOTHING);
      let condition = graph.apply("not", stopped);
      ctx.assume(condition);
      if (test) {
        condition = graph.apply("and", condition, test(env));
        ctx.assume(condition);
      }
      const outcome = oneTrip(ctx, env, variables, (inner) => trip(inner, counter));
      return { condition, next: [...outcome.state, flag(outcome.stopped), flag(outcome.returned), outcome.result] };
    },
  });
  variables.forEach((variable, k) => (variable.value = state[k]));
  restoreOthers();
  const [stopped, returned, result] = state.slice(variables.length);
  if (returned && result) noteExit(ctx, env, "return", result, leavesOf(returned)[0]);
  return stopped ? leavesOf(stopped)[0] : graph.false;
}

function unassigned(ctx: Context, name: string): Value {
  const help = "give it a value before the loop";
  return { kind: "deferred", force: () => ctx.refuse("name", `\`${name}\` may have no value here`, help) };
}

/** A loop over functions, arrays or mixed types is written out. */
function unrolledLoop(
  ctx: Context,
  env: Env,
  body: Expr,
  items: readonly Value[],
  trip: (env: Env, item: Value) => void,
): Scalar {
  const variables = variablesAssignedIn(env, [body]).filter(({ value }) => value);
  const all = oneTrip(ctx, env, variables, (outer) => {
    for (const item of items) {
      const { state, stopped, returned, result } = oneTrip(ctx, outer, variables, (inner) => trip(inner, item));
      variables.forEach((variable, k) => (variable.value = state[k]));
      if (result) noteExit(ctx, outer, "return", result, returned);
      if (stopped !== ctx.graph.false) noteExit(ctx, outer, "break", NOTHING, stopped);
      if (stopped === ctx.graph.true) return;
    }
  });
  variables.forEach((variable, k) => (variable.value = all.state[k]));
  if (all.result) noteExit(ctx, env, "return", all.result, all.returned);
  return all.stopped;
}

function runBody(ctx: Context, env: Env, body: Expr): void {
  env.scope.declareAssigned(body);
  execute(ctx, body, env, true);
}

/** Julia's `for i in a, j in b` nests, first variable outermost, and one `break` leaves it all. */
function nestedFor(ctx: Context, env: Env, [{ pattern, source }, ...inner]: readonly Iteration[], body: Expr): Scalar {
  const collection = evaluate(ctx, source, env);
  const trip = (tripEnv: Env, item: Value): void => {
    // A loop's variable is never a constant, whatever is unrolled.
    const value = mapParts(item, (part) => (part.kind === "scalar" ? typed(part.node) : part));
    destructure(ctx, pattern, value, (name, part) => tripEnv.scope.declare(name.name, part));
    if (inner.length === 0) return runBody(ctx, tripEnv, body);
    const stopped = nestedFor(ctx, tripEnv, inner, body);
    if (stopped !== ctx.graph.false) noteExit(ctx, tripEnv, "break", NOTHING, stopped);
  };
  if (isSequence(collection) && !(sharesType(ctx.graph, collection) && isData(collection))) {
    return unrolledLoop(
      ctx,
      env,
      body,
      collection.items.map((item) => settle(ctx, item)),
      trip,
    );
  }
  const array = toArray(ctx, collection, "`for`");
  ctx.span = joinSpans(pattern.span, source.span);
  const element = (counter: Scalar): Value => array.at(ctx.graph.unflatten(array.shape, counter));
  return runLoop(ctx, env, [body], countOf(ctx, array.shape), undefined, (tripEnv, counter) =>
    trip(tripEnv, element(counter)),
  );
}

export function forLoop(ctx: Context, { iterations, body }: ExprOf<"for">, env: Env): Value {
  nestedFor(ctx, env, iterations, body);
  return NOTHING;
}

export function whileLoop(ctx: Context, { condition, body }: ExprOf<"while">, env: Env): Value {
  const { graph } = ctx;
  const test = (within: Env): Scalar => {
    const value = evaluate(ctx, condition, within);
    ctx.span = condition.span;
    return toCondition(ctx, value).node;
  };
  // A test that assigns or can fail belongs in the body, since it also runs when it ends the loop.
  let inBody = assignedIn(condition, true).length > 0;
  const testBefore = (within: Env): Scalar => {
    if (inBody) return graph.true;
    const effects = { checks: [], loops: [] };
    const holds = ctx.within({ effects }, () => test(within));
    inBody = effects.checks.length + effects.loops.length > 0;
    return inBody ? graph.true : holds;
  };
  runLoop(ctx, env, [condition, body], undefined, testBefore, (tripEnv) => {
    tripEnv.scope.declareAssigned(condition);
    if (inBody) noteExit(ctx, tripEnv, "break", NOTHING, graph.apply("not", test(tripEnv)));
    runBody(ctx, tripEnv, body);
  });
  return NOTHING;
}
