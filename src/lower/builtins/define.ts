import type { Scalar } from "../../ir/nodes.js";
import { LIMITS } from "../../limits.js";
import { bitLength } from "../../runtime/numerics/rounding.js";
import type { Context } from "../context.js";
import { missingDot } from "../values/types.js";
import { isConstant, isNumeric, typed, untyped, type Builtin, type Numeric, type Value } from "../values/values.js";

export type Arity = number | readonly [least: number, most: number];

export function builtin(name: string, arity: Arity, run: Builtin["run"], keywords: readonly string[] = []): Builtin {
  return { kind: "builtin", name, arity: typeof arity === "number" ? [arity, arity] : arity, keywords, run };
}

/** What a scalar function may give: a value, a node, an untyped number, or a Bool. */
export type Outcome = Value | Scalar | bigint | number | boolean;

/** The outcome as a value, which is a constant if all the operands are. */
export function valueOf(ctx: Context, outcome: Outcome, operands: readonly Value[]): Value {
  const constant = operands.every(isConstant);
  if (typeof outcome === "boolean") return typed(ctx.graph.constant("Bool", outcome), constant);
  if (typeof outcome === "bigint" && bitLength(outcome) > LIMITS.integerBits) tooLarge(ctx);
  if (typeof outcome !== "object") return untyped(outcome, constant);
  return "id" in outcome ? typed(outcome, constant) : outcome;
}

export function tooLarge(ctx: Context): never {
  ctx.refuse("limit", `this integer has more than ${LIMITS.integerBits} bits`, "use a float");
}

export function numbersOnly(ctx: Context, name: string, args: readonly Value[]): Numeric[] {
  return args.map((arg) => (isNumeric(arg) ? arg : missingDot(ctx, name, arg)));
}

/** A function of numbers alone. */
export function scalarBuiltin(name: string, arity: Arity, run: (ctx: Context, ...args: Numeric[]) => Outcome): Builtin {
  return builtin(name, arity, (ctx, args) => valueOf(ctx, run(ctx, ...numbersOnly(ctx, name, args)), args));
}
