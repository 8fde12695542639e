/** Without `@inplace`, an update of a parameter never reaches the caller. These find code that expects it to. */
import { placeOf } from "../../diagnostics/diagnostic.js";
import { namesIn, walk, type Call, type Expr, type FunctionExpr, type Name } from "../../parser/ast.js";
import type { Context } from "../context.js";
import { readAfter } from "./liveness.js";
import { methodFor, takingCount } from "../expressions/dispatch.js";
import { targetNames, type Env } from "../names/scope.js";
import type { Method, Value } from "../values/values.js";

const MARK_IT = "mark the function `@inplace` to change the caller's array";

interface Findings {
  /** The parameters' names, and those of the fields that it takes out of them. */
  readonly parameters: ReadonlySet<string>;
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
  // In Julia, these name the caller's arrays too.
  walk(body, (expr) => {
    if (expr.kind !== "assignment" || expr.operator.dotted) return expr.kind !== "function";
    const [source] = expr.target.kind === "record" || expr.value.kind === "field" ? targetNames(expr.value) : [];
    if (source && names.has(source.name) && expr.value.kind !== "index")
      namesIn(expr.target).forEach(({ name }) => names.add(name));
    return true;
  });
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
    if (own.some((it) => it.kind === "assignment" && it.target.kind !== "index" && results.includes(it))) return false;
    const from = loops.find((loop) => holds(loop, statement))?.span.start ?? statement.span.end;
    return !reads.some(
      (read) => read.name === name.name && read.span.start >= from && !own.some((it) => holds(it, read)),
    );
  };
  // The last update of each name decides: if nothing reads that, nothing reads the earlier ones through it.
  const lasts = new Map(updates.map((update) => [update.name.name, update]));
  return { parameters: names, updated: updates.map(({ name }) => name), lost: [...lasts.values()].find(isLost)?.name };
}

function findingsFor(definition: FunctionExpr): Findings {
  if (!findings.has(definition)) findings.set(definition, examine(definition));
  return findings.get(definition) as Findings;
}

export function refuseLostUpdate(ctx: Context, definition: FunctionExpr): void {
  const { lost } = findingsFor(definition);
  if (!lost || definition.inPlace) return;
  const help = `return \`${lost.name}\`, or ${MARK_IT}`;
  ctx.refuse("call", `the parameter \`${lost.name}\` is updated, and the result is never used`, help, lost.span);
}

/** For each function's body, the names that it has passed to an `@inplace` function which updates them. */
const updatedByCalls = new WeakMap<Expr, Set<Name>>();

export function noteUpdatedByCall({ scope }: Env, name: Name): void {
  const { body } = scope.frame;
  if (body) updatedByCalls.set(body, (updatedByCalls.get(body) ?? new Set<Name>()).add(name));
}

/** The definition that a call has run, unless it is not the program's own or writes back what it updates. */
function byValue(ctx: Context, callee: Value, args: readonly Value[]): FunctionExpr | undefined {
  if (callee.kind !== "function" || callee.methods[0].definition.span.source.builtin) return undefined;
  const { definition } = methodFor(ctx, callee.name, callee.methods, args) as Method;
  return definition.inPlace ? undefined : definition;
}

export function refuseDiscardedUpdate(ctx: Context, callee: Value, args: readonly Value[]): void {
  const definition = byValue(ctx, callee, args);
  if (!definition || callee.kind !== "function") return;
  // Released programs may discard such a call, where the name has a definition for another count that updates nothing.
  const others = callee.methods.filter((it) => !takingCount(callee.methods, args.length).includes(it));
  if (others.some((it) => findingsFor(it.definition).updated.length === 0)) return;
  const isParameter = ({ name }: Name): boolean => findingsFor(definition).parameters.has(name);
  const [updated] = [
    ...findingsFor(definition).updated,
    ...[...(updatedByCalls.get(definition.body) ?? [])].filter(isParameter),
  ];
  if (!updated) return;
  const help = `write \`${updated.name} = ${callee.name}(…)\`, or ${MARK_IT}`;
  ctx.refuse("call", `\`${callee.name}\` updates its parameter \`${updated.name}\`, and its result is not used`, help);
}

/** For each function's body, the arrays that it has passed to a `!` function which updates them. */
const passedOn = new WeakMap<Expr, Set<Name>>();

/** Whether Julia would change the array that the caller gives for a parameter. */
function updatesArgument(definition: FunctionExpr, parameter: string): boolean {
  // After `A = copy(A)`, the name no longer means the caller's array.
  let rebound = Infinity;
  walk(definition.body, (expr) => {
    const isPlain = expr.kind === "assignment" && !expr.operator.dotted;
    if (isPlain && namesIn(expr.target).some(({ name }) => name === parameter))
      rebound = Math.min(rebound, expr.span.end);
    return expr.kind !== "function" && !(expr.kind === "macro" && expr.name === ".");
  });
  const updates = [
    ...findingsFor(definition).updated,
    ...updatedByMacro(definition),
    ...(passedOn.get(definition.body) ?? []),
    ...(updatedByCalls.get(definition.body) ?? []),
  ];
  return updates.some(({ name, span }) => name === parameter && span.start < rebound);
}

/** The names that `@. A = …` updates. */
function updatedByMacro({ body }: FunctionExpr): Name[] {
  const names: Name[] = [];
  walk(body, (expr) => {
    if (expr.kind !== "macro" || expr.name !== ".") return true;
    const statements = expr.body.kind === "block" ? expr.body.statements : [expr.body];
    names.push(...statements.flatMap((it) => (it.kind === "assignment" ? targetNames(it.target) : [])));
    return false;
  });
  return names;
}

function returnsParameter({ body }: FunctionExpr, parameter: string): boolean {
  const results = lastExpressions(body);
  walk(body, (expr) => {
    if (expr.kind === "return") results.push(...lastExpressions(expr.value));
    return expr.kind !== "function";
  });
  const isParameter = (expr: Expr): boolean => {
    if (expr.kind === "tuple") return expr.items.some(isParameter);
    if (expr.kind === "assignment") return isParameter(expr.target);
    return expr.kind === "name" && expr.name === parameter;
  };
  return results.some((result) => isParameter(result) || returnedCalls.get(result)?.has(parameter));
}

/** For each call of a `!` function, the names of the arrays that it updates and returns. */
const returnedCalls = new WeakMap<Expr, Set<string>>();

/** Warns of `err = step!(A)` where `step!` updates A and returns something else, and A is read again. */
export function warnOfLostUpdate(ctx: Context, env: Env, call: Call, callee: Value, args: readonly Value[]): void {
  const { body } = env.scope.frame;
  if (callee.kind !== "function" || !callee.name.endsWith("!") || !body) return;
  const definition = byValue(ctx, callee, args);
  if (!definition) return;
  const splat = call.args.findIndex(({ kind }) => kind === "splat");
  const pairs = [
    ...call.args.slice(0, splat < 0 ? undefined : splat).map((arg, k) => [definition.parameters[k]?.pattern, arg]),
    ...call.keywords.map((it) => (it.kind === "assignment" ? [it.target, it.value] : [it, it])),
  ];
  for (const [parameter, arg] of pairs) {
    if (parameter?.kind !== "name" || arg.kind !== "name" || !updatesArgument(definition, parameter.name)) continue;
    passedOn.set(body, (passedOn.get(body) ?? new Set<Name>()).add(arg));
    if (returnsParameter(definition, parameter.name)) {
      returnedCalls.set(call, (returnedCalls.get(call) ?? new Set<string>()).add(arg.name));
      continue;
    }
    const read = readAfter(body, call, arg.name);
    if (!read) continue;
    const message = `\`${callee.name}\` updates its own copy of \`${arg.name}\`, so the read at ${placeOf(read.span)} sees the old values`;
    const help = `return \`${parameter.name}\` too and assign it to \`${arg.name}\`, or ${MARK_IT}`;
    ctx.warn("update", message, help, arg.span);
  }
}
