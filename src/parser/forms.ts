/** Reads meaning into expressions that the grammar parses alike: `f(x) = …` against `x = …`, parameters, macros. */
import { didYouMean, refuse } from "../diagnostics/diagnostic.js";
import { joinSpans, textOf, type Span } from "../diagnostics/source.js";
import type { Call, Chain, Expr, FunctionExpr, Name, Operator, Parameter, Struct } from "./ast.js";
import { unsupported } from "./foreign.js";

/** What stands between a pair of parentheses: groups split by `;`, each a list split by `,`. */
export interface Listing {
  readonly groups: readonly (readonly Expr[])[];
  readonly hasComma: boolean;
  readonly span: Span;
}

function outside(construct: string, span: Span, help?: string): never {
  const { code, message } = unsupported(construct);
  refuse(code, message, span, help);
}

function isKeyword(expr: Expr): boolean {
  return expr.kind === "assignment" && expr.operator.name === "=" && !expr.operator.dotted;
}

export function parenthesised({ groups, hasComma, span }: Listing): Expr {
  const items = groups.flat();
  if (!hasComma && groups[0].length === 1) {
    if (groups.length > 1) return { kind: "block", statements: items, span };
    if (items[0].kind !== "splat") return { ...items[0], span };
  }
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
    if (expr.keywords?.length) outside("destructuring by name", expr.span);
    expr.items.forEach((item, k) => {
      pattern(item.kind === "splat" && k === expr.items.length - 1 ? item.operand : item, indexable);
    });
  } else if (expr.kind === "typed") {
    outside("a type on a variable", expr.span, "convert the value instead, as in `x = Float(1)`");
  } else if (expr.kind === "field") {
    refuse("syntax", "a struct's fields cannot be assigned", expr.span, "make a new struct");
  } else if (expr.kind !== "name" && !(indexable && expr.kind === "index")) {
    refuse("syntax", "this cannot be assigned to", expr.span, "a comparison is written `==`");
  }
  return expr;
}

function parameter(expr: Expr): Parameter {
  const { span } = expr;
  if (expr.kind === "assignment" && isKeyword(expr)) return { ...parameter(expr.target), fallback: expr.value, span };
  if (expr.kind === "splat") return { ...parameter(expr.operand), rest: true, span };
  const [target, type] = expr.kind === "typed" ? [expr.value, expr.type] : [expr, undefined];
  if (target.kind !== "name" && target.kind !== "tuple") refuse("syntax", "expected a parameter's name", target.span);
  return { pattern: pattern(target), type, rest: false, span };
}

function makeFunction(positional: readonly Expr[], named: readonly Expr[], body: Expr, span: Span): FunctionExpr {
  const parameters = positional.map(parameter);
  const keywords = named.map(parameter);
  const misplaced = parameters.slice(0, -1).find((p) => p.rest);
  if (misplaced) refuse("syntax", "only the last parameter can take `...`", misplaced.span);
  const odd = keywords.find((p) => p.rest || p.pattern.kind !== "name");
  if (odd) outside("a keyword parameter that is not one name", odd.span);
  const late = parameters.find((p, k) => !p.fallback && !p.rest && parameters[k - 1]?.fallback);
  if (late) refuse("syntax", "parameters with defaults must come last", late.span);
  const seen = new Set<string>();
  for (const { pattern: name } of [...parameters, ...keywords]) {
    if (name.kind !== "name" || name.name === "_") continue;
    if (seen.has(name.name)) refuse("syntax", `two parameters are named \`${name.name}\``, name.span);
    seen.add(name.name);
  }
  return { kind: "function", parameters, keywords, body, span };
}

export function definition(name: Name | undefined, { groups }: Listing, body: Expr, span: Span): FunctionExpr {
  if (name && /^[-+*/^÷%&|⊻<>=!~≤≥≠√]/.test(name.name)) outside("defining an operator", name.span, "give it a name");
  return { ...makeFunction(groups[0], groups.slice(1).flat(), body, span), name };
}

export function lambda(head: Expr, body: Expr): FunctionExpr {
  const span = joinSpans(head.span, body.span);
  if (head.kind === "tuple") return makeFunction(head.items, head.keywords ?? [], body, span);
  if (head.kind === "block") return makeFunction(head.statements.slice(0, 1), head.statements.slice(1), body, span);
  return makeFunction([head], [], body, span);
}

export function withDoBlock(target: Expr, head: readonly Expr[], body: Expr, span: Span): Expr {
  if (target.kind !== "call") refuse("syntax", "`do` must follow a call", span);
  return { ...target, args: [makeFunction(head, [], body, span), ...target.args], span: joinSpans(target.span, span) };
}

/** `signature` is the listing of `target`, where that is a call. */
export function assignment(target: Expr, operator: Operator, value: Expr, signature?: Listing): Expr {
  const span = joinSpans(target.span, value.span);
  const plain = operator.name === "=" && !operator.dotted;
  if (plain && target.kind === "call" && !target.dotted && signature) {
    if (target.callee.kind !== "name") outside("defining a method on another object", target.callee.span);
    return definition(target.callee, signature, value, span);
  }
  if (target.kind === "typed" && target.value.kind === "call") returnType(target.type);
  // `x::T = 1` may yet turn out to be a parameter with a default.
  if (!(plain && target.kind === "typed")) pattern(target, true);
  return { kind: "assignment", target, operator, value, span };
}

export function returnType(type: Expr): never {
  outside("a return type", type.span, "convert the result instead, as in `return Float(x)`");
}

export function constant(start: Span, expr: Expr): Expr {
  if (expr.kind !== "assignment" || !isKeyword(expr)) refuse("syntax", "expected `const name = value`", expr.span);
  return { kind: "const", target: pattern(expr.target), value: expr.value, span: joinSpans(start, expr.span) };
}

export function struct(name: Name, members: readonly Expr[], span: Span): Struct {
  const fields = members
    .filter((member) => member.kind !== "string")
    .map((member) => {
      if (member.kind === "typed" && member.value.kind === "name") return { name: member.value, type: member.type };
      return refuse("syntax", "a struct holds only typed fields", member.span, "write each as `name::Float`");
    });
  const twice = fields.find((field, k) => fields.findIndex((other) => other.name.name === field.name.name) < k);
  if (twice) refuse("syntax", `two fields are named \`${twice.name.name}\``, twice.name.span);
  return { kind: "struct", name, fields, span };
}

export function macro(start: Span, args: readonly Expr[], end: Span): Expr {
  const name = textOf(start).slice(1);
  const span = joinSpans(start, end);
  if (name === "assert") {
    const [condition, message] = args;
    if (!condition || args.length > 2 || (message && message.kind !== "string")) {
      refuse("syntax", 'expected `@assert condition "text"`', span);
    }
    if (message && /(?<!\\)\$[\p{L}_(]/u.test(textOf(message.span))) {
      outside("interpolation with `$`", message.span, "write `\\$` for a dollar sign");
    }
    return { kind: "assert", condition, message: message?.value, span };
  }
  if (name !== "kernel" && name !== "fma" && name !== "nofma" && name !== ".") {
    const known = ["@kernel", "@fma", "@nofma", "@assert", "@."];
    outside(`the macro \`@${name}\``, start, didYouMean(`@${name}`, known) ?? `the macros are ${known.join(" ")}`);
  }
  if (args.length !== 1) refuse("syntax", `\`@${name}\` takes one expression`, span);
  return { kind: "macro", name, body: args[0], span };
}

/** `rows` holds what `;` and line ends split, and each row what spaces split. */
export function matrix(rows: readonly (readonly Expr[])[], span: Span): Expr {
  const ragged = rows.find((row) => row.length !== rows[0].length);
  if (ragged) {
    const message = `this row has length ${ragged.length}, and the first has length ${rows[0].length}`;
    const help = "in brackets `a -b` is two elements, and `a - b` is one";
    refuse("syntax", message, joinSpans(ragged[0].span, ragged[ragged.length - 1].span), help);
  }
  return rows[0].length === 1 ? { kind: "vector", items: rows.flat(), span } : { kind: "matrix", rows, span };
}

export function index(target: Expr, inside: Expr): Expr {
  const span = joinSpans(target.span, inside.span);
  if (inside.kind === "vector") return { kind: "index", target, indices: inside.items, span };
  const help = "separate indices with commas, and write `i - 1` or `i-1`, since `i -1` is two elements";
  if (inside.kind === "matrix") outside("a typed matrix literal", span, help);
  return outside("a typed comprehension", span, "convert each element, as in `[Float(i) for i in 1:n]`");
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", "\n": "" };

export function stringValue(quoted: string): string {
  const marks = quoted.startsWith('"""') ? 3 : 1;
  return quoted.slice(marks, -marks).replace(/\\([ntr\n"\\$])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}
