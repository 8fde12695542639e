// Plays an editor: starts `stencilc lsp --stdio`, and talks to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { createMessageConnection } from "vscode-languageserver/node";

/** In a text that a test gives, this marks the cursor. */
export const CURSOR = "‸";

export function positionIn(text, offset) {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return { line: lines.length - 1, character: lines.at(-1).length };
}

/** The text that a range covers. */
export function covered(text, { start, end }) {
  return text.split(/\r\n?|\n/)[start.line].slice(start.character, end.line === start.line ? end.character : undefined);
}

export async function startEditor(words, options = {}) {
  const child = spawn(process.execPath, words, { stdio: ["pipe", "pipe", "inherit"], ...options });
  const connection = createMessageConnection(child.stdout, child.stdin);
  const versions = new Map();
  /** The last that were published for each URI. */
  const published = new Map();
  const listeners = new Set();
  connection.onNotification("textDocument/publishDiagnostics", (message) => {
    published.set(message.uri, message.diagnostics);
    for (const listener of listeners) listener(message);
  });
  const logged = [];
  connection.onNotification("window/logMessage", ({ message }) => logged.push(message));
  connection.listen();
  const { capabilities } = await connection.sendRequest("initialize", {
    processId: null,
    rootUri: null,
    capabilities: {},
  });
  await connection.sendNotification("initialized", {});
  const uriOf = (path) => (/^\w+:/.test(path) ? path : pathToFileURL(path).href);
  const request = (method, path, fields) =>
    connection.sendRequest(`textDocument/${method}`, { textDocument: { uri: uriOf(path) }, ...fields });

  /** Opens the file or replaces its text, without waiting. */
  function type(path, text) {
    const uri = uriOf(path);
    const version = (versions.get(uri) ?? 0) + 1;
    versions.set(uri, version);
    if (version === 1)
      connection.sendNotification("textDocument/didOpen", {
        textDocument: { uri, languageId: "stencilc", version, text },
      });
    else
      connection.sendNotification("textDocument/didChange", {
        textDocument: { uri, version },
        contentChanges: [{ text }],
      });
    return version;
  }

  const hints = (path) =>
    request("inlayHint", path, { range: { start: { line: 0, character: 0 }, end: { line: 1e6, character: 0 } } });

  return {
    capabilities,
    connection,
    logged,
    type,
    hints,
    /** Resolves with the diagnostics of this very text. */
    edit(path, text) {
      const version = type(path, text);
      return new Promise((resolve) => {
        const listener = (message) => {
          if (message.uri !== uriOf(path) || message.version !== version) return;
          listeners.delete(listener);
          resolve(message.diagnostics);
        };
        listeners.add(listener);
      });
    },
    /** A file's diagnostics once all edits have been analysed, which a request for hints waits for. */
    async settled(path) {
      await hints(path);
      return published.get(uriOf(path));
    },
    close(path) {
      versions.delete(uriOf(path));
      return connection.sendNotification("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
    },
    /** Types a text that has a cursor in it, and makes a request there. */
    ask(method, path, marked) {
      type(path, marked.replace(CURSOR, ""));
      return request(method, path, { position: positionIn(marked, marked.indexOf(CURSOR)) });
    },
    /** Resolves with the server's exit status. */
    async quit() {
      const closed = once(child, "close");
      await connection.sendRequest("shutdown");
      await connection.sendNotification("exit");
      const [status] = await closed;
      connection.dispose();
      return status;
    },
  };
}
