/** Functions that make, measure and rearrange arrays. Rearranging only changes indices, and copies nothing. */
import { counted } from "../../diagnostics/diagnostic.js";
import { MAX_INT32 } from "../../ir/counts.js";
import type { Scalar, Shape } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { LIMITS } from "../../limits.js";
import { elementForm, itemsOf, MAX_RANK, refuseMasked, tabulate, toArray, view } from "../values/arrays.js";
import { broadcast } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { keepsAxes, read, reshaped, select } from "../values/indexing.js";
import { convert, toConstantInt, toInt } from "../values/promote.js";
import {
  agree,
  agreeShapes,
  atLeastZero,
  countOf,
  rangeWith,
  shapeParts,
  showNominal,
  wholeAxis,
} from "../values/sizes.js";
import { toScalarType, typeOf } from "../values/types.js";
import {
  isConstant,
  isMasked,
  isNumeric,
  isStruct,
  mapParts,
  withoutNames,
  type Tuple,
  isSequence,
  truth,
  tuple,
  typed,
  untyped,
  type ArrayValue,
  type Builtin,
  type Value,
} from "../values/values.js";
import { asView } from "../names/views.js";
import { access } from "../values/gathers.js";
import { ARRAY } from "../values/subtypes.js";
import { builtin } from "./define.js";

function shapeOf(ctx: Context, given: Value, role: string): Shape {
  const value = withoutNames(given);
  if (isMasked(value)) refuseMasked(ctx);
  if (value.kind === "array" || value.kind === "generator") return value.shape;
  if (isSequence(value)) return [ctx.graph.int(value.items.length)];
  return isNumeric(value) ? [] : ctx.refuse("type", `${role} needs an array, and this is ${ctx.describe(value)}`);
}

/** An axis, from 0. Past the last one, only where `beyond` allows: Julia gives those size 1. */
export function axisOf(ctx: Context, value: Value, shape: Shape, beyond: boolean = false): number {
  const axis = toConstantInt(ctx, value, "an axis");
  if (axis >= 1 && (beyond || axis <= shape.length)) return axis - 1;
  return ctx.refuse("shape", `this array has no axis ${axis}`, `its shape is ${showNominal(ctx.graph, shape)}`);
}

/** `dims = d` or `dims = (d, e)`. */
export function axesOf(ctx: Context, value: Value, shape: Shape, beyond: boolean = false): number[] {
  return itemsOf(ctx, value, "a list of axes").map((item) => axisOf(ctx, item, shape, beyond));
}

function sizeAlong(ctx: Context, shape: Shape, axis: Value): Scalar {
  const { graph } = ctx;
  if (isConstant(axis)) return shape[axisOf(ctx, axis, shape, true)] ?? graph.int(1);
  const position = graph.plus(toInt(ctx, axis, "an axis"), -1);
  ctx.check(graph.apply("le", graph.int(0), position), "axes count from 1");
  return graph.pick(position, [...shape, graph.int(1)]);
}

function sizesIn(args: readonly Value[]): readonly Value[] {
  return args.length === 1 && isSequence(args[0]) ? args[0].items : args;
}

function newSize(ctx: Context, value: Value): Scalar {
  const size = toInt(ctx, value, "a size");
  ctx.check(ctx.graph.apply("le", ctx.graph.int(0), size), "a size cannot be negative, and this is ", size);
  return atLeastZero(ctx.graph, size);
}

function checkRank(ctx: Context, sizes: readonly Value[]): void {
  if (sizes.length < 1 || sizes.length > MAX_RANK) ctx.refuse("shape", `an array has 1 to ${MAX_RANK} axes`);
}

function filled(ctx: Context, element: Value, args: readonly Value[]): Value {
  const sizes = sizesIn(args);
  checkRank(ctx, sizes);
  return tabulate(
    ctx,
    sizes.map((size) => newSize(ctx, size)),
    () => element,
    { constant: [element, ...args].every(isConstant) },
  );
}

function uniform(name: string, n: bigint): Builtin {
  return builtin(name, [1, Infinity], (ctx, args) => {
    if (args[0].kind === "type" && args[0].declared)
      return filled(ctx, ctx.invoke(n === 0n ? "zero" : "one", args[0]), args.slice(1));
    const [type, sizes] = args[0].kind === "type" ? [toScalarType(ctx, args[0]), args.slice(1)] : [ctx.float, args];
    return filled(ctx, convert(ctx, untyped(n), type), sizes);
  });
}

function reshape(ctx: Context, [source, ...args]: readonly Value[]): Value {
  const { graph } = ctx;
  const array = toArray(ctx, source, "`reshape`");
  const sizes = sizesIn(args);
  checkRank(ctx, sizes);
  if (sizes.filter(({ kind }) => kind === "colon").length > 1) ctx.refuse("shape", "only one size can be `:`");
  const given = sizes.map((size) => (size.kind === "colon" ? undefined : newSize(ctx, size)));
  // Sizes on both sides cancel, so that `:` stays as simple as it can be.
  const from = [...array.shape];
  const to = given.filter((size) => size !== undefined);
  for (const size of [...to]) if (from.includes(size)) [from, to].forEach((side) => side.splice(side.indexOf(size), 1));
  const shape = given.map((size) => size ?? graph.apply("div", graph.product(from), graph.product(to)));
  const [before, after] = [array.shape, shape].map((it) =>
    countOf(ctx, it, keepsAxes(graph, array.shape, shape) ? Infinity : undefined),
  );
  const message = ["an array of shape ", ...shapeParts(array.shape), " cannot be reshaped to ", ...shapeParts(shape)];
  ctx.check(graph.apply("eq", before, after), ...message);
  return reshaped(ctx, array, shape);
}

function permuted(array: ArrayValue, order: readonly number[]): ArrayValue {
  return view(
    array,
    order.map((axis) => array.shape[axis]),
    (indices) => order.map((_, axis) => indices[order.indexOf(axis)]),
  );
}

function transpose(ctx: Context, value: Value): Value {
  if (isNumeric(value)) return value;
  const array = toArray(ctx, value, "a transpose");
  if (array.shape.length > 2)
    ctx.refuse("shape", "only a vector or a matrix has a transpose", "use `permutedims(A, order)`");
  return array.shape.length === 1 ? reshaped(ctx, array, [ctx.graph.int(1), array.shape[0]]) : permuted(array, [1, 0]);
}

function permutedims(ctx: Context, [source, order]: readonly Value[]): Value {
  const array = toArray(ctx, source, "`permutedims`");
  if (!order) return transpose(ctx, array);
  const axes = axesOf(ctx, order, array.shape);
  if (new Set(axes).size !== array.shape.length || axes.length !== array.shape.length) {
    ctx.refuse("shape", `the order must name each of the ${counted(array.shape.length, "axis", "axes")} once`);
  }
  return permuted(array, axes);
}

function reverse(ctx: Context, source: Value, dims?: Value): Value {
  const { graph } = ctx;
  if (isSequence(source)) return tuple(source.items.toReversed());
  const array = toArray(ctx, source, "`reverse`");
  const axes = !dims || dims.kind === "colon" ? array.shape.map((_, axis) => axis) : axesOf(ctx, dims, array.shape);
  const flip = (index: Scalar, axis: number): Scalar =>
    axes.includes(axis) ? graph.apply("sub", graph.plus(array.shape[axis], -1), index) : index;
  if (!array.range || axes.length === 0) return view(array, array.shape, (indices) => indices.map(flip));
  const start = toInt(ctx, array.at([flip(graph.int(0), 0)]), "a range");
  return rangeWith(
    graph,
    { start, step: graph.apply("sub", graph.int(0), array.range.step), stop: array.range.start },
    array.shape[0],
    array.constant,
  );
}

function circshift(ctx: Context, [source, amounts]: readonly Value[]): Value {
  const { graph } = ctx;
  const array = toArray(ctx, source, "`circshift`");
  // A shift that is not a small constant is reduced first, so that the subtraction cannot overflow.
  const shifts = itemsOf(ctx, amounts, "`circshift`")
    .slice(0, array.shape.length)
    .map((amount, axis) => {
      const shift = toInt(ctx, amount, "a shift");
      return shift.range.every((bound) => Math.abs(bound) < THRESHOLDS.plainShift)
        ? shift
        : graph.apply("mod", shift, array.shape[axis]);
    });
  const from = (index: Scalar, axis: number): Scalar =>
    (shifts[axis] ?? graph.int(0)) === graph.int(0)
      ? index
      : graph.apply("mod", graph.apply("sub", index, shifts[axis]), array.shape[axis]);
  return view(array, array.shape, (indices) => indices.map(from));
}

function dropdims(ctx: Context, source: Value, dims?: Value): Value {
  const array = toArray(ctx, source, "`dropdims`");
  const axes = axesOf(ctx, dims ?? ctx.refuse("call", "`dropdims` needs the keyword `dims`"), array.shape);
  const one = ctx.graph.int(1);
  const ones = array.shape.map((size, axis) => (axes.includes(axis) ? one : size));
  for (const axis of axes) agree(ctx, array.shape[axis], one, [array.shape, ones], "a dropped axis must have size 1");
  const result = reshaped(
    ctx,
    { ...array, shape: ones },
    array.shape.filter((_, axis) => !axes.includes(axis)),
  );
  return result.shape.length === 0 ? result.at([]) : result;
}

function map(ctx: Context, [f, ...collections]: readonly Value[]): Value {
  const apply = (elements: Value[]): Value => ctx.call(f, elements);
  if (collections.every(isNumeric)) return apply([...collections]);
  if (collections.some(isMasked)) return broadcast(ctx, collections, apply);
  const [first] = collections;
  if (
    first.kind === "tuple" &&
    first.struct &&
    !isStruct(first) &&
    collections.every((it) => it.kind === "tuple" && it.struct === first.struct)
  )
    return tuple((map(ctx, [f, ...collections.map(withoutNames)]) as Tuple).items, first.struct);
  if (collections.every(isSequence)) {
    if (new Set(collections.map(({ items }) => items.length)).size > 1)
      ctx.refuse("shape", "`map` needs tuples of one length");
    return broadcast(ctx, collections, apply);
  }
  const arrays = collections.map((collection) => toArray(ctx, collection, "`map`"));
  for (const { shape } of arrays)
    agreeShapes(ctx, arrays[0].shape, shape, "`map` does not stretch, and a dotted call does");
  const aligned = arrays.map((array) =>
    array.shape.length === arrays[0].shape.length ? array : reshaped(ctx, array, arrays[0].shape),
  );
  return mapped(
    ctx,
    aligned,
    apply,
    collections.every(({ kind }) => kind === "generator"),
  );
}

export function mapped(
  ctx: Context,
  arrays: readonly ArrayValue[],
  apply: (elements: Value[]) => Value,
  anySize: boolean,
): ArrayValue {
  const element = (indices: readonly Scalar[]): Value => apply(arrays.map((array) => array.at(indices)));
  return tabulate(ctx, arrays[0].shape, element, { constant: arrays.every(isConstant), anySize });
}

const size = (node: Scalar): Value => typed(node, true);

function length(ctx: Context, of: Value, mostOnRanks: number): Value {
  return isMasked(of) ? ctx.invoke("count", of.mask) : size(countOf(ctx, shapeOf(ctx, of, "`length`"), mostOnRanks));
}

export const SHAPES: readonly Builtin[] = [
  builtin("size", [1, 2], (ctx, [of, axis]) => {
    const shape = shapeOf(ctx, of, "`size`");
    return axis ? typed(sizeAlong(ctx, shape, axis), isConstant(axis)) : tuple(shape.map(size));
  }),
  builtin("axes", [1, 2], (ctx, [of, axis]) => {
    const shape = shapeOf(ctx, of, "`axes`");
    return axis ? wholeAxis(ctx.graph, sizeAlong(ctx, shape, axis)) : tuple(shape.map((n) => wholeAxis(ctx.graph, n)));
  }),
  builtin("length", 1, (ctx, [of]) => length(ctx, of, MAX_INT32)),
  // For the prelude to compare or to divide by. On ranks, that is right for any number of elements.
  builtin("_length", 1, (ctx, [of]) => length(ctx, of, Infinity)),
  builtin("_with_any_extent", 1, (ctx, [f]) => ctx.within({ allowsAnyExtent: true }, () => ctx.call(f, []))),
  builtin("_allows_large_fields", 0, (ctx) => truth(ctx.graph, ctx.program.allowsLargeFields ?? false)),
  builtin("ndims", 1, (ctx, [of]) => size(ctx.graph.int(shapeOf(ctx, of, "`ndims`").length))),
  builtin("eltype", 1, (ctx, [of]) =>
    of.kind === "type"
      ? of.family === ARRAY
        ? (of.parameters?.()[0] as Value)
        : of
      : typeOf(
          ctx,
          isNumeric(of)
            ? of
            : elementForm(ctx, toArray(ctx, isMasked(of) ? { ...of, mask: undefined } : of, "`eltype`")),
        ),
  ),
  uniform("zeros", 0n),
  uniform("ones", 1n),
  builtin("fill", [2, Infinity], (ctx, [element, ...sizes]) => filled(ctx, element, sizes)),
  // A new object is neither a view nor a reference.
  builtin("copy", 1, (_, [value]) => (value.kind === "array" ? { ...value } : value)),
  builtin("deepcopy", 1, (_, [value]) => mapParts(value, (part) => (part.kind === "array" ? { ...part } : part))),
  builtin("view", [2, Infinity], (ctx, [source, ...indices]) => {
    const array = toArray(ctx, source, "`view`");
    return asView(ctx, access(ctx, array, indices, "the array").read(array), array);
  }),
  builtin("reshape", [2, Infinity], reshape),
  builtin("vec", 1, (ctx, [source]) => {
    const array = toArray(ctx, source, "`vec`");
    return reshaped(ctx, array, [countOf(ctx, array.shape, Infinity)]);
  }),
  builtin("transpose", 1, (ctx, [value]) => transpose(ctx, value)),
  builtin("permutedims", [1, 2], permutedims),
  builtin("reverse", 1, (ctx, [source], { keywords }) => reverse(ctx, source, keywords.get("dims")), ["dims"]),
  builtin("circshift", 2, circshift),
  builtin("dropdims", 1, (ctx, [source], { keywords }) => dropdims(ctx, source, keywords.get("dims")), ["dims"]),
  builtin("selectdim", 3, (ctx, [source, which, index]) => {
    const array = toArray(ctx, source, "`selectdim`");
    const axis = axisOf(ctx, which, array.shape);
    return read(
      ctx,
      array,
      select(
        ctx,
        array,
        array.shape.map((_, k): Value => (k === axis ? index : { kind: "colon" })),
        "the array",
      ),
    );
  }),
  builtin("map", [2, Infinity], map),
  builtin("ntuple", 2, (ctx, [f, count]) => {
    const length = toConstantInt(ctx, count, "a tuple's length");
    if (length < 0 || length > LIMITS.tupleLength) ctx.refuse("limit", `a tuple has 0 to ${LIMITS.tupleLength} items`);
    return tuple(Array.from({ length }, (_, k) => ctx.call(f, [untyped(BigInt(k + 1))])));
  }),
];
