/** Makes functions and structs of what the grammar has read as expressions, and tells `f(x) = …` from `x = …`. */
import { refuse } from "../diagnostics/diagnostic.js";
import { joinSpans, type Span } from "../diagnostics/source.js";
import type { Expr, FunctionExpr, Name, Operator, Parameter, Struct, TypeParameter } from "./ast.js";
import { isKeyword, outside, pattern, type Listing } from "./forms.js";

/** The name of a definition that extends the prelude's function, as `Base.:+` does, starts with this. */
export const EXTENDS = "Base.";

export function parameter(expr: Expr): Parameter {
  const { span } = expr;
  if (expr.kind === "assignment" && isKeyword(expr)) return { ...parameter(expr.target), fallback: expr.value, span };
  if (expr.kind === "splat") return { ...parameter(expr.operand), rest: true, span };
  const [target, type] = expr.kind === "typed" ? [expr.value, expr.type] : [expr, undefined];
  if (target.kind !== "name" && target.kind !== "tuple" && target.kind !== "record")
    refuse("syntax", "expected a parameter's name", target.span);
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

/** The two sides of `a <: b`, or else `expr` alone. */
function splitBound(expr: Expr): [Expr, Expr?] {
  const isBounded = expr.kind === "comparison" && expr.links.length === 1 && expr.links[0].operator.name === "<:";
  return isBounded ? [expr.first, expr.links[0].operand] : [expr];
}

function typeParameter(expr: Expr): TypeParameter {
  const [name, bound] = splitBound(expr);
  return name.kind === "name" ? { name, bound } : refuse("syntax", "expected `T` or `T <: Real`", expr.span);
}

/** What stands before a function's body. */
export interface Head {
  readonly callee?: Expr;
  readonly listing: Listing;
  readonly returns?: Expr;
  readonly where: readonly Expr[];
}

function definedName(callee: Expr): Name {
  if (callee.kind === "field" && callee.target.kind === "name" && callee.target.name === "Base")
    return { kind: "name", name: EXTENDS + callee.field.name, span: callee.span };
  if (callee.kind !== "name") outside("defining a method on another object", callee.span);
  if (/^[-+*/\\^÷%&|⊻<>=!~≤≥≠√]/.test(callee.name)) {
    const help = `write \`Base.:(${callee.name})(a::T, b::T) = …\`, for a struct T of your own`;
    refuse("syntax", "an operator is defined through `Base`", callee.span, help);
  }
  return callee;
}

export function definition(
  { callee, listing: { groups }, returns, where }: Head,
  body: Expr,
  span: Span,
): FunctionExpr {
  const made = makeFunction(groups[0], groups.slice(1).flat(), body, span);
  return { ...made, name: callee && definedName(callee), returns, typeParameters: where.map(typeParameter) };
}

export function lambda(head: Expr, body: Expr): FunctionExpr {
  const span = joinSpans(head.span, body.span);
  if (head.kind === "record") return makeFunction(...head.asParameters, body, span);
  if (head.kind === "tuple") return makeFunction(head.items, head.keywords ?? [], body, span);
  if (head.kind === "block") return makeFunction(head.statements.slice(0, 1), head.statements.slice(1), body, span);
  return makeFunction([head], [], body, span);
}

export function withDoBlock(target: Expr, head: readonly Expr[], body: Expr, span: Span): Expr {
  if (target.kind !== "call") refuse("syntax", "`do` must follow a call", span);
  return { ...target, args: [makeFunction(head, [], body, span), ...target.args], span: joinSpans(target.span, span) };
}

/** `listings` has the parentheses of each call, and `where` what follows that word. */
export function assignment(
  target: Expr,
  operator: Operator,
  value: Expr,
  where: readonly Expr[],
  listings: WeakMap<Expr, Listing>,
): Expr {
  const span = joinSpans(target.span, value.span);
  const plain = operator.name === "=" && !operator.dotted;
  const [call, returns] = target.kind === "typed" ? [target.value, target.type] : [target];
  const listing = listings.get(call);
  if (plain && call.kind === "call" && !call.dotted && listing)
    return definition({ callee: call.callee, listing, returns, where }, value, span);
  if (where.length > 0) misplacedWhere(where[0]);
  // `x::T = 1` may yet turn out to be a parameter with a default.
  if (!(plain && target.kind === "typed")) pattern(target, true);
  return { kind: "assignment", target, operator, value, span };
}

export function misplacedWhere({ span }: Expr): never {
  refuse("syntax", "`where` belongs after a function's parameters", span, "write `f(x::T) where {T} = …`");
}

export function fields(members: readonly Expr[]): Parameter[] {
  const all = members.map((member) => {
    const declared = member.kind === "assignment" ? member.target : member;
    if ((declared.kind === "typed" ? declared.value : declared).kind === "name") return parameter(member);
    const help = member.kind === "function" ? "define a constructor after the struct" : "write each as `name::Float`";
    return refuse("syntax", "a struct holds only fields", member.span, help);
  });
  const names = all.map((field) => field.pattern as Name);
  const twice = names.find(({ name }, k) => names.findIndex((other) => other.name === name) < k);
  if (twice) refuse("syntax", `two fields are named \`${twice.name}\``, twice.span);
  return all;
}

/** `head` is as in `Name{T} <: Supertype`. */
export function struct(head: Expr, members: readonly Expr[], isAbstract: boolean, span: Span): Struct {
  const [own, supertype] = splitBound(head);
  const [name, parameters] = own.kind === "curly" ? [own.target, own.parameters] : [own, []];
  if (name.kind !== "name") refuse("syntax", "expected the type's name", name.span);
  if (isAbstract && members.length > 0) refuse("syntax", "an abstract type has no fields", members[0].span);
  const declared = isAbstract ? undefined : fields(members.filter(({ kind }) => kind !== "string"));
  return { kind: "struct", name, typeParameters: parameters.map(typeParameter), supertype, fields: declared, span };
}
