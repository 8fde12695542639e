/** Prints the code of a cell as statements, in either target. It chooses names and places, and nothing numerical. */
import { lineOf } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import { Interpreter } from "../ir/interpret.js";
import {
  isInCell,
  reachable,
  type ArrayNode,
  type Constant,
  type Loop,
  type Node,
  type Operation,
} from "../ir/nodes.js";
import type { Reduce, Scalar, ScalarType, Sequence } from "../ir/nodes.js";
import type { Stage } from "../passes/plan.js";
import { commentText, type Namer } from "./names.js";

/** An element of an array, as the scalars that it needs and the text that they make. */
export interface Access {
  readonly operands: readonly Scalar[];
  readonly text: (operands: readonly string[]) => string;
}

/** What differs between WGSL and TypeScript. */
export interface Syntax {
  constant(node: Constant): string;
  operation(node: Operation, operands: readonly string[]): string;
  /** The name of a parameter, or of a variable that the host sets. */
  outer(node: Scalar): string;
  element(array: ArrayNode, indices: readonly Scalar[]): Access;
  load(array: ArrayNode, element: string): string;
  store(type: ScalarType, element: string, value: string): string;
  declare(name: string, type: ScalarType, value: string, mutable: boolean): string;
  stack(name: string, type: ScalarType, length: number): string;
  /** The word that declares a loop's counter. */
  readonly counter: string;
}

/** A longer expression gets a name even if it is used once. */
const INLINE_LENGTH = 56;

export const INDEX_NAMES = ["i", "j", "k", "l"];

const DEFAULT_NAMES: Readonly<Record<string, string>> = {
  add: "sum",
  sub: "difference",
  mul: "product",
  div: "quotient",
  sqrt: "root",
};

interface Scope {
  readonly texts: Map<Node, string>;
  /** Expressions that have no name yet. */
  readonly inline: Set<Node>;
  readonly bound: ReadonlySet<Node>;
  readonly lines: string[];
  place?: string;
}

export function fillTemplate(template: string, operands: readonly string[]): string {
  return template.replace(/\$(\d)/g, (_, k: string) => operands[Number(k)]);
}

/** Drops the parentheses around a whole expression. */
export function bare(text: string): string {
  let depth = 0;
  for (let k = 0; k < text.length - 1; k++) {
    depth += text[k] === "(" ? 1 : text[k] === ")" ? -1 : 0;
    if (depth === 0 || (depth === 1 && text[k] === ",")) return text;
  }
  return text.startsWith("(") ? text.slice(1, -1) : text;
}

/** How far an index is from its cell's, away from the edges: `m1` for one less, `p2` for two more. */
function offsetName(index: Scalar, axis: number): string | undefined {
  const [own] = index.free;
  if (index.free.length !== 1 || own.kind !== "index" || own.axis !== axis) return undefined;
  const nodes = reachable([index], (node) => node.kind === "operation");
  if (nodes.length > 32 || nodes.some((node) => node.kind === "read" || node.kind === "result")) return undefined;
  const given = nodes
    .filter((node) => node.kind === "parameter")
    .map((node) => [node, node.type === "Bool" ? true : 100_000] as const);
  const offset = Number(new Interpreter(new Map<Node, number | boolean>([...given, [own, 1000]])).scalar(index)) - 1000;
  return Math.abs(offset) > 99 ? undefined : offset === 0 ? "0" : `${offset < 0 ? "m" : "p"}${Math.abs(offset)}`;
}

export class CellPrinter {
  private readonly graph: Graph;
  private readonly syntax: Syntax;
  private readonly namer: Namer;
  private readonly uses = new Map<Node, number>();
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
    for (const pending: Node[] = [root]; pending.length > 0;) {
      const node = pending[pending.length - 1];
      const isDone = (it: Node): boolean => this.homeOf(it).texts.has(it);
      const missing =
        isDone(node) || node.kind === "result" ? undefined : this.operandsOf(node).find((it) => !isDone(it));
      if (missing) pending.push(missing);
      else if (isDone(node)) pending.pop();
      else this.print(node as Scalar);
    }
    return this.use(root, this.scopes[this.scopes.length - 1]);
  }

  /** A name that holds the scalar's value as it is now. */
  snapshot(node: Scalar, name: string = "next"): string {
    const [text, fresh] = [this.text(node), this.namer.fresh(name)];
    this.add(this.syntax.declare(fresh, node.type, bare(text), false));
    return fresh;
  }

  /** Sets variables all at once. */
  assign(names: readonly string[], values: readonly Scalar[]): void {
    const texts = values.map((value, k) =>
      values.length > 1 ? this.snapshot(value, `next_${names[k]}`) : bare(this.text(value)),
    );
    this.add(...names.map((name, k) => `${name} = ${texts[k]};`));
  }

  /** A stage's stores and scan. All that it reads is loaded before anything is written. */
  stage({ stores, scan }: Stage): void {
    const pending = stores.map(({ array, indices, value, when }) => {
      const text =
        stores.length > 1 && array.kind === "update" ? this.snapshot(value, array.name) : bare(this.text(value));
      const store = this.syntax.store(array.type, this.element(array, indices), text);
      return when.kind === "constant" && when.value ? store : `if (${bare(this.text(when))}) { ${store} }`;
    });
    this.add(...pending);
    if (scan) this.scan(scan);
  }

  private element(array: ArrayNode, indices: readonly Scalar[]): string {
    const { operands, text } = this.syntax.element(array, indices);
    return text(operands.map((operand) => this.text(operand)));
  }

  private operandsOf(node: Node): readonly Node[] {
    if (node.kind === "read") return this.syntax.element(node.array, node.indices).operands;
    return isInCell(node) ? node.children : [];
  }

  private homeOf(node: Node): Scope {
    return this.scopes.findLast(({ bound }) => node.free.some((binder) => bound.has(binder))) ?? this.scopes[0];
  }

  private use(node: Node, from: Scope): string {
    const home = this.homeOf(node);
    if (home !== from && home.inline.has(node)) this.declare(node as Scalar, home);
    return home.texts.get(node) as string;
  }

  private nameFor(node: Scalar): string {
    if (node.kind === "read") {
      const offsets = node.indices.map(offsetName);
      return [
        node.array.name ?? "element",
        ...(offsets.includes(undefined) || offsets.length === 0 ? ["at"] : offsets),
      ].join("_");
    }
    const [index] = node.free;
    const offset = node.type === "Int32" && index?.kind === "index" ? offsetName(node, index.axis) : undefined;
    if (offset && offset !== "0" && index.kind === "index") return `${INDEX_NAMES[index.axis] ?? "index"}_${offset}`;
    return (
      node.name ??
      (node.type === "Bool"
        ? "test"
        : node.type === "Float32" && node.kind === "operation"
          ? (DEFAULT_NAMES[node.op] ?? "x")
          : "n")
    );
  }

  private declare(node: Scalar, home: Scope): void {
    const name = this.namer.fresh(this.nameFor(node));
    const place =
      node.span && node.type === "Float32" && node.kind === "operation"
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
    if (node.kind === "result" && isInCell(node)) return this.result(node.of, node.position, node, home);
    if (node.kind !== "operation" && node.kind !== "read") return void home.texts.set(node, syntax.outer(node));
    const operands = this.operandsOf(node).map((operand) => this.use(operand, home));
    const text =
      node.kind === "read"
        ? syntax.load(node.array, syntax.element(node.array, node.indices).text(operands))
        : syntax.operation(node, operands);
    home.texts.set(node, text);
    home.inline.add(node);
    if ((this.uses.get(node) ?? 0) > 1 || (node.name && node.type !== "Int32") || text.length > INLINE_LENGTH)
      this.declare(node, home);
  }

  /** Prints a loop or tree once, in its own home, whatever is being printed further in. */
  private result(of: Loop | Reduce, position: number, node: Scalar, home: Scope): void {
    if (!home.texts.has(of)) {
      const inner = this.scopes.splice(this.scopes.indexOf(home) + 1);
      home.texts.set(of, (of.kind === "loop" ? this.loop(of) : this.tree(of)).join(" "));
      this.scopes.push(...inner);
    }
    home.texts.set(node, (home.texts.get(of) as string).split(" ")[position]);
  }

  private variables(nodes: readonly Scalar[], name: (k: number) => string): string[] {
    const texts = nodes.map((node) => bare(this.text(node)));
    const names = nodes.map((_, k) => this.namer.fresh(name(k)));
    this.add(...nodes.map(({ type }, k) => this.syntax.declare(names[k], type, texts[k], true)));
    return names;
  }

  private counting(
    counter: Node,
    count: string | undefined,
    more: (readonly [Node, string])[],
    body: (k: string) => void,
  ): void {
    const k = this.namer.fresh("step");
    this.block(
      `for (${this.syntax.counter} ${k} = 0; ${count ? `${k} < ${count}` : ""}; ${k}++)`,
      [[counter, k], ...more],
      () => body(k),
    );
  }

  private loop({ counter, count, condition, carried, init, next }: Loop): string[] {
    const names = this.variables(init as Scalar[], (k) => carried[k].name ?? "state");
    this.counting(
      counter,
      count && this.snapshot(count, "trips"),
      carried.map((variable, k) => [variable, names[k]]),
      () => {
        if (condition.kind !== "constant" || !condition.value) this.add(`if (!${this.text(condition)}) { break; }`);
        this.assign(names, next as Scalar[]);
      },
    );
    return names;
  }

  /** Sets `into` to `left` combined with `right`, under `header`. */
  private combine(
    header: string,
    of: Sequence,
    left: readonly string[],
    right: readonly string[],
    into: readonly string[],
    first: string[] = [],
  ): void {
    const names = [
      ...of.left.map((variable, k) => [variable, left[k]] as const),
      ...of.right.map((variable, k) => [variable, right[k]] as const),
    ];
    this.block(header, names, () => {
      this.add(...first);
      this.assign(into, of.combined);
    });
  }

  /** Stacks for the finished runs of a tree: one for each 1 in the binary count so far. */
  private stacks({ left, count }: Sequence, name: string): string[] {
    const length = 33 - Math.clz32(Math.max(1, count.range[1]));
    const names = left.map(() => this.namer.fresh(name));
    this.add(...left.map(({ type }, k) => this.syntax.stack(names[k], type, length)));
    return names;
  }

  /** Takes element `k`, and merges it with the runs that it completes. With `last`, the final element merges with all. */
  private pushRun(of: Sequence, k: string, runs: readonly string[], top: string, last?: string): string[] {
    const run = this.variables(of.element, () => "run");
    const bits = this.namer.fresh("bits");
    const test = last ? `${top} > 0 && ((${bits} & 1) > 0 || ${k} + 1 >= ${last})` : `(${bits} & 1) > 0`;
    const header = `for (${this.syntax.counter} ${bits} = ${k}; ${test}; ${bits} >>= 1)`;
    this.combine(
      header,
      of,
      runs.map((name) => `${name}[${top}]`),
      run,
      run,
      [`${top}--;`],
    );
    this.add(...runs.map((name, part) => `${name}[${top}] = ${run[part]};`));
    return run;
  }

  private depth(): string {
    const top = this.namer.fresh("top");
    this.add(`${this.syntax.counter} ${top} = 0;`);
    return top;
  }

  private tree(reduce: Reduce): string[] {
    const [count, runs, top] = [this.snapshot(reduce.count, "count"), this.stacks(reduce, "runs"), this.depth()];
    this.counting(reduce.counter, count, [], (k) => {
      this.pushRun(reduce, k, runs, top, count);
      this.add(`${top}++;`);
    });
    return runs.map((name) => `${name}[0]`);
  }

  private scan({ node, targets }: NonNullable<Stage["scan"]>): void {
    const { seed, instead, order, left, element } = node;
    const count = this.snapshot(node.count, "count");
    const seeded = seed && this.snapshot(seed.when, "seeded");
    const write = (prefix: readonly string[]): void => {
      const replace = (): void => this.assign(prefix, instead?.values ?? []);
      if (instead) this.block(`if (${bare(this.text(instead.when))})`, [], replace);
      targets.forEach(
        (array, part) =>
          array && this.add(this.syntax.store(array.type, this.element(array, node.position), prefix[part])),
      );
    };
    if (order === "left") {
      const state = this.variables(seed?.values ?? left.map(({ type }) => this.graph.zero(type)), () => "state");
      return this.counting(node.counter, count, [], (k) => {
        const item = element.map((part) => this.snapshot(part, "item"));
        const always = seed?.when.kind === "constant" && seed.when.value;
        this.combine(always ? "" : `if (${k} > 0${seeded ? ` || ${seeded}` : ""})`, node, state, item, state);
        if (!always) this.block("else", [], () => this.add(...state.map((name, part) => `${name} = ${item[part]};`)));
        write(state);
      });
    }
    // Beside each run stands the prefix that ends before it. The first of those is the seed.
    const [runs, prefixes, top] = [this.stacks(node, "runs"), this.stacks(node, "before"), this.depth()];
    seed?.values.forEach((value, part) => this.add(`${prefixes[part]}[0] = ${bare(this.text(value))};`));
    this.counting(node.counter, count, [], (k) => {
      const run = this.pushRun(node, k, runs, top);
      this.combine(
        `if (${top} > 0${seeded ? ` || ${seeded}` : ""})`,
        node,
        prefixes.map((name) => `${name}[${top}]`),
        run,
        run,
      );
      this.add(`${top}++;`, ...prefixes.map((name, part) => `${name}[${top}] = ${run[part]};`));
      write(run);
    });
  }
}
