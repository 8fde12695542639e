/** `^`, and the elementary functions. prelude/elementary.stc defines their bits. */
import type { Scalar } from "../../ir/nodes.js";
import { ELEMENTARY, type Elementary } from "../../ir/operations.js";
import { LIMITS } from "../../limits.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { bitLength } from "../../runtime/numerics/rounding.js";
import type { Context } from "../context.js";
import { settledType, toNode } from "../values/promote.js";
import { isBool, isFloat, type Builtin, type Numeric } from "../values/values.js";
import { negated, promoted } from "./arithmetic.js";
import { scalarBuiltin, tooLarge, type Outcome } from "./define.js";

function elementary(ctx: Context, op: Elementary, args: readonly Numeric[]): Outcome {
  return promoted(ctx, op, args, {
    float: (...numbers) => ctx.inFloat64(op, numbers),
    typed: (_, ...nodes) => ctx.graph.apply(op, ...nodes),
    floating: true,
  });
}

function refuseNegativePower(ctx: Context, holds: Scalar): void {
  ctx.check(holds, "an integer cannot be raised to a negative power; make the base a float, as in `2.0^n`");
}

function untypedPower(ctx: Context, base: bigint | number, exponent: bigint): Outcome {
  if (typeof base === "bigint") {
    if (exponent < 0n) return (refuseNegativePower(ctx, ctx.graph.false), 0n);
    if (bitLength(base) <= 1) return exponent === 0n ? 1n : base ** (2n - (exponent & 1n));
    return BigInt(bitLength(base) - 1) * exponent > LIMITS.integerBits ? tooLarge(ctx) : base ** exponent;
  }
  let result = 1;
  for (const bit of (exponent < 0n ? -exponent : exponent).toString(2))
    result = result * result * (bit === "1" ? base : 1);
  return exponent < 0n ? 1 / result : result;
}

function power(ctx: Context, base: Numeric, exponent: Numeric): Outcome {
  const { graph } = ctx;
  if (isFloat(exponent)) return elementary(ctx, "power", [base, exponent]);
  if (base.kind === "untyped" && exponent.kind === "untyped")
    return untypedPower(ctx, base.value, BigInt(exponent.value));
  const unsigned = exponent.kind === "scalar" && exponent.node.type === "UInt32";
  const type =
    base.kind === "untyped" && !isFloat(base) && unsigned
      ? "UInt32"
      : isBool(base)
        ? "Int32"
        : settledType(ctx, [base]);
  const x = toNode(ctx, base, type);
  const n = toNode(ctx, exponent, unsigned ? "UInt32" : "Int32");
  const negative = unsigned ? graph.false : graph.apply("lt", n, graph.int(0));
  const magnitude = unsigned ? n : graph.apply("uint", graph.apply("max", n, negated(ctx, n)));
  if (isFloatType(type)) {
    // An exponent does not convert its base, so `1.1^i` is what `1.1^3` is where i is 3.
    const wide = base.kind === "untyped" ? toNode(ctx, base, "Float64") : x;
    const result = graph.apply("pow", wide, magnitude);
    const inverse = graph.apply("div", graph.constant(wide.type, 1), result);
    return graph.converted(graph.apply("select", negative, inverse, result), type);
  }
  refuseNegativePower(ctx, graph.apply("not", negative));
  if (type === "UInt32") return graph.apply("uint", graph.apply("pow", graph.apply("int", x), magnitude));
  const result = graph.apply("pow", x, magnitude);
  return isBool(base) ? graph.apply("eq", result, graph.int(1)) : result;
}

const OF_ONE = (Object.keys(ELEMENTARY) as Elementary[]).filter((op) => ELEMENTARY[op] === 1 && op !== "atan");

export const POWERS: readonly Builtin[] = [
  scalarBuiltin("^", 2, power),
  ...OF_ONE.map((op) => scalarBuiltin(op, 1, (ctx, x) => elementary(ctx, op, [x]))),
  scalarBuiltin("∛", 1, (ctx, x) => elementary(ctx, "cbrt", [x])),
  scalarBuiltin("atan", [1, 2], (ctx, ...args) => elementary(ctx, args.length === 1 ? "atan" : "angle", args)),
  scalarBuiltin("hypot", 2, (ctx, ...args) => elementary(ctx, "hypot", args)),
];
