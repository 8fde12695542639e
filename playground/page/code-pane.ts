/** The left half of the page: the source, the tabs of what it compiles to, and its errors and warnings. */
import { CompileError, type Diagnostic } from "../../src/diagnostics/diagnostic.js";
import type { Hover } from "../../src/tools/editor/hover.js";
import type { Position } from "../../src/tools/editor/positions.js";
import type { KnownName, Listings, Source } from "../protocol.js";
import { byId, choice, element, prose } from "./dom.js";
import { ListingViewer, SourceEditor } from "./editor.js";
import { WorkerError, type Remote } from "./remote.js";

type Tab = "source" | keyof Listings;

export class CodePane {
  readonly editor: SourceEditor;
  private readonly viewer = new ListingViewer(byId("listing"));
  private readonly compiler: Remote;
  private readonly markTab = choice(byId("tabs"), (tab) => void this.showTab(tab as Tab));
  private tab: Tab = "source";
  /** The listings are made only when a tab wants them, since formatting the reference takes longest of all. */
  private current?: { readonly source: Source; readonly signal: AbortSignal; listings?: Promise<Listings> };

  constructor(compiler: Remote, onEdit: () => void) {
    this.compiler = compiler;
    const names = (): Promise<readonly KnownName[]> => compiler.ask("names", undefined);
    this.editor = new SourceEditor(byId("editor"), names, (text, position) => this.hover(text, position), onEdit);
  }

  /** `signal` aborts when the source is out of date. */
  setSource(source: Source, signal: AbortSignal): void {
    this.current = { source, signal };
    void this.showTab(this.tab);
  }

  showProblems(diagnostics: readonly Diagnostic[]): void {
    // A place in an included file is not in the editor.
    const local = diagnostics.map(({ location, notes = [], ...rest }): Diagnostic =>
      !location || location.file === this.current?.source.path
        ? { ...rest, location, notes }
        : { ...rest, notes: [`at ${location.file}:${location.line}:${location.column}`, ...notes] },
    );
    this.editor.mark(local);
    byId("problems").replaceChildren(...local.map((diagnostic) => this.problem(diagnostic)));
  }

  /** A failure of the worker, or a source past a limit, is reported by the compilation. */
  private async hover(text: string, position: Position): Promise<Hover | undefined> {
    if (!this.current) return undefined;
    return this.compiler.ask("hover", { source: { ...this.current.source, text }, position }).catch(() => undefined);
  }

  private problem({ severity, code, message, location, help, notes = [] }: Diagnostic): HTMLElement {
    const onclick = (): void => {
      void this.showTab("source");
      if (location) this.editor.reveal(location);
    };
    const place = location ? [element("button", { onclick }, `line ${location.line}:${location.column}`)] : [];
    const hints = [...notes, ...(help ? [help] : [])].map((hint) =>
      element("p", { className: "hint" }, ...prose(hint)),
    );
    const head = element("p", {}, element("strong", {}, `${severity}[${code}]`), ...place, ...prose(message));
    return element("li", { className: severity }, head, ...hints);
  }

  private async showTab(tab: Tab): Promise<void> {
    const { current } = this;
    this.markTab((this.tab = tab));
    byId("editor").hidden = tab !== "source";
    byId("listing").hidden = tab === "source";
    if (tab === "source" || !current) return;
    const isWanted = (): boolean => this.tab === tab && this.current === current;
    this.viewer.show("Compiling…");
    try {
      const listings = await (current.listings ??= this.compiler.ask("listings", current.source, current));
      if (isWanted()) this.viewer.show(listings[tab], tab);
    } catch (error) {
      if (error instanceof WorkerError) current.listings = undefined;
      if (isWanted() && error instanceof WorkerError) this.viewer.show(error.message);
      if (isWanted() && error instanceof CompileError) this.viewer.show("The source has an error.");
    }
  }
}
