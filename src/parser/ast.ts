import type { Span } from "../diagnostics/source.js";

interface At {
  readonly span: Span;
}

export interface Name extends At {
  readonly kind: "name";
  readonly name: string;
}

/** An operator without its dot. `2x` has a `*` whose span is empty. */
export interface Operator extends At {
  readonly name: string;
  readonly dotted: boolean;
}

export interface Link {
  readonly operator: Operator;
  readonly operand: Expr;
}

/** Operators of one precedence, applied from the left. It is flat so that a long sum is not a deep tree. */
export interface Chain extends At {
  readonly kind: "chain";
  readonly first: Expr;
  readonly links: readonly Link[];
}

/** `a < b <= c`. */
export interface Comparison extends At {
  readonly kind: "comparison";
  readonly first: Expr;
  readonly links: readonly Link[];
}

/** `a && b && c`, or the same with `||`. */
export interface Logical extends At {
  readonly kind: "logical";
  readonly first: Expr;
  readonly links: readonly Link[];
}

export interface Call extends At {
  readonly kind: "call";
  readonly callee: Expr;
  readonly args: readonly Expr[];
  /** What follows `;`, and each `name = value` before it. */
  readonly keywords: readonly Expr[];
  readonly dotted: boolean;
}

export interface Index extends At {
  readonly kind: "index";
  readonly target: Expr;
  readonly indices: readonly Expr[];
}

export interface Assignment extends At {
  readonly kind: "assignment";
  readonly target: Expr;
  /** Its name is `=`, or for an updating form the operator to apply. */
  readonly operator: Operator;
  readonly value: Expr;
}

export interface Iteration {
  readonly pattern: Expr;
  readonly source: Expr;
}

export interface Comprehension extends At {
  readonly kind: "comprehension" | "generator";
  readonly body: Expr;
  readonly iterations: readonly Iteration[];
  /** What follows `if`. */
  readonly filter?: Expr;
}

/** The `T <: Real` of a `where` or of a struct. */
export interface TypeParameter {
  readonly name: Name;
  readonly bound?: Expr;
}

/** A named tuple. An entry with no name is a splat. */
export interface RecordExpr extends At {
  readonly kind: "record";
  readonly entries: readonly { readonly name?: Name; readonly value: Expr }[];
  /** The same text as the parameters before and after `;`, in case `->` follows. */
  readonly asParameters: readonly [readonly Expr[], readonly Expr[]];
}

export interface Parameter extends At {
  /** A name, a tuple of patterns, or a record of names. */
  readonly pattern: Expr;
  readonly type?: Expr;
  readonly fallback?: Expr;
  /** `xs...` */
  readonly rest: boolean;
}

export interface FunctionExpr extends At {
  readonly kind: "function";
  readonly name?: Name;
  readonly parameters: readonly Parameter[];
  readonly keywords: readonly Parameter[];
  readonly body: Expr;
  readonly typeParameters?: readonly TypeParameter[];
  readonly returns?: Expr;
  /** Marked with `@inplace`. */
  readonly inPlace?: boolean;
}

export interface Struct extends At {
  readonly kind: "struct";
  readonly name: Name;
  readonly typeParameters: readonly TypeParameter[];
  readonly supertype?: Expr;
  /** Each pattern is a name. An abstract type has no fields. */
  readonly fields?: readonly Parameter[];
  /** Marked with `@kwdef`. */
  readonly takesKeywords?: boolean;
}

export interface If extends At {
  readonly kind: "if";
  readonly condition: Expr;
  readonly consequent: Expr;
  readonly alternative?: Expr;
}

export interface Macro extends At {
  readonly kind: "macro";
  readonly name: "kernel" | "fma" | "nofma" | "." | "$" | "views";
  readonly body: Expr;
}

export type Expr =
  | Name
  | Chain
  | Comparison
  | Logical
  | Call
  | Index
  | Assignment
  | Comprehension
  | FunctionExpr
  | Struct
  | If
  | Macro
  | RecordExpr
  | (At & { readonly kind: "curly"; readonly target: Expr; readonly parameters: readonly Expr[] })
  | (At & { readonly kind: "recordType"; readonly fields: readonly Parameter[] })
  | (At & { readonly kind: "let"; readonly bindings: readonly Iteration[]; readonly body: Expr })
  | (At & { readonly kind: "number"; readonly text: string })
  | (At & { readonly kind: "boolean"; readonly value: boolean })
  | (At & { readonly kind: "string"; readonly value: string })
  | (At & { readonly kind: "symbol"; readonly name: string })
  | (At & { readonly kind: "colon" })
  | (At & { readonly kind: "bound"; readonly which: "begin" | "end" })
  | (At & { readonly kind: "unary"; readonly operator: Operator; readonly operand: Expr })
  | (At & { readonly kind: "range"; readonly start: Expr; readonly step?: Expr; readonly stop: Expr })
  | (At & { readonly kind: "field"; readonly target: Expr; readonly field: Name })
  | (At & { readonly kind: "transpose"; readonly operand: Expr })
  | (At & { readonly kind: "splat"; readonly operand: Expr })
  | (At & { readonly kind: "typed"; readonly value: Expr; readonly type: Expr })
  | (At & { readonly kind: "tuple"; readonly items: readonly Expr[]; readonly keywords?: readonly Expr[] })
  | (At & { readonly kind: "vector"; readonly items: readonly Expr[] })
  | (At & { readonly kind: "matrix"; readonly rows: readonly (readonly Expr[])[] })
  | (At & { readonly kind: "block"; readonly statements: readonly Expr[] })
  | (At & { readonly kind: "for"; readonly iterations: readonly Iteration[]; readonly body: Expr })
  | (At & { readonly kind: "while"; readonly condition: Expr; readonly body: Expr })
  | (At & { readonly kind: "break" | "continue" })
  | (At & { readonly kind: "return"; readonly value?: Expr })
  | (At & { readonly kind: "const"; readonly target: Expr; readonly value: Expr })
  | (At & { readonly kind: "watch"; readonly name: WatchMacro; readonly args: readonly Expr[] })
  | (At & { readonly kind: "assert"; readonly condition: Expr; readonly message?: Expr & { kind: "string" } });

export type WatchMacro = "printf" | "sprintf" | "show" | "save";

export function isWatchMacro(name: string): name is WatchMacro {
  return ["printf", "sprintf", "show", "save"].includes(name);
}

export type ExprOf<Kind extends Expr["kind"]> = Expr & { readonly kind: Kind };

/** The expressions directly inside one, in source order. */
export function childrenOf(expr: Expr): readonly (Expr | undefined)[] {
  const loops = (iterations: readonly Iteration[]): Expr[] => iterations.flatMap((it) => [it.pattern, it.source]);
  switch (expr.kind) {
    case "chain":
    case "comparison":
    case "logical":
      return [expr.first, ...expr.links.map((link) => link.operand)];
    case "call":
      return [expr.callee, ...expr.args, ...expr.keywords];
    case "index":
      return [expr.target, ...expr.indices];
    case "assignment":
    case "const":
      return [expr.target, expr.value];
    case "comprehension":
    case "generator":
      return [expr.body, ...loops(expr.iterations), expr.filter];
    case "let":
      return [...expr.bindings.map(({ source }) => source), expr.body];
    case "record":
      return expr.entries.map(({ value }) => value);
    case "curly":
      return [expr.target, ...expr.parameters];
    case "for":
      return [...loops(expr.iterations), expr.body];
    case "function":
      return [...[...expr.parameters, ...expr.keywords].flatMap((p) => [p.pattern, p.type, p.fallback]), expr.body];
    case "struct":
      return expr.fields?.map((field) => field.type) ?? [];
    case "if":
      return [expr.condition, expr.consequent, expr.alternative];
    case "while":
      return [expr.condition, expr.body];
    case "macro":
      return [expr.body];
    case "unary":
    case "transpose":
    case "splat":
      return [expr.operand];
    case "range":
      return [expr.start, expr.step, expr.stop];
    case "field":
      return [expr.target];
    case "typed":
      return [expr.value, expr.type];
    case "tuple":
    case "vector":
      return expr.items;
    case "matrix":
      return expr.rows.flat();
    case "block":
      return expr.statements;
    case "return":
      return [expr.value];
    case "watch":
      return expr.args.map((arg) => (expr.name === "save" && arg.kind === "assignment" ? arg.value : arg));
    case "assert":
      return [expr.condition];
    default:
      return [];
  }
}

/** Visits `root` and, wherever `visit` returns true, what is inside. */
export function walk(root: Expr, visit: (expr: Expr) => boolean): void {
  const pending: (Expr | undefined)[] = [root];
  while (pending.length > 0) {
    const expr = pending.pop();
    if (expr && visit(expr)) for (const child of childrenOf(expr).toReversed()) pending.push(child);
  }
}

/** The variables that assigning to `pattern` binds. */
export function namesIn(pattern: Expr): Name[] {
  if (pattern.kind === "tuple") return pattern.items.flatMap(namesIn);
  if (pattern.kind === "record") return pattern.entries.flatMap(({ value }) => namesIn(value));
  if (pattern.kind === "splat") return namesIn(pattern.operand);
  return pattern.kind === "name" ? [pattern] : [];
}
