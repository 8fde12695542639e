/** Checks one open file, and gives its errors and then its types. The server runs this on a thread of its own. */
import { CompileError, diagnostic, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { loadProgram, visibleFrom, type Program, type SourceOptions } from "../../lower/modules.js";
import { checkProgram } from "../check.js";
import { SavedText, type Range } from "../editor/positions.js";
import { inferTypes, type Types } from "../editor/types.js";
import { reasonOf } from "../errors.js";
import { keyOf, readerOf } from "./files.js";

export interface Job {
  readonly path: string;
  /** The text of each open file, by the key of its path. */
  readonly open: ReadonlyMap<string, string>;
}

export interface Problem extends Diagnostic {
  /** The key of the file that `range` is in. */
  readonly file: string;
  readonly range: Range;
  /** For the mark on an `include`: where in the included file the error is. */
  readonly cause?: Pick<Problem, "file" | "range">;
}

/** A job has two answers. `files` has the keys of all that it read or tried to. */
export type Answer =
  | { readonly kind: "problems"; readonly problems: readonly Problem[]; readonly files: readonly string[] }
  | { readonly kind: "types"; readonly types: Types };

const START = { start: 0, end: 0 };

/** The program too, if it has no error. */
function check(text: string, options: SourceOptions): [readonly Diagnostic[], Program?] {
  try {
    const program = { ...loadProgram(text, options), observations: [] };
    const { errors, warnings } = checkProgram(program, options);
    return [[...errors, ...warnings], errors.length === 0 ? program : undefined];
  } catch (error) {
    if (error instanceof CompileError) return [error.diagnostics];
    const help = "this is a fault in stencilc; please report it with the program";
    return [[diagnostic("limit", `internal error: ${reasonOf(error)}`, undefined, help)]];
  }
}

export function analyse({ path, open }: Job, answer: (answer: Answer) => void): void {
  const texts = new Map([[keyOf(path), open.get(keyOf(path))]]);
  const text = texts.get(keyOf(path)) as string;
  const read = (included: string): string | undefined => {
    if (!texts.has(keyOf(included))) texts.set(keyOf(included), readerOf(open)(included));
    return texts.get(keyOf(included));
  };
  const options = { path, read };
  const [diagnostics, checked] = check(text, options);
  const own = new SavedText(text);

  const placed = (found: Diagnostic): Problem[] => {
    const { location, severity } = found;
    const file = keyOf(location?.file ?? path);
    if (file === keyOf(path)) return [{ ...found, file, range: location ? own.rangeAt(location) : own.rangeOf(START) }];
    const cause = {
      file,
      range: new SavedText(texts.get(file) ?? "").rangeAt(location as NonNullable<typeof location>),
    };
    if (severity === "warning") return [{ ...found, ...cause }];
    // The file that is being edited shows that it does not compile, even if the fault is in another.
    const { includes, includedAt } = loadProgram(text, options, true).entry;
    const through = includes.findIndex((it) => visibleFrom(it).some(({ source }) => keyOf(source.path) === file));
    const message = `in ${location?.file.replace(/^.*[\\/]/s, "")}, line ${location?.line}: ${found.message}`;
    return [
      { ...found, ...cause },
      { ...found, message, file: keyOf(path), range: own.rangeOf(includedAt[through] ?? START), cause },
    ];
  };
  answer({ kind: "problems", problems: diagnostics.flatMap(placed), files: [...texts.keys()] });

  const isRefused = diagnostics.some(({ code, severity }) => code === "limit" && severity === "error");
  const types = isRefused ? [] : [...inferTypes(text, options, checked)];
  answer({ kind: "types", types: new Map(types.map(([file, typed]) => [keyOf(file), typed])) });
}
