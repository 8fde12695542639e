/** How numbers of different types meet, and how untyped ones get a type. */
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { toFloat } from "./literals.js";
import { warnOfLostConstant } from "../warnings/lost-constants.js";
import {
  isFloat,
  isNumeric,
  mapParts,
  tuple,
  typed,
  typeName,
  type Numeric,
  type Typed,
  type Value,
} from "./values.js";

export const INTEGER_RANGES = {
  Int32: [-(2n ** 31n), 2n ** 31n - 1n],
  UInt32: [0n, 2n ** 32n - 1n],
  Bool: [0n, 1n],
} as const;

export const ROUNDING_HELP =
  "choose a rounding: `floor(Int32, x)`, `ceil(Int32, x)`, `trunc(Int32, x)` or `round(Int32, x)`";

/** The type that numbers take when they meet, or undefined if all are untyped. */
export function commonType(ctx: Context, values: readonly Numeric[]): ScalarType | undefined {
  const types = new Set(values.flatMap((value) => (value.kind === "scalar" ? [value.node.type] : [])));
  if (types.size === 0) return undefined;
  const [float, other] = [...types].filter(isFloatType);
  if (other)
    ctx.refuse("type", `${float} and ${other} do not mix`, `convert one with \`${float}(x)\` or \`${other}(x)\``);
  if (float) return float;
  if (types.has("Int32") && types.has("UInt32")) {
    ctx.refuse(
      "type",
      "Int32 and UInt32 do not mix",
      "convert one with `Int32(x)` or `UInt32(x)`, which keep the bits",
    );
  }
  if (values.some(isFloat)) return ctx.float;
  if (types.has("UInt32")) return "UInt32";
  return values.every((value) => value.kind === "scalar" && value.node.type === "Bool") ? "Bool" : "Int32";
}

/** The type that numbers take where they must exist at run time. */
export function settledType(ctx: Context, values: readonly Numeric[]): ScalarType {
  return commonType(ctx, values) ?? (values.some(isFloat) ? ctx.float : "Int32");
}

/** Whether a number converts to `type` implicitly. */
export function converts(value: Numeric, type: ScalarType): boolean {
  if (value.kind === "untyped") return isFloatType(type) || !isFloat(value);
  return value.node.type === type || (isFloatType(type) && !isFloat(value)) || value.node.type === "Bool";
}

function conversionHelp(value: Numeric, type: ScalarType): string {
  return isFloat(value) && type !== "Bool" && !isFloatType(type) ? ROUNDING_HELP : `convert it with \`${type}(x)\``;
}

export function toNode(ctx: Context, value: Numeric, type: ScalarType): Scalar {
  const { graph } = ctx;
  if (!converts(value, type)) {
    ctx.refuse("type", `expected ${type}, found ${ctx.describe(value)}`, conversionHelp(value, type));
  }
  if (value.kind === "scalar") {
    const { node } = value;
    if (node.type === type) return node;
    if (node.type === "Bool") return graph.apply("select", node, graph.constant(type, 1), graph.zero(type));
    return graph.converted(node, type as FloatType);
  }
  const number = value.value;
  if (isFloatType(type)) {
    const rounded = toFloat(type, number);
    warnOfLostConstant(ctx, rounded, type, number);
    return graph.constant(type, rounded);
  }
  if (number < INTEGER_RANGES[type][0] || number > INTEGER_RANGES[type][1]) {
    ctx.refuse(
      "type",
      `${ctx.describe(value)} does not fit in ${type}`,
      type === "Bool" ? undefined : `${type} runs from ${INTEGER_RANGES[type].join(" to ")}`,
    );
  }
  return graph.constant(type, type === "Bool" ? number === 1n : Number(number));
}

export function convert(ctx: Context, value: Numeric, type: ScalarType): Typed {
  return typed(toNode(ctx, value, type), value.constant);
}

/** Gives each untyped number in a value its default type. */
export function settle(ctx: Context, value: Value): Value {
  return mapParts(value, (part) => (part.kind === "untyped" ? convert(ctx, part, settledType(ctx, [part])) : part));
}

/** Data of one form with their numbers brought to common types, or undefined if the forms differ. */
export function unify(ctx: Context, values: readonly Value[]): Value[] | undefined {
  const [first] = values;
  if (values.every(isNumeric)) {
    const type = settledType(ctx, values);
    return values.map((value) => convert(ctx, value, type));
  }
  if (first.kind !== "tuple") return undefined;
  const tuples = values.filter((value) => value.kind === "tuple");
  const alike = tuples.filter(({ struct, items }) => struct === first.struct && items.length === first.items.length);
  if (alike.length < values.length) return undefined;
  const columns = first.items.map((_, k) =>
    unify(
      ctx,
      tuples.map(({ items }) => items[k]),
    ),
  );
  if (!columns.every((column) => column !== undefined)) return undefined;
  return values.map((_, row) =>
    tuple(
      columns.map((column) => column[row]),
      first.struct,
    ),
  );
}

/** Whether `value` can take the form and types of the typed data `form`. */
export function fitsForm(value: Value, form: Value): boolean {
  if (form.kind === "scalar") return isNumeric(value) && converts(value, form.node.type);
  if (form.kind !== "tuple" || value.kind !== "tuple" || form.struct !== value.struct) return false;
  return form.items.length === value.items.length && form.items.every((item, k) => fitsForm(value.items[k], item));
}

/** `value` with the types of `form`. `role` names what has that form, for the error. */
export function convertLike(ctx: Context, value: Value, form: Value, role: string): Value {
  if (!fitsForm(value, form)) {
    const help =
      isNumeric(value) && isFloat(value) && form.kind === "scalar" ? conversionHelp(value, form.node.type) : undefined;
    ctx.refuse("type", `${role} ${typeName(ctx.graph, form)}, and this is ${ctx.describe(value)}`, help);
  }
  if (form.kind === "scalar") return convert(ctx, value as Numeric, form.node.type);
  const items = (of: Value): readonly Value[] => (of.kind === "tuple" ? of.items : []);
  const converted = items(form).map((item, k) => convertLike(ctx, items(value)[k], item, role));
  return tuple(converted, form.kind === "tuple" ? form.struct : undefined);
}

/** An index, size or count. */
export function toInt(ctx: Context, value: Value, role: string): Scalar {
  if (!isNumeric(value) || isFloat(value) || (value.kind === "scalar" && value.node.type === "Bool")) {
    const help = isNumeric(value) && isFloat(value) ? `divide with \`÷\`, or ${ROUNDING_HELP}` : undefined;
    ctx.refuse("type", `${role} must be an integer, and this is ${ctx.describe(value)}`, help);
  }
  if (value.kind === "scalar" && value.node.type === "UInt32") return ctx.graph.apply("int", value.node);
  return toNode(ctx, value, "Int32");
}

/** An axis, or another integer that the compiler must know. */
export function toConstantInt(ctx: Context, value: Value, role: string): number {
  const node = toInt(ctx, value, role);
  if (!(value as Numeric).constant || node.kind !== "constant") {
    ctx.refuse(
      "type",
      `${role} must be a constant`,
      "parameters and the variables of loops and comprehensions never are",
    );
  }
  return Number(node.value);
}

export function toCondition(ctx: Context, value: Value): Typed {
  if (value.kind === "scalar" && value.node.type === "Bool") return value;
  const help =
    value.kind === "array"
      ? "choose element by element with `ifelse.(mask, a, b)`, or reduce with `any` or `all`"
      : isNumeric(value)
        ? "compare it, as in `x != 0`"
        : undefined;
  return ctx.refuse("type", `a condition must be a Bool, and this is ${ctx.describe(value)}`, help);
}
