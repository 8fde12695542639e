/** Functions of one number, and of types. */
import type { FallbackKind, ScalarType } from "../../ir/nodes.js";
import { fma_f64, ldexp_f64 } from "../../runtime/numerics/floats.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import { bitLength, decompose, scaled } from "../../runtime/numerics/rounding.js";
import { copysign_f32, int_f32, round_f32, uint_f32 } from "../../runtime/numerics/scalar.js";
import { elementForm, tabulate } from "../values/arrays.js";
import type { Context } from "../context.js";
import { FORMATS, simpleFraction, toFloat } from "../values/literals.js";
import { extensionFor } from "../expressions/dispatch.js";
import { mergeValues } from "../control/merge.js";
import { convert, INTEGER_RANGES, settle, settledType, toCondition, toInt, toNode } from "../values/promote.js";
import { construct, isInstance, missingDot, toScalarType, toType } from "../values/types.js";
import { SCALAR_TYPES } from "../values/subtypes.js";
import {
  isConstant,
  isFloat,
  isNumeric,
  isSequence,
  isStruct,
  tuple,
  truth,
  typed,
  untyped,
  type Builtin,
  type Numeric,
  type TypeValue,
  type Value,
} from "../values/values.js";
import { negated, promoted } from "./arithmetic.js";
import { builtin, numbersOnly, scalarBuiltin, valueOf, type Outcome } from "./define.js";

function rounding(name: "floor" | "ceil" | "trunc" | "round"): Builtin {
  const round = name === "round" ? round_f32 : Math[name];
  return builtin(name, [1, 2], (ctx, args) => {
    const { graph } = ctx;
    const [x] = numbersOnly(ctx, name, args.slice(-1));
    const whole = !isFloat(x)
      ? x
      : x.kind === "untyped"
        ? untyped(round(Number(x.value)), x.constant)
        : typed(graph.apply(name, x.node), x.constant);
    if (args.length === 1) return whole;
    const type = toScalarType(ctx, args[0]);
    if (!isFloat(x) || isFloatType(type) || type === "Bool") return construct(ctx, SCALAR_TYPES[type], [whole]);
    if (whole.kind === "scalar") return valueOf(ctx, graph.apply(type === "Int32" ? "int" : "uint", whole.node), [x]);
    return valueOf(ctx, graph.constant(type, (type === "Int32" ? int_f32 : uint_f32)(Number(whole.value))), [x]);
  });
}

function root(name: string): Builtin {
  return scalarBuiltin(name, 1, (ctx, x) =>
    promoted(ctx, name, [x], { float: Math.sqrt, typed: (_, y) => ctx.graph.apply("sqrt", y), floating: true }),
  );
}

function abs(ctx: Context, x: Numeric): Outcome {
  const { graph } = ctx;
  return promoted(ctx, "abs", [x], {
    integer: (n) => (n < 0n ? -n : n),
    float: Math.abs,
    typed: (type, y) =>
      isFloatType(type) ? graph.apply("abs", y) : type === "Int32" ? graph.apply("max", y, negated(ctx, y)) : y,
    bools: true,
  });
}

function copysign(ctx: Context, x: Numeric, y: Numeric): Outcome {
  const { graph } = ctx;
  return promoted(ctx, "copysign", [x, y], {
    integer: (a, b) => (a < 0n === b < 0n ? a : -a),
    float: copysign_f32,
    typed: (type, a, b) => {
      if (isFloatType(type)) return graph.apply("copysign", a, b);
      return graph.apply("select", graph.apply("lt", graph.apply("xor", a, b), graph.zero(type)), negated(ctx, a), a);
    },
  });
}

function exponent(ctx: Context, x: Numeric): Outcome {
  const { graph } = ctx;
  const message = "`exponent` needs a finite number that is not zero";
  if (x.kind === "untyped") {
    if (typeof x.value === "number" ? !Number.isFinite(x.value) || x.value === 0 : x.value === 0n)
      return (ctx.check(graph.false, message), 0n);
    const [digits, power] = typeof x.value === "number" ? decompose(x.value) : [x.value, 0];
    return BigInt(bitLength(digits) - 1 + power);
  }
  if (!isFloat(x)) ctx.refuse("type", `\`exponent\` takes a float, and this is ${ctx.describe(x)}`);
  const result = graph.apply("exponent", x.node);
  const [least, most] = x.node.type === "Float64" ? [-1074, 1023] : [-126, 127];
  ctx.check(
    graph.all([graph.apply("le", graph.int(least), result), graph.apply("le", result, graph.int(most))]),
    message,
  );
  return result;
}

function ldexp(ctx: Context, x: Numeric, n: Numeric): Outcome {
  if (x.kind === "untyped" && n.kind === "untyped" && !isFloat(n)) return ldexp_f64(Number(x.value), Number(n.value));
  return ctx.graph.apply(
    "ldexp",
    toNode(ctx, x, isFloat(x) ? settledType(ctx, [x]) : ctx.float),
    toInt(ctx, n, "the exponent"),
  );
}

/** The types of the words that `reinterpret` sees in a type. */
function wordTypes({ scalar, members, fields }: TypeValue): (ScalarType | undefined)[] {
  return members && !fields ? members.map((member) => member.scalar) : [scalar];
}

function reinterpret(ctx: Context, [target, value]: readonly Value[]): Value {
  const { graph } = ctx;
  const type = toType(ctx, target);
  const given = numbersOnly(ctx, "reinterpret", isSequence(value) ? value.items : [value]);
  const to = wordTypes(type);
  const sourceType = (x: Numeric): ScalarType =>
    x.kind === "scalar"
      ? x.node.type
      : isFloat(x)
        ? to.length > 1
          ? "Float64"
          : ctx.float
        : x.value >= 0
          ? "UInt32"
          : "Int32";
  const from = given.map(sourceType);
  if ([...to, ...from].includes("Bool"))
    ctx.refuse("type", "`reinterpret` pairs types of one width, which Bool has not");
  const isPair = (types: typeof to): boolean =>
    types.length === 2 && types.every((it) => it === "UInt32" || it === "Int32");
  const fits = (a: typeof to, b: typeof to): boolean =>
    a.length === 1 && a[0] === "Float64"
      ? isPair(b) || b.join() === "Float64"
      : [a, b].every(([it, more]) => it && !more && it !== "Float64");
  const mixesFloats = [...to, ...from].includes("Float16") && [...to, ...from].includes("Float32");
  if (mixesFloats || !(fits(from, to) || fits(to, from))) {
    const help = "a Float64 pairs with `NTuple{2, UInt32}`, low word first, and other numbers with a UInt32 or Int32";
    ctx.refuse("type", `${ctx.describe(value)} cannot be reinterpreted as ${type.name}`, help);
  }
  const words = given.flatMap((x, k) => graph.words(toNode(ctx, x, from[k])));
  const parts = (to as ScalarType[]).map((it, k) => valueOf(ctx, graph.fromWords(it, words.slice(k)), [value]));
  return type.scalar ? parts[0] : tuple(parts);
}

/** `zero` and `one`, of a type, a number or (for `zero`) an array. */
function identity(name: string, n: bigint): Builtin {
  const run = (ctx: Context, [of]: readonly Value[]): Value => {
    if (of.kind === "untyped") return untyped(isFloat(of) ? Number(n) : n, of.constant);
    if (of.kind === "array" && n === 0n)
      return tabulate(ctx, of.shape, () => ctx.invoke(name, elementForm(ctx, of)), { constant: of.constant });
    if (isStruct(of) && extensionFor(ctx, name, [of.struct])) return ctx.invoke(name, of.struct);
    if (of.kind !== "scalar" && of.kind !== "type") missingDot(ctx, name, of);
    return convert(ctx, untyped(n, isConstant(of)), of.kind === "scalar" ? of.node.type : toScalarType(ctx, of));
  };
  return builtin(name, 1, run);
}

/** A property of a type, asked of the type, of a number that has it, or with no argument of `Float`. */
function limit(name: string, ofFloat: (format: (typeof FORMATS)[FloatType]) => number, ofInteger?: 0 | 1): Builtin {
  return builtin(name, [ofInteger === undefined ? 0 : 1, 1], (ctx, [of]) => {
    if (name === "eps" && of && isNumeric(of) && isFloat(of)) return ctx.invoke("_eps", settle(ctx, of));
    const type: ScalarType = !of
      ? ctx.float
      : isNumeric(of)
        ? settledType(ctx, [of])
        : of.kind === "type"
          ? toScalarType(ctx, of)
          : missingDot(ctx, name, of);
    if (isFloatType(type)) return typed(ctx.graph.constant(type, ofFloat(FORMATS[type])), !of || isConstant(of));
    if (ofInteger === undefined) ctx.refuse("type", `\`${name}\` takes a float type, and this is ${type}`);
    return convert(ctx, untyped(INTEGER_RANGES[type][ofInteger ?? 0], isConstant(of)), type);
  });
}

/** A number as two floats whose sum is nearer to it than one. An untyped one counts as the simple fraction that it was written as. */
function split(ctx: Context, type: FloatType, x: Value): Value {
  const { graph } = ctx;
  const high = construct(ctx, SCALAR_TYPES[type], [x]);
  if (x.kind !== "untyped") return tuple([high, typed(graph.zero(type), true)]);
  const [top, bottom] = simpleFraction(Number(x.value), "Float64") ?? [Number(x.value), 1];
  const rest = fma_f64(-toFloat(type, x.value), bottom, top) / bottom;
  return tuple([high, typed(graph.constant(type, toFloat(type, rest || 0)), true)]);
}

/** `name(holds, plain, safe)`. See `Graph.fallback`. */
function fallback(name: string, kind: FallbackKind): Builtin {
  return scalarBuiltin(name, 3, (ctx, test, plain, safe) => {
    const { node } = toCondition(ctx, test);
    if (plain.kind === "untyped") return node === ctx.graph.true ? plain : safe;
    return ctx.graph.fallback(node, plain.node, toNode(ctx, safe, plain.node.type), kind);
  });
}

export const SCALARS: readonly Builtin[] = [
  ...(["floor", "ceil", "trunc", "round"] as const).map(rounding),
  root("sqrt"),
  root("√"),
  scalarBuiltin("abs", 1, abs),
  scalarBuiltin("copysign", 2, copysign),
  scalarBuiltin("exponent", 1, exponent),
  scalarBuiltin("_exponent", 1, (ctx, x) => ctx.graph.apply("exponent", toNode(ctx, x, ctx.float))),
  scalarBuiltin("ldexp", 2, ldexp),
  scalarBuiltin("_mulhi", 2, (ctx, a, b) =>
    ctx.graph.apply("mulhi", toNode(ctx, a, "UInt32"), toNode(ctx, b, "UInt32")),
  ),
  builtin("reinterpret", 2, reinterpret),
  identity("zero", 0n),
  identity("one", 1n),
  limit("eps", ({ precision }) => scaled(1, 1 - precision)),
  limit("floatmin", ({ least }) => scaled(1, least)),
  limit("floatmax", ({ precision, greatest }) => scaled(2 - scaled(1, 1 - precision), greatest)),
  limit("typemin", () => -Infinity, 0),
  limit("typemax", () => Infinity, 1),
  builtin("ifelse", 3, (ctx, [test, a, b]) => {
    const { node, constant } = toCondition(ctx, test);
    return constant ? (node === ctx.graph.true ? a : b) : settle(ctx, mergeValues(ctx, node, a, b));
  }),
  fallback("_fallback", "general"),
  fallback("_linear_fallback", "linear"),
  builtin("_isuntyped", 1, (ctx, [value]) => truth(ctx.graph, value.kind === "untyped")),
  builtin("isa", 2, (ctx, [value, type]) => truth(ctx.graph, isInstance(ctx, value, toType(ctx, type)))),
  builtin("isconstant", 1, (ctx, [value]) => truth(ctx.graph, isConstant(value))),
  builtin("_split", 2, (ctx, [type, x]) => split(ctx, toScalarType(ctx, type) as FloatType, x)),
  builtin("error", [0, Infinity], (ctx) => ctx.refuse("call", "`error` must be called directly, with its text")),
  builtin("_reject", 1, (ctx, [message]) => ctx.refuse("call", message.kind === "text" ? message.text : "")),
];
