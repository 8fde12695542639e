/** Types as values: what `isa` and a parameter's annotation test, and what calling a type makes. */
import { counted } from "../../diagnostics/diagnostic.js";
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import { LIMITS } from "../../limits.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { convert, converts, settledType, toConstantInt } from "./promote.js";
import {
  isData,
  isFloat,
  isNumeric,
  isSequence,
  tuple,
  typed,
  type Numeric,
  type TypeValue,
  type Value,
} from "./values.js";

export const SCALAR_TYPES: Readonly<Record<ScalarType, TypeValue>> = {
  Float16: { kind: "type", name: "Float16", scalar: "Float16" },
  Float64: { kind: "type", name: "Float64", scalar: "Float64" },
  Float32: { kind: "type", name: "Float32", scalar: "Float32" },
  Int32: { kind: "type", name: "Int32", scalar: "Int32" },
  UInt32: { kind: "type", name: "UInt32", scalar: "UInt32" },
  Bool: { kind: "type", name: "Bool", scalar: "Bool" },
};

const ofRank =
  (rank?: number) =>
  (value: Value): boolean =>
    value.kind === "array" && (rank ?? value.shape.length) === value.shape.length;

const ABSTRACT: Readonly<Record<string, (value: Value) => boolean>> = {
  Any: () => true,
  Number: isNumeric,
  Real: isNumeric,
  Integer: (value) => isNumeric(value) && !isFloat(value),
  AbstractFloat: (value) => isNumeric(value) && isFloat(value),
  Tuple: isSequence,
  NTuple: isSequence,
  Symbol: (value) => value.kind === "symbol",
  Function: (value) => value.kind === "function" || value.kind === "builtin",
  AbstractArray: ofRank(),
  Array: ofRank(),
  AbstractVector: ofRank(1),
  Vector: ofRank(1),
  AbstractMatrix: ofRank(2),
  Matrix: ofRank(2),
};

export const TYPES: readonly TypeValue[] = [
  ...Object.values(SCALAR_TYPES),
  ...Object.entries(ABSTRACT).map(([name, accepts]): TypeValue => ({ kind: "type", name, accepts })),
];

function tupleType(members: readonly TypeValue[]): TypeValue {
  return { kind: "type", name: `Tuple{${members.map(({ name }) => name).join(", ")}}`, members };
}

/** The type of a number, tuple or struct. An untyped number has the type that it would get by default. */
export function typeOf(ctx: Context, value: Value): TypeValue {
  if (isNumeric(value)) return SCALAR_TYPES[settledType(ctx, [value])];
  if (value.kind === "tuple") return value.struct ?? tupleType(value.items.map((item) => typeOf(ctx, item)));
  return ctx.refuse("type", `expected a number, tuple or struct, found ${ctx.describe(value)}`);
}

export function toType(ctx: Context, value: Value): TypeValue {
  return value.kind === "type" ? value : ctx.refuse("type", `expected a type, found ${ctx.describe(value)}`);
}

export function toScalarType(ctx: Context, value: Value): ScalarType {
  const help = "the number types are Float, Float16, Float32, Float64, Int32, UInt32 and Bool";
  return toType(ctx, value).scalar ?? ctx.refuse("type", `expected a number type, found ${ctx.describe(value)}`, help);
}

export function isInstance(ctx: Context, value: Value, type: TypeValue): boolean {
  if (type.accepts) return type.accepts(value);
  if (type.scalar) return isNumeric(value) && settledType(ctx, [value]) === type.scalar;
  if (type.fields) return value.kind === "tuple" && value.struct === type;
  const members = type.members ?? [];
  return (
    isSequence(value) &&
    value.items.length === members.length &&
    value.items.every((item, k) => isInstance(ctx, item, members[k]))
  );
}

/** `value` as a `type`, or undefined. Untyped numbers take the type; with `widen`, so do integers that meet a float. */
export function conform(ctx: Context, value: Value, type: TypeValue, widen: boolean): Value | undefined {
  if (type.scalar && isNumeric(value) && (value.kind === "untyped" || widen)) {
    return converts(value, type.scalar) ? convert(ctx, value, type.scalar) : undefined;
  }
  const { members } = type;
  if (members && !type.fields && isSequence(value) && value.items.length === members.length) {
    const items = value.items.map((item, k) => conform(ctx, item, members[k], widen));
    return items.every((item) => item !== undefined) ? tuple(items) : undefined;
  }
  return isInstance(ctx, value, type) ? value : undefined;
}

export function missingDot(ctx: Context, name: string, found: Value): never {
  const help = /^[\p{L}_]/u.test(name) ? `\`${name}.(…)\`` : `\`.${name}\``;
  const dot =
    found.kind === "array" || isSequence(found) ? `a dot is missing: ${help} works element by element` : undefined;
  ctx.refuse("type", `\`${name}\` takes numbers, and this is ${ctx.describe(found)}`, dot);
}

function converted(ctx: Context, type: ScalarType, value: Numeric): Value {
  const { graph } = ctx;
  if (value.kind === "untyped" || converts(value, type)) return convert(ctx, value, type);
  if (isFloatType(type)) return typed(graph.converted(value.node, type), value.constant);
  if (type === "Bool") {
    const is = (n: number): Scalar => graph.apply("eq", value.node, graph.constant(value.node.type, n));
    ctx.check(graph.apply("or", is(0), is(1)), "`Bool` takes only 0 or 1");
    return typed(is(1), value.constant);
  }
  return isFloat(value)
    ? convert(ctx, value, type)
    : typed(graph.apply(type === "Int32" ? "int" : "uint", value.node), value.constant);
}

/** A call of a type: a conversion, a struct, or a tuple type, whose braces the parser reads as a call. */
export function construct(ctx: Context, type: TypeValue, args: readonly Value[]): Value {
  if (type.name === "Tuple" && args.every((arg) => arg.kind === "type")) return tupleType(args);
  if (type.name === "NTuple" && args.length === 2) {
    const length = Math.min(Math.max(toConstantInt(ctx, args[0], "a tuple's length"), 0), LIMITS.tupleLength);
    return tupleType(Array<TypeValue>(length).fill(toType(ctx, args[1])));
  }
  const { scalar, fields, members = [] } = type;
  if (!scalar && !fields) ctx.refuse("call", `the type ${type.name} cannot be called`);
  const count = fields?.length ?? 1;
  if (args.length !== count)
    ctx.refuse("call", `\`${type.name}\` takes ${counted(count, "argument")}, and is given ${args.length}`);
  if (scalar) return isNumeric(args[0]) ? converted(ctx, scalar, args[0]) : missingDot(ctx, type.name, args[0]);
  const items = args.map((arg, k) => {
    const item = isData(arg) ? conform(ctx, arg, members[k], true) : undefined;
    const help = arg.kind === "array" ? `a dot is missing: \`${type.name}.(…)\` makes an array of structs` : undefined;
    return (
      item ??
      ctx.refuse(
        "type",
        `the field \`${fields?.[k]}\` holds ${members[k].name}, and this is ${ctx.describe(arg)}`,
        help,
      )
    );
  });
  return tuple(items, type);
}
