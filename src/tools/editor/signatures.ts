/** The signatures of functions and constructors with their documentation, and which argument a cursor is in. */
import type { IToken } from "chevrotain";
import { textOf } from "../../diagnostics/source.js";
import { definitionsSeenBy, type Definition } from "../../lower/modules.js";
import type { FunctionExpr, Parameter, Struct } from "../../parser/ast.js";
import { endOf } from "../../parser/layout.js";
import * as T from "../../parser/tokens.js";
import { libraryDefinitions } from "./library.js";
import type { Meaning, Outline } from "./outline.js";
import type { Position } from "./positions.js";

export interface SignatureParameter {
  /** Where it stands in the signature's label. */
  readonly label: readonly [start: number, end: number];
  readonly keyword?: string;
  readonly takesRest: boolean;
}

export interface Signature {
  readonly label: string;
  readonly parameters: readonly SignatureParameter[];
  readonly documentation?: string;
}

/** The prelude's defaults may call its private functions, which mean nothing to a user. */
function parameterText({ span, pattern }: Parameter): string {
  const text = textOf(span).replace(/\s+/g, " ");
  return span.source.builtin && /\b_/.test(text) ? textOf(pattern.span) : text;
}

function signature(name: string, positional: readonly Parameter[], keywords: readonly Parameter[]): Signature {
  let label = `${name}(`;
  const parameters = [...positional, ...keywords].map((parameter, k): SignatureParameter => {
    label += k === positional.length ? "; " : k > 0 ? ", " : "";
    const start = label.length;
    label += parameterText(parameter);
    const keyword = k < positional.length ? undefined : textOf(parameter.pattern.span);
    return { label: [start, label.length], keyword, takesRest: parameter.rest };
  });
  return { label: `${label})`, parameters };
}

function signaturesIn(name: string, expr: FunctionExpr | Struct): Signature[] {
  if (expr.kind === "function") return [signature(name, expr.parameters, expr.keywords)];
  const { fields, takesKeywords } = expr;
  return fields ? [signature(name, fields, []), ...(takesKeywords ? [signature(name, [], fields)] : [])] : [];
}

/** The function that a `const` is another name for, as `diff_x` is for `δˣ`. */
function aliased({ expr, name, module }: Definition): readonly Definition[] {
  if (expr.kind !== "const") return [];
  const { target, value } = expr;
  const own = target.kind === "tuple" && value.kind === "tuple" ? value.items[target.items.indexOf(name)] : value;
  if (own?.kind !== "name") return [];
  const definitions = definitionsSeenBy(module, own.name);
  return (definitions.length > 0 ? definitions : libraryDefinitions(own.name)).filter((it) => it.expr.kind !== "const");
}

/** A definition without documentation has that of the first of its name that has some. */
export function signaturesOf(name: string, { binding, definitions: given }: Meaning): Signature[] {
  if (binding) return binding.methods.flatMap((method) => signaturesIn(name, method));
  const definitions = [...given, ...given.flatMap(aliased)];
  const shared = definitions.find((it) => it.documentation)?.documentation;
  return definitions.flatMap(({ expr, documentation = shared }) =>
    expr.kind === "const"
      ? []
      : signaturesIn(name, expr).map((it) => ({ ...it, documentation: documentation?.trim() })),
  );
}

/** A call whose closing bracket comes after the cursor, or is missing. */
export interface OpenCall {
  readonly callee: IToken;
  /** How many positional arguments come before the cursor's. */
  readonly position: number;
  /** Set after `;` or `name =`. It is the keyword that the cursor is in, as far as that has been typed. */
  readonly keyword?: string;
}

const OPENERS = [T.OpenParen, T.OpenBracket, T.OpenBrace];
const CLOSERS = [T.CloseParen, T.CloseBracket, T.CloseBrace];

/** A bracket that an earlier line left open does not reach past a line that is indented no further. */
function isInReach({ text: { source } }: Outline, opener: IToken, offset: number): boolean {
  const from = source.text.lastIndexOf("\n", opener.startOffset) + 1;
  const [first, ...later] = source.text.slice(from, offset).split("\n");
  const indent = (line: string): number => line.length - line.trimStart().length;
  return later.every((line) => line.trim() === "" || indent(line) > indent(first));
}

export function callAround(outline: Outline, offset: number): OpenCall | undefined {
  const before = outline.tokens.filter((token) => endOf(token) <= offset && token.tokenType !== T.Newline);
  let inside: IToken[] = [];
  for (let [at, depth] = [before.length - 1, 0]; at > 0; at--) {
    const token = before[at];
    depth += Number(CLOSERS.includes(token.tokenType)) - Number(OPENERS.includes(token.tokenType));
    if (depth === 0 && !OPENERS.includes(token.tokenType)) inside.push(token);
    if (depth >= 0) continue;
    if (!isInReach(outline, token, offset)) return undefined;
    const isDotted = before[at - 1].tokenType === T.Dot;
    const callee = before[at - (isDotted ? 2 : 1)];
    const isCall = token.tokenType === T.OpenParen && callee?.tokenType === T.Identifier;
    if (isCall && endOf(callee) + Number(isDotted) === token.startOffset)
      return { callee, ...argumentIn(inside.reverse()) };
    [inside, depth] = [[], 0];
  }
  return undefined;
}

/** `tokens` are those between a call's bracket and the cursor, without any in further brackets. */
function argumentIn(tokens: readonly IToken[]): Omit<OpenCall, "callee"> {
  const separators = tokens.filter(({ tokenType }) => tokenType === T.Comma || tokenType === T.Semicolon);
  const [first, second] = tokens.slice(
    separators.length > 0 ? tokens.indexOf(separators[separators.length - 1]) + 1 : 0,
  );
  const semicolon = separators.findIndex(({ tokenType }) => tokenType === T.Semicolon);
  const isKeyword = semicolon >= 0 || second?.tokenType === T.Equals;
  return {
    position: semicolon < 0 ? separators.length : semicolon,
    keyword: isKeyword ? (first?.image ?? "") : undefined,
  };
}

export function signaturesOfCall(outline: Outline, { callee }: OpenCall): Signature[] {
  const use = outline.useAt(callee.startOffset);
  return use ? signaturesOf(callee.image, outline.meaningOfUse(use)) : [];
}

export interface SignatureHelp {
  /** `active` is the parameter that the cursor is in, or -1. */
  readonly signatures: readonly (Signature & { readonly active: number })[];
  readonly chosen: number;
}

export function signatureHelpAt(outline: Outline, position: Position): SignatureHelp | undefined {
  const call = callAround(outline, outline.text.offsetAt(position));
  if (!call) return undefined;
  const isActive = ({ keyword, takesRest }: SignatureParameter, k: number): boolean =>
    call.keyword === undefined
      ? keyword === undefined && (k === call.position || (takesRest && k < call.position))
      : keyword?.startsWith(call.keyword) === true;
  const signatures = signaturesOfCall(outline, call).map((it) => ({
    ...it,
    active: it.parameters.findIndex(isActive),
  }));
  if (signatures.length === 0) return undefined;
  return {
    signatures,
    chosen: Math.max(
      0,
      signatures.findIndex(({ active }) => active >= 0),
    ),
  };
}
