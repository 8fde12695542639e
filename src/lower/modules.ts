/** Loads a file and those that it includes, and sorts their top-level statements into definitions. */
import arraysText from "../../prelude/arrays.stc?raw";
import meansText from "../../prelude/means.stc?raw";
import derivativeTestsText from "../../prelude/derivative-tests.stc?raw";
import algebraText from "../../prelude/algebra.stc?raw";
import fixedPointsText from "../../prelude/fixed-points.stc?raw";
import makingText from "../../prelude/making.stc?raw";
import orderingText from "../../prelude/ordering.stc?raw";
import numbersText from "../../prelude/numbers.stc?raw";
import randomText from "../../prelude/random.stc?raw";
import stencilsText from "../../prelude/stencils.stc?raw";
import { CompileError, diagnostic, didYouMean, placeOf, refuse, type Diagnostic } from "../diagnostics/diagnostic.js";
import { makeSource, textOf, type Source, type Span } from "../diagnostics/source.js";
import { LIMITS } from "../limits.js";
import { namesIn, type Expr, type ExprOf, type FunctionExpr, type Name, type Struct } from "../parser/ast.js";
import { parse, parseLeniently } from "../parser/parse.js";
import { canonicalName } from "../parser/tokens.js";
import type { Observation } from "./context.js";

export interface Definition {
  readonly name: Name;
  readonly expr: FunctionExpr | Struct | ExprOf<"const">;
  readonly module: Module;
  readonly contract: boolean;
  readonly dotted: boolean;
  readonly views?: boolean;
  readonly isKernel: boolean;
  readonly documentation?: string;
}

export interface Module {
  readonly source: Source;
  readonly definitions: Map<string, Definition[]>;
  readonly includes: Module[];
  /** The path in the `include` of each of those. */
  readonly includedAt: Span[];
}

export type DerivativeTest = "adjoint" | "differences" | "precision";

export interface Program {
  readonly entry: Module;
  readonly modules: readonly Module[];
  /** What `-D` gave. */
  readonly defines: ReadonlyMap<string, Expr>;
  /** For `verify`: every float is a Float64. */
  readonly widensFloats?: boolean;
  /** For `verify`: each derivative fails the call unless it passes this test, or its `placeOf` is in `untested`. */
  readonly derivativeTest?: { readonly test: DerivativeTest; readonly untested: ReadonlySet<string> };
  /** For `audit`: the graph is a `TracingGraph`. */
  readonly tracesConstants?: boolean;
  /** For the tools that examine or time a call: nothing prints or saves. */
  readonly isSilent?: boolean;
  /** For MPI ranks: a field may have more than 2³⁰ elements. */
  readonly allowsLargeFields?: boolean;
  /** For an editor: lowering adds the value of each expression and variable in the user's files. */
  readonly observations?: Observation[];
  /** For an editor: lowering goes on after a statement that has an error. */
  readonly skipsFaults?: boolean;
}

export interface SourceOptions {
  /** The file's path, for messages, output names and includes. `main.stc` by default. */
  readonly path?: string;
  /** The text of an included file, given its path as joined to `path`, or undefined if there is none. */
  readonly read?: (path: string) => string | undefined;
  /** Replacements for constants, each an expression in the language. */
  readonly defines?: Readonly<Record<string, string>>;
  /** Turns contraction on, as `@fma` around each file would. */
  readonly fpContract?: boolean;
}

/** `path` from the folder of `from`, with `/` between its parts. */
function resolve(from: string, path: string): string {
  const split = (text: string): string[] => text.split(/[\\/]/);
  const parts: string[] = [];
  for (const part of isAbsolute(path) ? split(path) : [...split(from).slice(0, -1), ...split(path)]) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "." && (part !== "" || parts.length === 0)) parts.push(part);
  }
  return parts.join("/");
}

function isAbsolute(path: string): boolean {
  return /^([a-z]:)?[\\/]/i.test(path);
}

function baseName(path: string): string {
  return path.replace(/^.*[\\/]/s, "");
}

/** The numbers of positional arguments that a function takes. */
export function arityOf({ parameters }: FunctionExpr): readonly [least: number, most: number] {
  const least = parameters.filter(({ fallback, rest }) => !fallback && !rest).length;
  return [least, parameters.some(({ rest }) => rest) ? Infinity : parameters.length];
}

/** Whether two definitions take the same number of arguments with the same types, as far as their text shows. */
export function isSameMethod(a: FunctionExpr, b: FunctionExpr): boolean {
  const [aLeast, aMost] = arityOf(a);
  const [bLeast, bMost] = arityOf(b);
  const count = Math.max(aLeast, bLeast) + Number(aMost === Infinity);
  const text = (type?: Expr): string => (type ? textOf(type.span).replace(/\s/g, "") : "Any");
  const types = ({ parameters, typeParameters = [] }: FunctionExpr): string =>
    [
      ...Array.from({ length: count }, (_, k) => text(parameters[Math.min(k, parameters.length - 1)]?.type)),
      ...typeParameters.map(({ bound }) => text(bound)),
    ].join();
  // A definition with `...` takes the argument counts that no other definition takes.
  return (aMost === Infinity) === (bMost === Infinity) && aLeast <= bMost && bLeast <= aMost && types(a) === types(b);
}

/** The first two definitions of one name that conflict. */
export function conflictIn(definitions: readonly Definition[]): Diagnostic | undefined {
  for (const [k, later] of definitions.entries()) {
    const clash = ({ expr, isKernel }: Definition): boolean => {
      if (expr.kind === "function" && later.expr.kind === "function")
        return (isKernel && later.isKernel) || isSameMethod(expr, later.expr);
      // A function with a struct's name is a constructor.
      return [expr.kind, later.expr.kind].sort().join() !== "function,struct";
    };
    const earlier = definitions.slice(0, k).find(clash);
    if (!earlier) continue;
    const help = "definitions of one name must be functions that differ in the number or the types of their parameters";
    const error = diagnostic("name", `\`${later.name.name}\` is defined twice`, later.name.span, help);
    return { ...error, notes: [`the other definition is at ${placeOf(earlier.name.span)}`] };
  }
  return undefined;
}

type Marks = Pick<Definition, "contract" | "dotted" | "views" | "isKernel" | "documentation">;

/** Fills a module from its statements, and passes each `include` on. */
function collect(
  module: Module,
  statements: readonly Expr[],
  marks: Marks,
  include: (path: string, span: Span) => void,
): void {
  statements.forEach((expr, k) => {
    const before = statements[k - 1];
    const own = { ...marks, ...(before?.kind === "string" && { documentation: before.value }) };
    const isFunction = expr.kind === "function" && expr.name !== undefined;
    if (own.isKernel && !isFunction && expr.kind !== "macro") {
      refuse("kernel", "`@kernel` must stand before a function", expr.span);
    }
    if (expr.kind === "macro") {
      const changes = {
        kernel: { isKernel: true },
        fma: { contract: true },
        nofma: { contract: false },
        ".": { dotted: true },
        $: { dotted: false },
        views: { views: true },
      };
      collect(module, [expr.body], { ...own, ...changes[expr.name] }, include);
    } else if (expr.kind === "block") {
      collect(module, expr.statements, marks, include);
    } else if (isFunction || expr.kind === "struct" || expr.kind === "const") {
      const withDefault =
        expr.kind === "struct" && !expr.takesKeywords && expr.fields?.find(({ fallback }) => fallback);
      if (withDefault)
        refuse("syntax", "a field's default needs `@kwdef`", withDefault.span, "write `@kwdef struct …`");
      for (const name of expr.kind === "const" ? namesIn(expr.target) : [expr.name as Name]) {
        const others = module.definitions.get(name.name) ?? [];
        const definitions = [...others, { name, expr, module, ...own }];
        const conflict = name.name === "_" ? undefined : conflictIn(definitions);
        if (conflict) throw new CompileError(conflict);
        if (name.name !== "_") module.definitions.set(name.name, definitions);
      }
    } else if (expr.kind === "call" && expr.callee.kind === "name" && expr.callee.name === "include") {
      const [path] = expr.args;
      if (expr.args.length !== 1 || path.kind !== "string")
        refuse("include", 'expected `include("file.stc")`', expr.span);
      include(path.value, path.span);
    } else if (expr.kind !== "string") {
      const help = expr.kind === "assignment" ? "write `const name = …`" : "move it into a function";
      refuse("syntax", "the top level holds only `const`, functions, structs and `include`", expr.span, help);
    }
  });
}

/** A module and all that it includes, itself last. */
export function visibleFrom(module: Module, seen: Set<Module> = new Set()): Module[] {
  if (seen.has(module)) return [];
  seen.add(module);
  return [...module.includes.flatMap((included) => visibleFrom(included, seen)), module];
}

export function definitionsIn({ definitions }: Module): Definition[] {
  return [...definitions.values()].flat();
}

/** The definitions of a name that a file sees, not counting the prelude's. They may conflict. */
export function definitionsSeenBy(module: Module, name: string): Definition[] {
  return visibleFrom(module).flatMap(({ definitions }) => definitions.get(name) ?? []);
}

export function builtinModule(texts: readonly string[]): Module {
  const source = makeSource("prelude", "prelude", texts.join("\n"), true);
  const module: Module = { source, definitions: new Map(), includes: [], includedAt: [] };
  collect(module, parse(source), { contract: false, dotted: false, isKernel: false }, () => {});
  return module;
}

/** The files in prelude/ that every program sees, in the order in which they are joined. */
export const PRELUDE_FILES: Readonly<Record<string, string>> = {
  "numbers.stc": numbersText,
  "arrays.stc": arraysText,
  "making.stc": makingText,
  "ordering.stc": orderingText,
  "algebra.stc": algebraText,
  "fixed-points.stc": fixedPointsText,
  "means.stc": meansText,
  "stencils.stc": stencilsText,
  "random.stc": randomText,
  "derivative-tests.stc": derivativeTestsText,
};

let prelude: Module | undefined;

export function preludeModule(): Module {
  return (prelude ??= builtinModule(Object.values(PRELUDE_FILES)));
}

export function constantNames(modules: readonly Module[]): string[] {
  const definitions = modules.flatMap(definitionsIn);
  return ["Float", ...definitions.filter(({ expr }) => expr.kind === "const").map(({ name }) => name.name)];
}

function parseDefines(defines: Readonly<Record<string, string>>, known: readonly string[]): Map<string, Expr> {
  const entries = Object.entries(defines).map(([given, text]): [string, Expr] => {
    const name = canonicalName(given);
    if (!known.includes(name)) {
      const help = didYouMean(name, known) ?? `the constants are ${[...new Set(known)].join(", ")}`;
      refuse("option", `-D names \`${name}\`, and there is no such \`const\``, undefined, help);
    }
    const statements = parse(makeSource(`-D ${name}`, `-D ${name}`, text));
    if (statements.length !== 1) refuse("option", `-D ${name} needs one expression`);
    return [name, statements[0]];
  });
  return new Map(entries);
}

/** With `isLenient`, it leaves out each statement that has an error, as an editor needs for a half-typed file. */
export function loadProgram(text: string, options: SourceOptions, isLenient: boolean = false): Program {
  const modules = new Map<string, Module>();
  const errors: Diagnostic[] = [];
  let length = 0;
  const load = (path: string, name: string, saved: string, from?: Span): Module => {
    length += saved.length;
    if (length > LIMITS.sourceLength)
      refuse("limit", `the source is longer than ${LIMITS.sourceLength} characters`, from);
    if (modules.size === LIMITS.files) refuse("limit", `the program has more than ${LIMITS.files} files`, from);
    const module: Module = {
      source: makeSource(path, name, saved),
      definitions: new Map(),
      includes: [],
      includedAt: [],
    };
    modules.set(resolve("", path), module);
    const include = (relative: string, span: Span): void => {
      const target = resolve(path, relative);
      const read = (): string =>
        options.read?.(target) ??
        refuse("include", `cannot read \`${target}\``, span, "the path is relative to the file that includes it");
      const named = isAbsolute(relative) ? baseName(relative) : resolve(name, relative);
      module.includes.push(modules.get(target) ?? load(target, named, read(), span));
      module.includedAt.push(span);
    };
    const marks = { contract: options.fpContract ?? false, dotted: false, isKernel: false };
    const attempt = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        if (!(error instanceof CompileError)) throw error;
        errors.push(...error.diagnostics);
      }
    };
    attempt(() => {
      if (!isLenient) return collect(module, parse(module.source), marks, include);
      parseLeniently(module.source).forEach((statement, k, all) => {
        const documentation = all[k - 1]?.kind === "string" ? [all[k - 1]] : [];
        attempt(() => collect(module, [...documentation, statement], marks, include));
      });
    });
    return module;
  };
  const path = options.path ?? "main.stc";
  const entry = load(path, baseName(path), text);
  if (errors.length > 0 && !isLenient) throw new CompileError(...errors);
  const all = [...modules.values()];
  return { entry, modules: all, defines: parseDefines(options.defines ?? {}, constantNames(all)) };
}
