/** Variables and their scopes. As in Julia, a name that is assigned anywhere in a function is local to all of it. */
import type { Scalar } from "../../ir/nodes.js";
import { namesIn, walk, type Expr, type Name } from "../../parser/ast.js";
import type { Module } from "../modules.js";
import type { Context } from "../context.js";
import type { Value } from "../values/values.js";
import { isReference, type Borrowed } from "./references.js";

export interface Variable {
  readonly name: string;
  readonly frame: Frame;
  value?: Value;
}

/** A `return`, `break` or `continue` that is taken where `when` holds. */
export interface Exit {
  readonly kind: "return" | "break" | "continue";
  readonly when: Scalar;
  readonly value: Value;
  /** The values of the enclosing loop's variables at that point. */
  readonly state: readonly Value[];
  /** Whether no run gets here. See `Place.unreachable`. */
  readonly unreachable: boolean;
}

/** Where exits go: a function's body, or one iteration of a loop. */
export interface Target {
  /** How many path conditions held on entry. */
  readonly depth: number;
  readonly exits: Exit[];
  /** Set for a loop. */
  readonly variables?: readonly Variable[];
}

/** One evaluation of a function or of a comprehension's body. It may assign only its own variables. */
export interface Frame {
  readonly body?: Expr;
  /** Set for an `@inplace` function. */
  borrowed?: Borrowed;
}

export class Scope {
  readonly frame: Frame;
  private readonly parent?: Scope;
  private readonly variables = new Map<string, Variable>();

  constructor(frame: Frame, parent?: Scope) {
    this.frame = frame;
    this.parent = parent;
  }

  find(name: string): Variable | undefined {
    return this.variables.get(name) ?? this.parent?.find(name);
  }

  declare(name: string, value?: Value): void {
    this.variables.set(name, { name, frame: this.frame, value });
  }

  /** Declares what `body` assigns, apart from names that an outer scope has. */
  declareAssigned(body: Expr): void {
    for (const { name } of assignedIn(body, false)) if (!this.find(name)) this.declare(name);
  }

  /** The variables of this scope, without those of the scopes around it. */
  own(): Variable[] {
    return [...this.variables.values()];
  }

  /** The variables of the same function that this scope sees, and those that it shadows. */
  inFrame(): Variable[] {
    return [...this.own(), ...(this.parent?.frame === this.frame ? this.parent.inFrame() : [])];
  }

  names(): string[] {
    return [...this.variables.keys(), ...(this.parent?.names() ?? [])];
  }
}

/** An expression's lexical environment: its scope, its file, and the macros and brackets around it. */
export interface Env {
  readonly module: Module;
  readonly scope: Scope;
  readonly target?: Target;
  readonly contract: boolean;
  /** Inside `@.`. */
  readonly dotted: boolean;
  /** Inside `@views`. */
  readonly views?: boolean;
  /** What `end` stands for. */
  readonly last?: Scalar;
}

export function targetNames(target: Expr): Name[] {
  if (target.kind === "tuple") return target.items.flatMap(targetNames);
  return target.kind === "index" || target.kind === "field" ? targetNames(target.target) : namesIn(target);
}

const assigned = [new WeakMap<Expr, Name[]>(), new WeakMap<Expr, Name[]>()];

/**
 * The names that `root` assigns or updates, outside any function or comprehension body in it. Without `inLoopsToo`,
 * these are the locals that it declares. With it, the names of keyword arguments count too: that makes a loop carry a
 * variable of the same name, which is harmless and decides the variable's type in released programs.
 */
export function assignedIn(root: Expr, inLoopsToo: boolean): readonly Name[] {
  const cache = assigned[Number(inLoopsToo)];
  const known = cache.get(root);
  if (known) return known;
  const names: Name[] = [];
  const skipped = new Set<Expr>();
  const keywords = new Set<Expr>();
  walk(root, (expr) => {
    if (skipped.has(expr)) return false;
    if (expr.kind === "call" && !inLoopsToo) expr.keywords.forEach((keyword) => keywords.add(keyword));
    if (expr.kind === "assignment" && !keywords.has(expr))
      names.push(...targetNames(expr.target).filter(({ name }) => name !== "_"));
    if (expr.kind === "function" && expr.name) names.push(expr.name);
    // A loop's condition and first collection, and a comprehension's collections, belong to the scope around them.
    if (expr.kind === "comprehension" || expr.kind === "generator")
      skipped.add(expr.body).add(expr.filter ?? expr.body);
    if ((expr.kind === "for" || expr.kind === "while" || expr.kind === "let") && !inLoopsToo) skipped.add(expr.body);
    if (expr.kind === "for" && !inLoopsToo) expr.iterations.slice(1).forEach(({ source }) => skipped.add(source));
    return expr.kind !== "function";
  });
  cache.set(root, names);
  return names;
}

const withEffects = new WeakMap<Expr, boolean>();

/** Whether evaluating `root` may assign a variable or exit, so that its place in the order of evaluation matters. */
export function hasEffects(ctx: Context, root: Expr): boolean {
  if (!withEffects.has(root)) {
    let found = false;
    const keywords = new Set<Expr>();
    walk(root, (expr) => {
      if (expr.kind === "call") expr.keywords.forEach((keyword) => keywords.add(keyword));
      found ||= ["assignment", "return", "break", "continue"].includes(expr.kind) && !keywords.has(expr);
      return !found && expr.kind !== "function";
    });
    withEffects.set(root, found);
  }
  return (withEffects.get(root) as boolean) || ctx.discoveries.hasUpdates(root);
}

/** Whether `root` gives the name a new value, as opposed to updating the array that it has. */
function rebinds(root: Expr, name: string): boolean {
  let found = false;
  walk(root, (expr) => {
    found ||=
      expr.kind === "assignment" && !expr.operator.dotted && namesIn(expr.target).some((it) => it.name === name);
    return expr.kind !== "function" && !(expr.kind === "macro" && expr.name === ".");
  });
  return found;
}

/** The variables of the current function that evaluating `parts` could change. */
export function variablesAssignedIn(ctx: Context, { scope }: Env, parts: readonly (Expr | undefined)[]): Variable[] {
  const given = parts.filter((part) => part !== undefined);
  const updated = given.flatMap((part) => ctx.discoveries.updatedIn(part, scope.frame));
  const written = given.flatMap((part) => assignedIn(part, true)).map(({ name }) => name);
  const found = new Set([...written, ...updated].map((name) => scope.find(name)));
  // An update through a reference changes the hidden variable that it refers to.
  const changes = ({ name, value }: Variable): boolean =>
    !value || !isReference(value, scope.frame) || updated.includes(name) || given.some((part) => rebinds(part, name));
  return [...found].filter((variable): variable is Variable => variable?.frame === scope.frame && changes(variable));
}
