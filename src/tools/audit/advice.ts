/** The known fixes, chosen by the form of the expression at fault. */
import { bare } from "../../codegen/shared/syntax.js";
import { textOf } from "../../diagnostics/source.js";
import { cellNodes, constantOf, isOp, reachable, type Node, type Operation, type Scalar } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import type { Event } from "./tracked.js";

const EXACT = "`exactsum` adds exactly and rounds once, which leaves only the errors that the terms come with";

/** What computes a value, looking through a stored array and a change of sign. */
function maker(node: Scalar): Scalar {
  if (node.kind === "read" && node.array.kind === "map") return maker(node.array.body);
  return isOp(node, "neg") ? maker(node.args[0]) : node;
}

const isOne = (node: Scalar): boolean => Math.abs(constantOf(node) ?? 0) === 1;

const isMadeBy = (node: Scalar, ...ops: Op[]): boolean => ops.some((op) => isOp(maker(node), op));

function isSquare(node: Scalar): boolean {
  const made = maker(node);
  return isOp(made, "mul") && made.args[0] === made.args[1];
}

function isOnePlus(node: Scalar): boolean {
  const made = maker(node);
  return isMadeBy(made, "add", "sub", "fma") && (made as Operation).args.slice(-2).some(isOne);
}

/** Whether a value comes from a reduction or a loop, and not element by element. */
function isTotal(node: Scalar): boolean {
  return cellNodes([node]).some(
    (it) => it.kind === "result" || (it.kind === "map" && cellNodes([it.body]).some(({ kind }) => kind === "result")),
  );
}

/** `m^2`, `n * m^2` or `s * s / n`, of a total. */
function isSquareOfTotal(node: Scalar): boolean {
  const made = maker(node);
  if (!isOp(made, "mul") && !isOp(made, "div")) return false;
  return (made.op === "mul" && made.args.every(isTotal)) || made.args.some(isSquareOfTotal);
}

/** Whether a square is a term of a sum whose root is taken. */
function isUnderRoot(square: Node, all: readonly Node[]): boolean {
  const holds = (node: Scalar): boolean => {
    const made = maker(node);
    return made === square || (isMadeBy(made, "add", "fma") && (made as Operation).args.some(holds));
  };
  return all.some(
    (node) => node.kind === "operation" && node.op === "sqrt" && !isSquare(node.args[0]) && holds(node.args[0]),
  );
}

function rewriteOfDifference({ args, op }: Operation): string | undefined {
  const [a, b] = args;
  const either = (test: (one: Scalar, other: Scalar) => boolean): boolean => op !== "fma" && (test(a, b) || test(b, a));
  if (either((one, other) => isOne(one) && isMadeBy(other, "exp"))) return "write `exp(x) - 1` as `expm1(x)`";
  if (either((one, other) => isOne(one) && isMadeBy(other, "cos"))) return "write `1 - cos(x)` as `2sin(x / 2)^2`";
  if (either((one) => isMadeBy(one, "sqrt")))
    return "multiply by the conjugate: `sqrt(p) - q` is `(p - q^2) / (sqrt(p) + q)`, and the small root of a quadratic is `2c / (-b ∓ sqrt(b^2 - 4a*c))`";
  const hasSquare = (arg: Scalar): boolean => reachable([arg]).some((it) => it.kind === "operation" && isSquare(it));
  if (
    op !== "add" &&
    args.every(isTotal) &&
    hasSquare(op === "fma" ? args[2] : a) &&
    (op === "fma" || isSquareOfTotal(b))
  )
    return "for a variance, subtract the mean first: `m = mean(x)`, then `mean(abs2, x .- m)`";
  return undefined;
}

/** Another way to write an expression, which is accurate and costs no more. */
export function rewriteFor({ kind, site: { node } }: Event): string | undefined {
  if (node.kind !== "operation" || node.span?.derived) return undefined;
  const { op, args } = node;
  if (kind === "cancellation") return rewriteOfDifference(node);
  if (kind !== "amplification" || !isOnePlus(args[0])) return undefined;
  if (op === "log") return "write `log(1 + x)` as `log1p(x)`";
  if (op === "log2" || op === "log10") return `write \`${op}(1 + x)\` as \`log1p(x) / log(${op.slice(3)})\``;
  return op === "power" || op === "pow" ? "write `(1 + x)^n` as `exp(n * log1p(x))`" : undefined;
}

/** Whether a text is one call of `sum` or `mean`, and nothing more. */
function isCallOfSum(text: string): boolean {
  const call = /^(?:sum|mean)(\(.*\))$/s.exec(text)?.[1];
  return call !== undefined && bare(call.replaceAll(",", " ")).length < call.length;
}

function forCancellation(node: Operation, { fresh }: Event, summation: Node | undefined): string | undefined {
  const { args, op, span } = node;
  // A short sum is written out, and only its text tells what it was.
  if ((summation && summation.kind !== "scan") || (op === "add" && span && isCallOfSum(textOf(span)))) return EXACT;
  if (!fresh || op === "fma") return undefined;
  if (args.every((arg) => isMadeBy(arg, "mul")))
    return "`@fma` keeps one of the products exact; for both, write `p = c*d` and `fma(a, b, -p) - fma(c, d, -p)`";
  return args.some((arg) => isMadeBy(arg, "mul"))
    ? "`@fma` adds a product that is written as `a*b + c` without rounding it first"
    : undefined;
}

/** The loop, tree or scan whose total an operation adds a term to. */
function summationOf(node: Operation, all: readonly Node[]): Node | undefined {
  const isNode = (next: Node): boolean =>
    next === node || (next.kind === "operation" && next.op === "select" && next.args.slice(1).some(isNode));
  const total =
    node.op === "fma" ? [node.args[2]] : node.op === "add" ? node.args : node.op === "sub" ? [node.args[0]] : [];
  return all.find((it) => {
    const [before, after] =
      it.kind === "loop"
        ? [it.carried, it.next]
        : it.kind === "reduce" || it.kind === "scan"
          ? [it.left, it.combined]
          : [[], []];
    return after.some((next, k) => isNode(next) && total.includes(before[k] as Scalar));
  });
}

function forAbsorption(node: Operation, summation: Node | undefined): string | undefined {
  if (summation?.kind === "scan") return "`cumsum` adds by a tree, whose error hardly grows with the length";
  if (summation?.kind !== "loop") return summation && EXACT;
  if (node.args.some(({ known }) => known === "call") && node.op !== "fma")
    return "count the steps with an integer, and multiply that by the increment; `sum` and `exactsum` add any terms accurately";
  return "`sum` adds by a tree, whose error hardly grows with the length, and `exactsum` rounds only once";
}

function specific(event: Event, all: () => readonly Node[]): string | undefined {
  const { kind, site, source } = event;
  const { node } = site;
  if (node.kind === "input") return "Float32 has no subnormals: scale the argument up before it is stored";
  if (node.kind !== "operation") return undefined;
  const { op, args } = node;
  if (kind === "decision") return source && specific(source, all);
  if (kind === "nonfinite" || kind === "underflow") {
    const isInRange = event.operands.every(Number.isFinite);
    if (isInRange && (isSquare(node) || op === "add" || op === "fma") && isUnderRoot(node, all()))
      return "`hypot(a, b)` is `sqrt(a^2 + b^2)` without the overflow or underflow of the squares";
    if (op === "exp")
      return "where exponentials are summed or divided, subtract the largest argument first, or work with logarithms";
    return source && specific(source, all);
  }
  const rewrite = rewriteFor(event);
  if (rewrite || node.span?.derived) return rewrite;
  if (kind === "amplification" && (op === "sin" || op === "cos") && isMadeBy(args[0], "mul"))
    return `if the argument is a multiple of π, \`${op}pi(x)\` does not round it`;
  if (kind === "cancellation") return forCancellation(node, event, summationOf(node, all()));
  if (kind === "absorption") return forAbsorption(node, summationOf(node, all()));
  if (kind === "conversion") return `convert before computing, and not after`;
  return undefined;
}

/** `all` gives the nodes of the kernel. */
export function adviceFor(event: Event, all: () => readonly Node[]): string | undefined {
  const known = specific(event, all);
  if (known) return known;
  const { kind, site, exact } = event;
  if (kind === "nonfinite" && ![exact.hi, ...event.operands].every(Number.isFinite)) return undefined;
  if (kind === "nonfinite" && (event.moment.iterations.length > 0 || site.loops.some(({ isSerial }) => isSerial)))
    return "exact arithmetic grows as fast; if that is not meant, the loop is unstable and needs a smaller step";
  if (kind === "decision") return "if the two sides can be this near, give the test a margin, or count with integers";
  if (site.type === "Float64") return undefined;
  const wider = site.type === "Float16" ? "Float32" : "Float64";
  return `compute this in ${wider}, as \`-D Float=${wider}\` does for all that is \`Float\``;
}
