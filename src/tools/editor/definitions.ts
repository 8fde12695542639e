/** Where the name, field, keyword or included file at a cursor is defined. */
import type { Span } from "../../diagnostics/source.js";
import type { Expr, Parameter } from "../../parser/ast.js";
import * as T from "../../parser/tokens.js";
import { placeInLibrary } from "./library.js";
import { touches, type Outline } from "./outline.js";
import type { Position, Range } from "./positions.js";
import { callAround } from "./signatures.js";

export interface Target {
  /** For the library, the name of a file in prelude/. */
  readonly path: string;
  readonly isInLibrary: boolean;
  readonly range: Range;
}

function parametersOf(expr: Expr): readonly Parameter[] {
  return expr.kind === "function" ? expr.keywords : expr.kind === "struct" ? (expr.fields ?? []) : [];
}

function spansAt(outline: Outline, offset: number): Span[] {
  const { module, tokens } = outline;
  const included = module.includes[module.includedAt.findIndex((span) => touches(span, offset))];
  if (included) return [{ source: included.source, start: 0, end: 0 }];
  const use = outline.useAt(offset);
  if (use) {
    const { binding, definitions } = outline.meaningOfUse(use);
    if (!binding) return definitions.map(({ name }) => name.span);
    return binding.methods.length > 0
      ? binding.methods.map(({ name, span }) => name?.span ?? span)
      : [binding.name.span];
  }

  // A field may be that of any struct that has one of its name.
  const at = outline.wordAt(offset);
  if (at < 0) return [];
  const call = callAround(outline, tokens[at].startOffset);
  const callee = call && outline.useAt(call.callee.startOffset);
  const owners =
    tokens[at - 1]?.tokenType === T.Dot ? outline.structs() : callee ? outline.meaningOfUse(callee).definitions : [];
  return owners
    .flatMap(({ expr }) => parametersOf(expr))
    .flatMap(({ pattern }) => (pattern.kind === "name" && pattern.name === tokens[at].image ? pattern.span : []));
}

export function definitionsAt(outline: Outline, position: Position): Target[] {
  return spansAt(outline, outline.text.offsetAt(position)).map((span) => {
    if (!span.source.builtin)
      return { path: span.source.path, isInLibrary: false, range: outline.textOf(span).rangeOf(span) };
    const { file, range } = placeInLibrary(span);
    return { path: file, isInLibrary: true, range };
  });
}
