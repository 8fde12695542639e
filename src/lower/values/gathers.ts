/** Indexing by anything: scalars and ranges, masks, and arrays of indices. */
import type { Scalar } from "../../ir/nodes.js";
import type { Context } from "../context.js";
import { mergeValues } from "../control/merge.js";
import { elementForm, MAX_RANK, tabulate, toArray, view } from "./arrays.js";
import { plain, type Lazy } from "./broadcast.js";
import { addressedShape, positionsIn, read, replacement, select, updated } from "./indexing.js";
import { keptAt, requireSameMask } from "./masks.js";
import { convertLike } from "./promote.js";
import { assignedAt } from "./scatters.js";
import { agreeShapes, wholeAxis } from "./sizes.js";
import { isBool, isConstant, isMasked, isSequence, type ArrayValue, type Value } from "./values.js";

/** Indices that have been checked against an array's shape. */
export interface Access {
  read(array: ArrayValue): Value;
  /** As `read`, for `A[…] += x`. */
  old(array: ArrayValue): Value;
  write(array: ArrayValue, source: Lazy, stretch: boolean): ArrayValue;
}

const isTable = (index: Value): index is ArrayValue => index.kind === "array" && !index.range;

/** A tuple stands for one index along each of several axes. */
const spread = (indices: readonly Value[]): Value[] =>
  indices.flatMap((index) => (isSequence(index) ? index.items : [index]));

function bySelection(ctx: Context, target: ArrayValue, indices: readonly Value[], name: string): Access {
  const selection = select(ctx, target, indices, name);
  const get = (array: ArrayValue): Value => read(ctx, array, selection);
  return { read: get, old: get, write: (array, source, stretch) => updated(ctx, array, selection, source, stretch) };
}

/** The mask at position `at` stands for a colon along each of its axes, and says which of those elements count. */
function byMask(ctx: Context, target: ArrayValue, indices: readonly Value[], at: number, name: string): Access {
  const given = indices[at] as ArrayValue;
  const whole = indices.toSpliced(at, 1, ...given.shape.map((): Value => ({ kind: "colon" })));
  if (whole.some(isTable)) ctx.refuse("unsupported", "a mask goes only with scalars and ranges as the other indices");
  const selection = select(ctx, target, whole, name);
  const { shape } = selection;
  const first = indices.slice(0, at).filter(({ kind }) => kind === "array" || kind === "colon").length;
  const own = <T>(all: readonly T[]): T[] => all.slice(first, first + given.shape.length);
  agreeShapes(ctx, own(shape), given.shape, "the second is that of the mask");
  const mask = view(given, shape, own);
  const slice = (array: ArrayValue): ArrayValue => read(ctx, array, selection) as ArrayValue;
  const get = (array: ArrayValue): Value => {
    const { at: element } = slice(array);
    return { kind: "generator", shape, term: (point) => ({ value: element(point) }), constant: false, mask };
  };
  const write = (array: ArrayValue, source: Lazy, stretch: boolean): ArrayValue => {
    const collections = source.operands.filter(({ kind }) => kind === "array" || kind === "generator");
    requireSameMask(ctx, [get(array), ...collections]);
    if (!stretch && collections.length === 0)
      ctx.refuse("shape", "this assigns one value to many elements", "a dot is missing: write `.=`");
    const form = elementForm(ctx, array);
    const element = (point: readonly Scalar[]): Value => {
      const keeps = keptAt(mask, point);
      const value = ctx.under(keeps, () =>
        source.at((operand) => (isMasked(operand) ? operand.term(point).value : operand)),
      );
      return mergeValues(ctx, keeps, convertLike(ctx, value, form, "this array holds"), slice(array).at(point));
    };
    return updated(ctx, array, selection, plain(tabulate(ctx, shape, element)), false);
  };
  return { read: get, old: get, write };
}

/** The result has the axes of all the indices, one after another. */
function byTables(ctx: Context, target: ArrayValue, indices: readonly Value[], name: string): Access {
  const sizes = indices.some(({ kind }) => kind === "colon") ? addressedShape(ctx, target, indices.length) : [];
  const tables = indices.map((index, axis) => (index.kind === "colon" ? wholeAxis(ctx.graph, sizes[axis]) : index));
  const shape = tables.flatMap((table) => (table.kind === "array" ? table.shape : []));
  if (shape.length > MAX_RANK) ctx.refuse("shape", `an array has at most ${MAX_RANK} axes`);
  const get = (array: ArrayValue): ArrayValue => {
    const element = (point: readonly Scalar[]): Value => {
      const rest = [...point];
      const own = tables.map((table) =>
        table.kind === "array" ? table.at(rest.splice(0, table.shape.length)) : table,
      );
      return read(ctx, array, select(ctx, array, spread(own), name));
    };
    return tabulate(ctx, shape, element, { constant: array.constant && indices.every(isConstant) });
  };
  const old = (): never => {
    const help = "to accumulate, write `A = scatter(+, A, K, v)`; to keep only the last, write `A[K] = A[K] .+ v`";
    ctx.refuse(
      "unsupported",
      "in Julia, an update through an array of indices does not accumulate where an index repeats",
      help,
    );
  };
  const write = (array: ArrayValue, source: Lazy, stretch: boolean): ArrayValue =>
    assignedAt(ctx, array, get(positionsIn(array)), replacement(ctx, array, shape, source, stretch));
  return { read: get, old, write };
}

/** `name` is how the source writes the array. */
export function access(ctx: Context, array: ArrayValue, given: readonly Value[], name: string): Access {
  const indices = spread(given).map((index) => (index.kind === "generator" ? toArray(ctx, index, "an index") : index));
  const mask = indices.findIndex((index) => isTable(index) && isBool(elementForm(ctx, index)));
  if (mask >= 0) return byMask(ctx, array, indices, mask, name);
  return (indices.some(isTable) ? byTables : bySelection)(ctx, array, indices, name);
}
