/** The compiler, as the editor needs it. */
import { build, gpuProgram, type Built, type CompileOptions } from "../../src/build.js";
import { compile } from "../../src/compile.js";
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import { BUILTINS } from "../../src/lower/builtins/index.js";
import { loadProgram } from "../../src/lower/modules.js";
import { publicNames } from "../../src/lower/names/unknown.js";
import { hoverAt, TypeTable, type Hover } from "../../src/tools/editor/hover.js";
import { libraryDefinitions } from "../../src/tools/editor/library.js";
import { Outline } from "../../src/tools/editor/outline.js";
import { signaturesOf } from "../../src/tools/editor/signatures.js";
import { inferTypes } from "../../src/tools/editor/types.js";
import type { Checked, KnownName, Listings, Requests, Source } from "../protocol.js";

/** A tab has far less memory than a command. */
const CHECKPOINT_MIB = 128;

/** A program may include the examples, as they came. */
const FILES = new Map(Object.entries(PROGRAMS).map(([name, text]) => [`${name}.stc`, text]));

function optionsOf({ path, arithmetic }: Source): CompileOptions {
  return { path, arithmetic, read: (file) => FILES.get(file), schedule: { checkpointMemory: CHECKPOINT_MIB } };
}

export function buildSource(source: Source, kernel?: string): Built {
  const options = { ...optionsOf(source), kernel };
  return build(loadProgram(source.text, options), options);
}

export function check(source: Source): Checked {
  const built = buildSource(source);
  return { kernels: gpuProgram(built).manifest.kernels, warnings: built.warnings };
}

export async function listings(source: Source): Promise<Listings> {
  const { files, diagnostics, ir } = await compile(source.text, optionsOf(source));
  if (diagnostics.length > 0) throw new CompileError(...diagnostics);
  const stem = source.path.replace(/\.stc$/, "");
  return { ir, wgsl: files[`${stem}.wgsl`], reference: files[`${stem}.cpu.ts`] };
}

/** That of the last source that was pointed at. */
let analysed: { readonly source: Source; readonly outline: Outline; readonly types: TypeTable } | undefined;

export function hover({ source, position }: Requests["hover"][0]): Hover | undefined {
  const { path, text } = source;
  if (analysed?.source.text !== text || analysed.source.path !== path) {
    const options = optionsOf(source);
    const types = new TypeTable(inferTypes(text, options).get(path) ?? []);
    analysed = { source, outline: new Outline(text, options), types };
  }
  return hoverAt(analysed.outline, analysed.types, position);
}

export function names(): KnownName[] {
  return publicNames(BUILTINS).map((name) => {
    const [signature] = signaturesOf(name, { definitions: libraryDefinitions(name) });
    return { name, documentation: signature?.documentation };
  });
}
