export interface Source {
  /** The path as the user would type it, for messages. */
  readonly path: string;
  /** The path from the compiled file's folder, for generated code, which must not depend on where it was made. */
  readonly name: string;
  readonly text: string;
  /** Part of the prelude: errors are reported at the user's call instead. */
  readonly builtin: boolean;
  readonly lineStarts: readonly number[];
}

/** A range of UTF-16 offsets into `source.text`. */
export interface Span {
  readonly source: Source;
  readonly start: number;
  readonly end: number;
  /** Set where it stands for the derivative of that text. */
  readonly derived?: boolean;
  /** Its trip, from 1, of each loop around it that a derivative has written out. The outermost is first. */
  readonly trips?: readonly { readonly span?: Span; readonly step: number }[];
}

export function derivativeOf(span: Span | undefined): Span | undefined {
  return span && { ...span, derived: true };
}

/** Lines and columns count from 1, and columns count code points. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Evens out how editors save text (a byte-order mark, line ends, decomposed accents), so nothing later sees it. */
export function makeSource(path: string, name: string, saved: string, builtin: boolean = false): Source {
  const text = saved
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .normalize("NFC");
  const lineStarts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lineStarts.push(at + 1);
  return { path, name, text, builtin, lineStarts };
}

export function lineOf({ source, start }: Span): number {
  let low = 0;
  let high = source.lineStarts.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (source.lineStarts[middle] <= start) low = middle;
    else high = middle;
  }
  return low + 1;
}

export function positionOf(span: Span): Position {
  const line = lineOf(span);
  return { line, column: [...span.source.text.slice(span.source.lineStarts[line - 1], span.start)].length + 1 };
}

export function lineText(source: Source, line: number): string {
  return source.text.slice(source.lineStarts[line - 1], (source.lineStarts[line] ?? source.text.length + 1) - 1);
}

export function isSameText(a: Span, b: Span): boolean {
  return a.source === b.source && a.start === b.start && a.end === b.end;
}

export function joinSpans(first: Span, last: Span): Span {
  return { source: first.source, start: first.start, end: last.end };
}

export function textOf({ source, start, end }: Span): string {
  return source.text.slice(start, end);
}

/** The text of a span on one short line, to quote in a message. */
export function excerpt(span: Span): string {
  const characters = [...textOf(span).slice(0, 200).replace(/\s+/g, " ")];
  return characters.length > 48 ? `${characters.slice(0, 47).join("")}…` : characters.join("");
}
