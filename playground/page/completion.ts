/** Backslash names, and on request the names that are built in. */
import { acceptCompletion, autocompletion, selectedCompletionIndex, startCompletion } from "@codemirror/autocomplete";
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import stencilsText from "../../prelude/stencils.stc?raw";
import { SYMBOLS } from "../../src/tools/editor/symbols.js";
import type { KnownName } from "../protocol.js";

export type NameSource = () => Promise<readonly KnownName[]>;

type Entry = readonly [name: string, symbol: string];

const BACKSLASH_NAME = /\\(?:[\^_][-+=()]|[\w^]*)$/;

/** The prelude gives the stencil operators ASCII names in lines such as `const av_x, av_y = avˣ, avʸ`. */
const OPERATORS = [...stencilsText.matchAll(/^const ([\w, ]+) = ([\p{L}, ]+)$/gmu)].flatMap(([, plain, marked]) =>
  plain.split(", ").map((name, k): Entry => [name, marked.split(", ")[k]]),
);

const ENTRIES: readonly Entry[] = [...SYMBOLS, ...OPERATORS];

/** Those that start with what was typed after the backslash. One that is just that comes first. */
function entriesFor(typed: string): Entry[] {
  const start = typed.slice(1);
  const entries = ENTRIES.filter(([name]) => name.startsWith(start));
  return entries.sort(([a], [b]) => Number(b === start) - Number(a === start));
}

/** The backslash name that a text ends in, and the symbol that heads its list, if any does. */
export function symbolEnding(text: string): { readonly typed: string; readonly symbol?: string } | undefined {
  const [typed] = BACKSLASH_NAME.exec(text) ?? [];
  if (!typed) return undefined;
  return { typed, symbol: typed.length > 1 ? entriesFor(typed).at(0)?.[1] : undefined };
}

function listSymbols(context: CompletionContext): CompletionResult | null {
  const typed = context.matchBefore(BACKSLASH_NAME);
  if (!typed) return null;
  const options = entriesFor(typed.text).map(([name, symbol]): Completion => {
    return { label: `\\${name}`, detail: /\p{M}/u.test(symbol) ? `◌${symbol}` : symbol, apply: symbol };
  });
  return { from: typed.from, options, filter: false };
}

/** Most names in a kernel are its own short ones, so a list that came unasked would only get in the way. */
async function listNames(context: CompletionContext, names: NameSource): Promise<CompletionResult | null> {
  const typed = context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*/u);
  if (!typed || !context.explicit || context.matchBefore(BACKSLASH_NAME)) return null;
  const options = (await names()).map(({ name, documentation }) => ({ label: name, info: documentation }));
  return { from: typed.from, options };
}

export function completion(names: NameSource): Extension {
  const override = [listSymbols, (context: CompletionContext) => listNames(context, names)];
  return autocompletion({ override, icons: false, interactionDelay: 0 });
}

/**
 * Takes the list's choice, and after a backslash name does not wait for the list. False if there is nothing to
 * complete.
 */
export function completeNow(view: EditorView): boolean {
  const { head, empty } = view.state.selection.main;
  const found = empty ? symbolEnding(view.state.sliceDoc(view.state.doc.lineAt(head).from, head)) : undefined;
  if ((!found?.symbol || selectedCompletionIndex(view.state)) && acceptCompletion(view)) return true;
  if (!found) return false;
  if (!found.symbol) return startCompletion(view);
  const changes = { from: head - found.typed.length, to: head, insert: found.symbol };
  view.dispatch({ changes, selection: { anchor: changes.from + found.symbol.length }, userEvent: "input.complete" });
  return true;
}
