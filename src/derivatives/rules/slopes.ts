/** The derivative of each operation. Both modes use the same rules, since multiplying by a slope is its own adjoint. */
import { refuse } from "../../diagnostics/diagnostic.js";
import type { Graph } from "../../ir/graph.js";
import { constantOf, type Operation, type Scalar } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import { isFloatType, roundTo, type FloatType } from "../../runtime/numerics/formats.js";
import { minus, type Flow } from "../flows.js";

/** Multiplies by the slope along one operand, where `guard` holds. Elsewhere that slope is 0. */
interface Slope {
  readonly scale: (x: Scalar) => Scalar;
  readonly guard?: Scalar;
}

function slopeOf(graph: Graph, y: Operation, position: number): Slope {
  const [a, b] = y.args;
  const [own, other] = position === 0 ? [a, b] : [b, a];
  const of = (op: Op, ...args: Scalar[]): Scalar => graph.apply(op, ...args);
  const number = (x: number): Scalar => graph.constant(y.type, roundTo(y.type as FloatType, x));
  const same = (x: Scalar): Scalar => x;
  const negated = (x: Scalar): Scalar => minus(graph, x);
  const times = (factor: Scalar): Slope => {
    const size = Math.abs(constantOf(factor) ?? 0);
    if (!(size > 0 && size < Infinity)) return { scale: (x) => of("chain", x, factor) };
    const scaled = (x: Scalar): Scalar => (size === 1 ? x : of("mul", x, number(size)));
    return { scale: (x) => (size === constantOf(factor) ? scaled(x) : negated(scaled(x))) };
  };
  const over = (divisor: Scalar): Slope => ({ scale: (x) => of("over", x, divisor) });
  const against = ({ scale }: Slope): Slope => ({ scale: (x) => negated(scale(x)) });
  const isNegative = (x: Scalar): Scalar => of("lt", of("copysign", number(1), x), number(0));
  const signed = (flips: Scalar): Slope => ({
    scale: (x) => of("select", flips, negated(x), x),
    guard: of("not", of("eq", a, number(0))),
  });
  const plusSquare = (x: Scalar): Scalar => of("add", number(1), of("mul", x, x));
  const minusSquare = (x: Scalar): Scalar => of("mul", of("sub", number(1), x), of("add", number(1), x));
  const bell = (x: Scalar): Scalar => of("mul", number(2 / Math.sqrt(Math.PI)), of("exp", of("neg", of("mul", x, x))));

  switch (y.op) {
    case "add":
    case "mark":
      return { scale: same };
    case "sub":
      return { scale: position === 0 ? same : negated };
    case "neg":
      return { scale: negated };
    case "mul":
    case "chain":
      return times(other);
    case "fma":
      return position === 2 ? { scale: same } : times(other);
    case "div":
    case "over":
      return position === 0 ? over(b) : against(times(of("over", y, b)));
    case "rem":
      return position === 0 ? { scale: same } : against(times(of("round", of("div", of("sub", a, y), b))));
    case "select":
      return { scale: same, guard: position === 1 ? a : of("not", a) };
    case "min":
    case "max": {
      const second = y.op === "max" ? of("lt", a, b) : of("lt", b, a);
      return { scale: same, guard: position === 1 ? second : of("not", second) };
    }
    case "abs":
      return signed(of("lt", a, number(0)));
    case "copysign":
      return position === 0 ? signed(of("xor", isNegative(a), isNegative(b))) : { scale: same, guard: graph.false };
    case "ldexp":
      return { scale: (x) => of("ldexp", x, b) };
    case "half":
    case "float":
    case "double":
      return { scale: (x) => graph.converted(x, (x.type === y.type ? a.type : y.type) as FloatType) };
    case "pow": {
      const lower = of("pow", a, of("sub", b, graph.constant("UInt32", 1)));
      const slope = times(of("chain", graph.converted(b, y.type as FloatType), lower));
      return { ...slope, guard: of("lt", graph.zero("UInt32"), b) };
    }
    case "power":
      return times(
        position === 0 ? of("chain", b, of("power", a, of("sub", b, number(1)))) : of("chain", y, of("log", a)),
      );
    case "sqrt":
      return over(of("add", y, y));
    case "cbrt":
      return over(of("mul", number(3), of("mul", y, y)));
    case "hypot":
      return times(of("over", own, y));
    case "exp":
      return times(y);
    case "exp2":
      return times(of("mul", y, number(Math.LN2)));
    case "expm1":
      return times(of("exp", a));
    case "log":
      return over(a);
    case "log2":
      return times(of("div", number(Math.LOG2E), a));
    case "log10":
      return times(of("div", number(Math.LOG10E), a));
    case "log1p":
      return over(of("add", number(1), a));
    case "sin":
      return times(of("cos", a));
    case "cos":
      return against(times(of("sin", a)));
    case "tan":
      return times(plusSquare(y));
    case "sinpi":
      return times(of("mul", number(Math.PI), of("cospi", a)));
    case "cospi":
      return times(of("mul", number(-Math.PI), of("sinpi", a)));
    case "sind":
      return times(of("deg2rad", of("cosd", a)));
    case "cosd":
      return against(times(of("deg2rad", of("sind", a))));
    case "tand":
      return times(of("deg2rad", plusSquare(y)));
    case "deg2rad":
    case "rad2deg":
      return { scale: (x) => of(y.op, x) };
    case "asin":
      return over(of("sqrt", minusSquare(a)));
    case "acos":
      return against(over(of("sqrt", minusSquare(a))));
    case "sinh":
      return times(of("cosh", a));
    case "cosh":
      return times(of("sinh", a));
    case "asinh":
      return over(of("hypot", a, number(1)));
    case "acosh":
      return over(of("mul", of("sqrt", of("sub", a, number(1))), of("sqrt", of("add", a, number(1)))));
    case "atanh":
      return over(minusSquare(a));
    case "erf":
      return times(bell(a));
    case "erfc":
      return against(times(bell(a)));
    case "atan": {
      const divisor = plusSquare(a);
      const overflows = of("and", of("eq", divisor, number(Infinity)), of("lt", of("abs", a), number(Infinity)));
      return {
        scale: (x) => graph.fallback(of("not", overflows), of("over", x, divisor), of("over", of("over", x, a), a)),
      };
    }
    case "angle": {
      const radius = of("hypot", a, b);
      const slope = times(of("over", of("over", other, radius), radius));
      return position === 0 ? slope : against(slope);
    }
    case "tanh": {
      // 1 − y² would have no correct digit once y is near 1.
      const decay = of("exp", of("mul", a, of("select", of("lt", a, number(0)), number(2), number(-2))));
      const sum = of("add", number(1), decay);
      return times(of("div", of("mul", number(4), decay), of("mul", sum, sum)));
    }
    default:
      return refuseBits(y);
  }
}

function refuseBits({ span }: Operation): never {
  const help = "compute it with arithmetic, or outside the function that is differentiated";
  refuse("derivative", "a float that is made from the bits of another cannot be differentiated", span, help);
}

/** What passes between an operation and its operand at `position`, which is active. */
export function through(graph: Graph, node: Operation, position: number, flow: Flow): Flow {
  if (!isFloatType(node.args[position].type)) refuseBits(node);
  const { scale, guard = graph.true } = slopeOf(graph, node, position);
  return { value: scale(flow.value), guard: graph.apply("and", flow.guard, guard) };
}
