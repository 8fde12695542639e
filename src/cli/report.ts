/** Prints a command's warnings and its result or error, as text or as JSON, and gives the exit status. */
import { CompileError, type Diagnostic } from "../diagnostics/diagnostic.js";
import { ArgumentError } from "../runtime/host/arguments.js";
import { DeviceError, DeviceLimitError } from "../runtime/webgpu/device.js";
import { reasonOf, ToolError } from "../tools/errors.js";
import { print, StdoutError } from "./stdout.js";

export const EXIT = { done: 0, fault: 1, usage: 2, noGpu: 3 } as const;

function messageOf(error: unknown): [status: number, message: string, help?: string] {
  if (error instanceof ToolError) return [EXIT[error.kind], error.message, error.help];
  if (error instanceof DeviceError)
    return [EXIT.noGpu, error.message, "`--on cpu` gives the same bits; `stencilc doctor` tests the device"];
  if (error instanceof DeviceLimitError) return [EXIT.fault, error.message, "use a smaller array, or `--on cpu`"];
  if (error instanceof ArgumentError) return [EXIT.fault, error.message];
  // V8 gives a failed allocation no class or code of its own.
  if (error instanceof RangeError && /allocation|array length/i.test(error.message))
    return [EXIT.fault, "there is not enough memory for an array"];
  if (process.env.STENCILC_DEBUG) console.error(error);
  return [
    EXIT.fault,
    `internal error: ${reasonOf(error)}`,
    "this is a fault in stencilc; please report it with the program",
  ];
}

export async function printDiagnostics(diagnostics: readonly Diagnostic[]): Promise<void> {
  if (diagnostics.length === 0) return;
  const { renderDiagnostic } = await import("../diagnostics/render.js");
  console.error(diagnostics.map(renderDiagnostic).join("\n\n"));
}

export function printNote(note: string): void {
  console.error(`note: ${note}`);
}

export class Report {
  private readonly json: boolean;
  /** By their JSON, since two files may include the same one. Undefined until the command has compiled something. */
  private warnings?: Map<string, Diagnostic>;

  constructor(json: boolean = false) {
    this.json = json;
  }

  /** Prints those that are new to stderr, and keeps them for the JSON. */
  async warn(warnings: readonly Diagnostic[]): Promise<void> {
    const known = (this.warnings ??= new Map());
    const shown = known.size;
    for (const warning of warnings) known.set(JSON.stringify(warning), warning);
    await printDiagnostics([...known.values()].slice(shown));
  }

  /** Prints `data` or `lines`. Returns the exit status. */
  async result(data: { readonly ok: boolean; [field: string]: unknown }, lines: readonly string[]): Promise<number> {
    if (this.json) await print(JSON.stringify({ ...data, warnings: this.warnings && [...this.warnings.values()] }));
    else if (lines.length > 0) await print(lines.join("\n"));
    return data.ok ? EXIT.done : EXIT.fault;
  }

  /** Prints an error to stderr, and as JSON to stdout too. Returns the exit status. */
  async error(error: unknown): Promise<number> {
    let status: number;
    let diagnostics: readonly object[];
    if (error instanceof CompileError) {
      await printDiagnostics(error.diagnostics);
      status = error.diagnostics.every(({ code }) => code === "option") ? EXIT.usage : EXIT.fault;
      diagnostics = error.diagnostics;
    } else {
      const [kind, message, help] = messageOf(error);
      const { printable } = await import("../diagnostics/render.js");
      const indented = (text: string): string => text.split("\n").map(printable).join("\n          ");
      console.error(`error: ${indented(message)}${help ? `\n  = help: ${indented(help)}` : ""}`);
      status = kind;
      diagnostics = [{ message, help }];
    }
    if (!(error instanceof StdoutError))
      await this.result({ ok: false, diagnostics }, []).catch((unwritten: unknown) => this.error(unwritten));
    return status;
  }
}
