/** Reads and updates of arrays and tuples by index, with their checks. */
import { MAX_INT32 } from "../../ir/counts.js";
import type { Graph } from "../../ir/graph.js";
import type { Scalar, Shape } from "../../ir/nodes.js";
import { constantOf } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import {
  elementForm,
  freshIndices,
  isClosed,
  isSmall,
  nodesOf,
  renumbered,
  storedArray,
  tabulate,
  toArray,
  view,
} from "./arrays.js";
import { broadcastInto, force, type Lazy } from "./broadcast.js";
import type { Context } from "../context.js";
import { mergeValues } from "../control/merge.js";
import { withFixedExtents } from "./extents.js";
import { convertLike, toInt } from "./promote.js";
import { agreeShapes, countOf, requireKnownSizes, showNominal, wholeAxis } from "./sizes.js";
import { isConstant, isData, leavesOf, mapParts, notConstant, sharesType, tuple, typed } from "./values.js";
import type { ArrayValue, Range, Tuple, Value } from "./values.js";

/** Along one axis: a position from 0, or `length` positions from there, `step` apart. */
type Part =
  | { readonly first: Scalar; readonly step?: undefined }
  | { readonly first: Scalar; readonly step: Scalar; readonly length: Scalar };

export interface Selection {
  /** The shape that the indices address: the array's, or for a single index its length. */
  readonly addressed: Shape;
  readonly parts: readonly Part[];
  readonly shape: Shape;
  readonly constant: boolean;
}

/** Whether two shapes differ only in axes of size 1. */
export function keepsAxes(graph: Graph, a: Shape, b: Shape): boolean {
  const [from, to] = [a, b].map((sizes) => sizes.filter((size) => size !== graph.int(1)));
  return from.length === to.length && from.every((size, axis) => size === to[axis]);
}

export function reshaped(ctx: Context, array: ArrayValue, shape: Shape): ArrayValue {
  const { graph } = ctx;
  const one = graph.int(1);
  if (!keepsAxes(graph, array.shape, shape)) {
    return view(array, shape, (indices) => graph.unflatten(array.shape, graph.offset(shape, indices)));
  }
  return view(array, shape, (indices) => {
    const kept = indices.filter((_, axis) => shape[axis] !== one);
    return array.shape.map((size) => (size === one ? graph.int(0) : (kept.shift() as Scalar)));
  });
}

/** The shape that `count` indices address. As in Julia, one index runs through all elements, and extra axes have size 1. */
export function addressedShape(ctx: Context, { shape }: ArrayValue, count: number): Shape {
  const one = ctx.graph.int(1);
  if (count === 1) return [countOf(ctx, shape, MAX_INT32)];
  if (shape.slice(count).some((size) => size !== one)) {
    const message = `this array has ${shape.length} ${shape.length === 1 ? "axis" : "axes"}, and is given ${count} indices`;
    ctx.refuse("shape", message, `its shape is ${showNominal(ctx.graph, shape)}`);
  }
  return Array.from({ length: count }, (_, axis) => shape[axis] ?? one);
}

function checkRange(
  ctx: Context,
  { start, step, stop }: Range,
  length: Scalar,
  check: (index: Scalar) => void,
  inside: (index: Scalar) => Scalar,
): void {
  const { graph } = ctx;
  const by = constantOf(step);
  const nonEmpty =
    by === undefined
      ? graph.apply("lt", graph.int(0), length)
      : graph.apply("le", ...(by > 0 ? [start, stop] : [stop, start]));
  if (nonEmpty === graph.false) return;
  ctx.under(nonEmpty, () => {
    check(start);
    if (ctx.place.facts.proves(graph, inside(stop))) return;
    check(by === 1 || by === -1 ? stop : graph.apply("add", start, graph.apply("mul", step, graph.plus(length, -1))));
  });
}

/** Checks scalars, ranges and colons against an array. `name` is how the source writes the array. */
export function select(ctx: Context, array: ArrayValue, indices: readonly Value[], name: string): Selection {
  const { graph } = ctx;
  const addressed = addressedShape(ctx, array, indices.length);
  const parts = indices.map((given, axis): Part => {
    const size = addressed[axis];
    const inside = (index: Scalar): Scalar =>
      graph.apply("and", graph.apply("le", graph.int(1), index), graph.apply("le", index, size));
    const where = indices.length > 1 ? `axis ${axis + 1} of ${name}` : name;
    const check = (index: Scalar): void => {
      const which =
        index.known === "call" ? ["index ", index] : [{ label: "index ", shown: index, otherwise: "an index" }];
      ctx.check(inside(index), ...which, ` is out of range: ${where} runs from 1 to `, size);
    };
    const index = given.kind === "colon" ? wholeAxis(graph, size) : given;
    if (index.kind !== "array") {
      const position = toInt(ctx, index, "an index");
      check(position);
      return { first: graph.plus(position, -1) };
    }
    const range = index.range as Range;
    const [length] = withFixedExtents(graph, index.shape);
    requireKnownSizes(ctx, [length]);
    if (given.kind !== "colon") checkRange(ctx, range, length, check, inside);
    return { first: graph.plus(range.start, -1), step: range.step, length };
  });
  const shape = parts.flatMap((part) => (part.step ? [part.length] : []));
  return { addressed, parts, shape, constant: indices.every(isConstant) };
}

/** The indices into the array of one element of the selection. */
function sourceOf(ctx: Context, { parts }: Selection, indices: readonly Scalar[]): Scalar[] {
  let next = 0;
  return parts.map(({ first, step }) =>
    step ? ctx.graph.apply("add", first, ctx.graph.apply("mul", step, indices[next++])) : first,
  );
}

export function read(ctx: Context, array: ArrayValue, selection: Selection): Value {
  const { addressed, shape, constant } = selection;
  const whole = reshaped(ctx, array, addressed);
  if (shape.length > 0) return view(whole, shape, (indices) => sourceOf(ctx, selection, indices));
  const element = whole.at(sourceOf(ctx, selection, []));
  return constant ? element : mapParts(element, notConstant);
}

export function readTuple(ctx: Context, { items }: Tuple, index: Value, name: string): Value {
  if (index.kind === "colon") return tuple(items);
  if (index.kind === "array" && index.range && index.constant) {
    const length = constantOf(index.shape[0]) ?? 0;
    if (length > items.length) ctx.refuse("failure", `this range is longer than ${name}`);
    return tuple(Array.from({ length }, (_, k) => readTuple(ctx, tuple(items), index.at([ctx.graph.int(k)]), name)));
  }
  const position = toInt(ctx, index, "a tuple's index");
  const known = isConstant(index) ? items[(constantOf(position) ?? 0) - 1] : undefined;
  if (known) return known;
  const alike = sharesType(ctx.graph, tuple(items));
  if (alike && items.every(isData)) {
    const array = toArray(ctx, tuple(items), "an index");
    return read(ctx, array, select(ctx, array, [index], name));
  }
  if (isConstant(index) || items.length === 0)
    ctx.refuse("failure", `the index is out of range: ${name} has length ${items.length}`);
  if (!alike || items.some((item) => item.kind !== "array")) {
    ctx.refuse(
      "type",
      "a tuple takes a run-time index only if its elements share a type",
      `${name} is ${ctx.describe(tuple(items))}`,
    );
  }
  const [{ first }] = select(ctx, wholeAxis(ctx.graph, ctx.graph.int(items.length)), [index], name).parts;
  return items.reduce((rest, item, k) => mergeValues(ctx, ctx.graph.apply("eq", first, ctx.graph.int(k)), item, rest));
}

/** The new elements for a selection: one for `A[i] = x`, an array of its shape for `=`, anything that stretches for `.=`. */
export function replacement(ctx: Context, array: ArrayValue, shape: Shape, source: Lazy, stretch: boolean): ArrayValue {
  const convert = (element: Value): Value => convertLike(ctx, element, elementForm(ctx, array), "this array holds");
  if (stretch && shape.length > 0) return broadcastInto(ctx, shape, source, convert);
  const value = force(ctx, source);
  if (shape.length === 0) {
    const element = convert(value);
    return { kind: "array", shape, at: () => element, constant: isConstant(element) };
  }
  if (value.kind !== "array") {
    ctx.refuse("shape", `this assigns ${ctx.describe(value)} to many elements`, "a dot is missing: write `.=`");
  }
  const squeezed = (sizes: Shape): Shape => sizes.filter((size) => size !== ctx.graph.int(1));
  const [wanted, given] =
    value.shape.length === shape.length ? [shape, value.shape] : [shape, value.shape].map(squeezed);
  agreeShapes(ctx, wanted, given);
  const aligned = reshaped(ctx, { ...reshaped(ctx, value, given), shape: wanted }, shape);
  return tabulate(ctx, shape, (indices) => convert(aligned.at(indices)), { constant: value.constant });
}

/** Updates a small array by a selection in each element, between its old value and its new one. */
function overlay(ctx: Context, array: ArrayValue, selection: Selection, values: ArrayValue): ArrayValue {
  const { graph } = ctx;
  const element = (indices: readonly Scalar[]): Value => {
    const [tests, inner]: Scalar[][] = [[], []];
    selection.parts.forEach((part, axis) => {
      if (!part.step) return void tests.push(graph.apply("eq", indices[axis], part.first));
      const distance = graph.apply("sub", indices[axis], part.first);
      const k = graph.apply("div", distance, part.step);
      inner.push(k);
      tests.push(graph.apply("le", graph.int(0), k), graph.apply("lt", k, part.length));
      tests.push(graph.apply("eq", graph.apply("rem", distance, part.step), graph.int(0)));
    });
    return mergeValues(ctx, graph.all(tests), values.at(inner), array.at(indices));
  };
  return tabulate(ctx, array.shape, element, { constant: array.constant && values.constant && selection.constant });
}

/** An array of the same shape whose elements are their own indices, from 0. */
export function positionsIn({ shape }: ArrayValue): ArrayValue {
  return { kind: "array", shape, at: (indices) => tuple(indices.map((index) => typed(index))), constant: false };
}

/** The array with a selection replaced. */
export function updated(
  ctx: Context,
  array: ArrayValue,
  selection: Selection,
  source: Lazy,
  stretch: boolean,
): ArrayValue {
  const { graph } = ctx;
  const values = replacement(ctx, array, selection.shape, source, stretch);
  const { addressed, parts, shape } = selection;
  const isWhole = parts.every(
    (part, axis) => part.step === graph.int(1) && part.first === graph.int(0) && part.length === addressed[axis],
  );
  if (isWhole) return reshaped(ctx, values, array.shape);

  const own = freshIndices(ctx, shape.length);
  const all = freshIndices(ctx, array.shape.length);
  const target = leavesOf(reshaped(ctx, positionsIn(array), addressed).at(sourceOf(ctx, selection, own)));
  const written = leavesOf(values.at(own));
  if (
    isSmall(array.shape, THRESHOLDS.updatedArray) ||
    !isClosed([...target, ...written], own) ||
    !isClosed(leavesOf(array.at(all)), all)
  ) {
    return reshaped(ctx, overlay(ctx, reshaped(ctx, array, addressed), selection, values), array.shape);
  }
  const indices = renumbered(ctx, target, own);
  const bodies = renumbered(ctx, written, own);
  const nodes = nodesOf(ctx, array).map((base, leaf) => graph.update(base, shape, indices, bodies[leaf]));
  return storedArray(ctx, array.shape, elementForm(ctx, array), nodes);
}
