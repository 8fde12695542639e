/** How the floats of a value become nodes for a derivative: scalars of one cell, or whole arrays. */
import type { Part } from "../../derivatives/flows.js";
import { isArray, type Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import type { Context } from "../context.js";
import { freshIndices, isSmall, NeedsHost, pointsOf } from "../values/arrays.js";
import { fieldsOf, withFields, type Field } from "../values/fields.js";
import { requireKnownSizes } from "../values/sizes.js";
import type { Value } from "../values/values.js";

export interface Layout {
  readonly inCell: boolean;
  pack(field: Field): Part[];
  /** Takes its nodes off the front of `parts`. */
  unpack(like: Field, parts: Part[]): Field;
}

/** One scalar for each element. */
export function cellLayout(ctx: Context): Layout {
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
export function wholeLayout(ctx: Context): Layout {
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

/** A value of the form of `form`, whose floats are `parts`. */
export function rebuilt(
  ctx: Context,
  layout: Layout,
  form: Value,
  parts: readonly Part[],
  others: "kept" | "zero",
  lenient: boolean = false,
): Value {
  const rest = [...parts];
  const fields = fieldsOf(ctx, form, "the argument", lenient).map((field) => layout.unpack(field, rest));
  return withFields(ctx, form, fields, others, lenient);
}
