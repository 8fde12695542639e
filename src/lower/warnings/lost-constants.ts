/** Warns where a constant that is neither zero nor infinite becomes one of the two, as `2.5e-24^2` does in Float32. */
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { isFloat, isNumeric, type Value } from "../values/values.js";

/** Of finite operands that are not zero, the true result of these is neither zero nor infinite. */
const NEVER_ZERO: ReadonlySet<string> = new Set("* / ^ exp exp2 ldexp Float16 Float32 Float64".split(" "));
/** These can be zero, but not infinite. */
const NEVER_INFINITE: ReadonlySet<string> = new Set("+ - fma expm1 hypot".split(" "));

const isOrdinary = (x: number | bigint): boolean => (typeof x === "bigint" ? x !== 0n : x !== 0 && Number.isFinite(x));

/** `exact` is the constant before rounding, if that is known. */
export function warnOfLostConstant(ctx: Context, rounded: number, type: FloatType, exact?: number | bigint): void {
  if (ctx.place.quiet || isOrdinary(rounded) || Number.isNaN(rounded)) return;
  if (exact !== undefined && !isOrdinary(exact)) return;
  const size = Math.abs(Number(exact));
  const what = size > 0 && size < Infinity ? `the constant ${Number(Number(exact).toPrecision(6))}` : "this constant";
  const result = rounded === 0 ? "0" : rounded < 0 ? "-Inf" : "Inf";
  const help =
    type === "Float64"
      ? "choose units that bring it nearer to 1"
      : "choose units that bring it nearer to 1, or use Float64";
  ctx.warn("range", `${what} rounds to ${result} in ${type}`, help);
}

function constantNumber(value: Value): number | bigint | undefined {
  if (!isNumeric(value) || !value.constant) return undefined;
  if (value.kind === "untyped") return value.value;
  return value.node.kind === "constant" ? Number(value.node.value) : undefined;
}

/** Checks the result of a built-in function or a conversion whose arguments may all be constants. */
export function checkFoldedCall(ctx: Context, name: string, args: readonly Value[], result: Value): void {
  const rounded = constantNumber(result);
  if (typeof rounded !== "number" || !isNumeric(result) || !isFloat(result)) return;
  if (!NEVER_ZERO.has(name) && !(NEVER_INFINITE.has(name) && rounded !== 0)) return;
  if (!args.every((arg) => isOrdinary(constantNumber(arg) ?? 0))) return;
  warnOfLostConstant(ctx, rounded, result.kind === "scalar" ? (result.node.type as FloatType) : "Float64");
}
