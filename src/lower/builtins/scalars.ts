/** Functions of one number, and of types. */
import type { ScalarType } from "../../ir/nodes.js";
import { copysign_f32, int_f32, round_f32, uint_f32 } from "../../runtime/scalar.js";
import { elementForm, tabulate } from "../arrays.js";
import type { Context } from "../context.js";
import { bitLength, decompose, ldexp64 } from "../exact.js";
import { mergeValues } from "../merge.js";
import { convert, INTEGER_RANGES, settle, settledType, toCondition, toInt, toNode } from "../promote.js";
import { construct, isInstance, missingDot, SCALAR_TYPES, toScalarType, toType } from "../types.js";
import {
  isConstant,
  isFloat,
  isNumeric,
  truth,
  typed,
  untyped,
  type Builtin,
  type Numeric,
  type Value,
} from "../values.js";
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
    if (!isFloat(x) || type === "Float32" || type === "Bool") return construct(ctx, SCALAR_TYPES[type], [whole]);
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
      type === "Float32" ? graph.apply("abs", y) : type === "Int32" ? graph.apply("max", y, negated(ctx, y)) : y,
    bools: true,
  });
}

function copysign(ctx: Context, x: Numeric, y: Numeric): Outcome {
  const { graph } = ctx;
  return promoted(ctx, "copysign", [x, y], {
    integer: (a, b) => (a < 0n === b < 0n ? a : -a),
    float: copysign_f32,
    typed: (type, a, b) => {
      if (type === "Float32") return graph.apply("copysign", a, b);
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
  ctx.check(
    graph.all([graph.apply("le", graph.int(-126), result), graph.apply("le", result, graph.int(127))]),
    message,
  );
  return result;
}

function ldexp(ctx: Context, x: Numeric, n: Numeric): Outcome {
  if (x.kind === "untyped" && n.kind === "untyped" && !isFloat(n)) return ldexp64(Number(x.value), Number(n.value));
  return ctx.graph.apply(
    "ldexp",
    toNode(ctx, x, isFloat(x) ? settledType(ctx, [x]) : ctx.float),
    toInt(ctx, n, "the exponent"),
  );
}

function reinterpret(ctx: Context, [target, value]: readonly Value[]): Value {
  const { graph } = ctx;
  const type = toScalarType(ctx, target);
  if (!isNumeric(value)) missingDot(ctx, "reinterpret", value);
  const from = value.kind === "untyped" && !isFloat(value) && value.value >= 0 ? "UInt32" : settledType(ctx, [value]);
  if (type === "Bool" || from === "Bool")
    ctx.refuse("type", "`reinterpret` pairs types of one width, which Bool has not");
  const node = toNode(ctx, value, from);
  const bits = from === "UInt32" ? node : graph.apply(from === "Int32" ? "uint" : "bits", node);
  return valueOf(ctx, type === "UInt32" ? bits : graph.apply(type === "Int32" ? "int" : "frombits", bits), [value]);
}

/** `zero` and `one`, of a type, a number or (for `zero`) an array. */
function identity(name: string, n: bigint): Builtin {
  const run = (ctx: Context, [of]: readonly Value[]): Value => {
    if (of.kind === "untyped") return untyped(isFloat(of) ? Number(n) : n, of.constant);
    if (of.kind === "array" && n === 0n)
      return tabulate(ctx, of.shape, () => run(ctx, [elementForm(ctx, of)]), { constant: of.constant });
    if (of.kind !== "scalar" && of.kind !== "type") missingDot(ctx, name, of);
    return convert(ctx, untyped(n, isConstant(of)), of.kind === "scalar" ? of.node.type : toScalarType(ctx, of));
  };
  return builtin(name, 1, run);
}

/** A property of a type, asked of the type, of a number that has it, or with no argument of `Float`. */
function limit(name: string, ofFloat: number, ofInteger?: 0 | 1): Builtin {
  return builtin(name, [ofInteger === undefined ? 0 : 1, 1], (ctx, [of]) => {
    if (name === "eps" && of && isNumeric(of) && isFloat(of)) return ctx.invoke("_eps", settle(ctx, of));
    const type: ScalarType = !of
      ? ctx.float
      : isNumeric(of)
        ? settledType(ctx, [of])
        : of.kind === "type"
          ? toScalarType(ctx, of)
          : missingDot(ctx, name, of);
    if (type === "Float32") return typed(ctx.graph.constant(type, ofFloat), !of || isConstant(of));
    if (ofInteger === undefined) ctx.refuse("type", `\`${name}\` takes a float type, and this is ${type}`);
    return convert(ctx, untyped(INTEGER_RANGES[type][ofInteger ?? 0], isConstant(of)), type);
  });
}

export const SCALARS: readonly Builtin[] = [
  ...(["floor", "ceil", "trunc", "round"] as const).map(rounding),
  root("sqrt"),
  root("√"),
  scalarBuiltin("abs", 1, abs),
  scalarBuiltin("copysign", 2, copysign),
  scalarBuiltin("exponent", 1, exponent),
  scalarBuiltin("ldexp", 2, ldexp),
  scalarBuiltin("_mulhi", 2, (ctx, a, b) =>
    ctx.graph.apply("mulhi", toNode(ctx, a, "UInt32"), toNode(ctx, b, "UInt32")),
  ),
  builtin("reinterpret", 2, reinterpret),
  identity("zero", 0n),
  identity("one", 1n),
  limit("eps", 2 ** -23),
  limit("floatmin", 2 ** -126),
  limit("floatmax", 2 ** 128 - 2 ** 104),
  limit("typemin", -Infinity, 0),
  limit("typemax", Infinity, 1),
  builtin("ifelse", 3, (ctx, [test, a, b]) => {
    const { node, constant } = toCondition(ctx, test);
    return constant ? (node === ctx.graph.true ? a : b) : settle(ctx, mergeValues(ctx, node, a, b));
  }),
  builtin("isa", 2, (ctx, [value, type]) => truth(ctx.graph, isInstance(ctx, value, toType(ctx, type)))),
  builtin("isconstant", 1, (ctx, [value]) => truth(ctx.graph, isConstant(value))),
  builtin("_reject", 1, (ctx, [message]) => ctx.refuse("call", message.kind === "text" ? message.text : "")),
];
