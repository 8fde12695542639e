/** The compiler, as the editor needs it. */
import { build, gpuProgram, type Built, type CompileOptions } from "../../src/build.js";
import { compile } from "../../src/compile.js";
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import { BUILTINS } from "../../src/lower/builtins/index.js";
import { loadProgram, preludeModule } from "../../src/lower/modules.js";
import type { Checked, KnownName, Listings, Source } from "../protocol.js";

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

export function names(): KnownName[] {
  const { definitions } = preludeModule();
  return [...new Set([...definitions.keys(), ...BUILTINS.keys()])]
    .filter((name) => /^\p{L}/u.test(name))
    .map((name) => ({ name, documentation: definitions.get(name)?.[0].documentation }));
}
