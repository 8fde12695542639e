/** What to say of a name that means nothing where it stands. */
import { didYouMean, type Diagnostic } from "../../diagnostics/diagnostic.js";
import type { Expr } from "../../parser/ast.js";
import { preludeModule, visibleFrom, type Module } from "../modules.js";
import { HABITS, JULIA_NAMES } from "./foreign-names.js";
import { assignedIn } from "./scope.js";

export interface Surroundings {
  readonly locals: readonly string[];
  /** That of the function or comprehension around the name. */
  readonly body?: Expr;
  readonly module: Module;
  /** All of the program's files. */
  readonly modules: readonly Module[];
  readonly builtins: ReadonlyMap<string, unknown>;
}

/** The prelude's names that a program can write, apart from operators. */
export function publicNames(builtins: Surroundings["builtins"]): string[] {
  return [...preludeModule().definitions.keys(), ...builtins.keys(), "Float"].filter((it) =>
    /^[^\W_]|^\p{L}/u.test(it),
  );
}

/** The names that a file sees at its top level, without those of `Base.f` and of `@adjoint` rules. */
export function topLevelNames(module: Module): string[] {
  return visibleFrom(module).flatMap(({ definitions }) => [...definitions.keys()].filter((it) => !/[ .]/.test(it)));
}

export function explainUnknown(
  name: string,
  { locals, body, module, modules, builtins }: Surroundings,
): Pick<Diagnostic, "code" | "message" | "help"> {
  if (name === "_") return { code: "name", message: "`_` can only be assigned" };
  const inLoop = body && assignedIn(body, true).some((assigned) => assigned.name === name);
  const hidden = modules.find(({ definitions }) => definitions.has(name));
  const misplaced =
    (inLoop ? "it is assigned only inside a loop; give it a value before the loop" : undefined) ??
    (hidden && `it is defined in ${hidden.source.path}, which this file does not include`);
  // A name that is spelled nearly the same would be another computation.
  if (!misplaced && JULIA_NAMES.has(name))
    return { code: "unsupported", message: `Julia's \`${name}\` is not part of the language`, help: HABITS.get(name) };
  const names = [...locals.filter((it) => !/[ .]/.test(it)), ...topLevelNames(module), ...publicNames(builtins)];
  const power = /^(.+?)([²³⁴])$/.exec(name);
  const help =
    misplaced ??
    HABITS.get(name) ??
    (power ? `a power is written \`${power[1]}^${power[2].normalize("NFKD")}\`` : didYouMean(name, names));
  return { code: "name", message: `\`${name}\` is not defined`, help };
}
