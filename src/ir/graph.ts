/** Makes nodes. Equal nodes are one object, which is all the sharing of subexpressions that the compiler needs. */
import { refuse } from "../diagnostics/diagnostic.js";
import type { Span } from "../diagnostics/source.js";
import { LIMITS } from "../limits.js";
import { MAX_ELEMENTS } from "../runtime/host/arguments.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import type { UncheckedCount } from "./counts.js";
import { newNode } from "./layouts.js";
import { effectRoots, isArray, type ArrayNode, type Node, type Scalar, type ScalarType } from "./nodes.js";
import { fold } from "./numerics-1/fold.js";
import { ANY_INT32, MAX_EXTENT, rangeOf } from "./numerics-1/linear.js";
import { CONVERSIONS, isElementary, primitive, type Definition, type Op } from "./operations.js";
import type { Routines } from "./routine.js";
import { NodeTable } from "./table.js";
import type * as IR from "./nodes.js";

type Fields<N extends Node> = Omit<N, keyof IR.Derived> & Partial<Pick<IR.Derived, "known" | "fixed" | "name">>;

/** The nodes that were made inside `Graph.temporarily`, and what `apply` returned there. */
interface Scratch {
  readonly firstId: number;
  readonly nodes: NodeTable;
  readonly applied: NodeTable;
}

function ids(nodes: readonly Node[]): string {
  return nodes.map((node) => node.id).join();
}

/** More nodes than one fallback adds to a formula and its derivatives. */
const FALLBACK_NODES = 100;

const NO_BINDERS: readonly IR.Binder[] = [];

function includesAll(all: readonly IR.Binder[], some: readonly IR.Binder[]): boolean {
  if (all === some) return true;
  for (let k = 0; k < some.length; k++) if (!all.includes(some[k])) return false;
  return true;
}

function freeIn(children: readonly Node[]): readonly IR.Binder[] {
  let free = NO_BINDERS;
  for (const { free: more } of children) {
    if (includesAll(free, more)) continue;
    free = includesAll(more, free) ? more : [...new Set([...free, ...more])].sort((a, b) => a.id - b.id);
  }
  return free;
}

function knownIn(children: readonly Node[]): IR.Known {
  let known: IR.Known = "call";
  for (const child of children) if (child.known !== "call" && known !== "device") known = child.known;
  return known;
}

const isFixed = (node: Node): boolean => node.fixed;

const isIndex = (binder: IR.Binder): boolean => binder.kind === "index";

export class Graph {
  /** The source that new nodes come from. */
  span?: Span;
  readonly uncheckedCounts: UncheckedCount[] = [];
  private readonly nodes = new NodeTable();
  private readonly leaves = new Map<string, Node>();
  private readonly integers = new Map<number, IR.Constant>();
  private scratch?: Scratch;
  private count = 0;
  private budget: number = LIMITS.nodes;
  private allowance = 0;
  private work = 0;
  private readonly routines: Routines;

  readonly true = this.constant("Bool", true);
  readonly false = this.constant("Bool", false);

  constructor(routines: Routines) {
    this.routines = routines;
  }

  /** The id that the next node will get. */
  get nextId(): number {
    return this.count;
  }

  definition(op: Op, args: readonly Scalar[]): Definition {
    return isElementary(op) ? this.routines(op, args[0].type as FloatType) : primitive(op, args);
  }

  /** Gives a new phase its own share of the limit on nodes. */
  renewBudget(): void {
    this.budget = this.count + LIMITS.nodes;
    this.work = 0;
  }

  /**
   * Runs a search, and then forgets the nodes that it made, so that rejected candidates take no memory. Nodes that it
   * returns stay valid, but an equal node made later is another object. Constants and indices are never forgotten.
   */
  temporarily<T>(search: () => T): T {
    if (this.scratch) return search();
    this.scratch = { firstId: this.count, nodes: new NodeTable(), applied: new NodeTable() };
    try {
      return search();
    } finally {
      this.scratch = undefined;
    }
  }

  constant(type: ScalarType, value: IR.ScalarValue): IR.Constant {
    const exact = type === "Int32" || type === "UInt32" ? Number(value) + 0 : value;
    const range = type === "Int32" ? ([Number(exact), Number(exact)] as const) : ANY_INT32;
    const key = `${type} ${Object.is(exact, -0) ? "-0" : exact}`;
    return this.intern<IR.Constant>(key, [], { kind: "constant", type, value: exact, range });
  }

  int(value: number): IR.Constant {
    let node = this.integers.get(value | 0);
    if (!node) this.integers.set(value | 0, (node = this.constant("Int32", value | 0)));
    else this.spend();
    return node;
  }

  zero(type: ScalarType): IR.Constant {
    return this.constant(type, type === "Bool" ? false : 0);
  }

  parameter(name: string, type: ScalarType, range: IR.Interval = ANY_INT32): IR.Parameter {
    return this.intern<IR.Parameter>(undefined, [], { kind: "parameter", name, type, range, fixed: false });
  }

  index(axis: number): IR.Index {
    const range = [0, MAX_EXTENT - 1] as const;
    return this.intern<IR.Index>(`index ${axis}`, [], { kind: "index", type: "Int32", axis, range, known: "device" });
  }

  indices(rank: number, first: number = 0): IR.Index[] {
    return Array.from({ length: rank }, (_, axis) => this.index(first + axis));
  }

  variable(
    type: ScalarType,
    known: "host" | "device",
    name?: string,
    range: IR.Interval = ANY_INT32,
    role?: IR.Role,
  ): IR.Variable {
    return this.intern<IR.Variable>(undefined, [], { kind: "variable", type, known, name, range, role });
  }

  /** A variable that carries the number of a failed check through a loop or a tree inside a cell. */
  failureVariable(): IR.Variable {
    return this.variable("Int32", "device", "failure", ANY_INT32, "failure");
  }

  /** A variable that runs from 0 to below `count`. The host's reaches `count`, in the test that ends its loop. */
  counter(known: "host" | "device", count?: Scalar, name: string = "k", role?: IR.Role): IR.Variable {
    const last = count && Math.max(0, count.range[1] - Number(known === "device"));
    return this.variable("Int32", known, name, last === undefined ? ANY_INT32 : [0, last], role);
  }

  /** An operation, folded where that is exact for every input. */
  apply(op: Op, ...args: Scalar[]): Scalar {
    return this.applied(op, args);
  }

  /** As `apply`. The node may keep `args`. */
  applied(op: Op, args: readonly Scalar[]): Scalar {
    if (op === "detail") return args[0] === this.int(0) ? args[0] : this.operation(op, args);
    // Folding an Int32 operation takes long enough for a search to remember the result.
    const applied = args[0].type === "Int32" ? this.scratch?.applied : undefined;
    const known = applied?.find(op, args);
    if (known) return known as Scalar;
    const node = fold(this, op, args) ?? this.operation(op, args);
    applied?.add(op, args, node);
    return node;
  }

  /**
   * `holds ? plain : safe`, where `safe` computes the same thing without leaving the type's range. Unlike a selection,
   * it changes no bit of a derivative where `holds` is true.
   */
  fallback(holds: Scalar, plain: Scalar, safe: Scalar, kind: IR.FallbackKind = "general"): Scalar {
    if (holds.kind === "constant" || plain === safe) return this.apply("select", holds, plain, safe);
    // The limit on nodes is for the user's code, so each fallback brings its own share, up to a bound.
    this.allowance = Math.min(this.allowance + FALLBACK_NODES, 4 * LIMITS.nodes);
    return this.operation("select", [holds, plain, safe], false, kind);
  }

  /** An operation as given. */
  operation(op: Op, args: readonly Scalar[], contract: boolean = false, fallback?: IR.FallbackKind): IR.Operation {
    const tag = fallback ?? (contract ? `${op}!` : op);
    const existing = this.find(tag, args);
    if (existing) return existing as IR.Operation;
    const definition = this.definition(op, args);
    const type = definition.result;
    const unwrapped = type === "Int32" ? rangeOf(op, args) : ANY_INT32;
    const wraps = unwrapped[0] < ANY_INT32[0] || unwrapped[1] > ANY_INT32[1];
    // Most nodes are operations, so they are written out here, and not built by `intern`.
    return this.add<IR.Operation>(tag, {
      id: this.count++,
      children: args,
      free: freeIn(args),
      fixed: op !== "mark" && op !== "stamp" && args.every(isFixed),
      // The host must not compute a failure's number alone, and lose its details.
      known: op === "detail" ? "device" : knownIn(args),
      span: this.span,
      name: undefined,
      kind: "operation",
      type,
      range: wraps ? ANY_INT32 : unwrapped,
      op,
      definition,
      args,
      contract,
      fallback,
      wraps,
      linear: undefined,
    });
  }

  /** A number as a float, rounded once. */
  converted(x: Scalar, type: FloatType): Scalar {
    return x.type === type ? x : this.apply(CONVERSIONS[type], x);
  }

  /** A number's bits: one UInt32, or for a Float64 two, low first. */
  words(x: Scalar): Scalar[] {
    if (x.type === "Bool") return [this.apply("select", x, this.constant("UInt32", 1), this.zero("UInt32"))];
    if (x.type === "Float64") return [this.apply("low", x), this.apply("high", x)];
    return [x.type === "UInt32" ? x : this.apply(x.type === "Int32" ? "uint" : "bits", x)];
  }

  fromWords(type: ScalarType, words: readonly Scalar[]): Scalar {
    if (type === "Bool") return this.apply("lt", this.zero("UInt32"), words[0]);
    const ops = { Float16: "fromhalfbits", Float32: "frombits", Float64: "fromwords", Int32: "int" } as const;
    return type === "UInt32" ? words[0] : this.apply(ops[type], ...words.slice(0, type === "Float64" ? 2 : 1));
  }

  plus(a: Scalar, constant: number): Scalar {
    return this.apply("add", a, this.int(constant));
  }

  all(conditions: readonly Scalar[]): Scalar {
    return conditions.reduce((a, b) => this.apply("and", a, b), this.true);
  }

  product(factors: readonly Scalar[]): Scalar {
    return factors.reduce((a, b) => this.apply("mul", a, b), this.int(1));
  }

  /** The same product, recorded for passes/large-fields.ts. */
  uncheckedCount(shape: IR.Shape, most?: number): Scalar {
    const count = this.product(shape);
    const isKnown = (it: UncheckedCount): boolean => it.most === most && ids(it.shape) === ids(shape);
    const mayBeLarge = shape.length > 1 && shape.reduce((product, { range }) => product * range[1], 1) > MAX_ELEMENTS;
    if (mayBeLarge && count.known === "call" && !this.uncheckedCounts.some(isKnown))
      this.uncheckedCounts.push({ shape, count, most, span: this.span as Span });
    return count;
  }

  /** ⌈a / b⌉, for a count `a`. */
  blocks(a: Scalar, b: Scalar | number): Scalar {
    return this.plus(this.apply("fld", this.plus(a, -1), typeof b === "number" ? this.int(b) : b), 1);
  }

  /** At least the number of binary digits in a count, and at most one more. */
  bitLength(count: Scalar): Scalar {
    const exponent = this.apply("exponent", this.apply("float", count));
    return this.plus(this.apply("min", this.apply("max", exponent, this.int(0)), this.int(30)), 1);
  }

  /** `items[position]`, from 0, as a balanced tree of selections. */
  pick(position: Scalar, items: readonly Scalar[], first: number = 0): Scalar {
    if (items.length === 1) return items[0];
    const half = items.length >> 1;
    const isLow = this.apply("lt", position, this.int(first + half));
    const low = (): Scalar => this.pick(position, items.slice(0, half), first);
    const high = (): Scalar => this.pick(position, items.slice(half), first + half);
    return isLow === this.true ? low() : isLow === this.false ? high() : this.apply("select", isLow, low(), high());
  }

  /** The position of an element in memory. */
  offset(shape: IR.Shape, indices: readonly Scalar[]): Scalar {
    return indices.reduceRight((outer, index, axis) => {
      const isPart = (node: Scalar, op: Op): node is IR.Operation =>
        node.kind === "operation" && node.op === op && node.args[1] === shape[axis];
      if (isPart(index, "rem") && isPart(outer, "div") && index.args[0] === outer.args[0]) return index.args[0];
      return this.apply("add", index, this.apply("mul", shape[axis], outer));
    }, this.int(0));
  }

  /** The indices of the element at a position in memory. */
  unflatten(shape: IR.Shape, offset: Scalar): Scalar[] {
    let rest = offset;
    return shape.map((size, axis) => {
      const index = axis === shape.length - 1 ? rest : this.apply("rem", rest, size);
      rest = this.apply("div", rest, size);
      return index;
    });
  }

  read(array: ArrayNode, indices: readonly Scalar[]): Scalar {
    if (array.kind === "map" && array.body.kind === "constant") return array.body;
    const fields = { kind: "read", type: array.type, range: ANY_INT32, array, indices, known: "device" } as const;
    return this.intern<IR.Read>("read", [array, ...indices], fields);
  }

  input(name: string, type: ScalarType, shape: IR.Shape): IR.Input {
    return this.intern<IR.Input>(undefined, [], { kind: "input", name, type, shape, fixed: false });
  }

  slot(type: ScalarType, shape: IR.Shape, name?: string): IR.Slot {
    return this.intern<IR.Slot>(undefined, [], { kind: "slot", type, shape, name });
  }

  map(shape: IR.Shape, body: Scalar): ArrayNode {
    // An input is not its own copy: reading it flushes subnormals, and storing it leaves one NaN.
    const whole = body.kind === "read" && body.array.kind !== "input" && ids(body.array.shape) === ids(shape);
    if (whole && ids(body.indices) === ids(this.indices(shape.length))) return body.array;
    const fields = { kind: "map", type: body.type, shape, body } as const;
    return this.intern<IR.MapNode>(`map ${ids(shape)}`, [body], fields, isIndex, shape);
  }

  update(
    base: ArrayNode,
    domain: IR.Shape,
    indices: readonly Scalar[],
    value: Scalar,
    { adds = false, previous, history }: IR.Collisions = {},
  ): IR.Update {
    const fields = { type: base.type, shape: base.shape, base, domain, indices, value, adds, previous, history };
    return this.intern<IR.Update>(
      `update ${previous?.id ?? adds} ${ids(domain)}`,
      [base, ...indices, value, ...(history ?? [])],
      { kind: "update", ...fields },
      (binder) => isIndex(binder) || binder === previous,
      domain,
    );
  }

  loop(loop: IR.LoopFields): IR.Loop {
    const { host, counter, count, condition, carried, init, next, anchors, checks, loops, replay, rule } = loop;
    const { first, watch, silent } = loop;
    const optional = [silent, first, count].filter((it) => it !== undefined);
    const children = [...anchors, ...optional, ...init, condition, ...effectRoots(loop), ...next];
    const domains = checks.map((check) => ids(check.domain)).join(";");
    const fields = { host, counter, count, condition, carried, init, next, anchors, checks, loops, replay, rule };
    return this.intern<IR.Loop>(
      `loop ${ids([counter, ...carried])} ${domains}`,
      children,
      { kind: "loop", ...fields, first, watch, silent, known: host ? "host" : "device" },
      (binder) =>
        binder.kind === "index" ? host : binder === counter || binder === replay?.counter || carried.includes(binder),
      checks.flatMap((check) => check.domain),
    );
  }

  /** A loop with no exit and no checks. It runs where its counter is known. */
  countedLoop(
    counter: IR.Variable,
    count: Scalar,
    carried: IR.Loop["carried"],
    init: IR.Loop["init"],
    next: IR.Loop["next"],
    replay?: IR.Loop["replay"],
  ): IR.Loop {
    const rest = { condition: this.true, anchors: [], checks: [], loops: [] };
    return this.loop({ host: counter.known === "host", counter, count, carried, init, next, replay, ...rest });
  }

  reduce({ count, counter, element, left, right, combined }: IR.Sequence): IR.Reduce {
    const children = [count, ...element, ...combined];
    const bound: Node[] = [counter, ...left, ...right];
    const fields = { kind: "reduce", count, counter, element, left, right, combined, known: "device" } as const;
    const key = `reduce ${ids(bound)}`;
    return this.intern<IR.Reduce>(key, children, fields, (binder) => bound.includes(binder));
  }

  tally({ count, counter, element, seed }: IR.TallyFields): IR.Tally {
    const children = [count, element, ...seed];
    const fields = { kind: "tally", count, counter, element, seed, known: "device" } as const;
    return this.intern<IR.Tally>(`tally ${counter.id}`, children, fields, (it) => it === counter);
  }

  scan(scan: IR.ScanFields): IR.Scan {
    const { order, shape, lanes, position, seed, instead, count, counter, element, left, right, combined } = scan;
    const extras = [seed, instead].flatMap((extra) => (extra ? [extra.when, ...extra.values] : []));
    const children = [count, ...element, ...combined, ...position, ...extras];
    const bound: Node[] = [counter, ...left, ...right];
    const fields = { order, shape, lanes, position, seed, instead, count, counter, element, left, right, combined };
    return this.intern<IR.Scan>(
      `scan ${order} ${ids(shape)} ${ids(lanes)} ${ids(bound)}`,
      children,
      { kind: "scan", ...fields },
      (binder) => isIndex(binder) || bound.includes(binder),
      shape,
    );
  }

  branch(condition: Scalar, yes: readonly ArrayNode[], no: readonly ArrayNode[]): IR.Branch {
    const children = [condition, ...yes, ...no];
    return this.intern<IR.Branch>("branch", children, { kind: "branch", condition, yes, no });
  }

  result(of: IR.CellLoop, position: number): IR.Result {
    const parts = of.kind === "loop" ? of.carried : of.kind === "reduce" ? of.left : [of.element];
    const { type, name } = parts[position] ?? { type: "UInt32" };
    const fields = {
      kind: "result",
      of,
      position,
      type,
      range: ANY_INT32,
      name: of.kind === "loop" ? name : undefined,
    };
    return this.intern<IR.Result>(`result ${position}`, [of], { ...fields, kind: "result" });
  }

  arrayResult(of: IR.Loop | IR.Scan | IR.Branch, position: number): IR.ArrayResult {
    const like =
      of.kind === "loop" ? of.carried[position] : of.kind === "branch" ? of.yes[position] : of.left[position];
    const shape = isArray(like) ? like.shape : (of as IR.Scan).shape;
    const fields = { kind: "arrayResult", of, position, type: like.type, shape } as const;
    return this.intern<IR.ArrayResult>(`result ${position}`, [of], fields);
  }

  /** What a loop carries, after its last iteration. */
  resultsOf(loop: IR.Loop): (IR.Result | IR.ArrayResult)[] {
    return loop.carried.map((it, k) => (isArray(it) ? this.arrayResult(loop, k) : this.result(loop, k)));
  }

  private spend(): void {
    if (this.count <= this.budget + this.allowance && ++this.work <= 10 * (LIMITS.nodes + this.allowance)) return;
    const message = `this kernel unrolls to more than ${LIMITS.nodes} operations`;
    refuse("limit", message, this.span, "use smaller windows, or a loop in place of recursion");
  }

  private find(tag: string, children: readonly Node[]): Node | undefined {
    this.spend();
    if (children.length === 0) return this.leaves.get(tag);
    const { scratch } = this;
    if (!scratch) return this.nodes.find(tag, children);
    const isNew = children.some(({ id, kind }) => id >= scratch.firstId && kind !== "constant" && kind !== "index");
    return scratch.nodes.find(tag, children) ?? (isNew ? undefined : this.nodes.find(tag, children));
  }

  private add<N extends Node>(tag: string, node: N): N {
    if (node.children.length === 0) this.leaves.set(tag, node);
    else (this.scratch?.nodes ?? this.nodes).add(tag, node.children, node);
    return node;
  }

  /** Nodes with the same tag and children are one object. Without a tag, the node is always new. */
  private intern<N extends Node>(
    tag: string | undefined,
    children: readonly Node[],
    fields: Fields<N>,
    isBound?: (binder: IR.Binder) => boolean,
    sizes: IR.Shape = [],
  ): N {
    const existing = tag === undefined ? this.spend() : this.find(tag, children);
    if (existing) return existing as N;
    const derived = {
      id: this.count++,
      children,
      free: isBound ? freeIn(children).filter((binder) => !isBound(binder)) : freeIn(children),
      fixed: children.every(isFixed) && sizes.every(isFixed),
      known: knownIn(children),
      span: this.span,
    };
    const node = newNode<N>(derived, fields as Pick<N, "kind">);
    if (node.kind === "index" || node.kind === "variable" || node.kind === "slot")
      Object.assign(node, { free: [node] });
    return tag === undefined ? node : this.add(tag, node);
  }
}
