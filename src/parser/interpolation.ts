/** Splits a string at each `$x` and `$(…)`. Only messages are split, so a dollar sign in documentation stays text. */
import { refuse } from "../diagnostics/diagnostic.js";
import { textOf, type Span } from "../diagnostics/source.js";
import type { Expr } from "./ast.js";
import { quoteLength, unescaped } from "./forms.js";
import { parse } from "./parse.js";
import { NAME } from "./tokens.js";

const DOLLAR_OR_ESCAPE = new RegExp(String.raw`\\[^]|\$(?:${NAME}|\()`, "gu");

/** The position after the bracket that closes the one at `open`. */
function afterBracket(text: string, open: number): number | undefined {
  for (let [at, depth] = [open, 0]; at < text.length; at++) {
    depth += Number(text[at] === "(") - Number(text[at] === ")");
    if (depth === 0) return at + 1;
  }
  return undefined;
}

export function stringParts(span: Span): (string | Expr)[] {
  const marks = quoteLength(textOf(span));
  const text = textOf(span).slice(marks, -marks);
  const first = span.start + marks;
  const parts: (string | Expr)[] = [];
  let done = 0;
  for (const { 0: found, index } of text.matchAll(DOLLAR_OR_ESCAPE)) {
    if (index < done || found.startsWith("\\")) continue;
    const end = found === "$(" ? afterBracket(text, index + 1) : index + found.length;
    if (end === undefined) refuse("syntax", "this `$(` is never closed", span, "write `\\$` for a dollar sign");
    parts.push(unescaped(text.slice(done, index)), ...parse(span.source, first + index + 1, first + end));
    done = end;
  }
  return [...parts, unescaped(text.slice(done))];
}
