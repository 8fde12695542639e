/** Turns whatever went wrong into a message and an exit status. */
import { CompileError, type Diagnostic } from "../diagnostics/diagnostic.js";
import { ArgumentError } from "../runtime/host/arguments.js";
import { DeviceError } from "../runtime/webgpu/device.js";
import { reasonOf, ToolError } from "../tools/errors.js";

export const EXIT = { done: 0, fault: 1, usage: 2, noGpu: 3 } as const;

function messageOf(error: unknown): [status: number, message: string, help?: string] {
  if (error instanceof ToolError) return [EXIT[error.kind], error.message, error.help];
  if (error instanceof DeviceError)
    return [EXIT.noGpu, error.message, "`--on cpu` gives the same bits; `stencilc doctor` tests the device"];
  if (error instanceof ArgumentError) {
    return [
      EXIT.fault,
      error.message,
      error.message.includes("this device") ? "use a smaller array, or `--on cpu`" : undefined,
    ];
  }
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
  const { renderDiagnostic } = await import("../diagnostics/render.js");
  console.error(diagnostics.map(renderDiagnostic).join("\n\n"));
}

/** Prints an error to stderr, and with `json` to stdout as data too. Returns the exit status. */
export async function reportError(error: unknown, json: boolean = false): Promise<number> {
  if (error instanceof CompileError) {
    await printDiagnostics(error.diagnostics);
    if (json) console.log(JSON.stringify({ ok: false, diagnostics: error.diagnostics }));
    return error.diagnostics.every(({ code }) => code === "option") ? EXIT.usage : EXIT.fault;
  }
  const [status, message, help] = messageOf(error);
  const { printable } = await import("../diagnostics/render.js");
  const lines = (text: string): string => text.split("\n").map(printable).join("\n          ");
  console.error(`error: ${lines(message)}${help ? `\n  = help: ${lines(help)}` : ""}`);
  if (json) console.log(JSON.stringify({ ok: false, diagnostics: [{ message, help }] }));
  return status;
}
