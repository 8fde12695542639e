/** The operators, and the functions that promote their arguments as operators do. */
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import { LIMITS } from "../../limits.js";
import { fma_f64 } from "../../runtime/numerics/floats.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { broadcast } from "../values/broadcast.js";
import type { Context } from "../context.js";
import { callMethod } from "../expressions/calls.js";
import { extensionFor } from "../expressions/dispatch.js";
import { sameStatic } from "../control/merge.js";
import { commonType, settledType, toNode } from "../values/promote.js";
import { agreeShapes } from "../values/sizes.js";
import { missingDot } from "../values/types.js";
import {
  isBool,
  isFloat,
  isMasked,
  isNumeric,
  isStruct,
  leavesOf,
  type Builtin,
  type Numeric,
  type Untyped,
  type Value,
} from "../values/values.js";
import { builtin, numbersOnly, scalarBuiltin, tooLarge, valueOf, type Outcome } from "./define.js";
import { matrixProduct } from "./folds.js";

/** One function's forms for untyped integers, untyped floats and typed numbers. */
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
  return isFloatType(x.type) ? ctx.graph.apply("neg", x) : ctx.graph.apply("sub", ctx.graph.zero(x.type), x);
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
  const extension = extensionFor(ctx, name, [a, b]);
  if (extension) return callMethod(ctx, name, extension, [a, b]);
  const [x, y] = numbersOnly(ctx, name, [a, b]);
  return valueOf(ctx, run(ctx, x, y), [a, b]);
}

function sum(ctx: Context, name: string, run: Binary, a: Value, b: Value): Value {
  if (a.kind !== "array" || b.kind !== "array") return binary(ctx, name, run, a, b);
  agreeShapes(ctx, a.shape, b.shape, `\`${name}\` does not stretch, and \`.${name}\` does`);
  return broadcast(ctx, [a, b], ([x, y]) => binary(ctx, name, run, x, y));
}

function scaled(ctx: Context, name: string, run: Binary, a: Value, b: Value): Value {
  const isMany = (it: Value): boolean => it.kind === "array" || isMasked(it);
  const isOne = (it: Value): boolean => isNumeric(it) || isStruct(it);
  const scales = (isMany(a) && isOne(b)) || (name === "*" && isOne(a) && isMany(b));
  return scales ? broadcast(ctx, [a, b], ([x, y]) => binary(ctx, name, run, x, y)) : binary(ctx, name, run, a, b);
}

function signed(ctx: Context, name: "+" | "-", value: Value): Value {
  if (value.kind === "array" || isMasked(value))
    return broadcast(ctx, [value], ([x]) => (isStruct(x) ? ctx.invoke(name, x) : signed(ctx, name, x)));
  const systems: Systems =
    name === "+"
      ? { integer: (x) => x, float: (x) => x, typed: (_, x) => x }
      : { integer: (x) => -x, float: (x) => -x, typed: (_, x) => negated(ctx, x) };
  return valueOf(ctx, promoted(ctx, name, numbersOnly(ctx, name, [value]), systems), [value]);
}

function shift(name: "<<" | ">>" | ">>>"): Builtin {
  return scalarBuiltin(name, 2, (ctx, a, n) => {
    const { graph } = ctx;
    const float = [a, n].find(isFloat);
    if (float) ctx.refuse("type", `\`${name}\` takes integers, and this is ${ctx.describe(float)}`);
    if (a.kind === "untyped" && n.kind === "untyped") {
      const x = BigInt(a.value);
      const left = name === "<<" ? BigInt(n.value) : -BigInt(n.value);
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

/** A negative untyped integer that meets a UInt32 wraps, so that `u & ~0xff` clears the low byte. */
function asMask(own: Numeric, other: Numeric): Numeric {
  const wraps = own.kind === "untyped" && typeof own.value === "bigint" && own.value < 0n && own.value >= -(2n ** 32n);
  return wraps && other.kind === "scalar" && other.node.type === "UInt32"
    ? { ...own, value: BigInt(own.value) + 2n ** 32n }
    : own;
}

/** `===`, which for numbers compares types and bits. */
function identical(ctx: Context, a: Value, b: Value): Scalar {
  const { graph } = ctx;
  if (a.kind === "array" && b.kind === "array")
    ctx.refuse(
      "unsupported",
      "arrays are values, so `===` cannot compare them",
      "`all(A .== B)` compares their elements",
    );
  if (a.kind === "tuple" && b.kind === "tuple" && a.struct === b.struct && a.items.length === b.items.length)
    return graph.all(a.items.map((item, k) => identical(ctx, item, b.items[k])));
  if (!isNumeric(a) || !isNumeric(b)) return sameStatic(a, b) ? graph.true : graph.false;
  const [x, y] = [a, b].map((it) => graph.words(toNode(ctx, it, settledType(ctx, [it]))));
  return settledType(ctx, [a]) === settledType(ctx, [b])
    ? graph.all(x.map((word, k) => graph.apply("eq", word, y[k])))
    : graph.false;
}

/** Whether the answer follows from the kinds alone, as in `x === nothing`. It is then a constant, whatever x holds. */
const isDecidedByKind = (args: readonly Value[]): boolean =>
  args.some(({ kind }) => kind === "nothing" || kind === "symbol" || kind === "type");

/** `a > b` is `b < a`, for a struct that defines only the latter. */
function ordering(name: string, op: "lt" | "le", mirror?: string): Builtin {
  const plain = scalarBuiltin(name, 2, (ctx, a, b) =>
    mirror ? compare(ctx, name, op, b, a) : compare(ctx, name, op, a, b),
  );
  return {
    ...plain,
    run: (ctx, args, site) =>
      mirror && args.some(isStruct) ? ctx.invoke(mirror, args[1], args[0]) : plain.run(ctx, args, site),
  };
}

/** A function of two that folds over any more arguments from the left. */
function folding(name: string, systems: (ctx: Context) => Systems, prepared: typeof asMask = (own) => own): Builtin {
  return builtin(name, [1, Infinity], (ctx, args) =>
    numbersOnly(ctx, name, args).reduce(
      (a, b) => valueOf(ctx, promoted(ctx, name, [prepared(a, b), prepared(b, a)], systems(ctx)), [a, b]) as Numeric,
    ),
  );
}

const bitwise = (name: string, op: "and" | "or" | "xor", integer: (x: bigint, y: bigint) => bigint): Builtin =>
  folding(name, (ctx) => ({ integer, typed: applying(ctx, op), bools: true }), asMask);

function clamp(ctx: Context, ...args: Numeric[]): Outcome {
  const { graph } = ctx;
  const plain = <T extends bigint | number>(x: T, low: T, high: T): T => (x > high ? high : x < low ? low : x);
  const onTyped = (type: ScalarType, x: Scalar, low: Scalar, high: Scalar): Scalar => {
    const raised = isFloatType(type)
      ? graph.apply("select", graph.apply("lt", x, low), low, x)
      : graph.apply("max", x, low);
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
  builtin("!=", 2, (ctx, [a, b]) =>
    ctx.invoke("!", isStruct(a) ? ctx.invoke("==", a, b) : valueOf(ctx, equals(ctx, "!=", a, b), [a, b])),
  ),
  builtin("===", 2, (ctx, args) => valueOf(ctx, identical(ctx, args[0], args[1]), isDecidedByKind(args) ? [] : args)),
  builtin("!==", 2, (ctx, args) => ctx.invoke("!", ctx.invoke("===", ...args))),
  ordering("<", "lt"),
  ordering("<=", "le"),
  ordering(">", "lt", "<"),
  ordering(">=", "le", "<="),
  builtin("\\", 2, (ctx, args) => ctx.invoke("_left_divided", ...args)),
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
      float: fma_f64,
      typed: (type, x, y, z) =>
        isFloatType(type) ? ctx.graph.apply("fma", x, y, z) : ctx.graph.apply("add", ctx.graph.apply("mul", x, y), z),
    }),
  ),
];
