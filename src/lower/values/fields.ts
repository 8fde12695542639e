/** A value as a flat list of floats and arrays of floats, which is what a derivative takes and gives. */
import type { Scalar, Shape } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { arrayFrom, elementForm, toArray } from "./arrays.js";
import type { Context } from "../context.js";
import { convert, convertLike } from "./promote.js";
import { agreeShapes } from "./sizes.js";
import { isFloat, isNumeric, leavesOf, tuple, typed, type Value } from "./values.js";

/** A float has the shape []. An array of tuples has a field for each number in an element. */
export interface Field {
  readonly shape: Shape;
  readonly at: (indices: readonly Scalar[]) => Scalar;
}

/** What is held fixed where it is not a float. Inside a record it always is. Elsewhere it is an error, unless `lenient`. */
const isSkipped = (part: Value): boolean =>
  isNumeric(part) ? !isFloat(part) : part.kind !== "array" && part.kind !== "generator";

const isFloatNode = ({ type }: Scalar): boolean => isFloatType(type);

export function fieldsOf(ctx: Context, value: Value, role: string, lenient: boolean = false): Field[] {
  if (value.kind === "tuple")
    return value.items.flatMap((item) => fieldsOf(ctx, item, role, lenient || value.struct !== undefined));
  if (lenient && isSkipped(value)) return [];
  const part =
    value.kind === "untyped"
      ? convert(ctx, value, ctx.float)
      : value.kind === "generator"
        ? toArray(ctx, value, role)
        : value;
  const form = part.kind === "array" ? elementForm(ctx, part) : part;
  const leaves = leavesOf(form);
  if (!lenient && !(form.kind === "tuple" && form.struct) && (leaves.length === 0 || !leaves.every(isFloatNode))) {
    const help = leaves.length > 0 ? "convert it with `Float`, or capture it in the function instead" : undefined;
    ctx.refuse("derivative", `${role} must be made of floats, and this is ${ctx.describe(part)}`, help);
  }
  return leaves.flatMap((leaf, k): Field[] => {
    if (!isFloatNode(leaf)) return [];
    return [
      part.kind === "array"
        ? { shape: part.shape, at: (indices) => leavesOf(part.at(indices))[k] }
        : { shape: [], at: () => leaf },
    ];
  });
}

/** The fields of a value that must have the form, types and shapes of `like`. In it, `nothing` stands for zeros. */
export function fieldsLike(ctx: Context, value: Value, like: Value, role: string, lenient: boolean = false): Field[] {
  const mismatch = (): never =>
    ctx.refuse("derivative", `${role} must have the form of ${ctx.describe(like)}, and this is ${ctx.describe(value)}`);
  if (like.kind === "tuple" && value.kind !== "nothing") {
    if (value.kind !== "tuple" || value.items.length !== like.items.length) return mismatch();
    const [own, given] = [like, value].map(({ struct }) => struct?.fields);
    const item = (k: number): Value => value.items[own && given ? given.indexOf(own[k]) : k] ?? mismatch();
    return like.items.flatMap((it, k) => fieldsLike(ctx, item(k), it, role, lenient || own !== undefined));
  }
  const fields = fieldsOf(ctx, like, role, lenient);
  if (value.kind === "nothing" || fields.length === 0) return fields.map((field) => zeroField(ctx, field));
  const model = withFields(ctx, like, fields, "kept", lenient);
  if (model.kind !== "array")
    return isNumeric(value) ? fieldsOf(ctx, convertLike(ctx, value, model, `${role} must be`), role) : mismatch();
  if (value.kind !== "array" || value.shape.length !== model.shape.length) return mismatch();
  agreeShapes(ctx, model.shape, value.shape, `the second is that of ${role}`);
  const form = elementForm(ctx, model);
  const at = (indices: readonly Scalar[]): Value => convertLike(ctx, value.at(indices), form, `${role} must hold`);
  return fieldsOf(ctx, { ...model, at }, role, lenient);
}

function zeroField({ graph }: Context, { shape, at }: Field): Field {
  return { shape, at: () => graph.zero(at(graph.indices(shape.length)).type) };
}

/** A value of the form of `form`. `others` says what becomes of its integers and Bools. */
export function withFields(
  ctx: Context,
  form: Value,
  fields: readonly Field[],
  others: "kept" | "zero",
  lenient: boolean = false,
): Value {
  const rest = [...fields];
  const fixed = (node: Scalar): Scalar => (others === "kept" ? node : ctx.graph.zero(node.type));
  const filled = (part: Value, skips: boolean): Value => {
    if (part.kind === "tuple")
      return tuple(
        part.items.map((item) => filled(item, skips || part.struct !== undefined)),
        part.struct,
      );
    if (skips && isSkipped(part)) return others === "zero" && isNumeric(part) ? ctx.invoke("zero", part) : part;
    if (isNumeric(part)) return fieldValue(rest.shift() as Field);
    const array = toArray(ctx, part, "a derivative");
    const element = elementForm(ctx, array);
    const mine = leavesOf(element).map((leaf) => (isFloatNode(leaf) ? rest.shift() : undefined));
    if (others === "kept" && !mine.some(Boolean)) return part;
    const leaves = (indices: readonly Scalar[]): Scalar[] =>
      mine.map((field, k) => field?.at(indices) ?? fixed(leavesOf(array.at(indices))[k]));
    return arrayFrom(ctx, mine.find(Boolean)?.shape ?? array.shape, element, leaves);
  };
  return filled(form, lenient);
}

export function fieldValue({ shape, at }: Field): Value {
  return shape.length === 0
    ? typed(at([]))
    : { kind: "array", shape, at: (indices) => typed(at(indices)), constant: false };
}
