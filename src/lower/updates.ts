/** Arrays are values, so an update of a parameter never reaches the caller. These find code that expects it to. */
import { walk, type Expr, type FunctionExpr, type Name } from "../parser/ast.js";
import type { Context } from "./context.js";
import { targetNames } from "./scope.js";
import type { Value } from "./values.js";

interface Findings {
  /** The parameters that the function updates. */
  readonly updated: readonly Name[];
  /** An update whose result nothing reads. */
  readonly lost?: Name;
}

const findings = new WeakMap<FunctionExpr, Findings>();

function lastExpressions(expr: Expr | undefined): Expr[] {
  if (expr?.kind === "block") return lastExpressions(expr.statements.at(-1));
  if (expr?.kind === "if") return [expr.consequent, expr.alternative].flatMap(lastExpressions);
  if (expr?.kind === "macro") return lastExpressions(expr.body);
  return expr ? [expr] : [];
}

function examine({ parameters, keywords, body }: FunctionExpr): Findings {
  const names = new Set(
    [...parameters, ...keywords].flatMap(({ pattern }) => targetNames(pattern)).map(({ name }) => name),
  );
  const updates: { name: Name; statement: Expr }[] = [];
  const [reads, loops]: [Name[], Expr[]] = [[], []];
  walk(body, (expr) => {
    if (expr.kind === "name" && names.has(expr.name)) reads.push(expr);
    if (expr.kind === "for" || expr.kind === "while") loops.push(expr);
    if (expr.kind !== "assignment") return true;
    for (const target of expr.target.kind === "tuple" ? expr.target.items : [expr.target]) {
      const [name] = target.kind === "index" || expr.operator.dotted ? targetNames(target) : [];
      if (name && names.has(name.name)) updates.push({ name, statement: expr });
    }
    return true;
  });
  const holds = (outer: Expr, inner: Expr): boolean =>
    outer.span.start <= inner.span.start && inner.span.end <= outer.span.end;
  const results = lastExpressions(body);
  const isLost = ({ name, statement }: (typeof updates)[number]): boolean => {
    const own = updates.filter((other) => other.name.name === name.name).map((other) => other.statement);
    if (own.some((it) => it.kind === "assignment" && it.target.kind === "name" && results.includes(it))) return false;
    const from = loops.find((loop) => holds(loop, statement))?.span.start ?? statement.span.end;
    return !reads.some(
      (read) => read.name === name.name && read.span.start >= from && !own.some((it) => holds(it, read)),
    );
  };
  // The last update of each name decides: if nothing reads that, nothing reads the earlier ones through it.
  const lasts = new Map(updates.map((update) => [update.name.name, update]));
  return { updated: updates.map(({ name }) => name), lost: [...lasts.values()].find(isLost)?.name };
}

function findingsFor(definition: FunctionExpr): Findings {
  if (!findings.has(definition)) findings.set(definition, examine(definition));
  return findings.get(definition) as Findings;
}

export function refuseLostUpdate(ctx: Context, definition: FunctionExpr): void {
  const { lost } = findingsFor(definition);
  if (!lost) return;
  const help = `a function cannot change its caller's array; return \`${lost.name}\``;
  ctx.refuse("call", `the parameter \`${lost.name}\` is updated, and the result is never used`, help, lost.span);
}

export function refuseDiscardedUpdate(ctx: Context, callee: Value): void {
  if (callee.kind !== "function") return;
  const updated = callee.methods.map(({ definition }) => findingsFor(definition));
  if (updated.some(({ updated: names, lost }) => names.length === 0 || lost)) return;
  const [{ name }] = updated[0].updated;
  const help = `a function cannot change its caller's array; write \`${name} = ${callee.name}(…)\``;
  ctx.refuse("call", `\`${callee.name}\` updates its parameter \`${name}\`, and its result is not used`, help);
}
