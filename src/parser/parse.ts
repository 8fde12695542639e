import { Lexer, type IToken } from "chevrotain";
import { CompileError, diagnostic, type Diagnostic } from "../diagnostics/diagnostic.js";
import type { Source, Span } from "../diagnostics/source.js";
import { LIMITS } from "../limits.js";
import type { Expr } from "./ast.js";
import { tooDeep } from "./base.js";
import { Grammar } from "./grammar.js";
import { endOf, layOut, type Layout } from "./layout.js";
import { fold, LEXED } from "./tokens.js";

const lexer = new Lexer(LEXED, { positionTracking: "onlyOffset", safeMode: true });
const grammar = new Grammar();

/** Every token but white space and comments. */
export function tokensOf(text: string): IToken[] {
  return lexer.tokenize(fold(text)).tokens;
}

/** The statements of a file, or of a part of one. Throws a CompileError with the first error of each broken line. */
export function parse(source: Source, start: number = 0, end?: number): Expr[] {
  const lexed = tokensOf(source.text.slice(start, end));
  for (const token of lexed) token.startOffset += start;
  const { tokens, problems, fatal } = layOut(lexed, source.text);
  const spanOf = (token: (typeof tokens)[number]): Span => ({ source, start: token.startOffset, end: endOf(token) });
  if (fatal === "nesting") tooDeep(spanOf(tokens[tokens.length - 1]));

  const byLine = new Map<number | undefined, Diagnostic>();
  const errors = (): CompileError => {
    const sorted = [...byLine].sort(([a = 0], [b = 0]) => a - b);
    return new CompileError(...sorted.map(([, error]) => error));
  };
  const report = (error: Diagnostic): void => {
    if (!byLine.has(error.location?.line)) byLine.set(error.location?.line, error);
    // After a stray byte, the rest is unlikely to be text at all.
    if (byLine.size === LIMITS.errors || error.help?.includes("UTF-8")) throw errors();
  };
  for (const { code, message, token, help } of problems.slice(0, 10 * LIMITS.errors)) {
    report(diagnostic(code, message, spanOf(token), help));
  }
  const statements = fatal ? [] : grammar.parse(source, tokens, report);
  if (byLine.size > 0) throw errors();
  return statements;
}

/** For an editor: the statements that do parse in a half-typed file. A block with no `end` closes where its indentation does. */
export function parseLeniently(source: Source): Expr[] {
  const lexed = tokensOf(source.text);
  const layout = (closesByIndent: boolean): Layout =>
    layOut(lexed, source.text, { endsUnfinishedLines: true, closesByIndent });
  const first = layout(false);
  const { tokens, fatal } = first.fatal === "unclosed" ? layout(true) : first;
  return fatal ? [] : grammar.parse(source, tokens, () => {});
}
