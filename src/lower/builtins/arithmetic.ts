/** The operators, and the functions that promote their arguments as operators do. */
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import { LIMITS } from "../../limits.js";
import { broadcast } from "../broadcast.js";
import type { Context } from "../context.js";
import { bitLength, fma64 } from "../exact.js";
import { sameStatic } from "../merge.js";
import { commonType, settledType, toNode } from "../promote.js";
import { agreeShapes } from "../sizes.js";
import { missingDot } from "../types.js";
import {
  isBool,
  isFloat,
  isNumeric,
  leavesOf,
  typed,
  type Builtin,
  type Numeric,
  type Untyped,
  type Value,
} from "../values.js";
import { builtin, numbersOnly, scalarBuiltin, tooLarge, valueOf, type Outcome } from "./define.js";
import { matrixProduct } from "./folds.js";

/** One function in each of the three number systems. */
interface Systems {
  readonly integer?: (...args: bigint[]) => Outcome;
  readonly float?: (...args: number[]) => Outcome;
  readonly typed: (type: ScalarType, ...args: Scalar[]) => Outcome;
  /** Whether Bools stay Bools, where otherwise they count as Int32. */
  readonly bools?: boolean;
  /** Whether integers become floats. */
  readonly floating?: boolean;
}

export function promoted(ctx: Context, name: string, args: readonly Numeric[], systems: Systems): Outcome {
  const common = commonType(ctx, args);
  const anyFloat = args.some(isFloat);
  if (anyFloat && !systems.float)
    ctx.refuse("type", `\`${name}\` takes integers, and this is ${ctx.describe(args.find(isFloat) as Value)}`);
  if (!common) {
    const values = (args as Untyped[]).map(({ value }) => value);
    return systems.float && (anyFloat || !systems.integer)
      ? systems.float(...values.map(Number))
      : (systems.integer?.(...(values as bigint[])) as Outcome);
  }
  const type = systems.floating && !anyFloat ? ctx.float : common === "Bool" && !systems.bools ? "Int32" : common;
  return systems.typed(type, ...args.map((arg) => toNode(ctx, arg, type)));
}

const applying =
  (ctx: Context, op: Op, onBools: Op = op) =>
  (type: ScalarType, ...args: Scalar[]): Scalar =>
    ctx.graph.apply(type === "Bool" ? onBools : op, ...args);

export function negated(ctx: Context, x: Scalar): Scalar {
  return x.type === "Float32" ? ctx.graph.apply("neg", x) : ctx.graph.apply("sub", ctx.graph.zero(x.type), x);
}

type Binary = (ctx: Context, a: Numeric, b: Numeric) => Outcome;

const add: Binary = (ctx, a, b) =>
  promoted(ctx, "+", [a, b], { integer: (x, y) => x + y, float: (x, y) => x + y, typed: applying(ctx, "add") });
const subtract: Binary = (ctx, a, b) =>
  promoted(ctx, "-", [a, b], { integer: (x, y) => x - y, float: (x, y) => x - y, typed: applying(ctx, "sub") });
const divide: Binary = (ctx, a, b) =>
  promoted(ctx, "/", [a, b], { float: (x, y) => x / y, typed: applying(ctx, "div"), floating: true });

const multiply: Binary = (ctx, a, b) => {
  const { graph } = ctx;
  const [mask, other] = isBool(a) ? [a, b] : [b, a];
  if (isBool(mask) && isFloat(other)) {
    const x = toNode(ctx, other, settledType(ctx, [other]));
    return graph.apply("select", mask.node, x, graph.apply("copysign", graph.zero(x.type), x));
  }
  return promoted(ctx, "*", [a, b], {
    integer: (x, y) => x * y,
    float: (x, y) => x * y,
    typed: applying(ctx, "mul", "and"),
    bools: true,
  });
};

function binary(ctx: Context, name: string, run: Binary, a: Value, b: Value): Value {
  const [x, y] = numbersOnly(ctx, name, [a, b]);
  return valueOf(ctx, run(ctx, x, y), [a, b]);
}

function sum(ctx: Context, name: string, run: Binary, a: Value, b: Value): Value {
  if (a.kind !== "array" || b.kind !== "array") return binary(ctx, name, run, a, b);
  agreeShapes(ctx, a.shape, b.shape, `\`${name}\` does not stretch, and \`.${name}\` does`);
  return broadcast(ctx, [a, b], ([x, y]) => binary(ctx, name, run, x, y));
}

function scaled(ctx: Context, name: string, run: Binary, a: Value, b: Value): Value {
  const scales = (a.kind === "array" && isNumeric(b)) || (name === "*" && isNumeric(a) && b.kind === "array");
  return scales ? broadcast(ctx, [a, b], ([x, y]) => binary(ctx, name, run, x, y)) : binary(ctx, name, run, a, b);
}

function signed(ctx: Context, name: "+" | "-", value: Value): Value {
  if (value.kind === "array") return broadcast(ctx, [value], ([x]) => signed(ctx, name, x));
  const systems: Systems =
    name === "+"
      ? { integer: (x) => x, float: (x) => x, typed: (_, x) => x }
      : { integer: (x) => -x, float: (x) => -x, typed: (_, x) => negated(ctx, x) };
  return valueOf(ctx, promoted(ctx, name, numbersOnly(ctx, name, [value]), systems), [value]);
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
  if (isFloat(exponent)) {
    ctx.refuse(
      "unsupported",
      "a power with a float exponent is not supported yet",
      "use an integer exponent, or `sqrt`",
    );
  }
  if (base.kind === "untyped" && exponent.kind === "untyped")
    return untypedPower(ctx, base.value, BigInt(exponent.value));
  const unsigned = exponent.kind === "scalar" && exponent.node.type === "UInt32";
  const type =
    base.kind === "untyped" && !isFloat(base) && unsigned
      ? "UInt32"
      : isBool(base)
        ? "Int32"
        : settledType(ctx, [base]);
  const [x, n] = [toNode(ctx, base, type), toNode(ctx, exponent, unsigned ? "UInt32" : "Int32")];
  const negative = unsigned ? graph.false : graph.apply("lt", n, graph.int(0));
  const magnitude = unsigned ? n : graph.apply("uint", graph.apply("max", n, negated(ctx, n)));
  if (
    base.kind === "untyped" &&
    typeof base.value === "number" &&
    Math.abs(base.value) > 1e-300 &&
    Number.isFinite(base.value)
  ) {
    // An exponent does not convert its base, so `1.1^i` is what `1.1^3` is where i is 3.
    const words = [...new Uint32Array(Float64Array.of(base.value).buffer)].map((word) =>
      graph.constant("UInt32", word),
    );
    return graph.apply("widepow", ...words, magnitude, negative);
  }
  if (type === "Float32") {
    const result = graph.apply("pow", x, magnitude);
    return graph.apply("select", negative, graph.apply("div", graph.constant(type, 1), result), result);
  }
  refuseNegativePower(ctx, graph.apply("not", negative));
  if (type === "UInt32") return graph.apply("uint", graph.apply("pow", graph.apply("int", x), magnitude));
  const result = graph.apply("pow", x, magnitude);
  return isBool(base) ? graph.apply("eq", result, graph.int(1)) : result;
}

type Division = "div" | "rem" | "fld" | "mod" | "mod1" | "cld";

function exactDivision(kind: Division, x: bigint, y: bigint): bigint {
  const floor = x / y - BigInt(x % y !== 0n && x < 0n !== y < 0n);
  const mod = x - floor * y;
  return { div: x / y, rem: x % y, fld: floor, mod, mod1: mod || y, cld: floor + BigInt(mod !== 0n) }[kind];
}

/** Julia's definitions, in binary64. */
function floatDivision(kind: Division, x: number, y: number): number {
  const mod = (divisor: number, r: number = x % y): number =>
    r === 0 ? (divisor < 0 ? -0 : 0) : r > 0 !== divisor > 0 ? r + divisor : r;
  const whole = (rest: number): number => Math.round((x - rest) / y);
  return {
    div: whole(x % y),
    rem: x % y,
    fld: whole(mod(y)),
    mod: mod(y),
    mod1: mod(y) === 0 ? y : mod(y),
    cld: whole(mod(-y)),
  }[kind];
}

function division(name: string, kind: Division): Builtin {
  const message = "integer division by zero";
  return scalarBuiltin(name, 2, (ctx, a, b) => {
    const { graph } = ctx;
    const inPrelude = (helper: string, x: Scalar, y: Scalar): Value =>
      ctx.invoke(helper, typed(x, a.constant), typed(y, b.constant));
    const onFloats = (x: Scalar, y: Scalar): Outcome => {
      if (kind === "rem") return graph.apply("rem", x, y);
      if (kind === "mod" || kind === "mod1") return inPrelude(`_float_${kind}`, x, y);
      const [p, q] = [x, y].map((z) => graph.apply("lt", z, graph.zero(z.type)));
      const negative = graph.apply("xor", p, q);
      return graph.apply(
        "quot",
        x,
        y,
        kind === "div" ? graph.false : kind === "fld" ? negative : graph.apply("not", negative),
      );
    };
    const onTyped = (type: ScalarType, x: Scalar, y: Scalar): Outcome => {
      if (type === "Float32") return onFloats(x, y);
      const zero = graph.zero(type);
      ctx.check(graph.apply("not", graph.apply("eq", y, zero)), message);
      if (kind === "cld") return inPrelude("_integer_cld", x, y);
      if (type === "Int32") return graph.apply(kind, x, y);
      const result = graph.apply(kind === "div" || kind === "fld" ? "div" : "rem", x, y);
      return kind === "mod1" ? graph.apply("select", graph.apply("eq", result, zero), y, result) : result;
    };
    const integer = (x: bigint, y: bigint): bigint =>
      y === 0n ? (ctx.check(graph.false, message), 0n) : exactDivision(kind, x, y);
    return promoted(ctx, name, [a, b], { integer, float: (x, y) => floatDivision(kind, x, y), typed: onTyped });
  });
}

function shift(name: "<<" | ">>" | ">>>"): Builtin {
  return scalarBuiltin(name, 2, (ctx, a, n) => {
    const { graph } = ctx;
    const float = [a, n].find(isFloat);
    if (float) ctx.refuse("type", `\`${name}\` takes integers, and this is ${ctx.describe(float)}`);
    if (a.kind === "untyped" && n.kind === "untyped") {
      const [x, left] = [BigInt(a.value), name === "<<" ? BigInt(n.value) : -BigInt(n.value)];
      if (name === ">>>" && x < 0n)
        ctx.refuse("type", "`>>>` of a negative number needs a width", "write `Int32(x) >>> n`");
      return left > LIMITS.integerBits ? tooLarge(ctx) : x << left;
    }
    const type = settledType(ctx, [a.kind === "scalar" ? a : n]) === "UInt32" ? "UInt32" : "Int32";
    const count =
      n.kind === "untyped"
        ? graph.int(Math.max(-32, Math.min(32, Number(n.value))))
        : n.node.type === "UInt32"
          ? graph.apply("int", graph.apply("min", n.node, graph.constant("UInt32", 32)))
          : toNode(ctx, n, "Int32");
    const x = toNode(ctx, a, type);
    if (name !== ">>>" || type === "UInt32") return graph.apply(name === "<<" ? "shl" : "shr", x, count);
    return graph.apply("int", graph.apply("shr", graph.apply("uint", x), count));
  });
}

function compare(ctx: Context, name: string, op: "eq" | "lt" | "le", a: Numeric, b: Numeric): Outcome {
  const { graph } = ctx;
  if (a.kind === "untyped" && b.kind === "untyped") {
    // JavaScript compares a bigint with a number exactly, as Julia does.
    return op === "lt" ? a.value < b.value : a.value <= b.value && (op === "le" || a.value >= b.value);
  }
  if (op === "eq" && isBool(a) && isBool(b)) return graph.apply("not", graph.apply("xor", a.node, b.node));
  return promoted(ctx, name, [a, b], { float: () => false, typed: applying(ctx, op) });
}

function equals(ctx: Context, name: string, a: Value, b: Value): Outcome {
  if (isNumeric(a) && isNumeric(b)) return compare(ctx, name, "eq", a, b);
  const array = [a, b].find((value) => value.kind === "array");
  if (array && ![a, b].some(({ kind }) => kind === "nothing" || kind === "symbol")) missingDot(ctx, name, array);
  if (a.kind !== "tuple" || b.kind !== "tuple") return sameStatic(a, b);
  if (a.struct !== b.struct || a.items.length !== b.items.length) return ctx.graph.false;
  return ctx.graph.all(a.items.flatMap((item, k) => leavesOf(valueOf(ctx, equals(ctx, name, item, b.items[k]), []))));
}

/** A function of two that folds over any more arguments from the left. */
function folding(name: string, systems: (ctx: Context) => Systems): Builtin {
  return builtin(name, [1, Infinity], (ctx, args) =>
    numbersOnly(ctx, name, args).reduce(
      (a, b) => valueOf(ctx, promoted(ctx, name, [a, b], systems(ctx)), [a, b]) as Numeric,
    ),
  );
}

const bitwise = (name: string, op: "and" | "or" | "xor", integer: (x: bigint, y: bigint) => bigint): Builtin =>
  folding(name, (ctx) => ({ integer, typed: applying(ctx, op), bools: true }));

function clamp(ctx: Context, ...args: Numeric[]): Outcome {
  const { graph } = ctx;
  const plain = <T extends bigint | number>(x: T, low: T, high: T): T => (x > high ? high : x < low ? low : x);
  const onTyped = (type: ScalarType, x: Scalar, low: Scalar, high: Scalar): Scalar => {
    const raised =
      type === "Float32" ? graph.apply("select", graph.apply("lt", x, low), low, x) : graph.apply("max", x, low);
    const ordered = type === "Int32" && graph.apply("le", low, high) === graph.true;
    return ordered ? graph.apply("min", raised, high) : graph.apply("select", graph.apply("lt", high, x), high, raised);
  };
  return promoted(ctx, "clamp", args, { integer: plain, float: plain, typed: onTyped });
}

export const ARITHMETIC: readonly Builtin[] = [
  builtin("+", [1, Infinity], (ctx, args) =>
    args.length === 1 ? signed(ctx, "+", args[0]) : args.reduce((a, b) => sum(ctx, "+", add, a, b)),
  ),
  builtin("-", [1, 2], (ctx, [a, b]) => (b ? sum(ctx, "-", subtract, a, b) : signed(ctx, "-", a))),
  builtin("*", [1, Infinity], (ctx, args, { contract }) =>
    args.reduce((a, b) =>
      a.kind === "array" && b.kind === "array" ? matrixProduct(ctx, a, b, contract) : scaled(ctx, "*", multiply, a, b),
    ),
  ),
  builtin("/", 2, (ctx, [a, b]) => scaled(ctx, "/", divide, a, b)),
  scalarBuiltin("^", 2, power),
  division("÷", "div"),
  division("%", "rem"),
  ...(["div", "rem", "fld", "mod", "mod1", "cld"] as const).map((kind) => division(kind, kind)),
  ...(["<<", ">>", ">>>"] as const).map(shift),
  bitwise("&", "and", (x, y) => x & y),
  bitwise("|", "or", (x, y) => x | y),
  ...["⊻", "xor"].map((name) => bitwise(name, "xor", (x, y) => x ^ y)),
  scalarBuiltin("~", 1, (ctx, x) =>
    promoted(ctx, "~", [x], { integer: (n) => ~n, typed: applying(ctx, "not"), bools: true }),
  ),
  scalarBuiltin("!", 1, (ctx, x) =>
    isBool(x)
      ? ctx.graph.apply("not", x.node)
      : ctx.refuse("type", `\`!\` takes a Bool, and this is ${ctx.describe(x)}`, "`~` flips an integer's bits"),
  ),
  builtin("==", 2, (ctx, [a, b]) => valueOf(ctx, equals(ctx, "==", a, b), [a, b])),
  builtin("!=", 2, (ctx, [a, b]) => ctx.invoke("!", valueOf(ctx, equals(ctx, "!=", a, b), [a, b]))),
  scalarBuiltin("<", 2, (ctx, a, b) => compare(ctx, "<", "lt", a, b)),
  scalarBuiltin("<=", 2, (ctx, a, b) => compare(ctx, "<=", "le", a, b)),
  scalarBuiltin(">", 2, (ctx, a, b) => compare(ctx, ">", "lt", b, a)),
  scalarBuiltin(">=", 2, (ctx, a, b) => compare(ctx, ">=", "le", b, a)),
  folding("min", (ctx) => ({
    integer: (x, y) => (y < x ? y : x),
    float: Math.min,
    typed: applying(ctx, "min", "and"),
    bools: true,
  })),
  folding("max", (ctx) => ({
    integer: (x, y) => (x < y ? y : x),
    float: Math.max,
    typed: applying(ctx, "max", "or"),
    bools: true,
  })),
  scalarBuiltin("clamp", 3, clamp),
  scalarBuiltin("fma", 3, (ctx, ...args) =>
    promoted(ctx, "fma", args, {
      integer: (x, y, z) => x * y + z,
      float: fma64,
      typed: (type, x, y, z) =>
        type === "Float32" ? ctx.graph.apply("fma", x, y, z) : ctx.graph.apply("add", ctx.graph.apply("mul", x, y), z),
    }),
  ),
];
