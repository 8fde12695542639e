/** Starts stencilc's language server for `.stc` files. */
import { resolve } from "node:path";
import { workspace, type ExtensionContext } from "vscode";
import { LanguageClient, TransportKind } from "vscode-languageclient/node";

export async function activate(context: ExtensionContext): Promise<void> {
  const chosen = workspace.getConfiguration("stencilc").get<string>("path");
  const module = chosen
    ? resolve(workspace.workspaceFolders?.[0].uri.fsPath ?? "", chosen, "bin/stencilc.js")
    : context.asAbsolutePath("dist/lsp.js");
  const client = new LanguageClient(
    "stencilc",
    { module, args: ["lsp"], transport: TransportKind.stdio },
    { documentSelector: [{ language: "stencilc" }] },
  );
  context.subscriptions.push(client);
  await client.start();
}
