/** Reads meaning into expressions that the grammar parses alike: blocks, tuples, records, calls and patterns. */
import { refuse } from "../diagnostics/diagnostic.js";
import { joinSpans, type Span } from "../diagnostics/source.js";
import type { Call, Chain, Expr, Iteration, Name, Operator, RecordExpr } from "./ast.js";
import { unsupported } from "./foreign.js";

/** What stands between a pair of parentheses: groups split by `;`, each a list split by `,`. */
export interface Listing {
  readonly groups: readonly (readonly Expr[])[];
  readonly hasComma: boolean;
  readonly span: Span;
}

export function outside(construct: string, span: Span, help?: string): never {
  const { code, message } = unsupported(construct);
  refuse(code, message, span, help);
}

export function isKeyword(expr: Expr): boolean {
  return expr.kind === "assignment" && expr.operator.name === "=" && !expr.operator.dotted;
}

/** `a = 1`, or `a` or `p.a` for `a = a` or `a = p.a`, or `p...`. */
function entry(expr: Expr): RecordExpr["entries"][number] {
  if (expr.kind === "splat") return { value: expr.operand };
  if (expr.kind === "field") return { name: expr.field, value: expr };
  const [name, value] = expr.kind === "assignment" && isKeyword(expr) ? [expr.target, expr.value] : [expr, expr];
  const bare = name.kind === "typed" ? name.value : name;
  if (bare.kind !== "name") refuse("syntax", "expected `name = value` or a name", expr.span);
  return { name: bare, value: name === value ? bare : value };
}

export function parenthesised({ groups, hasComma, span }: Listing): Expr {
  const items = groups.flat();
  if (!hasComma && groups[0].length === 1) {
    if (groups.length > 1) return { kind: "block", statements: items, span };
    if (items[0].kind !== "splat") return { ...items[0], span };
  }
  if (items.length > 0 && (groups[0].length === 0 || (groups.length === 1 && items.every(isKeyword))))
    return { kind: "record", entries: items.map(entry), asParameters: [groups[0], groups.slice(1).flat()], span };
  return { kind: "tuple", items: groups[0], keywords: groups.slice(1).flat(), span };
}

export function call(callee: Expr, { groups, span }: Listing, dotted: boolean): Expr {
  const args = groups[0].filter((item) => !isKeyword(item));
  const keywords = [...groups[0].filter(isKeyword), ...groups.slice(1).flat()];
  return { kind: "call", callee, args, keywords, dotted, span: joinSpans(callee.span, span) };
}

/** `+(a, b)` is `a + b` to Julia, and so also to the rules of contraction. */
export function infixForm({ callee, args, keywords, dotted, span }: Call): Chain | undefined {
  if (callee.kind !== "name" || keywords.length > 0 || args.some((arg) => arg.kind === "splat")) return undefined;
  if (callee.name === "-" ? args.length !== 2 : !["+", "*"].includes(callee.name) || args.length < 2) return undefined;
  const operator = { name: callee.name, dotted, span: callee.span };
  return { kind: "chain", first: args[0], links: args.slice(1).map((operand) => ({ operator, operand })), span };
}

export function unary(operator: Operator, operand: Expr): Expr {
  const span = joinSpans(operator.span, operand.span);
  if (operand.kind === "tuple" && operator.span.end === operand.span.start) {
    const callee: Name = { kind: "name", name: operator.name, span: operator.span };
    return { kind: "call", callee, args: operand.items, keywords: [], dotted: operator.dotted, span };
  }
  return { kind: "unary", operator, operand, span };
}

export function range(parts: readonly Expr[]): Expr {
  if (parts.length === 1) return parts[0];
  const span = joinSpans(parts[0].span, parts[parts.length - 1].span);
  if (parts.length > 3) refuse("syntax", "a range has two or three parts", span, "write `start:step:stop`");
  const [start, step, stop] = parts.length === 3 ? parts : [parts[0], undefined, parts[1]];
  return { kind: "range", start, step, stop, span };
}

export function pattern(expr: Expr, indexable: boolean = false): Expr {
  if (expr.kind === "tuple") {
    if (expr.keywords?.length) refuse("syntax", "destructuring by name is written `(; a, b) = p`", expr.span);
    expr.items.forEach((item, k) => {
      pattern(item.kind === "splat" && k === expr.items.length - 1 ? item.operand : item, indexable);
    });
  } else if (expr.kind === "typed") {
    outside("a type on a variable", expr.span, "convert the value instead, as in `x = Float(1)`");
  } else if (expr.kind === "record") {
    const odd = expr.entries.find(({ name, value }) => name !== value);
    if (odd) refuse("syntax", "destructuring by name takes only names, as in `(; a, b) = p`", odd.value.span);
  } else if (expr.kind !== "name" && !(indexable && (expr.kind === "index" || expr.kind === "field"))) {
    refuse("syntax", "this cannot be assigned to", expr.span, "a comparison is written `==`");
  }
  return expr;
}

export function constant(start: Span, expr: Expr): Expr {
  if (expr.kind !== "assignment" || !isKeyword(expr)) refuse("syntax", "expected `const name = value`", expr.span);
  return { kind: "const", target: pattern(expr.target), value: expr.value, span: joinSpans(start, expr.span) };
}

/** `x |> f |> g`. */
export function piped(chain: Expr): Expr {
  if (chain.kind !== "chain" || chain.links[0].operator.name !== "|>") return chain;
  return chain.links.reduce<Expr>((value, { operator: { dotted }, operand }) => {
    return {
      kind: "call",
      callee: operand,
      args: [value],
      keywords: [],
      dotted,
      span: joinSpans(value.span, operand.span),
    };
  }, chain.first);
}

/** One variable of a `let`. A bare name takes its value from the scope around. */
export function binding(expr: Expr): Iteration {
  const [target, source] = expr.kind === "assignment" && isKeyword(expr) ? [expr.target, expr.value] : [expr, expr];
  return { pattern: pattern(target), source };
}

export function index(target: Expr, inside: Expr): Expr {
  const span = joinSpans(target.span, inside.span);
  if (inside.kind === "vector") return { kind: "index", target, indices: inside.items, span };
  const help = "separate indices with commas, and write `i - 1` or `i-1`, since `i -1` is two elements";
  if (inside.kind === "matrix") outside("a typed matrix literal", span, help);
  return outside("a typed comprehension", span, "convert each element, as in `[Float(i) for i in 1:n]`");
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", "\n": "" };

export const quoteLength = (quoted: string): number => (quoted.startsWith('"""') ? 3 : 1);

export function unescaped(text: string): string {
  return text.replace(/\\([ntr\n"\\$])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

export function stringValue(quoted: string): string {
  return unescaped(quoted.slice(quoteLength(quoted), -quoteLength(quoted)));
}
