/** Evaluates expressions at compile time. What cannot be known then becomes nodes of the IR. */
import { CompileError } from "../../diagnostics/diagnostic.js";
import { excerpt } from "../../diagnostics/source.js";
import { LIMITS } from "../../limits.js";
import type { Call, Expr, ExprOf, Index, Macro } from "../../parser/ast.js";
import { bitLength } from "../../runtime/numerics/rounding.js";
import { evaluateArguments, evaluateCall } from "./arguments.js";
import { ElementIsNotData, refuseMasked, tabulate } from "../values/arrays.js";
import { assign, defineFunction, destructure, isPlainAssignment } from "./assign.js";
import { force } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { branch, exit } from "../control/branches.js";
import { literalValue } from "../values/literals.js";
import { generator } from "./generators.js";
import { access } from "../values/gathers.js";
import { readTuple } from "../values/indexing.js";
import { countOf } from "../values/sizes.js";
import { bracketed } from "./brackets.js";
import { fail } from "./messages.js";
import { writeBack } from "./places.js";
import { evaluateRange } from "./ranges.js";
import { withUpdates } from "../names/references.js";
import { asView } from "../names/views.js";
import { evaluateRecord, evaluateRecordType, fieldPosition } from "../values/records.js";
import { toType, withParameters } from "../values/types.js";
import { forLoop, whileLoop } from "../control/loops.js";
import { warnOfLostConstant } from "../warnings/lost-constants.js";
import { lookUp, packageMember } from "../names/look-up.js";
import { isOperation, lazy, logical } from "./operators.js";
import { toCondition, toInt } from "../values/promote.js";
import { Scope, variablesAssignedIn, type Env } from "../names/scope.js";
import { PRINTERS } from "../watches/line.js";
import { printCall, printMacro } from "../watches/print.js";
import { saveMacro } from "../watches/save.js";
import { withFixedExtents } from "../values/extents.js";
import { refuseDiscardedUpdate, warnOfLostUpdate } from "../warnings/lost-updates.js";
import {
  forced,
  isConstant,
  isMasked,
  isNumeric,
  isStruct,
  NOTHING,
  truth,
  tuple,
  typed,
  untyped,
} from "../values/values.js";
import type { Tuple, UpdatedArgument, Value } from "../values/values.js";

export function evaluate(ctx: Context, expr: Expr, env: Env): Value {
  const value = execute(ctx, expr, env);
  ctx.span = expr.span;
  return forced(value);
}

/** Like `evaluate`, but the value may be deferred. `discarded` says that nothing will use it. */
export function execute(ctx: Context, expr: Expr, env: Env, discarded: boolean = false): Value {
  return ctx.observe(expr.span, valueOf(ctx, expr, env, discarded));
}

/** For an editor, which wants the types in the rest of a function that has an error. */
function executeOrSkip(ctx: Context, statement: Expr, env: Env, discarded: boolean): Value {
  const { place } = ctx;
  try {
    return execute(ctx, statement, env, discarded);
  } catch (error) {
    if (!(error instanceof CompileError) || error instanceof ElementIsNotData || !discarded) throw error;
    ctx.place = place;
    return NOTHING;
  }
}

function valueOf(ctx: Context, expr: Expr, env: Env, discarded: boolean): Value {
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
      if (expr.keywords?.length || expr.items.some(isPlainAssignment))
        ctx.refuse("syntax", "this tuple names some of its items, and not all", "write `(a = 1, b = 2)` or `(; a, b)`");
      return tuple(evaluateArguments(ctx, expr.items, env));
    case "record":
      return evaluateRecord(ctx, expr, env);
    case "recordType":
      return evaluateRecordType(ctx, expr, env);
    case "curly": {
      const family = toType(ctx, evaluate(ctx, expr.target, env));
      return withParameters(ctx, family, evaluateArguments(ctx, expr.parameters, { ...env, dotted: false }));
    }
    case "vector":
    case "matrix":
      return bracketed(ctx, expr, env);
    case "range":
      return evaluateRange(ctx, expr, env);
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
      const { shape, term, constant, mask } = generator(ctx, expr, env);
      if (mask) refuseMasked(ctx);
      return tabulate(ctx, withFixedExtents(ctx.graph, shape), (indices) => term(indices).value, { constant });
    }
    case "function":
      return defineFunction(ctx, expr, env);
    case "assignment":
      return assign(ctx, expr, env);
    case "block": {
      const run = ctx.program.skipsFaults && !expr.span.source.builtin ? executeOrSkip : execute;
      return expr.statements.reduce<Value>(
        (_, statement, k) => run(ctx, statement, env, discarded || k < expr.statements.length - 1),
        NOTHING,
      );
    }
    case "if": {
      const condition = toCondition(ctx, evaluate(ctx, expr.condition, env));
      const arm = (body?: Expr): Value => {
        const value = body ? execute(ctx, body, env, discarded) : NOTHING;
        return discarded ? NOTHING : value;
      };
      ctx.span = expr.span;
      const variables = variablesAssignedIn(ctx, env, [expr.consequent, expr.alternative]);
      return branch(
        ctx,
        condition,
        () => arm(expr.consequent),
        () => arm(expr.alternative),
        variables,
      );
    }
    case "let":
      return letBlock(ctx, expr, env, discarded);
    case "for":
      return forLoop(ctx, expr, env);
    case "while":
      return whileLoop(ctx, expr, env);
    case "return":
    case "break":
    case "continue": {
      const value = expr.kind === "return" && expr.value ? evaluate(ctx, expr.value, env) : NOTHING;
      ctx.span = expr.span;
      return exit(ctx, env, expr.kind, expr.kind === "return" ? withUpdates(ctx, env, value) : value);
    }
    case "assert": {
      const condition = toCondition(ctx, evaluate(ctx, expr.condition, env));
      const prefix = expr.span.source.builtin ? "" : "assertion failed: ";
      ctx.span = expr.span;
      return fail(ctx, env, condition.node, [prefix, expr.message ?? `\`${excerpt(expr.condition.span)}\``]);
    }
    case "watch":
      return (expr.name === "save" ? saveMacro : printMacro)(ctx, expr, env);
    case "macro":
      return execute(ctx, expr.body, underMacro(ctx, expr, env), discarded);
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

function underMacro(ctx: Context, { name }: Macro, env: Env): Env {
  if (name === "kernel") ctx.refuse("kernel", "a kernel belongs at the top level");
  if (name === "$" && !env.dotted) ctx.refuse("syntax", "`$` belongs inside `@.`, or in a message");
  if (name === "views") return { ...env, views: true };
  return name === "." || name === "$" ? { ...env, dotted: name === "." } : { ...env, contract: name === "fma" };
}

function letBlock(ctx: Context, { bindings, body }: ExprOf<"let">, env: Env, discarded: boolean): Value {
  let { scope } = env;
  for (const { pattern, source } of bindings) {
    const outer = { ...env, scope };
    const isUnset = source === pattern && pattern.kind === "name";
    const value = isUnset ? undefined : evaluate(ctx, source, outer);
    scope = new Scope(scope.frame, scope);
    if (value) destructure(ctx, pattern, value, ({ name }, part) => scope.declare(name, part));
    else if (isUnset) scope.declare(pattern.name);
  }
  scope = new Scope(scope.frame, scope);
  scope.declareAssigned(body);
  return execute(ctx, body, { ...env, scope }, discarded);
}

function call(ctx: Context, expr: Call, env: Env, discarded: boolean): Value {
  const callee = evaluate(ctx, expr.callee, env);
  ctx.span = expr.span;
  if (callee === ctx.builtin("error")) return fail(ctx, env, ctx.graph.false, expr.args);
  if (callee.kind === "builtin" && PRINTERS.includes(callee)) return printCall(ctx, callee.name, expr, env);
  const { args, keywords } = evaluateCall(ctx, expr, env, (arg) => evaluateArguments(ctx, [arg], env));
  ctx.span = expr.span;
  const updated: UpdatedArgument[] = [];
  const result = ctx.call(callee, args, { keywords, contract: env.contract, discarded, updated });
  if (discarded) refuseDiscardedUpdate(ctx, callee, args);
  if (updated.length > 0)
    writeBack(ctx, env, expr, new Map<number | string, Value>([...args.entries(), ...keywords]), updated);
  warnOfLostUpdate(ctx, env, expr, callee, args);
  return result;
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
        ? countOf(ctx, target.shape, Infinity)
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
  if (target.kind === "array") {
    const part = access(ctx, target, indices, name).read(target);
    return env.views ? asView(ctx, part, target) : part;
  }
  if (target.kind === "tuple" && !isStruct(target) && indices.length === 1) {
    const [given] = indices;
    if (given.kind !== "symbol") return readTuple(ctx, target, given, name);
    return target.items[fieldPosition(ctx, target, { kind: "name", name: given.name, span: expr.span })];
  }
  if (isMasked(target)) refuseMasked(ctx);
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
  const member = packageMember(ctx, expr, env);
  if (member) return member;
  const target = evaluate(ctx, expr.target, env);
  const position = fieldPosition(ctx, target, expr.field);
  return (target as Tuple).items[position];
}
