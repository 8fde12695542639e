/** What to show of the name or expression under the pointer, and the types to show beside assignments. */
import { excerpt, textOf, type Span } from "../../diagnostics/source.js";
import type { Use } from "../../lower/names/resolve.js";
import { namesIn, type Expr } from "../../parser/ast.js";
import { touches, type Outline } from "./outline.js";
import type { Extent, Position, Range } from "./positions.js";
import { signaturesOf } from "./signatures.js";
import type { Typed } from "./types.js";

export interface Hover {
  readonly range: Range;
  /** Lines in the language, such as `Vx::Float32[nx + 1, ny]`. */
  readonly code: readonly string[];
  /** Prose, in Markdown. It may be the user's own documentation. */
  readonly notes: readonly string[];
}

export interface Hint {
  readonly position: Position;
  readonly label: string;
}

const MOST_TYPES = 8;
const LONGEST_HINT = 60;

/** The types of one file, by their place. */
export class TypeTable {
  private readonly byPlace = new Map<string, Typed>();

  /** Each list is from one program that has the file in it. */
  constructor(...lists: readonly (readonly Typed[])[]) {
    for (const typed of lists.flat()) {
      const known = this.at(typed);
      const merged = known && { ...known, types: [...new Set([...known.types, ...typed.types])] };
      this.byPlace.set(`${typed.start} ${typed.end}`, merged ?? typed);
    }
  }

  at({ start, end }: Extent): Typed | undefined {
    return this.byPlace.get(`${start} ${end}`);
  }

  /** Where the name itself was not evaluated, as in a broken line, that of its nearest earlier use will do. */
  ofUse(outline: Outline, use: Use): Typed | undefined {
    const { name } = use.name;
    const binding = use.region.find(name);
    const others = outline.names.uses.filter((it) => it.name.name === name && it.region.find(name) === binding);
    const distance = ({ name: { span } }: Use): number =>
      span.start <= use.name.span.start ? use.name.span.start - span.start : span.start;
    return [use, ...others.sort((a, b) => distance(a) - distance(b))].map((it) => this.at(it.name.span)).find(Boolean);
  }
}

function typeLines(subject: string, { types, constant, isUntyped }: Typed): string[] {
  const value = constant === undefined || constant === subject ? "" : ` = ${constant}`;
  if (isUntyped && constant !== undefined) return [subject + value];
  const lines = types.slice(0, MOST_TYPES).map((type) => `${subject}::${type}${value}`);
  return types.length > MOST_TYPES ? [...lines, "…"] : lines;
}

function notesOn(typed: Typed | undefined): string[] {
  if (typed?.isUntyped) return ["An untyped number, which takes the type of what it meets."];
  return typed && typed.types.length > 1 ? ["It has each of these types in some call."] : [];
}

function hoverOnName(outline: Outline, types: TypeTable, use: Use): Omit<Hover, "range"> {
  const { name, span } = use.name;
  const meaning = outline.meaningOfUse(use);
  const signatures = signaturesOf(name, meaning);
  if (signatures.length > 0) {
    const call = outline.names.expressions.find((it) => it.kind === "call" && it.callee.span.end === span.end);
    const result = call && types.at(call.span);
    return {
      code: [
        ...signatures.map(({ label }) => label),
        ...(result ? ["", ...typeLines(excerpt(call.span), result)] : []),
      ],
      notes: [...new Set(signatures.flatMap(({ documentation }) => documentation ?? []))],
    };
  }
  const typed = types.ofUse(outline, use);
  const { annotation, role } = meaning.binding ?? {};
  const [definition] = meaning.definitions;
  const declared = annotation ? `${name}::${textOf(annotation.span)}` : definition && excerpt(definition.expr.span);
  const isSize = role === "size" && !typed;
  return {
    code: typed ? typeLines(name, typed) : isSize ? [`${name}::Int32`] : declared ? [declared] : [],
    notes: [...notesOn(typed), ...(definition?.documentation ? [definition.documentation.trim()] : [])],
  };
}

/** A statement has a value too, but nobody points at one to see it. */
const STATEMENTS: readonly Expr["kind"][] = [
  "block",
  "assignment",
  "function",
  "for",
  "while",
  "if",
  "let",
  "macro",
  "return",
];

/** The innermost expression at a cursor, if it has a type of its own. A part of a dotted expression has none. */
function typedAround(outline: Outline, types: TypeTable, offset: number): [Span, Typed] | undefined {
  const around = outline.names.expressions.filter(({ span }) => touches(span, offset) && offset < span.end);
  for (const { kind, span } of around.sort((a, b) => a.span.end - a.span.start - (b.span.end - b.span.start))) {
    if (STATEMENTS.includes(kind)) return undefined;
    const typed = types.at(span);
    if (typed) return [span, typed];
  }
  return undefined;
}

export function hoverAt(outline: Outline, types: TypeTable, position: Position): Hover | undefined {
  const offset = outline.text.offsetAt(position);
  const use = outline.useAt(offset);
  const isOnName = use && offset < use.name.span.end;
  const around = isOnName ? undefined : typedAround(outline, types, offset);
  if (around) {
    const [span, typed] = around;
    return { range: outline.text.rangeOf(span), code: typeLines(excerpt(span), typed), notes: notesOn(typed) };
  }
  const shown = use && hoverOnName(outline, types, use);
  return use && shown?.code.length ? { range: outline.text.rangeOf(use.name.span), ...shown } : undefined;
}

/** A hint follows each assigned variable and each parameter without a type, unless the variable's last hint said the same. */
export function hintsIn(outline: Outline, types: TypeTable): Hint[] {
  const declared = new Set(
    outline.names.expressions.flatMap((expr) => {
      if (expr.kind === "assignment") return expr.operator.dotted ? [] : namesIn(expr.target);
      if (expr.kind === "const") return namesIn(expr.target);
      if (expr.kind === "let") return expr.bindings.flatMap(({ pattern }) => namesIn(pattern));
      const parameters = expr.kind === "function" && expr.name ? [...expr.parameters, ...expr.keywords] : [];
      return parameters.flatMap(({ pattern, type }) => (type && pattern.kind === "name" ? [] : namesIn(pattern)));
    }),
  );
  const shown = new Map<unknown, string>();
  const uses = outline.names.uses.filter(({ name }) => declared.has(name));
  return uses
    .sort((a, b) => a.name.span.start - b.name.span.start)
    .flatMap(({ name: { name, span }, region }) => {
      const typed = types.at(span);
      if (!typed || typed.isUntyped) return [];
      const all = [...typed.types.join(" or ")];
      const label = `::${all.length > LONGEST_HINT ? `${all.slice(0, LONGEST_HINT - 1).join("")}…` : all.join("")}`;
      const variable = region.find(name) ?? name;
      if (shown.get(variable) === label) return [];
      shown.set(variable, label);
      return { position: outline.text.positionAt(span.end), label };
    });
}
