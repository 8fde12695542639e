import leven from "leven";
import { lineText, positionOf, type Position, type Span } from "./source.js";

/** The kinds of error and warning. docs/cli.md has the index. */
export type Code =
  | "syntax"
  | "unsupported"
  | "name"
  | "type"
  | "shape"
  | "call"
  | "include"
  | "kernel"
  | "limit"
  | "derivative"
  | "failure"
  | "order"
  | "option"
  | "update"
  | "slow"
  | "range";

export interface Location extends Position {
  readonly file: string;
  /** The column after the last marked character on this line. */
  readonly endColumn: number;
  readonly lineText: string;
}

/** An error or warning as plain data. */
export interface Diagnostic {
  readonly severity: "error" | "warning";
  readonly code: Code;
  readonly message: string;
  readonly location?: Location;
  readonly help?: string;
  readonly notes?: readonly string[];
}

export function locate(span: Span): Location {
  const { line, column } = positionOf(span);
  const marked = span.source.text.slice(span.start, span.end).split("\n", 1)[0];
  const endColumn = column + [...marked].length;
  return { file: span.source.path, line, column, endColumn, lineText: lineText(span.source, line) };
}

export function diagnostic(code: Code, message: string, span?: Span, help?: string): Diagnostic {
  return {
    severity: "error",
    code,
    message,
    ...(span && { location: locate(span) }),
    ...(help !== undefined && { help }),
  };
}

/** `file:line:column`. */
export function placeOf(span: Span): string {
  const { line, column } = positionOf(span);
  return `${span.source.path}:${line}:${column}`;
}

/** Carries diagnostics up to the compiler's entry points, which return them as data. */
export class CompileError extends Error {
  readonly diagnostics: readonly Diagnostic[];

  constructor(...diagnostics: Diagnostic[]) {
    super(diagnostics[0].message);
    this.diagnostics = diagnostics;
  }
}

export function refuse(code: Code, message: string, span?: Span, help?: string): never {
  throw new CompileError(diagnostic(code, message, span, help));
}

/** "did you mean …?" for the nearest candidate, if one is near enough to be a slip. Earlier candidates win ties. */
export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.slice(0, 100).normalize("NFKD").toLowerCase();
  const letters = (text: string): string => [...plain(text)].sort().join("");
  const isAscii = (text: string): boolean => /^[ -~]*$/.test(text);
  let best: string | undefined;
  let nearest = Math.floor((name.length + 1) / 3) + 1;
  for (const candidate of candidates) {
    const edits = leven(plain(name), plain(candidate));
    const swapped = edits === 2 && letters(name) === letters(candidate);
    // Between equally near names, one that is typed with the same kind of characters wins.
    const distance = (swapped ? 1 : edits) + (isAscii(name) === isAscii(candidate) ? 0 : 0.5);
    if (distance < nearest && candidate !== name) [best, nearest] = [candidate, distance];
  }
  return best === undefined ? undefined : `did you mean \`${best}\`?`;
}

export function counted(count: number, noun: string, plural: string = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
