/** CodeMirror, set up for the language and for the listings. */
import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { clike } from "@codemirror/legacy-modes/mode/clike";
import { typescript } from "@codemirror/legacy-modes/mode/javascript";
import { julia } from "@codemirror/legacy-modes/mode/julia";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { Diagnostic, Location } from "../../src/diagnostics/diagnostic.js";
import type { Listings } from "../protocol.js";
import { completion, type NameSource } from "./completion.js";
import { tabKey } from "./tab-key.js";

function words(text: string): Record<string, boolean> {
  return Object.fromEntries(text.split(" ").map((word) => [word, true]));
}

const JULIA = StreamLanguage.define(julia);

const LISTING_LANGUAGES: Readonly<Record<keyof Listings, Extension>> = {
  ir: JULIA,
  reference: StreamLanguage.define(typescript),
  wgsl: StreamLanguage.define(
    clike({
      name: "wgsl",
      keywords: words("fn let var const override struct alias if else for while loop break continue return"),
      types: words("bool i32 u32 f32 vec2u vec3u vec4u vec2f array atomic Float16 Float32 Float64"),
      atoms: words("true false"),
    }),
  ),
};

function common(label: string): Extension {
  return [
    lineNumbers(),
    syntaxHighlighting(classHighlighter),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
  ];
}

export class SourceEditor {
  private readonly view: EditorView;
  private readonly extensions: Extension;

  constructor(parent: HTMLElement, names: NameSource, onEdit: () => void) {
    this.extensions = [
      common("Source"),
      JULIA,
      indentUnit.of("    "),
      EditorView.lineWrapping,
      [history(), highlightActiveLine(), indentOnInput(), bracketMatching(), closeBrackets()],
      completion(names),
      tabKey(),
      EditorView.contentAttributes.of({ "aria-describedby": "leaving" }),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onEdit()),
    ];
    this.view = new EditorView({ parent });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Starts on another file, with a history of its own. */
  open(text: string): void {
    this.view.setState(EditorState.create({ doc: text, extensions: this.extensions }));
  }

  /** Replaces the text as an edit, which can be undone. */
  replace(text: string): void {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text } });
  }

  mark(diagnostics: readonly Diagnostic[]): void {
    const marks = diagnostics.flatMap(({ severity, message, help, location }) =>
      location ? [{ ...this.rangeOf(location), severity, message: help ? `${message}\n${help}` : message }] : [],
    );
    this.view.dispatch(setDiagnostics(this.view.state, marks));
  }

  reveal(location: Location): void {
    const { from, to } = this.rangeOf(location);
    this.view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    this.view.focus();
  }

  /** The compiler counts code points after NFC, and CodeMirror counts UTF-16 units as typed. */
  private rangeOf({ line, column, endColumn }: Location): { from: number; to: number } {
    const { doc } = this.view.state;
    const { from, text } = doc.line(Math.min(line, doc.lines));
    const offsetOf = (wanted: number): number => {
      let counted = 1;
      for (const { 0: character, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
        if (counted >= wanted) return from + index;
        counted += [...character.normalize("NFC")].length;
      }
      return from + text.length;
    };
    return { from: offsetOf(column), to: offsetOf(endColumn) };
  }
}

export class ListingViewer {
  private readonly view: EditorView;

  constructor(parent: HTMLElement) {
    this.view = new EditorView({ parent });
  }

  /** Without a `kind`, the text is a notice. */
  show(text: string, kind?: keyof Listings): void {
    const extensions = [common("Generated code"), EditorState.readOnly.of(true), kind ? LISTING_LANGUAGES[kind] : []];
    this.view.setState(EditorState.create({ doc: text, extensions }));
  }
}
