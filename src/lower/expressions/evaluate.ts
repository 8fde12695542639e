/** Evaluates expressions at compile time. What cannot be known then becomes nodes of the IR. */
import { excerpt } from "../../diagnostics/source.js";
import { didYouMean } from "../../diagnostics/diagnostic.js";
import type { Scalar } from "../../ir/nodes.js";
import { LIMITS } from "../../limits.js";
import type { Call, Expr, ExprOf, Index } from "../../parser/ast.js";
import { bitLength } from "../../runtime/numerics/rounding.js";
import { evaluateArguments, evaluateCall } from "./arguments.js";
import { literalArray, tabulate } from "../values/arrays.js";
import { assign, defineFunction, isPlainAssignment } from "./assign.js";
import { force } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { branch, exit } from "../control/branches.js";
import { literalValue } from "../values/literals.js";
import { generator } from "./generators.js";
import { addressedShape, read, readTuple, select } from "../values/indexing.js";
import { forLoop, whileLoop } from "../control/loops.js";
import { warnOfLostConstant } from "../warnings/lost-constants.js";
import { lookUp } from "../names/look-up.js";
import { isOperation, lazy, logical } from "./operators.js";
import { toCondition, toInt } from "../values/promote.js";
import { variablesAssignedIn, type Env } from "../names/scope.js";
import { rangeOf } from "../values/sizes.js";
import { refuseDiscardedUpdate, warnOfLostUpdate } from "../warnings/lost-updates.js";
import { forced, isConstant, isNumeric, isSequence, NOTHING, truth, tuple, typed, untyped } from "../values/values.js";
import type { Value } from "../values/values.js";

export function evaluate(ctx: Context, expr: Expr, env: Env): Value {
  const value = execute(ctx, expr, env);
  ctx.span = expr.span;
  return forced(value);
}

/** Like `evaluate`, but the value may be deferred. `discarded` says that nothing will use it. */
export function execute(ctx: Context, expr: Expr, env: Env, discarded: boolean = false): Value {
  if (isOperation(expr, env)) {
    const result = lazy(ctx, expr, env);
    ctx.span = expr.span;
    return force(ctx, result);
  }
  ctx.step();
  ctx.span = expr.span;
  switch (expr.kind) {
    case "name":
      return lookUp(ctx, expr, env);
    case "number":
      return numeral(ctx, expr.text);
    case "boolean":
      return truth(ctx.graph, expr.value);
    case "string":
      if (expr.span.source.builtin || discarded) return { kind: "text", text: expr.value };
      return ctx.refuse(
        "unsupported",
        "a string as a value is not part of the language",
        "use a symbol, as in `:wrap`",
      );
    case "symbol":
      return { kind: "symbol", name: expr.name };
    case "colon":
      return { kind: "colon" };
    case "bound":
      if (!env.last) ctx.refuse("syntax", `\`${expr.which}\` stands for an index only directly inside \`A[…]\``);
      return typed(expr.which === "end" ? env.last : ctx.graph.int(1), true);
    case "tuple":
      if (expr.keywords?.length || expr.items.some(isPlainAssignment)) {
        ctx.refuse("unsupported", "a named tuple is not part of the language", "use a struct");
      }
      return tuple(evaluateArguments(ctx, expr.items, env));
    case "vector":
    case "matrix":
      return literal(ctx, expr, env);
    case "range":
      return range(ctx, expr, env);
    case "index":
      return index(ctx, expr, env);
    case "field":
      return field(ctx, expr, env);
    case "transpose": {
      const operand = evaluate(ctx, expr.operand, env);
      ctx.span = expr.span;
      return ctx.invoke("transpose", operand);
    }
    case "call":
      return call(ctx, expr, env, discarded);
    case "logical":
      return force(ctx, logical(ctx, expr, env));
    case "generator":
      return generator(ctx, expr, env);
    case "comprehension": {
      const { shape, term, constant } = generator(ctx, expr, env);
      return tabulate(ctx, shape, (indices) => term(indices).value, { constant });
    }
    case "function":
      return defineFunction(ctx, expr, env);
    case "assignment":
      return assign(ctx, expr, env);
    case "block":
      return expr.statements.reduce<Value>(
        (_, statement, k) => execute(ctx, statement, env, discarded || k < expr.statements.length - 1),
        NOTHING,
      );
    case "if": {
      const condition = toCondition(ctx, evaluate(ctx, expr.condition, env));
      const arm = (body?: Expr): Value => {
        const value = body ? execute(ctx, body, env, discarded) : NOTHING;
        return discarded ? NOTHING : value;
      };
      ctx.span = expr.span;
      const variables = variablesAssignedIn(env, [expr.consequent, expr.alternative]);
      return branch(
        ctx,
        condition,
        () => arm(expr.consequent),
        () => arm(expr.alternative),
        variables,
      );
    }
    case "for":
      return forLoop(ctx, expr, env);
    case "while":
      return whileLoop(ctx, expr, env);
    case "return":
    case "break":
    case "continue": {
      const value = expr.kind === "return" && expr.value ? evaluate(ctx, expr.value, env) : NOTHING;
      ctx.span = expr.span;
      return exit(ctx, env, expr.kind, value);
    }
    case "assert": {
      const condition = toCondition(ctx, evaluate(ctx, expr.condition, env));
      const text = expr.message ?? `\`${excerpt(expr.condition.span)}\``;
      ctx.span = expr.span;
      ctx.check(condition.node, expr.span.source.builtin ? text : `assertion failed: ${text}`);
      return NOTHING;
    }
    case "macro":
      if (expr.name === "kernel") ctx.refuse("kernel", "a kernel belongs at the top level");
      return execute(
        ctx,
        expr.body,
        expr.name === "." ? { ...env, dotted: true } : { ...env, contract: expr.name === "fma" },
        discarded,
      );
    case "typed":
      return ctx.refuse(
        "unsupported",
        "a type assertion is not part of the language",
        "convert with `Float(x)`, or test with `isa`",
      );
    case "splat":
      return ctx.refuse("syntax", "`...` belongs in a call, a tuple or an index");
    default:
      return ctx.refuse("syntax", `\`${expr.kind}\` belongs at the top level`);
  }
}

function numeral(ctx: Context, text: string): Value {
  if (text.length > LIMITS.integerBits) ctx.refuse("limit", "this number has too many digits");
  const { value, single, overflows, underflows } = literalValue(text);
  if (overflows) ctx.refuse("type", "this number is too large for a float", "infinity is written `Inf`");
  if (underflows) warnOfLostConstant(ctx, 0, single ? "Float32" : "Float64");
  if (typeof value === "bigint" && bitLength(value) > LIMITS.integerBits)
    ctx.refuse("limit", "this number has too many digits");
  return single
    ? typed(ctx.graph.constant(ctx.program.widensFloats ? "Float64" : "Float32", Number(value)), true)
    : untyped(value);
}

function call(ctx: Context, expr: Call, env: Env, discarded: boolean): Value {
  const callee = evaluate(ctx, expr.callee, env);
  const { args, keywords } = evaluateCall(ctx, expr, env, (arg) => evaluateArguments(ctx, [arg], env));
  ctx.span = expr.span;
  if (discarded) refuseDiscardedUpdate(ctx, callee);
  const result = ctx.call(callee, args, { keywords, contract: env.contract, discarded });
  warnOfLostUpdate(ctx, env, expr, callee, args);
  return result;
}

function literal(ctx: Context, expr: ExprOf<"vector" | "matrix">, env: Env): Value {
  const rows = expr.kind === "matrix" ? expr.rows.map((row) => evaluateArguments(ctx, row, env)) : undefined;
  const items = rows
    ? rows[0].flatMap((_, column) => rows.map((row) => row[column]))
    : evaluateArguments(ctx, (expr as ExprOf<"vector">).items, env);
  ctx.span = expr.span;
  if (rows?.some((row) => row.length !== rows[0].length)) ctx.refuse("shape", "the rows differ in length");
  const sizes = rows ? [rows.length, rows[0].length] : [items.length];
  return literalArray(
    ctx,
    sizes.map((size) => ctx.graph.int(size)),
    items,
  );
}

function range(ctx: Context, expr: ExprOf<"range">, env: Env): Value {
  let constant = true;
  const bound = (part: Expr): Scalar => {
    const value = evaluate(ctx, part, env);
    constant &&= isConstant(value);
    return toInt(ctx, value, "each part of a range");
  };
  const start = bound(expr.start);
  const step = expr.step ? bound(expr.step) : ctx.graph.int(1);
  const stop = bound(expr.stop);
  ctx.span = expr.span;
  return rangeOf(ctx, { start, step, stop }, constant);
}

/** Evaluates indices, in each of which `end` is the last index of that axis. `xs...` gives several values. */
export function evaluateIndices(ctx: Context, { indices }: Index, target: Value, env: Env): Value[][] {
  const { graph } = ctx;
  const values: Value[][] = [];
  for (const expr of indices) {
    const shape =
      target.kind === "array" ? target.shape : [graph.int(target.kind === "tuple" ? target.items.length : 1)];
    const last =
      indices.length === 1 && target.kind === "array"
        ? addressedShape(ctx, target, 1)[0]
        : (shape[values.flat().length] ?? graph.int(1));
    values.push(evaluateArguments(ctx, [expr], { ...env, last }));
  }
  return values;
}

function index(ctx: Context, expr: Index, env: Env): Value {
  const target = evaluate(ctx, expr.target, env);
  if (target.kind === "type") {
    ctx.refuse(
      "unsupported",
      "a typed array literal is not part of the language",
      `convert it: \`${target.name}.([1, 2])\``,
      expr.span,
    );
  }
  const indices = evaluateIndices(ctx, expr, target, env).flat();
  const name = expr.span.source.builtin ? "the array" : `\`${excerpt(expr.target.span)}\``;
  ctx.span = expr.span;
  if (target.kind === "array") return read(ctx, target, select(ctx, target, indices, name));
  if (isSequence(target) && indices.length === 1) return readTuple(ctx, target, indices[0], name);
  // As in Julia, a number is its own only element, which lets `δˣ(W)[1]` work for any window.
  if (isNumeric(target) && indices.every((it) => isConstant(it) && toInt(ctx, it, "an index") === ctx.graph.int(1)))
    return target;
  const help = target.kind === "function" || target.kind === "builtin" ? "a call takes parentheses" : undefined;
  return ctx.refuse(
    "type",
    `${ctx.describe(target)} cannot take ${indices.length === 1 ? "an index" : "these indices"}`,
    help,
  );
}

function field(ctx: Context, expr: ExprOf<"field">, env: Env): Value {
  const target = evaluate(ctx, expr.target, env);
  const { name, span } = expr.field;
  const fields = (target.kind === "tuple" && target.struct?.fields) || [];
  if (target.kind === "tuple" && fields.includes(name)) return target.items[fields.indexOf(name)];
  const help =
    target.kind === "array" ? `for each element's field, write \`map(p -> p.${name}, A)\`` : didYouMean(name, fields);
  return ctx.refuse("name", `${ctx.describe(target)} has no field \`${name}\``, help, span);
}
