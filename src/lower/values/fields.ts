/** A value as a flat list of floats and arrays of floats, which is what a derivative takes and gives. */
import type { Scalar, Shape } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { arrayFrom, elementForm, toArray } from "./arrays.js";
import type { Context } from "../context.js";
import { convert, convertLike } from "./promote.js";
import { agreeShapes } from "./sizes.js";
import { isNumeric, leavesOf, mapParts, partsOf, typed, type Value } from "./values.js";

/** A float has the shape []. An array of tuples has a field for each number in an element. */
export interface Field {
  readonly shape: Shape;
  readonly at: (indices: readonly Scalar[]) => Scalar;
}

export function fieldsOf(ctx: Context, value: Value, role: string): Field[] {
  return partsOf(value).flatMap((given) => {
    const part =
      given.kind === "untyped"
        ? convert(ctx, given, ctx.float)
        : given.kind === "generator"
          ? toArray(ctx, given, role)
          : given;
    const leaves = leavesOf(part.kind === "array" ? elementForm(ctx, part) : part);
    if (leaves.length === 0 || !leaves.every(({ type }) => isFloatType(type))) {
      const help = leaves.length > 0 ? "convert it with `Float`, or capture it in the function instead" : undefined;
      ctx.refuse("derivative", `${role} must be made of floats, and this is ${ctx.describe(part)}`, help);
    }
    return leaves.map((leaf, k): Field =>
      part.kind === "array"
        ? { shape: part.shape, at: (indices) => leavesOf(part.at(indices))[k] }
        : { shape: [], at: () => leaf },
    );
  });
}

/** The fields of a value that must have the form, types and shapes of `like`. */
export function fieldsLike(ctx: Context, value: Value, like: Value, role: string): Field[] {
  const mismatch = (): never =>
    ctx.refuse("derivative", `${role} must have the form of ${ctx.describe(like)}, and this is ${ctx.describe(value)}`);
  if (like.kind === "tuple") {
    if (value.kind !== "tuple" || value.items.length !== like.items.length) return mismatch();
    return like.items.flatMap((item, k) => fieldsLike(ctx, value.items[k], item, role));
  }
  const model = withFields(ctx, like, fieldsOf(ctx, like, role));
  if (model.kind !== "array")
    return isNumeric(value) ? fieldsOf(ctx, convertLike(ctx, value, model, `${role} must be`), role) : mismatch();
  if (value.kind !== "array" || value.shape.length !== model.shape.length) return mismatch();
  agreeShapes(ctx, model.shape, value.shape, `the second is that of ${role}`);
  const form = elementForm(ctx, model);
  const at = (indices: readonly Scalar[]): Value => convertLike(ctx, value.at(indices), form, `${role} must hold`);
  return fieldsOf(ctx, { ...model, at }, role);
}

/** A value of the form of `form`. */
export function withFields(ctx: Context, form: Value, fields: readonly Field[]): Value {
  const rest = [...fields];
  return mapParts(form, (part) => {
    if (isNumeric(part)) return fieldValue(rest.shift() as Field);
    const element = elementForm(ctx, toArray(ctx, part, "a derivative"));
    const mine = rest.splice(0, leavesOf(element).length);
    return arrayFrom(ctx, mine[0].shape, element, (indices) => mine.map(({ at }) => at(indices)));
  });
}

export function fieldValue({ shape, at }: Field): Value {
  return shape.length === 0
    ? typed(at([]))
    : { kind: "array", shape, at: (indices) => typed(at(indices)), constant: false };
}
