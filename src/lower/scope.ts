/** Variables and their scopes. As in Julia, a name that is assigned anywhere in a function is local to all of it. */
import type { Scalar } from "../ir/nodes.js";
import { namesIn, walk, type Expr, type Name } from "../parser/ast.js";
import type { Module } from "./modules.js";
import type { Value } from "./values.js";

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
}

/** Where exits go: a function's body, or one trip of a loop. */
export interface Target {
  /** The length of the path on entry. */
  readonly depth: number;
  readonly exits: Exit[];
  /** Set for a loop. */
  readonly variables?: readonly Variable[];
}

/** One evaluation of a function or of a comprehension's body. It may assign only its own variables. */
export interface Frame {
  readonly body?: Expr;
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

  names(): string[] {
    return [...this.variables.keys(), ...(this.parent?.names() ?? [])];
  }
}

/** What the text around an expression gives it. */
export interface Env {
  readonly module: Module;
  readonly scope: Scope;
  readonly target?: Target;
  readonly contract: boolean;
  /** Inside `@.`. */
  readonly dotted: boolean;
  /** What `end` stands for. */
  readonly last?: Scalar;
}

export function targetNames(target: Expr): Name[] {
  if (target.kind === "tuple") return target.items.flatMap(targetNames);
  return namesIn(target.kind === "index" ? target.target : target);
}

const assigned = [new WeakMap<Expr, Name[]>(), new WeakMap<Expr, Name[]>()];

/** The names that `root` assigns or updates, outside any function or comprehension in it. */
export function assignedIn(root: Expr, inLoopsToo: boolean): readonly Name[] {
  const cache = assigned[Number(inLoopsToo)];
  const known = cache.get(root);
  if (known) return known;
  const names: Name[] = [];
  walk(root, (expr) => {
    if (expr.kind === "assignment") names.push(...targetNames(expr.target).filter(({ name }) => name !== "_"));
    if (expr.kind === "function" && expr.name) names.push(expr.name);
    if (expr.kind === "for" || expr.kind === "while") return inLoopsToo;
    return expr.kind !== "function" && expr.kind !== "comprehension" && expr.kind !== "generator";
  });
  cache.set(root, names);
  return names;
}

/** The variables of the current function that evaluating `parts` could change. */
export function variablesAssignedIn({ scope }: Env, parts: readonly (Expr | undefined)[]): Variable[] {
  const found = parts.flatMap((part) => (part ? assignedIn(part, true) : [])).map(({ name }) => scope.find(name));
  return [...new Set(found)].filter((variable): variable is Variable => variable?.frame === scope.frame);
}
