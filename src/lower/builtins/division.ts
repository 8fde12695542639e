/** Division with an integer quotient (`div`, `fld`, `cld`), and its remainders. */
import type { Scalar, ScalarType } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { typed, untyped, type Builtin, type Value } from "../values/values.js";
import { promoted } from "./arithmetic.js";
import { scalarBuiltin, type Outcome } from "./define.js";

type Division = "div" | "rem" | "fld" | "mod" | "mod1" | "cld";

function exactDivision(kind: Division, x: bigint, y: bigint): bigint {
  const floor = x / y - BigInt(x % y !== 0n && x < 0n !== y < 0n);
  const mod = x - floor * y;
  return { div: x / y, rem: x % y, fld: floor, mod, mod1: mod || y, cld: floor + BigInt(mod !== 0n) }[kind];
}

function division(name: string, kind: Division): Builtin {
  const message = "integer division by zero";
  return scalarBuiltin(name, 2, (ctx, a, b) => {
    const { graph } = ctx;
    const inPrelude = (helper: string, x: Scalar, y: Scalar): Value =>
      ctx.invoke(helper, typed(x, a.constant), typed(y, b.constant));
    const onFloats = (x: Scalar, y: Scalar): Outcome => {
      if (kind === "rem") return graph.apply("rem", x, y);
      if (kind === "mod" || kind === "mod1" || x.type === "Float64") return inPrelude(`_float_${kind}`, x, y);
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
      if (isFloatType(type)) return onFloats(x, y);
      const zero = graph.zero(type);
      ctx.check(graph.apply("not", graph.apply("eq", y, zero)), message);
      if (kind === "cld") return inPrelude("_integer_cld", x, y);
      if (type === "Int32") return graph.apply(kind, x, y);
      const result = graph.apply(kind === "div" || kind === "fld" ? "div" : "rem", x, y);
      return kind === "mod1" ? graph.apply("select", graph.apply("eq", result, zero), y, result) : result;
    };
    const integer = (x: bigint, y: bigint): bigint =>
      y === 0n ? (ctx.check(graph.false, message), 0n) : exactDivision(kind, x, y);
    const float = (x: number, y: number): Outcome =>
      kind === "rem" ? x % y : ctx.invoke(`_float_${kind}`, untyped(x), untyped(y));
    return promoted(ctx, name, [a, b], { integer, float, typed: onTyped });
  });
}

const MOD = division("mod", "mod");

export const DIVISIONS: readonly Builtin[] = [
  division("÷", "div"),
  division("%", "rem"),
  ...(["div", "rem", "fld", "mod1", "cld"] as const).map((kind) => division(kind, kind)),
  {
    ...MOD,
    run: (ctx, args, site) =>
      args[1].kind === "array" && args[1].range ? ctx.invoke("_mod_range", ...args) : MOD.run(ctx, args, site),
  },
];
