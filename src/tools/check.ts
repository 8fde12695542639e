/** Finds a program's errors and warnings without generating code. Unlike a build, it takes a file with no kernel. */
import { build, type CompileOptions } from "../build.js";
import { CompileError, type Diagnostic } from "../diagnostics/diagnostic.js";
import { Context } from "../lower/context.js";
import { kernelsSeenBy } from "../lower/kernel.js";
import { conflictIn, definitionsSeenBy, type Program } from "../lower/modules.js";
import { checkExtensions } from "../lower/names/look-up.js";
import { topLevelNames } from "../lower/names/unknown.js";
import { SERVICES } from "../lower/routines.js";
import { undefinedNames } from "../lower/warnings/undefined-names.js";

export interface Findings {
  readonly errors: readonly Diagnostic[];
  readonly warnings: readonly Diagnostic[];
}

/** A context for what stands outside any kernel. */
export function topLevelContext(program: Program): Context {
  return new Context(program, SERVICES, { source: program.entry.source, start: 0, end: 0 });
}

/** What any kernel that included this file would meet first. */
function checkLibrary(program: Program): void {
  const { entry } = program;
  const conflicts = [...new Set(topLevelNames(entry))].flatMap((it) => conflictIn(definitionsSeenBy(entry, it)) ?? []);
  if (conflicts.length > 0) throw new CompileError(...conflicts);
  checkExtensions(topLevelContext(program));
}

export function checkProgram(program: Program, options: CompileOptions = {}): Findings {
  try {
    if (kernelsSeenBy(program.entry).length > 0 || options.kernel !== undefined)
      return { errors: [], warnings: build(program, options).warnings };
    checkLibrary(program);
    return { errors: [], warnings: undefinedNames(program) };
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const placeKey = ({ location }: Diagnostic): string => JSON.stringify(location);
    const taken = new Set(error.diagnostics.map(placeKey));
    return { errors: error.diagnostics, warnings: undefinedNames(program).filter((it) => !taken.has(placeKey(it))) };
  }
}
