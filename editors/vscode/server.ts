/** The extension's own copy of the language server. */
import { serveEditor } from "../../src/tools/lsp/server.js";

serveEditor();
