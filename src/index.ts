export type { CompileOptions, Language } from "./build.js";
export { compile, type CompileResult } from "./compile.js";
export type { Diagnostic, Location } from "./diagnostics/diagnostic.js";
export { renderDiagnostic } from "./diagnostics/render.js";
export type { Schedule } from "./passes/choices.js";
export type { Arithmetic, Manifest } from "./runtime/host/manifest.js";
