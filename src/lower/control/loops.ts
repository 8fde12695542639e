/** `for` and `while`: which variables a loop carries, and what `break`, `continue` and `return` do to them. */
import { joinSpans } from "../../diagnostics/source.js";
import type { Scalar } from "../../ir/nodes.js";
import { namesIn, type Expr, type ExprOf, type Iteration, type Name } from "../../parser/ast.js";
import { refuseMasked, toArray } from "../values/arrays.js";
import { destructure } from "../expressions/assign.js";
import { effectsInside, type Context } from "../context.js";
import { withWatched } from "./watched-loops.js";
import { firstOf, noteExit, unlessLeft, valueOrUndefined, type Alternative } from "./branches.js";
import { evaluate, execute } from "../expressions/evaluate.js";
import { onDemand, readsAny } from "../expressions/generators.js";
import { iterate, type Carried, type Trip } from "./iterate.js";
import { settle, toCondition } from "../values/promote.js";
import { assignedIn, hasEffects, Scope, variablesAssignedIn } from "../names/scope.js";
import { currentValue, isReference, oneOf } from "../names/references.js";
import { invalidateBeforeLoop } from "../names/views.js";
import type { Env, Exit, Target, Variable } from "../names/scope.js";
import { countOf, isNonEmpty } from "../values/sizes.js";
import {
  forced,
  isData,
  isMasked,
  isSequence,
  withoutNames,
  leavesOf,
  mapParts,
  notConstant,
  NOTHING,
  partsOf,
  sharesType,
  typed,
} from "../values/values.js";
import type { Value } from "../values/values.js";

/**
 * For a variable that got its first value in a loop. If it is read, the kernel is lowered again, with that loop
 * carrying it. Loops do not carry such variables unasked, since what a loop carries decides where it runs.
 */
function notCarried(ctx: Context, body: Expr, { name }: Variable): Value {
  const force = (): never => {
    ctx.discoveries.noteCarried(body, name);
    throw new Error(`the loop must carry ${name}`);
  };
  return { kind: "deferred", force };
}

/** `earlier` is its value before the loop, if that is deferred. */
function unassigned(ctx: Context, { name }: Variable, earlier?: Value): Value {
  const force = (): never => {
    if (earlier) forced(earlier);
    ctx.refuse("name", `\`${name}\` may have no value here`, "give it a value before the loop");
  };
  return { kind: "deferred", force };
}

/** What one iteration leaves. */
interface Outcome {
  readonly state: readonly Value[];
  /** Whether it took a `break` or a `return`. */
  readonly stopped: Scalar;
  readonly returned: Scalar;
  readonly result?: Value;
  readonly exits: readonly Exit[];
}

/** Evaluates a loop's body once, in a scope of its own, and merges the ways in which it can end. */
function oneIteration(ctx: Context, env: Env, variables: readonly Variable[], run: (env: Env) => void): Outcome {
  const { graph } = ctx;
  const exits: Exit[] = [];
  const target: Target = { depth: ctx.place.path.length, exits, variables };
  const scope = new Scope(env.scope.frame, env.scope);
  const finished = ctx.within({}, () => unlessLeft(() => (run({ ...env, scope, target }), ctx.place)));
  const ends: Alternative[] = exits.map(({ when, state, unreachable }) => ({ when, values: state, unreachable }));
  if (finished) {
    const values = variables.map((variable) => valueOrUndefined(ctx, variable));
    ends.push({ when: graph.true, values, unreachable: finished.unreachable });
  }
  const returns = exits.filter(({ kind }) => kind === "return");
  const results = returns.map(({ when, value, unreachable }) => ({ when, values: [value], unreachable }));
  const any = (some: readonly Exit[]): Scalar =>
    some.reduce<Scalar>((sum, { when }) => graph.apply("or", sum, when), graph.false);
  return {
    state: firstOf(ctx, ends),
    stopped: any(exits.filter(({ kind }) => kind !== "continue")),
    returned: any(returns),
    result: results.length > 0 ? firstOf(ctx, results)[0] : undefined,
    exits,
  };
}

interface LoopCode {
  readonly body: Expr;
  /** All that is evaluated in each iteration, `body` included. */
  readonly parts: readonly Expr[];
}

interface RolledLoop extends LoopCode {
  /** The most iterations that it takes. */
  readonly count?: Scalar;
  readonly test?: (env: Env) => Scalar;
  readonly iteration: (env: Env, counter: Scalar) => void;
}

/** Makes a loop of the IR. Returns whether an exit ended it. */
function rolledLoop(ctx: Context, env: Env, { body, parts, count, test, iteration }: RolledLoop): Scalar {
  const { graph } = ctx;
  invalidateBeforeLoop(
    ctx,
    env,
    parts.flatMap((part) => ctx.discoveries.updatedIn(part, env.scope.frame)),
  );
  const assigned = variablesAssignedIn(ctx, env, parts);
  const defined = assigned.filter(({ value }) => value && value.kind !== "deferred");
  // A loop that rebinds a reference may pass it on to any array variable that it carries.
  const references = defined.map(({ value }) => value as Value).filter((value) => isReference(value, env.scope.frame));
  const isHome = (variable: Variable): boolean =>
    variable.frame.borrowed?.homes.some(({ home }) => home === variable) ?? false;
  const resume = (variable: Variable, value: Value | undefined): void => {
    variable.value =
      value && references.length > 0 && !isHome(variable) ? oneOf([...references, NOTHING], value) : value;
  };
  const others = new Map(assigned.filter((it) => !defined.includes(it)).map((it) => [it, it.value]));
  const fresh = [...others.keys()].filter(({ name }) => ctx.discoveries.mustCarry(body, name));
  const variables = [...defined, ...fresh];
  const carried: Carried[] = [
    ...variables.map((it) => ({ name: `\`${it.name}\``, init: others.has(it) ? undefined : currentValue(it) })),
    { name: "stopped", onHost: true },
    { name: "returned", onHost: true },
    { name: "the returned value" },
  ];
  const flag = (node: Scalar): Value | undefined => (node === graph.false ? undefined : typed(node));
  let alwaysHolds = false;
  let breaks = false;
  const state = iterate(ctx, {
    isWritten: !body.span.source.builtin,
    count,
    carried,
    trip: (counter, current): Trip => {
      defined.forEach((variable, k) => resume(variable, current[k]));
      for (const [variable, earlier] of others) variable.value = unassigned(ctx, variable, earlier);
      const [stopped = graph.false] = leavesOf(current[variables.length] ?? NOTHING);
      let condition = graph.apply("not", stopped);
      ctx.assume(condition);
      if (test) {
        const holds = test(env);
        alwaysHolds = holds === graph.true;
        condition = graph.apply("and", condition, holds);
        ctx.assume(condition);
      }
      const outcome = oneIteration(ctx, env, variables, (inner) => iteration(inner, counter));
      breaks = outcome.exits.some(({ kind, when }) => kind === "break" && when !== graph.false);
      const next = outcome.state.map((value, k) => (k < defined.length ? value : carriable(ctx, variables[k], value)));
      return { condition, next: [...next, flag(outcome.stopped), flag(outcome.returned), outcome.result] };
    },
  });
  const isEntered = (): boolean => (count ? ctx.place.facts.proves(graph, isNonEmpty(graph, [count])) : alwaysHolds);
  for (const [variable, earlier] of others)
    variable.value = isEntered() ? notCarried(ctx, body, variable) : unassigned(ctx, variable, earlier);
  variables.forEach((variable, k) => resume(variable, state[k]));
  const [stopped, returned, result] = state.slice(variables.length);
  if (returned && result) noteExit(ctx, env, "return", result, leavesOf(returned)[0]);
  if (alwaysHolds && !breaks) ctx.markUnreachable();
  return stopped ? leavesOf(stopped)[0] : graph.false;
}

/** A function or generator could hold values of one iteration, which do not exist after the loop. */
function carriable(ctx: Context, variable: Variable, value: Value): Value {
  const given = forced(value);
  const isPlain = partsOf(given).every(({ kind }) => kind !== "function" && kind !== "generator");
  return isPlain ? given : unassigned(ctx, variable);
}

/** A loop over functions, arrays or mixed types is written out. */
function unrolledLoop(
  ctx: Context,
  env: Env,
  { body, parts }: LoopCode,
  items: readonly Value[],
  iteration: (env: Env, item: Value) => void,
): Scalar {
  const assigned = variablesAssignedIn(ctx, env, parts);
  const variables = assigned.filter(({ name, value }) => value || ctx.discoveries.mustCarry(body, name));
  const others = assigned.filter((variable) => !variables.includes(variable));
  const resume = ({ state, exits }: Outcome): void => {
    variables.forEach((variable, k) => (variable.value = state[k]));
    if (exits.some(({ kind }) => kind !== "return"))
      for (const variable of others) variable.value = notCarried(ctx, body, variable);
  };
  const all = oneIteration(ctx, env, variables, (outer) => {
    for (const item of items) {
      const outcome = oneIteration(ctx, outer, variables, (inner) => iteration(inner, item));
      const { stopped, returned, result } = outcome;
      resume(outcome);
      if (result) noteExit(ctx, outer, "return", result, returned);
      if (stopped !== ctx.graph.false) noteExit(ctx, outer, "break", NOTHING, stopped);
      if (stopped === ctx.graph.true) return;
    }
  });
  resume(all);
  if (all.result) noteExit(ctx, env, "return", all.result, all.returned);
  return all.stopped;
}

function runBody(ctx: Context, env: Env, body: Expr): void {
  env.scope.declareAssigned(body);
  execute(ctx, body, env, true);
}

/**
 * Julia's `for i in a, j in b` nests, first variable outermost, and one `break` leaves it all. `outer` are the
 * variables of the levels around this one.
 */
function nestedFor(ctx: Context, env: Env, levels: readonly Iteration[], body: Expr, outer: readonly Name[]): Scalar {
  const [{ pattern, source }, ...inner] = levels;
  const code = { body, parts: [...inner.map((level) => level.source).filter((it) => hasEffects(ctx, it)), body] };
  const collection = withoutNames(evaluate(ctx, source, env));
  if (isMasked(collection)) refuseMasked(ctx);
  const iteration = (within: Env, item: Value): void => {
    const { scope } = within;
    // The body gets its own copy of each variable, so an assignment to one lasts for that iteration alone.
    if (inner.length === 0) for (const { name } of outer) scope.declare(name, scope.find(name)?.value);
    const value = mapParts(item, notConstant);
    destructure(ctx, pattern, value, (name, part) => scope.declare(name.name, part));
    if (inner.length === 0) return runBody(ctx, within, body);
    scope.declareAssigned(inner[0].source);
    const stopped = nestedFor(ctx, within, inner, body, [...outer, ...namesIn(pattern)]);
    if (stopped !== ctx.graph.false) noteExit(ctx, within, "break", NOTHING, stopped);
  };
  if (isSequence(collection) && !(sharesType(ctx.graph, collection) && isData(collection))) {
    const items = collection.items.map((item) => settle(ctx, item));
    return unrolledLoop(ctx, env, code, items, iteration);
  }
  const array =
    collection.kind === "generator" && readsAny(ctx, collection, variablesAssignedIn(ctx, env, code.parts))
      ? onDemand(ctx, collection)
      : toArray(ctx, collection, "`for`");
  ctx.span = joinSpans(pattern.span, source.span);
  return rolledLoop(ctx, env, {
    ...code,
    count: countOf(ctx, array.shape),
    iteration: (within, counter) => iteration(within, array.at(ctx.graph.unflatten(array.shape, counter))),
  });
}

export function forLoop(ctx: Context, { iterations, body }: ExprOf<"for">, env: Env): Value {
  nestedFor(ctx, env, iterations, body, []);
  return NOTHING;
}

export function whileLoop(ctx: Context, { condition, body }: ExprOf<"while">, env: Env): Value {
  const { graph } = ctx;
  const holds = (within: Env): Scalar => {
    const value = evaluate(ctx, condition, within);
    ctx.span = condition.span;
    return toCondition(ctx, value).node;
  };
  // A test that assigns, exits, prints or can fail belongs in the body, since it also runs when it ends the loop.
  let inBody = assignedIn(condition, true).length > 0 || hasEffects(ctx, condition);
  const test = (within: Env): Scalar => {
    if (inBody) return graph.true;
    const effects = effectsInside(ctx.place.effects);
    const result = ctx.within({ effects }, () => holds(within));
    inBody = effects.checks.length + withWatched(effects).loops.length > 0;
    return inBody ? graph.true : result;
  };
  const iteration = (within: Env): void => {
    if (inBody) noteExit(ctx, within, "break", NOTHING, graph.apply("not", holds(within)));
    runBody(ctx, within, body);
  };
  rolledLoop(ctx, env, { body, parts: [condition, body], test, iteration });
  return NOTHING;
}
