/** What the grammar's rules share: spans, chains of operators, the limit on nesting, and recovery from errors. */
import {
  EmbeddedActionsParser,
  EOF,
  isRecognitionException,
  type IToken,
  type ParserMethod,
  type TokenType,
} from "chevrotain";
import { CompileError, refuse, type Diagnostic } from "../diagnostics/diagnostic.js";
import { joinSpans, type Source, type Span } from "../diagnostics/source.js";
import { LIMITS } from "../limits.js";
import type { Expr, Link, Operator } from "./ast.js";
import { endOf } from "./layout.js";
import { unexpected } from "./messages.js";
import * as T from "./tokens.js";

export type Rule<Result> = ParserMethod<[], Result>;

export const SPELLINGS = new Map(Object.entries({ "≤": "<=", "≥": ">=", "≠": "!=", "∈": "in", "": "*" }));

export function tooDeep(span: Span): never {
  refuse("limit", `this is nested more than ${LIMITS.nesting} deep`, span, "name some of the parts");
}

export class BaseParser extends EmbeddedActionsParser {
  protected source!: Source;
  protected report!: (problem: Diagnostic) => void;
  protected depth = 0;

  protected chain(kind: "chain" | "comparison" | "logical", operand: Rule<Expr>, ...operators: TokenType[]): Expr {
    const first = this.SUBRULE(operand);
    const links: Link[] = [];
    this.MANY(() => {
      const token = this.OR(operators.map((type) => ({ ALT: () => this.CONSUME(type) })));
      const right = this.SUBRULE1(operand);
      this.ACTION(() => links.push({ operator: this.operatorOf(token), operand: right }));
    });
    return this.ACTION(() => this.linked(kind, first, links));
  }

  protected linked(kind: "chain" | "comparison" | "logical", first: Expr, links: Link[]): Expr {
    if (links.length === 0) return first;
    return { kind, first, links, span: joinSpans(first.span, links[links.length - 1].operand.span) };
  }

  /** Counts recursion that no bracket or block shows, as in `- - - x` or `a ^ b ^ c`. */
  protected nested(parse: () => Expr): Expr {
    if (++this.depth > LIMITS.nesting) tooDeep(this.spanOf(this.LA(0)));
    const result = parse();
    this.depth--;
    return result;
  }

  /** Reports an error in the statement that began at `start`, and moves to that statement's end. */
  protected recover(error: unknown, start: IToken): void {
    if (error instanceof CompileError && error.diagnostics[0].code !== "limit") this.report(error.diagnostics[0]);
    else if (error instanceof Error && isRecognitionException(error)) this.reportUnexpected(this.LA(1), error.message);
    else throw error;
    const depth = Number(start.payload);
    for (let token = this.LA(1); token.tokenType !== EOF; token = this.SKIP_TOKEN() && this.LA(1)) {
      if (token.payload < depth || (token.payload === depth && token.tokenType === T.Newline)) return;
    }
  }

  protected reportUnexpected(token: IToken, expected: string): void {
    if (token.tokenType === T.Invalid) return;
    const end = this.source.text.trimEnd().length;
    const span = token.tokenType === EOF ? { source: this.source, start: end, end } : this.spanOf(token);
    this.report(unexpected(expected, token, this.LA(0), span));
  }

  protected operatorOf(token: IToken): Operator {
    const name = token.image.replace(/^\./, "");
    return { name: SPELLINGS.get(name) ?? name, dotted: name !== token.image, span: this.spanOf(token) };
  }

  protected spanOf(token: IToken): Span {
    return { source: this.source, start: token.startOffset, end: endOf(token) };
  }

  protected since(start: IToken): Span {
    return { source: this.source, start: start.startOffset, end: endOf(this.LA(0)) };
  }
}
