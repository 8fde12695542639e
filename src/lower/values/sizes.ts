/** The sizes of arrays: ranges, and when two sizes agree. */
import { exactProduct, MAX_ELEMENTS_ON_RANKS, MAX_INT32, showLimit, uncheckedShape } from "../../ir/counts.js";
import { fromLinear } from "../../ir/numerics-1/fold.js";
import type { Graph } from "../../ir/graph.js";
import { combine, linearOf, MAX_EXTENT, nominal, unclamped } from "../../ir/numerics-1/linear.js";
import { constantOf, type Scalar, type Shape } from "../../ir/nodes.js";
import { MAX_ELEMENTS } from "../../runtime/host/arguments.js";
import type { Context } from "../context.js";
import { showSizes, typed, type ArrayValue, type Range } from "./values.js";

/** `max(n, 0)`, in a form that is the same however many slices led to it. */
export function atLeastZero(graph: Graph, n: Scalar): Scalar {
  const { terms, constant } = linearOf(n);
  const inner = terms.length === 1 && terms[0][1] === 1 && constant <= 0 ? unclamped(terms[0][0]) : undefined;
  return graph.apply("max", inner ? graph.plus(inner, constant) : n, graph.int(0));
}

export function showNominal(graph: Graph, shape: Shape): string {
  return showSizes(shape.map((size) => fromLinear(graph, nominal(size))));
}

/** The parts of a message that print a shape at run time. */
export function shapeParts(shape: Shape): (string | Scalar)[] {
  return ["[", ...shape.flatMap((size, axis) => (axis > 0 ? [", ", size] : [size])), "]"];
}

/** Requires two sizes to be equal. `shapes` are the whole shapes, for the message. */
export function agree(ctx: Context, a: Scalar, b: Scalar, shapes: readonly [Shape, Shape], help?: string): void {
  if (a === b) return;
  const gap = combine(nominal(a), 1, nominal(b), -1);
  if (gap.terms.length === 0 && gap.constant !== 0) mismatch(ctx, shapes, help);
  ctx.check(
    ctx.graph.apply("eq", a, b),
    "the shapes ",
    ...shapeParts(shapes[0]),
    " and ",
    ...shapeParts(shapes[1]),
    " do not agree",
  );
}

function mismatch(ctx: Context, shapes: readonly [Shape, Shape], help?: string): never {
  const [a, b] = shapes.map((shape) => showNominal(ctx.graph, shape));
  ctx.refuse("shape", "the shapes do not agree", `one is ${a} and the other is ${b}${help ? `; ${help}` : ""}`);
}

/** Requires two shapes to be equal. A missing last axis counts as 1. */
export function agreeShapes(ctx: Context, a: Shape, b: Shape, help?: string): void {
  const one = ctx.graph.int(1);
  const extra = a.length > b.length ? a.slice(b.length) : b.slice(a.length);
  if (extra.some((size) => size !== one)) mismatch(ctx, [a, b], help);
  a.slice(0, b.length).forEach((size, axis) => agree(ctx, size, b[axis], [a, b], help));
}

export function requireKnownSizes(ctx: Context, shape: Shape): void {
  if (shape.every((size) => size.known === "call")) return;
  const help = "use a fixed size and mask the rest, or a generator, as in `sum(x[k] for k in 1:i)`";
  ctx.refuse("shape", "an array's size cannot depend on an array's contents or on a loop's variable", help);
}

/** Every index is assumed to be below this limit, so each new extent is held to it. */
export function limitExtent(ctx: Context, extent: Scalar): void {
  if (ctx.place.allowsAnyExtent && uncheckedShape(ctx.graph, extent)) return;
  ctx.check(
    ctx.graph.apply("le", extent, ctx.graph.int(MAX_EXTENT)),
    "a size of ",
    extent,
    " is past the limit of 2^29",
  );
}

/**
 * The number of elements, which is held to the limit so that it cannot wrap. An argument's is within it already, except on
 * ranks. `mostOnRanks` is the count up to which the caller's code is right there.
 */
export function countOf(ctx: Context, shape: Shape, mostOnRanks: number = MAX_ELEMENTS): Scalar {
  const { graph } = ctx;
  const most = shape.reduce((product, size) => product * Math.max(0, size.range[1]), 1);
  if (shape.length < 2 || most <= MAX_ELEMENTS) return graph.product(shape);
  const fitsIn = (input: Shape): boolean =>
    input.length === shape.length &&
    shape.every((size, axis) => ctx.place.facts.proves(graph, graph.apply("le", size, input[axis])));
  const input = ctx.inputShapes.find(fitsIn);
  const check = (fits: Scalar, limit: number): void =>
    ctx.check(fits, "the shape ", ...shapeParts(shape), ` is past the limit of ${showLimit(limit)} elements`);
  const isKnown = shape.every(({ known }) => known === "call");
  const limit = ctx.program.allowsLargeFields ? Math.min(mostOnRanks, MAX_INT32) : MAX_ELEMENTS;
  // Ranks have their checks in the same places as one process, so that the rest is lowered and differentiated alike.
  if (ctx.program.allowsLargeFields && mostOnRanks === Infinity && isKnown) {
    const bound = graph.constant("Float64", MAX_ELEMENTS_ON_RANKS);
    if (!input) check(graph.apply("le", exactProduct(graph, shape), bound), MAX_ELEMENTS_ON_RANKS);
    return graph.uncheckedCount(shape);
  }
  if (!input) {
    const room = shape.slice(1).reduce((left, size) => graph.apply("div", left, size), graph.int(limit) as Scalar);
    check(graph.apply("or", graph.apply("not", isNonEmpty(graph, shape)), graph.apply("le", shape[0], room)), limit);
  } else if (ctx.program.allowsLargeFields) graph.uncheckedCount(isKnown ? shape : input, limit);
  return graph.product(shape);
}

export function isNonEmpty(graph: Graph, shape: Shape): Scalar {
  return graph.all(shape.map((size) => graph.apply("lt", graph.int(0), size)));
}

/** A range whose length is known already. */
export function rangeWith(graph: Graph, range: Range, length: Scalar, constant: boolean): ArrayValue {
  const at = ([k]: readonly Scalar[]): Scalar => graph.apply("add", range.start, graph.apply("mul", range.step, k));
  return { kind: "array", shape: [length], at: (indices) => typed(at(indices), constant), constant, range };
}

export function rangeOf(ctx: Context, range: Range, constant: boolean): ArrayValue {
  const { graph } = ctx;
  const { start, step, stop } = range;
  ctx.check(graph.apply("not", graph.apply("eq", step, graph.int(0))), "a range's step cannot be 0");
  const [first, by, last] = [start, step, stop].map(constantOf);
  if (first !== undefined && by && last !== undefined) {
    // Past 32 bits the sum below would wrap.
    return rangeWith(
      graph,
      range,
      graph.int(Math.min(Math.max(Math.floor((last - first) / by) + 1, 0), 2 ** 31 - 1)),
      constant,
    );
  }
  const reach = graph.apply("add", graph.apply("sub", stop, start), step);
  const length =
    by !== undefined && by < 0
      ? graph.apply("fld", graph.apply("sub", graph.int(0), reach), graph.int(-by))
      : graph.apply("fld", reach, step);
  if (reach.kind === "operation" && reach.wraps) {
    const rises = graph.apply("lt", graph.int(0), step);
    const ordered = graph.apply("select", rises, graph.apply("le", start, stop), graph.apply("le", stop, start));
    const wrapped = graph.apply("xor", ordered, isNonEmpty(graph, [length]));
    ctx.check(graph.apply("not", wrapped), "the ends of this range are too far apart for Int32");
  }
  return rangeWith(graph, range, atLeastZero(graph, length), constant);
}

export function wholeAxis(graph: Graph, size: Scalar): ArrayValue {
  return rangeWith(graph, { start: graph.int(1), step: graph.int(1), stop: size }, size, size.kind === "constant");
}
