/** The prelude and the compiler's own functions, as definitions that an editor can show and go to. */
import builtinsText from "../../../prelude/builtins.stc?raw";
import { lineOf, type Span } from "../../diagnostics/source.js";
import { builtinModule, PRELUDE_FILES, preludeModule, type Definition, type Module } from "../../lower/modules.js";
import type { Position, Range } from "./positions.js";

let builtins: Module | undefined;

const builtinsModule = (): Module => (builtins ??= builtinModule([builtinsText]));

export function libraryDefinitions(name: string): readonly Definition[] {
  return preludeModule().definitions.get(name) ?? builtinsModule().definitions.get(name) ?? [];
}

/** The file in prelude/ that a span of the library lies in, and where. */
export function placeInLibrary(span: Span): { file: string; range: Range } {
  const files = span.source === builtinsModule().source ? { "builtins.stc": builtinsText } : PRELUDE_FILES;
  const joinedLine = lineOf(span) - 1;
  let line = joinedLine;
  const [file] = Object.entries(files).find(([, text]) => {
    const lines = text.split("\n").length;
    if (line < lines) return true;
    line -= lines;
    return false;
  }) as [string, string];
  const at = (offset: number): Position => ({ line, character: offset - span.source.lineStarts[joinedLine] });
  return { file, range: { start: at(span.start), end: at(span.end) } };
}
