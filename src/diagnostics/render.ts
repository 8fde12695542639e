import stringWidth from "string-width";
import type { Diagnostic, Location } from "./diagnostic.js";

/** Characters shown on each side of the place, so that a very long line does not flood the terminal. */
const CONTEXT = 100;

/** Keeps text from steering the terminal: control and direction characters are shown as U+FFFD. */
export function printable(text: string): string {
  return text.replaceAll("\t", "    ").replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, "\uFFFD");
}

function frame({ line, column, endColumn, lineText }: Location, gutter: string): string[] {
  const characters = [...lineText];
  const from = Math.max(0, column - 1 - CONTEXT);
  const to = column - 1 + CONTEXT;
  const part = (start: number, end: number): string => printable(characters.slice(start, end).join(""));
  const before = (from > 0 ? "…" : "") + part(from, column - 1);
  const after = part(column - 1, to) + (to < characters.length ? "…" : "");
  const carets = "^".repeat(Math.max(1, stringWidth(part(column - 1, Math.min(endColumn - 1, to)))));
  return [
    `${gutter} |`,
    `${line} | ${before}${after}`.trimEnd(),
    `${gutter} | ${" ".repeat(stringWidth(before))}${carets}`,
  ];
}

/** A diagnostic, or a finding with a kind of its own for a code. */
export type Message = Omit<Diagnostic, "code"> & { readonly code: string };

/** The text of an error, laid out as rustc lays out its own. */
export function renderDiagnostic({ severity, code, message, location, help, notes = [] }: Message): string {
  const gutter = " ".repeat(String(location?.line ?? 0).length);
  const lines = [`${severity}[${code}]: ${printable(message)}`];
  if (location) {
    lines.push(`${gutter}--> ${printable(location.file)}:${location.line}:${location.column}`);
    lines.push(...frame(location, gutter));
  }
  for (const note of notes) lines.push(`${gutter} = note: ${printable(note)}`);
  if (help) lines.push(`${gutter} = help: ${printable(help)}`);
  return lines.join("\n");
}
