/** `stencilc lsp`: connects an editor to the analyses and to the features in tools/editor/. */
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { TextDocument } from "vscode-languageserver-textdocument";
import * as lsp from "vscode-languageserver/node";
import { CompileError } from "../../diagnostics/diagnostic.js";
import { completionsAt } from "../editor/completion.js";
import { definitionsAt } from "../editor/definitions.js";
import { hintsIn, hoverAt } from "../editor/hover.js";
import { Outline } from "../editor/outline.js";
import { signatureHelpAt } from "../editor/signatures.js";
import { reasonOf } from "../errors.js";
import { Analyses } from "./analyses.js";
import { keyOf, pathOf, readerOf, uriOf } from "./files.js";
import { toCompletions, toDiagnostic, toHover, toSignatureHelp } from "./messages.js";

const CAPABILITIES: lsp.ServerCapabilities = {
  textDocumentSync: { openClose: true, change: lsp.TextDocumentSyncKind.Incremental },
  hoverProvider: true,
  inlayHintProvider: true,
  definitionProvider: true,
  completionProvider: { triggerCharacters: ["\\", "^", "_", ".", "@"] },
  signatureHelpProvider: { triggerCharacters: ["(", ",", ";"] },
};

/** The bundle that this is part of lies in dist/. */
const PRELUDE_FOLDER = keyOf(fileURLToPath(new URL("../prelude", import.meta.url)));

/** It serves until the editor says `exit` or closes stdin, and then ends the process. */
export function serveEditor(): void {
  const connection = lsp.createConnection(process.stdin, process.stdout);
  const documents = new lsp.TextDocuments(TextDocument);
  const outlines = new Map<string, Outline>();
  let client: lsp.ClientCapabilities = {};

  const openAt = (file: string): TextDocument | undefined => documents.all().find(({ uri }) => pathOf(uri) === file);
  const uriAt = (file: string): string => openAt(file)?.uri ?? uriOf(file);
  const openTexts = (): Map<string, string> => new Map(documents.all().map((it) => [pathOf(it.uri), it.getText()]));

  const analyses: Analyses = new Analyses({
    // The prelude may use its private names, which a program cannot.
    openTexts: () => new Map([...openTexts()].filter(([path]) => dirname(path) !== PRELUDE_FOLDER)),
    onProblems: (files) => {
      for (const file of files) {
        const diagnostics = analyses.problemsIn(file).map((it) => toDiagnostic(it, uriAt));
        void connection.sendDiagnostics({ uri: uriAt(file), version: openAt(file)?.version, diagnostics });
      }
    },
    onSettled: () => {
      if (client.workspace?.inlayHint?.refreshSupport) connection.languages.inlayHint.refresh().catch(() => {});
    },
    onCrash: (error) => connection.console.error(`internal error: ${reasonOf(error)}`),
  });
  const changed = (uri: string): void => {
    outlines.clear();
    analyses.changed(pathOf(uri));
  };

  /** Undefined if the file is not open, or is past the limit on a source's length. */
  function outlineOf({ uri }: lsp.TextDocumentIdentifier): Outline | undefined {
    const text = documents.get(uri)?.getText();
    try {
      if (text !== undefined && !outlines.has(uri))
        outlines.set(uri, new Outline(text, { path: pathOf(uri), read: readerOf(openTexts()) }));
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
    }
    return outlines.get(uri);
  }

  connection.onInitialize(({ capabilities }) => {
    client = capabilities;
    return { capabilities: CAPABILITIES, serverInfo: { name: "stencilc" } };
  });
  connection.onInitialized(() => {
    if (client.workspace?.didChangeWatchedFiles?.dynamicRegistration)
      void connection.client.register(lsp.DidChangeWatchedFilesNotification.type, {
        watchers: [{ globPattern: "**/*.{stc,jl}" }],
      });
  });
  documents.onDidChangeContent(({ document }) => changed(document.uri));
  // The document is still among the open ones while this event is raised.
  documents.onDidClose(({ document }) => queueMicrotask(() => changed(document.uri)));
  connection.onDidChangeWatchedFiles(({ changes }) => changes.forEach(({ uri }) => changed(uri)));

  connection.onHover(async ({ textDocument, position }) => {
    const types = await analyses.typesIn(pathOf(textDocument.uri));
    const outline = outlineOf(textDocument);
    const hover = outline && hoverAt(outline, types, position);
    return hover && toHover(hover);
  });
  connection.languages.inlayHint.on(async ({ textDocument, range }) => {
    const types = await analyses.typesIn(pathOf(textDocument.uri));
    const outline = outlineOf(textDocument);
    return (outline ? hintsIn(outline, types) : [])
      .filter(({ position: { line } }) => range.start.line <= line && line <= range.end.line)
      .map((hint) => ({ ...hint, kind: lsp.InlayHintKind.Type }));
  });
  connection.onDefinition(({ textDocument, position }) => {
    const outline = outlineOf(textDocument);
    return (outline ? definitionsAt(outline, position) : []).map(({ path, isInLibrary, range }) => ({
      uri: uriAt(isInLibrary ? join(PRELUDE_FOLDER, path) : keyOf(path)),
      range,
    }));
  });
  connection.onCompletion(async ({ textDocument, position }) => {
    const outline = outlineOf(textDocument);
    return (
      outline && toCompletions(await completionsAt(outline, position, () => analyses.typesIn(pathOf(textDocument.uri))))
    );
  });
  connection.onSignatureHelp(({ textDocument, position }) => {
    const outline = outlineOf(textDocument);
    const help = outline && signatureHelpAt(outline, position);
    return help && toSignatureHelp(help);
  });

  documents.listen(connection);
  connection.listen();
}
