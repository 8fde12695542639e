/** `stencilc/vite`: makes each `.stc` file a module with the GPU host's exports, and the CPU's as `reference`. */
import { createVitePlugin } from "unplugin";
import type { Plugin } from "vite";
import type { CompileOptions } from "./build.js";
import { readIncluded } from "./tools/files.js";
import { compile, type CompileResult } from "./compile.js";
import type { Diagnostic } from "./diagnostics/diagnostic.js";
import { renderDiagnostic } from "./diagnostics/render.js";
import { facade, writeTypes, type Modules } from "./vite/declarations.js";
import { tunedAdapter } from "./tuning.js";

export interface PluginOptions extends Omit<CompileOptions, "path" | "read" | "target"> {
  /** The kind of adapter to schedule for. Either runs on both, with the same bits; `"both"` makes a bundle larger. */
  readonly target?: CompileOptions["target"] | "both";
  /** Whether to write `FILE.stc.d.ts` and the folder `.stencilc` beside each file. True by default. */
  readonly types?: boolean;
}

/** The same options for every file, or those for a file's absolute path. */
export type Options = PluginOptions | ((path: string) => PluginOptions | undefined);

interface Compilation {
  /** The text of the file and of each that it includes, or undefined for one that is missing. */
  readonly texts: Map<string, string | undefined>;
  readonly result: Promise<CompileResult>;
}

/** A file, or one of its two generated modules. Those end in `.ts`, so that Vite strips their types. */
const ID = /^([^?]*\.stc)(?:\?stencilc=(gpu|cpu)&lang\.ts)?$/;

/** An error in the form that Vite's overlay and log show: the fault's place and line, and no stack. */
function viteError(path: string, diagnostics: readonly Diagnostic[]): Error {
  const [{ message, location }] = diagnostics;
  return Object.assign(new Error(message), {
    id: location?.file ?? path,
    loc: location && { file: location.file, line: location.line, column: location.column },
    frame: diagnostics.map(renderDiagnostic).join("\n\n"),
    stack: "",
  });
}

function modulesOf({ files }: CompileResult): Modules {
  const text = (ending: string): string => Object.entries(files).find(([name]) => name.endsWith(ending))?.[1] ?? "";
  return { gpu: text(".gpu.ts"), cpu: text(".cpu.ts") };
}

const plugin = createVitePlugin<Options, false>((options) => {
  const optionsFor = (path: string): PluginOptions => (typeof options === "function" ? options(path) : options) ?? {};
  const compilations = new Map<string, Compilation>();

  /** A file and its two modules are three requests, and one compilation for as long as no text changes. */
  function compilationOf(path: string, source: string): Compilation {
    const known = compilations.get(path);
    const current = (file: string): string | undefined => (file === path ? source : readIncluded(file));
    if (known && [...known.texts].every(([file, text]) => current(file) === text)) return known;
    const texts = new Map<string, string | undefined>([[path, source]]);
    const read = (file: string): string | undefined => texts.set(file, current(file)).get(file);
    const { tuning, target = tunedAdapter(tuning), ...rest } = optionsFor(path);
    const settings = { ...rest, tuning, path, read, ...(target !== "both" && { target }) };
    const compilation = { texts, result: compile(source, settings) };
    compilations.set(path, compilation);
    return compilation;
  }

  return {
    name: "stencilc",
    enforce: "pre",
    transform: {
      filter: { id: ID },
      async handler(source, id) {
        const [, path, part] = ID.exec(id) as unknown as [string, string, keyof Modules | undefined];
        const { texts, result } = compilationOf(path, source);
        const compiled = await result;
        for (const [file, text] of texts) if (file !== path && text !== undefined) this.addWatchFile(file);
        if (compiled.diagnostics.length > 0) throw viteError(path, compiled.diagnostics);
        if (!part) for (const warning of compiled.warnings) this.warn(renderDiagnostic(warning));
        const modules = modulesOf(compiled);
        const { types = !path.includes("/node_modules/") } = optionsFor(path);
        if (types && !part) writeTypes(path, modules);
        const code = part ? modules[part] : facade((name) => `${path}?stencilc=${name}&lang.ts`);
        // Without side effects, a bundle drops the back end that it does not use.
        return { code, map: { mappings: "" }, moduleSideEffects: false };
      },
    },
    vite: {
      // Vite knows no dependencies of a module that failed, and no page holds it, so the page must load anew.
      async hotUpdate({ file }) {
        for (const [path, { texts, result }] of compilations) {
          if (!texts.has(file) || (await result).diagnostics.length === 0) continue;
          this.environment.moduleGraph.onFileChange(path);
          this.environment.hot.send({ type: "full-reload" });
        }
      },
    },
  };
});

export default function stencilc(options: Options = {}): Plugin {
  return plugin(options) as Plugin;
}
