/** What can be typed at a cursor: a backslash name, a macro, a field, or any name in scope. The editor filters the list. */
import { BUILTINS } from "../../lower/builtins/index.js";
import { publicNames, topLevelNames } from "../../lower/names/unknown.js";
import { endOf } from "../../parser/layout.js";
import { MACROS } from "../../parser/macros.js";
import * as T from "../../parser/tokens.js";
import type { TypeTable } from "./hover.js";
import type { Outline } from "./outline.js";
import type { Position, Range } from "./positions.js";
import { callAround, signaturesOf, signaturesOfCall } from "./signatures.js";
import { SYMBOLS } from "./symbols.js";

export interface Completion {
  readonly label: string;
  readonly kind: "symbol" | "keyword" | "field" | "variable" | "constant" | "function" | "type";
  /** What it types, if that is not the label. */
  readonly text?: string;
  readonly detail?: string;
  readonly documentation?: string;
}

export interface Completions {
  /** What has been typed so far, which a completion replaces. */
  readonly range: Range;
  /** The likeliest come first. */
  readonly items: readonly Completion[];
}

const TYPED_NAME = new RegExp(`@?(?:${T.NAME})?$`, "u");

/** How far back on its line the start of a word is looked for. */
const LONGEST_WORD = 100;

/** The fields that lowering saw in the record before the dot, or failing that those of every struct. */
function fieldsBefore(outline: Outline, types: TypeTable, dot: number): Completion[] {
  const use = outline.useAt(dot);
  const typed = use?.name.span.end === dot ? types.ofUse(outline, use) : undefined;
  if (typed) return (typed.fields ?? []).map(([label, detail]) => ({ label, detail, kind: "field" }));
  return outline
    .structs()
    .flatMap(({ expr, name }) =>
      (expr.kind === "struct" ? (expr.fields ?? []) : []).flatMap(({ pattern }): Completion[] =>
        pattern.kind === "name" ? [{ label: pattern.name, kind: "field", detail: `of ${name.name}` }] : [],
      ),
    );
}

function namesAt(outline: Outline, offset: number): Completion[] {
  const region = outline.regionAt(offset);
  const call = callAround(outline, offset);
  const keywords = (call ? signaturesOfCall(outline, call) : []).flatMap(({ parameters }) =>
    parameters.flatMap(({ keyword }) => keyword ?? []),
  );
  const names = new Set([...region.names(), ...topLevelNames(outline.module), ...publicNames(BUILTINS)]);
  const described = (label: string): Completion => {
    const meaning = outline.meaningOf(label, region);
    const [signature] = signaturesOf(label, meaning);
    const isType =
      meaning.definitions[0]?.expr.kind === "struct" || label === "Float" || BUILTINS.get(label)?.kind === "type";
    const kind = meaning.binding && !signature ? "variable" : isType ? "type" : signature ? "function" : "constant";
    return { label, kind, detail: signature?.label, documentation: signature?.documentation };
  };
  return [
    ...[...new Set(keywords)].map((name): Completion => ({ label: `${name} =`, kind: "field", text: `${name} = ` })),
    ...[...names].map(described),
    ...[...T.KEYWORDS.keys()].map((label): Completion => ({ label, kind: "keyword" })),
  ];
}

/** Whether the word at `start` is in a comment, a number, or a string outside its `$`. */
function isInProse({ tokens, module: { source } }: Outline, start: number): boolean {
  const before = tokens.findLast((token) => token.startOffset < start);
  const isText =
    before &&
    [T.Text, T.OpenText, T.OpenComment].includes(before.tokenType) &&
    start < endOf(before) + Number(before.tokenType !== T.Text);
  if (isText) return !/\$\(?$/.test(source.text.slice(start - 2, start));
  const gap = source.text.slice(before ? endOf(before) : 0, start);
  return gap.includes("#") || (before?.tokenType === T.Numeral && gap === "" && before.image.endsWith("."));
}

/** `typesOf` is called only after a dot, so that other completions need not wait for lowering. */
export async function completionsAt(
  outline: Outline,
  position: Position,
  typesOf: () => Promise<TypeTable>,
): Promise<Completions> {
  const end = outline.text.offsetAt(position);
  const { text } = outline.module.source;
  const before = text.slice(Math.max(0, end - LONGEST_WORD), end);
  const from = (typed: string, items: readonly Completion[]): Completions => ({
    range: outline.text.rangeOf({ start: end - typed.length, end }),
    items,
  });
  const [escape] = /\\(?:[\^_][-+=()]|[\^_]?[A-Za-z0-9]*)$/.exec(before) ?? [];
  if (escape !== undefined)
    return from(
      escape,
      [...SYMBOLS].map(([name, symbol]) => ({ label: `\\${name}`, kind: "symbol", text: symbol, detail: symbol })),
    );
  const [word] = TYPED_NAME.exec(before) as RegExpExecArray;
  const start = end - word.length;
  if (isInProse(outline, start)) return from(word, []);
  if (word.startsWith("@"))
    return from(
      word,
      MACROS.map((name) => ({ label: `@${name}`, kind: "keyword" })),
    );
  if (text[start - 1] !== ".") return from(word, namesAt(outline, start));
  // A dot after a space begins an operator.
  return from(word, /[\s.@]/.test(text[start - 2] ?? " ") ? [] : fieldsBefore(outline, await typesOf(), start - 1));
}
