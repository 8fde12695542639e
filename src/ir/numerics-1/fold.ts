/** The rewrites applied as a node is made. Each is exact for every input, so none touches a float that is not constant. */
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Graph } from "../graph.js";
import { combine, difference, exactLinear, intervalOf, linearConstant, linearOf } from "./linear.js";
import { constantOf, isOp, type Linear, type Scalar } from "../nodes.js";
import type { Op } from "../operations.js";
import { THRESHOLDS } from "./thresholds.js";

/** The one node for a sum, so that `(i + 1) - 1` and `i` are the same index. */
export function fromLinear(graph: Graph, { terms, constant }: Linear): Scalar {
  const wrapped = terms.map(([atom, coefficient]) => [atom, coefficient | 0] as const).filter(([, c]) => c !== 0);
  const added = wrapped.filter(([, c]) => c > 0);
  const subtracted = wrapped.filter(([, c]) => c < 0);
  const make = (op: "add" | "sub" | "mul", a: Scalar, b: Scalar): Scalar => {
    const node = graph.operation(op, [a, b]);
    const sum = op === "mul" ? combine(linearOf(b), constantOf(a) ?? 0, linearConstant(0), 0) : undefined;
    node.linear ??= sum ?? combine(linearOf(a), 1, linearOf(b), op === "add" ? 1 : -1);
    return node;
  };
  const term = ([atom, c]: readonly [Scalar, number]): Scalar =>
    Math.abs(c) === 1 ? atom : make("mul", graph.int(Math.abs(c)), atom);
  const rest = added.length > 0 ? constant | 0 : 0;
  let sum = added.length > 0 ? added.map(term).reduce((a, b) => make("add", a, b)) : graph.int(constant);
  for (const part of subtracted) sum = make("sub", sum, term(part));
  return rest === 0 ? sum : make(rest > 0 ? "add" : "sub", sum, graph.int(Math.abs(rest)));
}

function foldSum(graph: Graph, op: Op, a: Scalar, b: Scalar): Scalar | undefined {
  const x = linearOf(a);
  const y = linearOf(b);
  if (op !== "mul") {
    const sum = combine(x, 1, y, op === "add" ? 1 : -1);
    // Longer sums keep their own form, so that regrouping cannot undo the sharing in integer code.
    return sum.terms.length <= THRESHOLDS.sumTerms ? fromLinear(graph, sum) : undefined;
  }
  if (x.terms.length > 0 && y.terms.length > 0) return graph.operation("mul", a.id < b.id ? [a, b] : [b, a]);
  const [{ terms, constant }, factor] = x.terms.length > 0 ? [x, y.constant] : [y, x.constant];
  const scaled = terms.map(([atom, coefficient]) => [atom, Math.imul(coefficient, factor)] as const);
  return fromLinear(graph, { terms: scaled, constant: Math.imul(constant, factor) });
}

/** Decides a comparison, `min` or `max` of Int32, given a way to show that a sum is not negative. */
export function decide(
  graph: Graph,
  op: Op,
  [a, b]: readonly Scalar[],
  holds: (sum: Linear) => boolean,
): Scalar | undefined {
  const atMost = (x: Scalar, y: Scalar): boolean => holds(difference(y, x));
  const below = (x: Scalar, y: Scalar): boolean => holds(difference(y, x, -1));
  /** A remainder from `first` up, of something that is within one period of that range. */
  const onceRound = (first: number): Scalar | undefined => {
    const from = (periods: number): boolean => holds(combine(exactLinear(a), 1, exactLinear(b), -periods, -first));
    const upTo = (periods: number): boolean => holds(combine(exactLinear(b), periods, exactLinear(a), -1, first - 1));
    if (upTo(0) && from(-1)) return graph.apply("add", a, b);
    return from(1) && upTo(2) ? graph.apply("sub", a, b) : undefined;
  };
  switch (op) {
    case "lt":
      return below(a, b) ? graph.true : atMost(b, a) ? graph.false : undefined;
    case "le":
      return atMost(a, b) ? graph.true : below(b, a) ? graph.false : undefined;
    case "eq":
      return a === b ? graph.true : below(a, b) || below(b, a) ? graph.false : undefined;
    case "min":
      return atMost(a, b) ? a : atMost(b, a) ? b : undefined;
    case "max":
      return atMost(b, a) ? a : atMost(a, b) ? b : undefined;
    case "mod":
    case "rem":
      return atMost(graph.int(0), a) && below(a, b) ? a : op === "mod" ? onceRound(0) : undefined;
    case "mod1":
      return atMost(graph.int(1), a) && atMost(a, b) ? a : onceRound(1);
    default:
      return undefined;
  }
}

function foldInteger(graph: Graph, op: Op, args: readonly Scalar[]): Scalar | undefined {
  const [a, b] = args;
  if (a.type === "Int32" && (op === "add" || op === "sub" || op === "mul")) return foldSum(graph, op, a, b);
  const divisor = b && constantOf(b);
  if (divisor === 0 || divisor === 1) {
    if (op === "div" || op === "fld") return a;
    if (op === "rem" || op === "mod") return graph.zero(a.type);
  }
  if (a.type !== "Int32") return undefined;
  if (op === "fld" && a.range[0] >= 0 && b.range[0] >= 0) return graph.apply("div", a, b);
  return decide(graph, op, args, (sum) => intervalOf(sum)[0] >= 0);
}

function foldLogic(graph: Graph, op: Op, [a, b, c]: readonly Scalar[]): Scalar | undefined {
  if (op === "not") return isOp(a, "not") ? a.args[0] : undefined;
  if (op === "select") {
    if (a.kind === "constant") return a.value ? b : c;
    if (b === c) return b;
    if (isOp(a, "not")) return graph.apply("select", a.args[0], c, b);
    if (b.kind === "constant" && b.type === "Bool") {
      return b.value ? graph.apply("or", a, c) : graph.apply("and", graph.apply("not", a), c);
    }
    if (c.kind === "constant" && c.type === "Bool") {
      return c.value ? graph.apply("or", graph.apply("not", a), b) : graph.apply("and", a, b);
    }
  }
  if (op !== "and" && op !== "or") return undefined;
  const [neutral, absorbing] = op === "and" ? [graph.true, graph.false] : [graph.false, graph.true];
  const opposite = (isOp(a, "not") && a.args[0] === b) || (isOp(b, "not") && b.args[0] === a);
  if (a === absorbing || b === absorbing || opposite) return absorbing;
  return a === neutral || a === b ? b : b === neutral ? a : undefined;
}

/** Squares and multiplies from the exponent's top bit down. */
function power(graph: Graph, base: Scalar, exponent: number): Scalar {
  if (exponent <= 1) return exponent === 1 ? base : graph.constant(base.type, 1);
  const half = power(graph, base, Math.floor(exponent / 2));
  const square = graph.apply("mul", half, half);
  return exponent % 2 === 1 ? graph.apply("mul", square, base) : square;
}

export function fold(graph: Graph, op: Op, args: readonly Scalar[]): Scalar | undefined {
  if (op === "mark" || op === "stamp") return undefined;
  const { evaluate, result } = graph.definition(op, args);
  if (args.every((arg) => arg.kind === "constant")) {
    return graph.constant(result, evaluate(...args.map((arg) => arg.value)));
  }
  if (op === "pow" && args[1].kind === "constant") return power(graph, args[0], Number(args[1].value));
  if (args[0].type === "Bool") return foldLogic(graph, op, args);
  return isFloatType(args[0].type) ? undefined : foldInteger(graph, op, args);
}
