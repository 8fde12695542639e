/**
 * What lowering finds out only after it was needed, such as that a call in a loop's body updates a variable, which the
 * loop must then carry. A kernel is lowered again until it finds nothing new.
 */
import type { Expr } from "../../parser/ast.js";
import type { Frame } from "./scope.js";

const contains = ({ span: outer }: Expr, { span: inner }: Expr): boolean =>
  outer.source === inner.source && outer.start <= inner.start && inner.end <= outer.end;

export class Discoveries {
  /** How many there are. */
  count = 0;
  private readonly carried = new Map<Expr, Set<string>>();
  /** For each call or update, the variables that it changes and the body of the function that they belong to. */
  private readonly updates = new Map<Expr, { readonly body?: Expr; readonly names: Set<string> }>();

  /** The variable gets its first value in the loop with this body, and is read after it. */
  noteCarried(body: Expr, name: string): void {
    this.carried.set(body, (this.carried.get(body) ?? new Set<string>()).add(name));
    this.count++;
  }

  mustCarry(body: Expr, name: string): boolean {
    return this.carried.get(body)?.has(name) ?? false;
  }

  noteUpdate(site: Expr, { body }: Frame, name: string): void {
    const known = this.updates.get(site) ?? { body, names: new Set() };
    if (!known.names.has(name)) this.count++;
    known.names.add(name);
    this.updates.set(site, known);
  }

  hasUpdates(root: Expr): boolean {
    return [...this.updates.keys()].some((site) => contains(root, site));
  }

  /** The names of the frame's variables that calls and updates in `root` are known to change. */
  updatedIn(root: Expr, frame: Frame): string[] {
    return [...this.updates].flatMap(([site, { body, names }]) =>
      body === frame.body && contains(root, site) ? [...names] : [],
    );
  }
}
