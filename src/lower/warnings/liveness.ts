/** Finds, from the source text alone, whether an array's elements can be read after a given call. */
import { childrenOf, namesIn, type Call, type Expr, type Name } from "../../parser/ast.js";

/** These look at an array's shape or type, and at no element. */
const SHAPE_QUERIES: ReadonlySet<string> = new Set([
  "size",
  "length",
  "axes",
  "ndims",
  "eltype",
  "zero",
  "similar",
  "eachindex",
]);

/** A read of `name` in `body` that can follow `call` with no assignment to the whole of `name` in between. */
export function readAfter(body: Expr, call: Call, name: string): Name | undefined {
  let found: Name | undefined;
  /** Whether a `break` or `continue` of the innermost loop can follow the call. */
  let jumps = { break: false, continue: false };
  const binds = (pattern: Expr): boolean => namesIn(pattern).some((it) => it.name === name);
  const inOrder = (exprs: readonly (Expr | undefined)[], called: boolean): boolean =>
    exprs.reduce<boolean>((state, expr) => visit(expr, state), called);

  const loop = (parts: readonly Expr[], called: boolean): boolean => {
    const outer = jumps;
    jumps = { break: false, continue: false };
    const again = inOrder(parts, called) || jumps.continue;
    if (again && !called) inOrder(parts, true);
    const after = called || again || jumps.break;
    jumps = outer;
    return after;
  };

  /** `called` says whether the call can have come before `expr`. Returns the same for the code after it. */
  const visit = (expr: Expr | undefined, called: boolean): boolean => {
    switch (expr?.kind) {
      case undefined:
        return called;
      case "name":
        if (called && expr.name === name) found ??= expr;
        return called;
      case "call": {
        const isQuery = expr.callee.kind === "name" && SHAPE_QUERIES.has(expr.callee.name);
        const args = expr.args.filter((arg) => !isQuery || arg.kind !== "name");
        const keywords = expr.keywords.map((it) => (it.kind === "assignment" ? it.value : it));
        return inOrder([...args, ...keywords], called) || expr === call;
      }
      case "assignment": {
        const { target, operator, value } = expr;
        if (operator.name !== "=") return inOrder([target, value], called);
        const targets = target.kind === "tuple" ? target.items : [target];
        const indices = targets.flatMap((it) => (it.kind === "index" ? it.indices : []));
        return inOrder([value, ...indices], called) && !binds(target);
      }
      case "if": {
        const tested = visit(expr.condition, called);
        return [expr.consequent, expr.alternative].map((arm) => visit(arm, tested)).includes(true);
      }
      case "logical":
        return expr.links.reduce((state, { operand }) => visit(operand, state) || state, visit(expr.first, called));
      case "for":
      case "comprehension":
      case "generator": {
        const sources = expr.iterations.map(({ source }) => source);
        const before = inOrder(sources, called);
        const shadows = expr.iterations.some(({ pattern }) => binds(pattern));
        // Where the loop's own variable has the name, each iteration starts with a new array.
        return shadows ? (visit(expr.body, false), before) : loop([expr.body], before);
      }
      case "while":
        return visit(expr.condition, loop([expr.condition, expr.body], called));
      case "function":
        if (![...expr.parameters, ...expr.keywords].some(({ pattern }) => binds(pattern))) visit(expr.body, called);
        return called;
      case "break":
      case "continue":
        jumps[expr.kind] ||= called;
        return false;
      case "return":
        visit(expr.value, called);
        return false;
      default:
        return inOrder(childrenOf(expr as Expr), called);
    }
  };

  visit(body, false);
  return found;
}
