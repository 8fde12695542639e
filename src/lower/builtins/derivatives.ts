/** `gradient`, `pullback` and `pushforward`: lowers the function on marked arguments, and differentiates that IR. */
import type { Part } from "../../derivatives/flows.js";
import { pushforward } from "../../derivatives/forward.js";
import { pullback } from "../../derivatives/reverse/reverse.js";
import { computedInFloat64 } from "../../derivatives/widen.js";
import { CompileError, placeOf } from "../../diagnostics/diagnostic.js";
import type { Span } from "../../diagnostics/source.js";
import { isArray, isOp, type Node, type Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { rewrite, substitute } from "../../ir/rewrite.js";
import { anyFailure, freshIndices, gatherChecks, isSmall, NeedsHost, pointsOf } from "../values/arrays.js";
import type { Context } from "../context.js";
import { fieldsLike, fieldsOf, fieldValue, withFields, type Field } from "../values/fields.js";
import { requireHost } from "../control/iterate.js";
import type { DerivativeTest } from "../modules.js";
import { toCondition } from "../values/promote.js";
import { requireKnownSizes } from "../values/sizes.js";
import { isNumeric, tuple, untyped, type Builtin, type Tuple, type Value } from "../values/values.js";
import { builtin } from "./define.js";

type Mode = "gradient" | "pullback" | "pushforward";

interface Request {
  readonly mode: Mode;
  readonly f: Value;
  readonly x: Value;
  readonly seed?: Value;
  /** For `verify`: computes the derivative in Float64, from its inputs as they are or off by a few roundings. */
  readonly inFloat64?: "exact" | "perturbed";
}

/** How the numbers of a value become nodes of the IR, and back. */
interface Layout {
  readonly inCell: boolean;
  pack(field: Field): Part[];
  /** Takes its nodes off the front of `parts`. */
  unpack(like: Field, parts: Part[]): Field;
}

/** One scalar for each element. */
function cellLayout(ctx: Context): Layout {
  const { graph } = ctx;
  return {
    inCell: true,
    pack: ({ shape, at }) => {
      if (!isSmall(shape, THRESHOLDS.cellArray)) throw new NeedsHost();
      return pointsOf(ctx, shape).map(at);
    },
    unpack: (like, parts) => {
      const mine = parts.splice(0, pointsOf(ctx, like.shape).length) as Scalar[];
      return mine.length === 0
        ? like
        : { ...like, at: (indices) => graph.pick(graph.offset(like.shape, indices), mine) };
    },
  };
}

/** Whole arrays. In a cell they get its indices as their first axes, and so all cells are differentiated at once. */
function wholeLayout(ctx: Context): Layout {
  const { graph, place } = ctx;
  const lanes = graph.indices(place.domain.length);
  return {
    inCell: false,
    pack: ({ shape, at }) => {
      requireKnownSizes(ctx, shape);
      const body = at(freshIndices(ctx, shape.length));
      return [lanes.length + shape.length === 0 ? body : graph.map([...place.domain, ...shape], body)];
    },
    unpack: (like, parts) => {
      const part = parts.shift() as Part;
      return { ...like, at: (indices) => (isArray(part) ? graph.read(part, [...lanes, ...indices]) : part) };
    },
  };
}

/** The derivative's form, and its nodes. `inputs` stand for the fields of x. */
function derive(ctx: Context, request: Request, layout: Layout, inputs: readonly Part[]): [Value, Part[]] {
  const { mode, f, x, seed, inFloat64 } = request;
  const { graph, span } = ctx;
  const y = ctx.call(f, [rebuilt(ctx, layout, x, inputs)]);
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
  const [like, role] = mode === "pushforward" ? [x, "the tangent"] : [y, "the cotangent"];
  const seeds = fieldsLike(ctx, seed ?? untyped(1), like, role).flatMap(layout.pack);
  const parts =
    mode === "pushforward"
      ? pushforward(graph, inputs, outputs, seeds)
      : pullback(graph, inputs, outputs, seeds, { inCell: layout.inCell, whilesInCells: ctx.whilesInCells });
  const form = mode === "pushforward" ? y : x;
  if (!inFloat64) return [form, parts];
  const lastInput = Math.max(...inputs.map(({ id }) => id));
  return [form, computedInFloat64(graph, parts, lastInput, inFloat64 === "perturbed")];
}

function rebuilt(ctx: Context, layout: Layout, form: Value, parts: readonly Part[]): Value {
  const rest = [...parts];
  return withFields(
    ctx,
    form,
    fieldsOf(ctx, form, "the argument").map((field) => layout.unpack(field, rest)),
  );
}

/** Here the argument is replaced by variables, so that nothing computed from it is hoisted out of the cell. */
function inCell(ctx: Context, request: Request): Value {
  const { graph, place } = ctx;
  const layout = cellLayout(ctx);
  const given = fieldsOf(ctx, request.x, "the argument").flatMap(layout.pack);
  const inputs = given.map(({ type }) => graph.variable(type, "device"));
  const enclosure = place.enclosures.every((it) => it === "trial") ? "trial" : "loop";
  const [[form, parts], checks] = gatherChecks(ctx, enclosure, () => derive(ctx, request, layout, inputs));
  const [failure, ...results] = substitute(graph, [anyFailure(ctx, checks), ...(parts as Scalar[])], inputs, given);
  ctx.record(failure);
  return rebuilt(ctx, layout, form, results);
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
  return rebuilt(ctx, layout, form, parts.map(rewrite(graph, parts, { leave })));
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

/** For `verify`: has the prelude test the derivatives of f at x, on tuples of plain numbers and arrays. */
function check(ctx: Context, test: DerivativeTest, request: Request, result: Value, span: Span): void {
  const { f, x } = request;
  const flat = (value: Value): Value => tuple(fieldsOf(ctx, value, "a value").map(fieldValue));
  const flatFunction = builtin("f", 1, (_, [xs]) =>
    flat(
      ctx.call(f, [
        withFields(
          ctx,
          x,
          (xs as Tuple).items.flatMap((item) => fieldsOf(ctx, item, "a value")),
        ),
      ]),
    ),
  );
  const { graph, place } = ctx;
  const wide = (inFloat64: Request["inFloat64"]): Value => {
    ctx.span = span;
    return differentiate(ctx, { ...request, inFloat64 });
  };
  try {
    const args = test === "precision" ? [result, wide("exact"), wide("perturbed")].map(flat) : [flatFunction, flat(x)];
    const passes = toCondition(ctx, ctx.invoke(`_check_${test}`, ...args));
    const site = ctx.sites.push({ span, message: [`this derivative fails the ${test} test`], isDerivativeTest: true });
    const fails = graph.apply("and", ctx.guard(), graph.apply("not", passes.node));
    ctx.record(graph.apply("select", fails, graph.int(site), graph.int(0)));
  } catch (error) {
    // Forward mode can differentiate some code that reverse mode refuses.
    if (!(error instanceof CompileError && error.diagnostics[0].code === "derivative")) throw error;
    ctx.place = place;
  }
}

function derivative(name: string, mode: Mode): Builtin {
  return builtin(name, mode === "gradient" ? 2 : 3, (ctx, [f, x, seed]) => {
    const { span } = ctx;
    ctx.derivatives.add(`${span.source.path}:${span.start}`);
    const result = differentiate(ctx, { mode, f, x, seed });
    const testing = ctx.program.derivativeTest;
    if (testing && name === mode && !testing.untested.has(placeOf(span)))
      check(ctx, testing.test, { mode, f, x, seed }, result, span);
    return result;
  });
}

export const DERIVATIVES: readonly Builtin[] = [
  ...(["gradient", "pullback", "pushforward"] as const).map((mode) => derivative(mode, mode)),
  ...(["pullback", "pushforward"] as const).map((mode) => derivative(`_${mode}`, mode)),
];
