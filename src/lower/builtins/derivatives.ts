/** `gradient`, `pullback` and `pushforward`: lowers the function on marked arguments, and differentiates that IR. */
import type { Part } from "../../derivatives/flows.js";
import { pushforward } from "../../derivatives/forward.js";
import { pullback } from "../../derivatives/reverse/reverse.js";
import { computedInFloat64 } from "../../derivatives/widen.js";
import { CompileError, placeOf } from "../../diagnostics/diagnostic.js";
import type { Span } from "../../diagnostics/source.js";
import { isOp, type Node, type Scalar } from "../../ir/nodes.js";
import { rewrite, substitute } from "../../ir/rewrite.js";
import { anyFailure, gatherChecks, NeedsHost } from "../values/arrays.js";
import type { Context } from "../context.js";
import { fieldsLike, fieldsOf, fieldValue, withFields } from "../values/fields.js";
import { requireHost } from "../control/iterate.js";
import { substitutingInWatches } from "../control/watched-loops.js";
import type { DerivativeTest } from "../modules.js";
import { toCondition } from "../values/promote.js";
import { namedTuple } from "../values/records.js";
import { isNumeric, tuple, typed, untyped, type Builtin, type Tuple, type Value } from "../values/values.js";
import { builtin } from "./define.js";
import { cellLayout, rebuilt, wholeLayout, type Layout } from "./layouts.js";

type Mode = "gradient" | "pullback" | "pushforward";

interface Request {
  readonly mode: Mode;
  readonly f: Value;
  readonly x: Value;
  readonly seed?: Value;
  /** For `withgradient`: the result is a tuple of the derivative and the value. */
  readonly withValue?: boolean;
  /** For `verify`: computes the derivative in Float64, from its inputs as they are or off by a few roundings. */
  readonly inFloat64?: "exact" | "perturbed";
}

/** The derivative's form, and its nodes. `inputs` stand for the fields of x. */
function derive(ctx: Context, request: Request, layout: Layout, inputs: readonly Part[]): [Value, Part[]] {
  const { mode, f, x, seed, inFloat64 } = request;
  const { graph, span } = ctx;
  const { modes } = ctx.place;
  ctx.place = { ...ctx.place, modes: [...modes, mode === "pushforward" ? "forward" : "reverse"] };
  const y = ctx.call(f, [rebuilt(ctx, layout, x, inputs, "kept")]);
  ctx.span = span;
  if (mode === "gradient" && !isNumeric(y)) {
    const help = "reduce it with `sum`, or use `pullback(f, x, ȳ)`";
    ctx.refuse(
      "derivative",
      `\`gradient\` needs a function that gives one float, and this gives ${ctx.describe(y)}`,
      help,
    );
  }
  const outputs = fieldsOf(ctx, y, "what the function gives").flatMap(layout.pack);
  ctx.place = { ...ctx.place, modes };
  const [like, role] = mode === "pushforward" ? [x, "the tangent"] : [y, "the cotangent"];
  const seeds = fieldsLike(ctx, seed ?? untyped(1), like, role).flatMap(layout.pack);
  const warnOfQuadraticTime = ({ span: loop }: Node): void => {
    const help = "give it the same length in every cell, and leave early with `break`; or use `pushforward`";
    if (!ctx.place.quiet) ctx.warn("slow", "reverse mode takes time quadratic in this loop's length", help, loop);
  };
  const { cotangents: parts, values } =
    mode === "pushforward"
      ? { cotangents: pushforward(graph, inputs, outputs, seeds), values: outputs }
      : pullback(graph, inputs, outputs, seeds, { inCell: layout.inCell, warnOfQuadraticTime });
  const form = mode === "pushforward" ? y : x;
  if (request.withValue) return [tuple([form, y]), [...parts, ...values]];
  if (!inFloat64) return [form, parts];
  const lastInput = Math.max(...inputs.map(({ id }) => id));
  return [form, computedInFloat64(graph, parts, lastInput, inFloat64 === "perturbed")];
}

/** Here the argument is replaced by variables, so that nothing computed from it is hoisted out of the cell. */
function inCell(ctx: Context, request: Request): Value {
  const { graph, place } = ctx;
  const layout = cellLayout(ctx);
  const given = fieldsOf(ctx, request.x, "the argument").flatMap(layout.pack);
  const inputs = given.map(({ type }) => graph.variable(type, "device"));
  const enclosure = place.enclosures.every((it) => it === "trial") ? "trial" : "loop";
  const [[form, parts], checks] = gatherChecks(ctx, enclosure, () =>
    substitutingInWatches(ctx, inputs, given, () => derive(ctx, request, layout, inputs)),
  );
  const [failure, ...results] = substitute(graph, [anyFailure(ctx, checks), ...(parts as Scalar[])], inputs, given);
  ctx.record(failure);
  return rebuilt(ctx, layout, form, results, "zero");
}

/** Here the argument only gets a mark, so that the function is lowered just as it would be outside a derivative. */
function onWholeArrays(ctx: Context, request: Request): Value {
  const { graph } = ctx;
  const layout = wholeLayout(ctx);
  const tags: Node[] = [];
  const inputs = fieldsOf(ctx, request.x, "the argument").flatMap((field) => {
    const tag = graph.int(++ctx.marks);
    tags.push(tag);
    return layout.pack({ ...field, at: (indices) => graph.apply("mark", field.at(indices), tag) });
  });
  const [form, parts] = derive(ctx, request, layout, inputs);
  const leave = (node: Node): Node | undefined =>
    node.kind === "operation" && isOp(node, "mark") && tags.includes(node.args[1]) ? node.args[0] : undefined;
  return rebuilt(ctx, layout, form, parts.map(rewrite(graph, parts, { leave })), "zero");
}

function differentiate(ctx: Context, request: Request): Value {
  const { span } = ctx;
  if (ctx.inCell) {
    try {
      return inCell(ctx, request);
    } catch (error) {
      if (!(error instanceof NeedsHost)) throw error;
    }
    ctx.span = span;
    requireHost(ctx, "a derivative that involves an array of run-time size");
  }
  return onWholeArrays(ctx, request);
}

/** What lowering met inside a derivative, which decides how strictly it can be tested. */
interface Inside {
  readonly tolerances: readonly Scalar[];
  readonly usesOwnRule: boolean;
}

/** For `verify`: has the prelude test the derivatives of f at x, on tuples of plain numbers and arrays. */
function check(ctx: Context, test: DerivativeTest, request: Request, result: Value, span: Span, inside: Inside): void {
  const { f, x } = request;
  const flat = (value: Value): Value => tuple(fieldsOf(ctx, value, "a value").map(fieldValue));
  const flatFunction = builtin("f", 1, (_, [xs]) =>
    flat(
      ctx.call(f, [
        withFields(
          ctx,
          x,
          (xs as Tuple).items.flatMap((item) => fieldsOf(ctx, item, "a value")),
          "kept",
        ),
      ]),
    ),
  );
  const { graph, place } = ctx;
  const wide = (inFloat64: Request["inFloat64"]): Value => {
    ctx.span = span;
    return differentiate(ctx, { ...request, inFloat64 });
  };
  const tolerance = inside.tolerances
    .filter(({ free }) => free.length === 0)
    .reduce((most, it) => graph.apply("max", most, graph.converted(it, "Float64")), graph.zero("Float64"));
  try {
    const args = test === "precision" ? [result, wide("exact"), wide("perturbed")].map(flat) : [flatFunction, flat(x)];
    const passes = toCondition(ctx, ctx.invoke(`_check_${test}`, ...args, typed(tolerance)));
    const site = ctx.sites.push({
      span,
      message: [`this derivative fails the ${test} test`],
      isDerivativeTest: true,
      usesOwnRule: inside.usesOwnRule,
    });
    const fails = graph.apply("and", ctx.guard(), graph.apply("not", passes.node));
    ctx.record(graph.apply("select", fails, graph.int(site), graph.int(0)));
  } catch (error) {
    // Forward mode can differentiate some code that reverse mode refuses.
    if (!(error instanceof CompileError && error.diagnostics[0].code === "derivative")) throw error;
    ctx.place = place;
  }
}

/** `isTested` is false for the derivatives that the tests and the prelude themselves take. */
function derivative(ctx: Context, request: Request, isTested: boolean): Value {
  const { span, ownRules } = ctx;
  const known = ctx.tolerances.length;
  if (isTested) ctx.derivatives.add(`${span.source.path}:${span.start}`);
  const result = differentiate(ctx, request);
  const testing = ctx.program.derivativeTest;
  if (testing && isTested && !testing.untested.has(placeOf(span))) {
    const inside = { tolerances: ctx.tolerances.slice(known), usesOwnRule: ctx.ownRules > ownRules };
    const own = request.withValue ? (result as Tuple).items[0] : result;
    check(ctx, testing.test, { ...request, withValue: false }, own, span, inside);
  }
  return result;
}

/** Several arguments are differentiated as one tuple. */
function gradient(ctx: Context, [f, ...args]: readonly Value[], withValue: boolean): Value {
  const spread = builtin("f", 1, (_, [all]) => ctx.call(f, (all as Tuple).items));
  const request = args.length === 1 ? { f, x: args[0] } : { f: spread, x: tuple(args) };
  const result = derivative(ctx, { ...request, mode: "gradient", withValue }, true);
  if (!withValue) return result;
  const [grad, val] = (result as Tuple).items;
  return namedTuple(new Map(Object.entries({ val, grad })));
}

export const DERIVATIVES: readonly Builtin[] = [
  builtin("gradient", [2, Infinity], (ctx, args) => gradient(ctx, args, false)),
  builtin("withgradient", [2, Infinity], (ctx, args) => gradient(ctx, args, true)),
  ...(["pullback", "pushforward"] as const).flatMap((mode) =>
    [mode, `_${mode}`].map((name) =>
      builtin(name, 3, (ctx, [f, x, seed]) => derivative(ctx, { mode, f, x, seed }, name === mode)),
    ),
  ),
];
