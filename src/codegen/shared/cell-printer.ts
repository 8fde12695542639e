/** Prints the code of a cell as statements, in either target. It chooses names and places, and nothing numerical. */
import { lineOf } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isInCell, isScalar } from "../../ir/nodes.js";
import type { ArrayNode, CellLoop, Node, Operation, Read, Scalar } from "../../ir/nodes.js";
import { isInPlace, type Stage } from "../../plan/plan.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { printLoop, printScan, printTally, printTree } from "./loops.js";
import { commentText, type Namer } from "./names.js";
import { bare, type Access, type Share, type Syntax } from "./syntax.js";
import { nameFor } from "./value-names.js";

/** A longer expression gets a name even if it is used once. */
const INLINE_LENGTH = 56;

/** Selections inside more scopes than this evaluate both arms, which bounds the recursion. */
const LAZY_DEPTH = 24;

const isName = (text: string): boolean => /^[\p{L}\w]+$/u.test(text);

const usesFloats = (node: Scalar): boolean =>
  isFloatType(node.type) || cellNodes([node]).some((it) => isScalar(it) && isFloatType(it.type));

interface Scope {
  readonly texts: Map<Node, string>;
  /** Expressions that have no name yet. */
  readonly inline: Set<Node>;
  readonly bound: ReadonlySet<Node>;
  /** For an arm of a selection: what is evaluated only there. */
  readonly owned?: ReadonlySet<Node>;
  readonly lines: string[];
  /** The names of the values that are made from these. */
  shared?: Map<Node, string>;
  place?: string;
}

export class CellPrinter {
  readonly graph: Graph;
  readonly syntax: Syntax;
  readonly namer: Namer;
  private readonly uses = new Map<Node, number>();
  private readonly accesses = new Map<Read, Access>();
  private readonly scopes: Scope[] = [{ texts: new Map(), inline: new Set(), bound: new Set(), lines: [] }];

  /** `roots` are all that will be printed, so that it can tell what is used twice. */
  constructor(graph: Graph, syntax: Syntax, namer: Namer, roots: readonly Node[]) {
    this.graph = graph;
    this.syntax = syntax;
    this.namer = namer;
    for (const pending = [...roots]; pending.length > 0;) {
      const node = pending.pop() as Node;
      this.uses.set(node, (this.uses.get(node) ?? 0) + 1);
      if (this.uses.get(node) === 1) pending.push(...this.operandsOf(node));
    }
  }

  get lines(): readonly string[] {
    return this.scopes[0].lines;
  }

  add(...lines: string[]): void {
    this.scopes[this.scopes.length - 1].lines.push(...lines);
  }

  /** Prints `header { … }`, in which the binders have the given names. */
  block(header: string, names: Iterable<readonly [Node, string]>, body: () => void): void {
    const texts = new Map(names);
    const scope: Scope = { texts, inline: new Set(), bound: new Set(texts.keys()), lines: [] };
    this.scopes.push(scope);
    body();
    this.scopes.pop();
    const lines = this.scopes[this.scopes.length - 1].lines;
    lines.push(`${header} {`.trimStart());
    for (const line of scope.lines) lines.push(`  ${line}`);
    lines.push("}");
  }

  /** Gives a binder a name in the outermost scope. */
  bind(node: Node, name: string): void {
    this.scopes[0].texts.set(node, name);
  }

  /** An expression for a scalar. What it needs is declared first, each in the outermost scope where it can be. */
  text(root: Scalar): string {
    const isMissing = (node: Node): boolean => !this.homeOf(node).texts.has(node);
    for (const pending: Node[] = [root]; pending.length > 0;) {
      const node = pending[pending.length - 1];
      if (!isMissing(node)) {
        pending.pop();
        continue;
      }
      const missing = node.kind === "result" || this.isLazy(node) ? undefined : this.operandsOf(node).find(isMissing);
      if (missing) pending.push(missing);
      else this.print(pending.pop() as Scalar);
    }
    return this.use(root, this.scopes[this.scopes.length - 1]);
  }

  /** A name that holds the scalar's value as it is now. */
  snapshot(node: Scalar, name: string = "next"): string {
    const text = this.text(node);
    const fresh = this.namer.fresh(name);
    this.add(this.syntax.declare(fresh, node.type, bare(text), false));
    return fresh;
  }

  /** The same, for a scalar that no later statement assigns. It keeps a name that it has. */
  named(node: Scalar, name: string): string {
    const text = this.text(node);
    return isName(text) ? text : this.snapshot(node, name);
  }

  /** Sets variables all at once. */
  assign(names: readonly string[], values: readonly Scalar[]): void {
    const texts = values.map((value, k) => {
      const text = bare(this.text(value));
      const isSettled = values.length === 1 || (isName(text) && !names.slice(0, k).includes(text));
      return isSettled ? text : this.snapshot(value, `next_${names[k]}`);
    });
    this.add(...names.map((name, k) => `${name} = ${texts[k]};`));
  }

  /** A stage's stores and scan. All that it reads is loaded before anything is written. */
  stage(stage: Stage): void {
    const { stores, scan } = stage;
    const { vectors, doubts } = this.syntax;
    const isRisky = stores.length > 1 && isInPlace(stage);
    const checks: string[] = [];
    const loaded = (node: Scalar, name?: string): string => {
      const text = bare(this.text(node));
      const mustWait = doubts
        ? !isName(text) && usesFloats(node)
        : isRisky && this.homeOf(node).inline.has(node) && node.known === "device";
      return mustWait || (doubts && isRisky && !isName(text)) ? this.snapshot(node, name) : text;
    };
    const index = (node: Scalar): string =>
      (isRisky && cellNodes([node]).some(isArray)) || (doubts && usesFloats(node))
        ? this.snapshot(node)
        : this.text(node);
    const pending = stores.map(({ array, indices, value, when, lanes }) => {
      const scalars = [value, ...(lanes ?? [])];
      const values = scalars.map((it) => loaded(it, array.name));
      const { operands, text } = lanes && vectors ? vectors.at(array, indices) : this.syntax.element(array, indices);
      const place = text(operands.map(index));
      const store =
        lanes && vectors ? vectors.store(array.type, place, values) : this.syntax.store(array.type, place, values[0]);
      const condition =
        cellNodes([when]).some(isArray) || (doubts && usesFloats(when)) ? loaded(when) : bare(this.text(when));
      checks.push(...scalars.flatMap((it, k) => doubts?.beforeStoring(it, values[k], condition) ?? []));
      return when.kind === "constant" && when.value ? store : `if (${condition}) { ${store} }`;
    });
    if (doubts && stores.length > 0) this.add(...checks, doubts.stop);
    this.add(...pending);
    if (scan) printScan(this, scan);
  }

  /** For the start of an iteration. A value in doubt that decides how long a loop runs could keep it from ending. */
  stopIfDoubted(...deciding: (Scalar | undefined)[]): void {
    const { doubts } = this.syntax;
    if (doubts && !doubts.isShared && deciding.some((node) => node?.known === "device")) this.add(doubts.stop);
  }

  element(array: ArrayNode, indices: readonly Scalar[]): string {
    const { operands, text } = this.syntax.element(array, indices);
    return text(operands.map((operand) => this.text(operand)));
  }

  private operandsOf(node: Node): readonly Node[] {
    if (node.kind === "read") return this.accessOf(node).operands;
    return isInCell(node) && !this.isOuter(node) ? node.children : [];
  }

  private accessOf(read: Read): Access {
    if (!this.accesses.has(read)) this.accesses.set(read, this.syntax.element(read.array, read.indices));
    return this.accesses.get(read) as Access;
  }

  private isOuter(node: Node): boolean {
    return node.kind === "operation" && (this.syntax.isOuter?.(node) ?? false);
  }

  /** The outermost scope in which a node can be declared. */
  private homeOf(node: Node): Scope {
    const { scopes } = this;
    for (let depth = scopes.length - 1; depth > 0; depth--) {
      const { bound, owned } = scopes[depth];
      if (owned?.has(node)) return scopes[depth];
      for (const binder of node.free) if (bound.has(binder)) return scopes[depth];
    }
    return scopes[0];
  }

  private use(node: Node, from: Scope): string {
    const home = this.homeOf(node);
    if (home !== from && home.inline.has(node)) this.declare(node as Scalar, home);
    const text = home.texts.get(node) as string;
    const isComputedHere = node.kind === "read" || (node.kind === "operation" && !this.isOuter(node));
    return isComputedHere ? text : (this.syntax.doubts?.checked(node, text) ?? text);
  }

  private readonly share: Share = (operand, name, make) => {
    const home = this.homeOf(operand);
    const shared = (home.shared ??= new Map());
    if (!shared.has(operand)) {
      const value = make(bare(this.use(operand, home)));
      shared.set(operand, this.namer.fresh(name));
      home.lines.push(this.syntax.declare(shared.get(operand), operand.type, value, false));
    }
    return shared.get(operand);
  };

  private declare(node: Scalar, home: Scope): void {
    const name = this.namer.fresh(nameFor(node));
    const place =
      node.span && !node.span.source.builtin && isFloatType(node.type) && node.kind === "operation"
        ? `${commentText(node.span.source.name)}:${lineOf(node.span)}`
        : home.place;
    const comment = place === home.place ? "" : ` // ${place}`;
    home.place = place;
    home.lines.push(this.syntax.declare(name, node.type, bare(home.texts.get(node) as string), false) + comment);
    home.texts.set(node, name);
    home.inline.delete(node);
  }

  private print(node: Scalar): void {
    const { syntax } = this;
    const home = this.homeOf(node);
    if (node.kind === "constant") return void home.texts.set(node, syntax.constant(node));
    if (this.isLazy(node)) return this.inScope(home, () => this.choice(node, home));
    if (node.kind === "result" && isInCell(node)) return this.result(node.of, node.position, node, home);
    if ((node.kind !== "operation" && node.kind !== "read") || this.isOuter(node))
      return void home.texts.set(node, syntax.outer(node));
    const operands = this.operandsOf(node).map((operand) => this.use(operand, home));
    const text =
      node.kind === "read"
        ? syntax.load(node.array, this.accessOf(node).text(operands), node)
        : syntax.operation(node, operands, this.share);
    this.define(node, syntax.doubts?.checked(node, text) ?? text, home);
  }

  private define(node: Scalar, text: string, home: Scope): void {
    home.texts.set(node, text);
    home.inline.add(node);
    if ((this.uses.get(node) ?? 0) > 1 || (node.name && node.type !== "Int32") || text.length > INLINE_LENGTH)
      this.declare(node, home);
  }

  /** Prints in an outer scope, as if those further in were not open. */
  private inScope<T>(home: Scope, print: () => T): T {
    const inner = this.scopes.splice(this.scopes.indexOf(home) + 1);
    const result = print();
    this.scopes.push(...inner);
    return result;
  }

  private isLazy(node: Node): node is Operation & { op: "select" } {
    const { lazyArms, branches } = this.syntax;
    const wanted = branches?.has(node) ?? (lazyArms && node.kind === "operation" && node.op === "select");
    return wanted && this.scopes.length < LAZY_DEPTH;
  }

  /** What nothing but these arms uses, and no outer scope holds or could hold. */
  private ownedBy(arms: readonly Scalar[], home: Scope): Set<Node> {
    const owned = new Set<Node>();
    const visits = new Map<Node, number>();
    for (const pending: Node[] = [...arms]; pending.length > 0;) {
      const node = pending.pop() as Node;
      visits.set(node, (visits.get(node) ?? 0) + 1);
      if (visits.get(node) !== this.uses.get(node) || !isInCell(node) || node.children.length === 0) continue;
      if (this.homeOf(node) !== home || home.texts.has(node)) continue;
      owned.add(node);
      pending.push(...this.operandsOf(node));
    }
    return owned;
  }

  /** A selection whose arms keep their own work to themselves: an `if` where they need statements. */
  private choice(node: Operation, home: Scope): void {
    const group = (this.syntax.branches?.get(node) ?? [node]).filter(
      (it) => this.homeOf(it) === home && !home.texts.has(it),
    );
    const checked = (it: Node, text: string): string => this.syntax.doubts?.checked(it, text) ?? text;
    const condition = this.text(node.args[0]);
    const printed = [1, 2].map((side) => {
      const arms = group.map(({ args }) => args[side]);
      const scope: Scope = {
        texts: new Map(),
        inline: new Set(),
        bound: new Set(),
        owned: this.ownedBy(arms, home),
        lines: [],
      };
      this.scopes.push(scope);
      const texts = arms.map((arm) =>
        this.homeOf(arm) === scope ? this.text(arm) : this.inScope(home, () => this.text(arm)),
      );
      this.scopes.pop();
      return { texts, lines: scope.lines };
    });
    if (group.length === 1 && printed.every(({ lines }) => lines.length === 0)) {
      const text = this.syntax.operation(node, [condition, ...printed.map(({ texts }) => texts[0])], this.share);
      return this.define(node, checked(node, text), home);
    }
    const names = group.map((it) => this.namer.fresh(nameFor(it)));
    const [yes, no] = printed.map(({ texts, lines }) =>
      [...lines, ...names.map((name, k) => `${name} = ${bare(checked(group[k], texts[k]))};`)].map(
        (line) => `  ${line}`,
      ),
    );
    this.add(...group.map(({ type }, k) => this.syntax.declare(names[k], type, undefined, true)));
    this.add(`if (${bare(condition)}) {`, ...yes, "} else {", ...no, "}");
    group.forEach((it, k) => home.texts.set(it, names[k]));
  }

  /** Prints a loop or tree once, in its own home, whatever is being printed further in. */
  private result(of: CellLoop, position: number, node: Scalar, home: Scope): void {
    if (!home.texts.has(of)) {
      const results = this.inScope(home, () =>
        of.kind === "loop"
          ? printLoop(this, of)
          : of.kind === "reduce"
            ? (this.syntax.tree?.(this, of) ?? printTree(this, of))
            : printTally(this, of),
      );
      home.texts.set(of, results.join(" "));
    }
    home.texts.set(node, (home.texts.get(of) as string).split(" ")[position]);
  }
}
