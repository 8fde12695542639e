/** What the editor's features find, in the forms of the Language Server Protocol. */
import * as lsp from "vscode-languageserver/node";
import type { Completion, Completions } from "../editor/completion.js";
import type { Hover } from "../editor/hover.js";
import type { SignatureHelp } from "../editor/signatures.js";
import type { Problem } from "./analyse.js";

const markdown = (value: string): lsp.MarkupContent => ({ kind: lsp.MarkupKind.Markdown, value });

export function toDiagnostic(problem: Problem, uriOf: (file: string) => string): lsp.Diagnostic {
  const { range, code, message, help, notes = [], cause } = problem;
  return {
    range,
    code,
    source: "stencilc",
    severity: problem.severity === "error" ? lsp.DiagnosticSeverity.Error : lsp.DiagnosticSeverity.Warning,
    message: [message, ...notes.map((note) => `note: ${note}`), ...(help ? [`help: ${help}`] : [])].join("\n"),
    relatedInformation: cause && [{ location: { uri: uriOf(cause.file), range: cause.range }, message: "the error" }],
  };
}

export function toHover({ range, code, notes }: Hover): lsp.Hover {
  const text = code.join("\n");
  // The fence is longer than any run of backticks in the code.
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return { range, contents: markdown([`${fence}julia\n${text}\n${fence}`, ...notes].join("\n\n")) };
}

const KINDS: Readonly<Record<Completion["kind"], lsp.CompletionItemKind>> = {
  symbol: lsp.CompletionItemKind.Text,
  keyword: lsp.CompletionItemKind.Keyword,
  field: lsp.CompletionItemKind.Field,
  variable: lsp.CompletionItemKind.Variable,
  constant: lsp.CompletionItemKind.Constant,
  function: lsp.CompletionItemKind.Function,
  type: lsp.CompletionItemKind.Struct,
};

export function toCompletions({ range, items }: Completions): lsp.CompletionItem[] {
  return items.map(({ label, kind, text = label, detail, documentation }, k) => ({
    label,
    kind: KINDS[kind],
    detail,
    documentation: documentation && markdown(documentation),
    filterText: label,
    sortText: String(k).padStart(5, "0"),
    textEdit: { range, newText: text },
  }));
}

export function toSignatureHelp({ signatures, chosen }: SignatureHelp): lsp.SignatureHelp {
  const all = signatures.map(({ label, parameters, documentation, active }) => ({
    label,
    documentation: documentation && markdown(documentation),
    parameters: parameters.map((it): lsp.ParameterInformation => ({ label: [...it.label] })),
    activeParameter: active < 0 ? parameters.length : active,
  }));
  return { signatures: all, activeSignature: chosen, activeParameter: all[chosen].activeParameter };
}
