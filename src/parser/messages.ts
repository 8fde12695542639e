/** What to say when the grammar meets a token that it cannot take. */
import { EOF, type IParserErrorMessageProvider, type IToken, type TokenType } from "chevrotain";
import { diagnostic, type Diagnostic } from "../diagnostics/diagnostic.js";
import type { Span } from "../diagnostics/source.js";
import * as T from "./tokens.js";

function oneOf(types: readonly (TokenType | undefined)[]): string {
  if (types.includes(T.Numeral)) return "an expression";
  return [...new Set(types.map((type) => type?.LABEL))].join(" or ");
}

/** Each message is only what was expected; `unexpected` makes the sentence. */
export const MESSAGES: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected }) =>
    oneOf(expected === T.CloseParen || expected === T.CloseBracket ? [T.Comma, expected] : [expected]),
  buildNotAllInputParsedMessage: () => "a definition",
  buildNoViableAltMessage: ({ expectedPathsPerAlt }) => oneOf(expectedPathsPerAlt.flat().map((path) => path[0])),
  buildEarlyExitMessage: ({ expectedIterationPaths }) => oneOf(expectedIterationPaths.map((path) => path[0])),
};

function helpFor(expected: string, { tokenType: type, image }: IToken, previous: IToken): string | undefined {
  const starts = previous.tokenType === T.Newline;
  if (expected === T.Otherwise.LABEL) return "write `condition ? a : b`, with a space on each side of `:`";
  if (starts && [T.Times, T.Plus, T.And, T.Or, T.Compare, T.Power].includes(type)) {
    return "to continue an expression, end the line before with the operator";
  }
  if (type === T.OpenParen && previous.tokenType === T.Identifier) return "a call takes no space before `(`";
  if (type === T.OpenBracket && previous.tokenType === T.Identifier) return "an index takes no space before `[`";
  if (type === T.Equals) return "a comparison is written `==`";
  if (image === "and" || image === "or") return `write \`${image === "and" ? "&&" : "||"}\``;
  if (previous.image === "def") return "a definition starts with `function`";
  if (previous.image === "elif") return "write `elseif`";
  if (type === T.Newline && previous.tokenType === T.Colon) return "a block starts without `:` and closes with `end`";
  return type === T.Identifier || type === T.Numeral ? "is an operator or a comma missing?" : undefined;
}

export function unexpected(expected: string, token: IToken, previous: IToken, span: Span): Diagnostic {
  const described = token.tokenType === T.Newline || token.tokenType === T.Text || token.image === "";
  const found =
    token.tokenType === EOF ? "the end of the file" : described ? token.tokenType.LABEL : `\`${token.image}\``;
  return diagnostic("syntax", `expected ${expected}, found ${found}`, span, helpFor(expected, token, previous));
}
