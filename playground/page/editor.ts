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
import { SavedText } from "../../src/tools/editor/positions.js";
import type { Listings } from "../protocol.js";
import { completion, type NameSource } from "./completion.js";
import { hovers, offsetsOf, type HoverSource } from "./hovers.js";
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

  constructor(parent: HTMLElement, names: NameSource, hover: HoverSource, onEdit: () => void) {
    this.extensions = [
      common("Source"),
      JULIA,
      indentUnit.of("    "),
      EditorView.lineWrapping,
      [history(), highlightActiveLine(), indentOnInput(), bracketMatching(), closeBrackets()],
      completion(names),
      hovers(hover),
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

  /** The text may have become shorter since it was compiled. */
  private rangeOf(location: Location): { from: number; to: number } {
    const { doc } = this.view.state;
    const line = Math.min(location.line, doc.lines);
    const { from, to } = offsetsOf(doc, new SavedText(this.text).rangeAt({ ...location, line }));
    return { from: Math.min(from, doc.length), to: Math.min(to, doc.length) };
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
