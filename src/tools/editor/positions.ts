/**
 * Converts between the compiler's offsets and an editor's positions. The compiler reads a file without its byte-order mark,
 * with LF for each line end and with accents composed, so its offsets are not those of the text as it is saved.
 */
import type { Location } from "../../diagnostics/diagnostic.js";
import { lineOf, lineText, makeSource, type Source } from "../../diagnostics/source.js";

/** Both count from 0, and `character` counts UTF-16 units, as in the Language Server Protocol. */
export interface Position {
  readonly line: number;
  readonly character: number;
}

export interface Range {
  readonly start: Position;
  readonly end: Position;
}

/** Offsets into the compiler's text. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** A column in the saved line, and the same place in the compiler's. */
type Boundary = readonly [saved: number, read: number];

const segmenter = new Intl.Segmenter();

export class SavedText {
  readonly source: Source;
  private readonly lines: readonly string[];
  private readonly boundaries = new Map<number, readonly Boundary[] | undefined>();

  constructor(saved: string) {
    this.source = makeSource("", "", saved);
    this.lines = saved.split(/\r\n?|\n/);
  }

  positionAt(offset: number): Position {
    const line = lineOf({ source: this.source, start: offset, end: offset }) - 1;
    const column = offset - this.source.lineStarts[line];
    return { line, character: this.boundariesIn(line)?.findLast(([, read]) => read <= column)?.[0] ?? column };
  }

  /** A position past the end of its line stands for that end. */
  offsetAt({ line, character }: Position): number {
    if (line >= this.lines.length) return this.source.text.length;
    const column = Math.min(character, this.lines[line].length);
    return (
      this.source.lineStarts[line] + (this.boundariesIn(line)?.findLast(([saved]) => saved <= column)?.[1] ?? column)
    );
  }

  rangeOf({ start, end }: Extent): Range {
    return { start: this.positionAt(start), end: this.positionAt(end) };
  }

  /** A diagnostic's columns count code points. */
  rangeAt({ line, column, endColumn, lineText: text }: Location): Range {
    const offset = (at: number): number =>
      this.source.lineStarts[line - 1] + [...text].slice(0, at - 1).join("").length;
    return this.rangeOf({ start: offset(column), end: offset(endColumn) });
  }

  /** The start of each letter with its accents, and the line's end. Undefined if the compiler reads the line as it is saved. */
  private boundariesIn(line: number): readonly Boundary[] | undefined {
    const saved = this.lines[line];
    if (!this.boundaries.has(line) && saved !== lineText(this.source, line + 1)) {
      const found: Boundary[] = [[0, 0]];
      for (const { segment, index } of segmenter.segment(saved)) {
        const isMark = line === 0 && index === 0 && segment === "\uFEFF";
        found.push([
          index + segment.length,
          found[found.length - 1][1] + (isMark ? 0 : segment.normalize("NFC").length),
        ]);
      }
      this.boundaries.set(line, found);
    }
    return this.boundaries.get(line);
  }
}
