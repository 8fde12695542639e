/** Operators and dotted calls: fuses nested dots into one broadcast, and tells sums which operands are products. */
import { joinSpans } from "../../diagnostics/source.js";
import type { Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import type { Call, Chain, Comparison, Expr, Link, Logical, Operator } from "../../parser/ast.js";
import { infixForm } from "../../parser/forms.js";
import { evaluateArguments, evaluateCall } from "./arguments.js";
import { dotted, dottedCall, force, plain, type Lazy, type Pick } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { contractedSum } from "./contraction.js";
import { branch } from "../control/branches.js";
import { evaluate, execute } from "./evaluate.js";
import { toCondition, toNode } from "../values/promote.js";
import { hasEffects, variablesAssignedIn, type Env } from "../names/scope.js";
import { rangeWith } from "../values/sizes.js";
import { forced, isFloat, isNumeric, truth, type Term, type Value } from "../values/values.js";

const NO_KEYWORDS: ReadonlyMap<string, Value> = new Map();

/** A range shifted or scaled by an integer is a range again, and can still be an index. */
function movedRange(ctx: Context, name: string, left?: Value, right?: Value): Value | undefined {
  const { graph } = ctx;
  const [array, by] = left?.kind === "array" ? [left, right] : [right, left];
  if (array?.kind !== "array" || !array.range || !by || !isNumeric(by) || isFloat(by)) return undefined;
  const op = ({ "+": "add", "-": "sub", "*": "mul" } as const)[name];
  if (!op || (by.kind === "scalar" && by.node.type !== "Int32")) return undefined;
  const amount = toNode(ctx, by, "Int32");
  if (op === "mul" && (amount.kind !== "constant" || amount.value === 0)) return undefined;
  const move = (end: Scalar): Scalar => (array === left ? graph.apply(op, end, amount) : graph.apply(op, amount, end));
  const { start, step, stop } = array.range;
  const range = { start: move(start), step: graph.apply("sub", move(step), move(graph.int(0))), stop: move(stop) };
  return rangeWith(graph, range, array.shape[0], array.constant && by.constant);
}

export function termAt({ at, factors }: Lazy, pick: Pick): Term {
  return { value: at(pick), factors: factors && [factors[0].at(pick), factors[1].at(pick)] };
}

export function applyOperator(ctx: Context, env: Env, operator: Operator, left: Lazy, right: Lazy): Lazy {
  const { name } = operator;
  const fuses = env.contract && (name === "+" || name === "-") && (left.factors ?? right.factors);
  const fused = (): Lazy =>
    dotted(ctx, [left, right, ...(left.factors ?? []), ...(right.factors ?? [])], (pick) =>
      contractedSum(ctx, name === "+" ? "+" : "-", termAt(left, pick), termAt(right, pick)),
    );
  if (operator.dotted || env.dotted) {
    const range = fuses ? undefined : movedRange(ctx, name, left.value, right.value);
    if (range) return plain(range);
    const result = fuses ? fused() : dottedCall(ctx, [left, right], (elements) => ctx.invoke(name, ...elements));
    return name === "*" && env.contract ? { ...result, factors: [left, right] } : result;
  }
  const a = force(ctx, left);
  const b = force(ctx, right);
  const site = { keywords: NO_KEYWORDS, contract: env.contract };
  const value = (name === "*" && movedRange(ctx, name, a, b)) || ctx.call(ctx.builtin(name), [a, b], site);
  // The plain sum has checked the operands' kinds and shapes.
  if (fuses) return plain(force(ctx, fused()));
  const elementwise = name === "*" && env.contract && (a.kind !== "array" || b.kind !== "array");
  return elementwise ? { ...plain(value), factors: [plain(a), plain(b)] } : plain(value);
}

/** A dotted expression to the left of a plain operator is finished before the right operand assigns or exits. */
function finishedBefore(ctx: Context, env: Env, left: Lazy, { operator, operand }: Link): Lazy {
  if (left.value || operator.dotted || env.dotted || !hasEffects(ctx, operand)) return left;
  return { ...plain(force(ctx, left)), factors: left.factors };
}

function chain(ctx: Context, { first, links }: Chain, env: Env): Lazy {
  let left = lazy(ctx, first, env);
  links.forEach(({ operator, operand }, k) => {
    left = finishedBefore(ctx, env, left, links[k]);
    const right = lazy(ctx, operand, env);
    ctx.span = joinSpans(first.span, operand.span);
    // Cutting a long dotted chain into several broadcasts bounds the depth of the stack.
    if (k % THRESHOLDS.fusedOperators === THRESHOLDS.fusedOperators - 1) left = plain(force(ctx, left));
    left = applyOperator(ctx, env, operator, left, right);
  });
  return left;
}

/**
 * `a < b < c` is `a < b && b < c` with b evaluated once, and with any dot `(a .< b) .& (b .< c)`. Where the order can
 * show, it is Julia's: b is evaluated before a, unless b is a name, which each comparison reads for itself.
 */
function comparison(ctx: Context, expr: Comparison, env: Env): Lazy {
  const { first, links, span } = expr;
  if (links.some(({ operator }) => operator.name === "in")) {
    ctx.refuse("unsupported", "`in` as a test is not part of the language", "write `low <= x <= high`");
  }
  const anyDot = env.dotted || links.some(({ operator }) => operator.dotted);
  const from = (leftOperand: () => Lazy, k: number): Lazy => {
    const { operand } = links[k];
    const orderShows = k < links.length - 1 && hasEffects(ctx, expr);
    const early = orderShows && operand.kind !== "name" ? plain(evaluate(ctx, operand, env)) : undefined;
    const left = finishedBefore(ctx, env, leftOperand(), links[k]);
    const right = early ?? lazy(ctx, operand, env);
    const again = (): Lazy => (orderShows && !early ? lazy(ctx, operand, env) : right);
    ctx.span = span;
    const holds = applyOperator(ctx, env, links[k].operator, left, right);
    if (k === links.length - 1) return holds;
    if (anyDot) return dottedCall(ctx, [holds, from(again, k + 1)], (elements) => ctx.invoke("&", ...elements));
    const later = links.slice(k + 1).map((link) => link.operand);
    const variables = variablesAssignedIn(
      ctx,
      env,
      later.filter((it) => hasEffects(ctx, it)),
    );
    const rest = (): Value => force(ctx, from(again, k + 1));
    return plain(branch(ctx, toCondition(ctx, force(ctx, holds)), rest, () => truth(ctx.graph, false), variables));
  };
  return from(() => lazy(ctx, first, env), 0);
}

/** Its value may be deferred, since `c && return x` has none that merges. */
export function logical(ctx: Context, { first, links, span }: Logical, env: Env): Lazy {
  let left = lazy(ctx, first, env);
  for (const { operator, operand } of links) {
    const decided = (): Value => truth(ctx.graph, operator.name === "||");
    const choose = (condition: Value, rest: () => Value): Value => {
      const test = toCondition(ctx, forced(condition));
      const variables = variablesAssignedIn(ctx, env, [operand]);
      return operator.name === "&&"
        ? branch(ctx, test, rest, decided, variables)
        : branch(ctx, test, decided, rest, variables);
    };
    const before = left;
    if (operator.dotted || env.dotted) {
      const right = lazy(ctx, operand, env);
      ctx.span = span;
      left = dotted(ctx, [before, right], (pick) => forced(choose(before.at(pick), () => right.at(pick))));
    } else {
      ctx.span = joinSpans(first.span, operator.span);
      left = plain(choose(force(ctx, before), () => execute(ctx, operand, env)));
    }
  }
  return left;
}

function dottedFunction(ctx: Context, call: Call, env: Env): Lazy {
  const callee = evaluate(ctx, call.callee, env);
  const { args, keywords } = evaluateCall(ctx, call, env, (arg) =>
    arg.kind === "splat" ? evaluateArguments(ctx, [arg], env).map(plain) : [lazy(ctx, arg, env)],
  );
  const site = { keywords, contract: env.contract };
  ctx.span = call.span;
  return dottedCall(ctx, args, (elements) => ctx.call(callee, elements, site));
}

/** Whether `lazy` does more for an expression than evaluate it. */
export function isOperation(expr: Expr, env: Env): boolean {
  if (expr.kind === "call") {
    const isSpared = expr.callee.kind === "macro" && expr.callee.name === "$";
    return expr.dotted || (env.dotted && !isSpared) || infixForm(expr) !== undefined;
  }
  return expr.kind === "chain" || expr.kind === "comparison" || expr.kind === "unary";
}

export function lazy(ctx: Context, expr: Expr, env: Env): Lazy {
  const dottedLogic = expr.kind === "logical" && (env.dotted || expr.links.at(-1)?.operator.dotted);
  if (!isOperation(expr, env) && !dottedLogic) return plain(evaluate(ctx, expr, env));
  ctx.step();
  ctx.span = expr.span;
  switch (expr.kind) {
    case "chain":
      return chain(ctx, expr, env);
    case "comparison":
      return comparison(ctx, expr, env);
    case "logical":
      return logical(ctx, expr, env);
    case "unary": {
      const { name, dotted: hasDot } = expr.operator;
      const operand = lazy(ctx, expr.operand, env);
      ctx.span = expr.span;
      if (hasDot || env.dotted) return dottedCall(ctx, [operand], (elements) => ctx.invoke(name, ...elements));
      return plain(ctx.invoke(name, force(ctx, operand)));
    }
    default: {
      const infix = infixForm(expr as Call);
      return infix ? chain(ctx, infix, env) : dottedFunction(ctx, expr as Call, env);
    }
  }
}
