/** Types as values: the type that a value has, what braces make, and conversion by a type. */
import { counted } from "../../diagnostics/diagnostic.js";
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import { LIMITS } from "../../limits.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { elementForm, tabulate } from "./arrays.js";
import { convert, converts, settledType, toConstantInt } from "./promote.js";
import { instanceType } from "./records.js";
import * as Types from "./subtypes.js";
import { ANY, applied, ARRAY, arrayType, isSubtype, SCALAR_TYPES, tupleType } from "./subtypes.js";
import {
  isFloat,
  isNumeric,
  isSequence,
  tuple,
  typed,
  untyped,
  type Numeric,
  type TypeValue,
  type Value,
} from "./values.js";

/** An untyped number has the type that it would get by default. An array's type ignores its sizes. */
export function typeOf(ctx: Context, value: Value): TypeValue {
  switch (value.kind) {
    case "scalar":
    case "untyped":
      return SCALAR_TYPES[settledType(ctx, [value])];
    case "tuple": {
      if (value.struct?.declared) return instanceType(ctx, value);
      const members = value.items.map((item) => typeOf(ctx, item));
      return value.struct ? { ...value.struct, members, supertype: value.struct } : tupleType(members);
    }
    case "array": {
      if (value.range) return Types.RANGE;
      // Most tests need no element, and asking for one makes nodes.
      const element = (): TypeValue => typeOf(ctx, elementForm(ctx, value));
      return {
        ...arrayType("", element, value.shape.length),
        get name(): string {
          return `Array{${element().name}, ${value.shape.length}}`;
        },
      };
    }
    case "type":
      return applied(`Type{${value.name}}`, Types.TYPE, () => [value]);
    case "function":
    case "builtin":
      return Types.FUNCTION;
    default:
      return value.kind === "symbol" ? Types.SYMBOL : value.kind === "nothing" ? Types.NOTHING_TYPE : ANY;
  }
}

/** `family{given…}`. */
export function withParameters(ctx: Context, family: TypeValue, given: readonly Value[]): TypeValue {
  const types = (values: readonly Value[]): TypeValue[] => values.map((it) => toType(ctx, it));
  if (family === Types.TUPLE) return tupleType(types(given));
  if (family === Types.NAMED_TUPLE && given.length === 2 && isSequence(given[0])) {
    const record = Types.namedTupleType(given[0].items.map((it) => (it.kind === "symbol" ? it.name : "")));
    return { ...record, members: toType(ctx, given[1]).members, supertype: record };
  }
  const parameters = given.map((it) =>
    it.kind === "type" ? it : untyped(BigInt(toConstantInt(ctx, it, "a type's parameter"))),
  );
  const [first, second] = parameters;
  if (family === Types.NTUPLE && first?.kind === "untyped" && second) {
    const length = Math.min(Math.max(Number(first.value), 0), LIMITS.tupleLength);
    return tupleType(Array<TypeValue>(length).fill(toType(ctx, second)));
  }
  const name = `${family.name}{${parameters.map((it) => (it.kind === "type" ? it.name : it.value)).join(", ")}}`;
  if (family.family === ARRAY && given.length === 1)
    return applied(name, ARRAY, () => [first, ...(family.parameters?.() ?? []).slice(1)]);
  if (family.family === Types.UNION)
    return applied(name, Types.UNION, () =>
      types(family.parameters?.() ?? []).map((it) => withParameters(ctx, it, given)),
    );
  if (family === Types.RANGE) return family;
  const counts = new Map([
    [ARRAY, 2],
    [Types.NTUPLE, 2],
    [Types.TYPE, 1],
    [Types.UNION, Infinity],
  ]);
  const most = counts.get(family) ?? family.declared?.definition.typeParameters.length ?? 0;
  if (given.length > most)
    ctx.refuse("type", `${family.name} takes ${counted(most, "parameter")} in braces, and is given ${given.length}`);
  return applied(name, family, () => parameters);
}

export function toType(ctx: Context, value: Value): TypeValue {
  return value.kind === "type" ? value : ctx.refuse("type", `expected a type, found ${ctx.describe(value)}`);
}

export function toScalarType(ctx: Context, value: Value): ScalarType {
  const help = "the number types are Float, Float16, Float32, Float64, Int32, UInt32 and Bool";
  return toType(ctx, value).scalar ?? ctx.refuse("type", `expected a number type, found ${ctx.describe(value)}`, help);
}

export function isInstance(ctx: Context, value: Value, type: TypeValue): boolean {
  return type === ANY || isSubtype(typeOf(ctx, value), type);
}

/** `value` as a `type`, or undefined. Untyped numbers take the type; with `widen`, so do integers that meet a float. */
export function conform(ctx: Context, value: Value, type: TypeValue, widen: boolean): Value | undefined {
  if (type.scalar && isNumeric(value) && (value.kind === "untyped" || widen)) {
    return converts(value, type.scalar) ? convert(ctx, value, type.scalar) : undefined;
  }
  const { members } = type;
  if (
    members &&
    value.kind === "tuple" &&
    value.struct?.fields === type.fields &&
    value.items.length === members.length
  ) {
    const items = value.items.map((item, k) => conform(ctx, item, members[k], widen));
    return items.every((item) => item !== undefined) ? tuple(items, value.struct) : undefined;
  }
  if (isInstance(ctx, value, type)) return value;
  if (!widen || value.kind !== "array" || type.family !== ARRAY) return undefined;
  const element = toType(ctx, type.parameters?.()[0] ?? ANY);
  if (!conform(ctx, elementForm(ctx, value), element, true)) return undefined;
  const widened = tabulate(ctx, value.shape, (indices) => conform(ctx, value.at(indices), element, true) as Value);
  return isInstance(ctx, widened, type) ? widened : undefined;
}

/** In Julia, these have a meaning for a whole square matrix, which is not that of each element. */
const OF_MATRICES = /^(\^|\/|sqrt|√|cbrt|exp|log|a?(sin|cos|tan)h?)$/;

const FOR_ARRAYS: Readonly<Record<string, string>> = {
  "==": "`all(A .== B)` compares whole arrays",
  "!=": "`any(A .!= B)` compares whole arrays",
  max: "`maximum` gives the largest element",
  min: "`minimum` gives the smallest element",
};

export function missingDot(ctx: Context, name: string, found: Value): never {
  const dotted = `${/^[\p{L}_]/u.test(name) ? `\`${name}.(…)\`` : `\`.${name}\``} works element by element`;
  const isMatrix = found.kind === "array" && found.shape.length === 2;
  const other =
    isMatrix && OF_MATRICES.test(name)
      ? `Julia's \`${name}\` of a whole matrix is not part of the language`
      : FOR_ARRAYS[name];
  const isCollection = found.kind === "array" || found.kind === "generator" || isSequence(found);
  const help = isCollection
    ? other
      ? `if a dot is missing, ${dotted}; ${other}`
      : `a dot is missing: ${dotted}`
    : found.kind === "tuple" && found.struct?.declared
      ? `define it for your type, as in \`Base.:(${name})(a::${found.struct.name}, …) = …\``
      : undefined;
  ctx.refuse("type", `\`${name}\` takes numbers, and this is ${ctx.describe(found)}`, help);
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

/** A call of a type that is not a struct: a conversion, or `Vector{T}(undef, n)`. */
export function construct(ctx: Context, type: TypeValue, args: readonly Value[]): Value {
  const isTupleType = type === Types.TUPLE && args.every((arg) => arg.kind === "type");
  if (isTupleType || (type === Types.NTUPLE && args.length === 2)) return withParameters(ctx, type, args);
  if (type.family === ARRAY && args[0]?.kind === "symbol" && args[0].name === "undef")
    return ctx.invoke("zeros", type.parameters?.()[0] ?? ANY, ...args.slice(1));
  if (!type.scalar) ctx.refuse("call", `the type ${type.name} cannot be called`);
  if (args.length !== 1) ctx.refuse("call", `\`${type.name}\` takes 1 argument, and is given ${args.length}`);
  return isNumeric(args[0]) ? converted(ctx, type.scalar, args[0]) : missingDot(ctx, type.name, args[0]);
}
