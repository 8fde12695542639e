/**
 * The IR: a graph of pure nodes whose references point only backwards. Every node is total, so it may be shared, moved,
 * recomputed or evaluated for an arm that is not taken. Failure is separate: see `Check`.
 */
import type { Span } from "../diagnostics/source.js";
import type { ScalarType } from "../runtime/numerics/formats.js";
import type { ScalarValue } from "../runtime/host/host-values.js";
import type { Detail } from "../runtime/host/details.js";
import type { Watch } from "../runtime/host/manifest.js";
import type { Graph } from "./graph.js";
import type { Definition, Op } from "./operations.js";

export type { ScalarType, ScalarValue };

/** When a scalar is known: from the call's arguments, on the host as it runs, or only in the code of a cell. */
export type Known = "call" | "host" | "device";

/** What the graph works out for each node. */
export interface Derived {
  readonly id: number;
  /** Every node that it refers to, except for sizes, which no pass changes. */
  readonly children: readonly Node[];
  /** The indices and variables that it uses and does not bind, by id. */
  readonly free: readonly Binder[];
  /** Whether it is independent of the kernel's arguments. */
  readonly fixed: boolean;
  readonly known: Known;
  readonly span?: Span;
  /** The source variable that first held it. Only generated code cares. */
  name?: string;
}

export type Interval = readonly [low: number, high: number];

/** `constant` plus each coefficient times its atom, with atoms in the order of their ids. */
export interface Linear {
  readonly terms: readonly (readonly [atom: Scalar, coefficient: number])[];
  readonly constant: number;
}

interface ScalarBase extends Derived {
  readonly type: ScalarType;
  /** Bounds on an Int32 that hold in any context. */
  readonly range: Interval;
}

/** Int32 sizes, all known at the call. */
export type Shape = readonly Scalar[];

interface ArrayBase extends Derived {
  readonly type: ScalarType;
  readonly shape: Shape;
}

export interface Constant extends ScalarBase {
  readonly kind: "constant";
  readonly value: ScalarValue;
}

/** A scalar argument, or a size name. */
export interface Parameter extends ScalarBase {
  readonly kind: "parameter";
  name: string;
}

/** The position, from 0, along one axis of the map, update, scan or check around it. */
export interface Index extends ScalarBase {
  readonly kind: "index";
  readonly axis: number;
}

/** What a variable stands for in the source program, where the tools need to know. It never affects a result. */
export type Role =
  /** The counter of a host loop that the program wrote, as opposed to one that a sort or a scan needs. */
  | "iteration"
  /** The counter of a loop that takes another loop's iterations from last to first, for a derivative. */
  | "reverseIteration"
  /** What an element holds, in an update that stands for a loop. No array has bounded the number of its points. */
  | "deposit"
  /** The number of a failed check, carried beside the program's own values. */
  | "failure";

/** A scalar that a loop, reduction or scan binds. */
export interface Variable extends ScalarBase {
  readonly kind: "variable";
  readonly role?: Role;
}

/** The two formulas of a "linear" fallback are one linear function, so reverse mode needs only the plain one. */
export type FallbackKind = "linear" | "general";

export interface Operation extends ScalarBase {
  readonly kind: "operation";
  readonly op: Op;
  readonly definition: Definition;
  readonly args: readonly Scalar[];
  /** Marks a sum and the product that it must fuse with, until the contraction pass makes them one `fma`. */
  readonly contract: boolean;
  /** Marks a selection as a fallback. See `Graph.fallback`. */
  readonly fallback?: FallbackKind;
  /** For Int32 arithmetic: whether it may overflow, and its value as a sum modulo 2³². */
  readonly wraps: boolean;
  linear?: Linear;
}

/** Out of range, it gives an unspecified value. */
export interface Read extends ScalarBase {
  readonly kind: "read";
  readonly array: ArrayNode;
  readonly indices: readonly Scalar[];
}

export interface Result extends ScalarBase {
  readonly kind: "result";
  readonly of: CellLoop;
  readonly position: number;
}

export interface Input extends ArrayBase {
  readonly kind: "input";
  name: string;
}

/** An array that a loop binds. */
export interface Slot extends ArrayBase {
  readonly kind: "slot";
}

/** An array as a function of its indices. Whether it gets a buffer is decided late. */
export interface MapNode extends ArrayBase {
  readonly kind: "map";
  readonly body: Scalar;
}

/** How an update treats points that write one element. With neither field, no two do. */
export interface Collisions {
  /** The element gains the tree of the values that land on it, in order. */
  readonly adds?: boolean;
  /** The points write one after another, and `value` may use this variable for what the element holds by then. */
  readonly previous?: Variable;
  /** With `previous`: the indices of another element, where each point also keeps what it found. */
  readonly history?: readonly Scalar[];
}

/** `base`, with `value` written at `indices` for each point of `domain`. */
export interface Update extends ArrayBase, Collisions {
  readonly kind: "update";
  readonly base: ArrayNode;
  readonly domain: Shape;
  readonly indices: readonly Scalar[];
  readonly value: Scalar;
}

export interface ArrayResult extends ArrayBase {
  readonly kind: "arrayResult";
  readonly of: Loop | Scan | Branch;
  readonly position: number;
}

/** Fails the call where `failure` is not 0 at any point of `domain`. It is then the number of a `Site`. */
export interface Check {
  readonly domain: Shape;
  readonly failure: Scalar;
  /** It is made after the printing and saving of each loop whose counter has a lower id, and before that of the others. */
  readonly order?: number;
}

/** What must be evaluated whether or not any result is used. */
export interface Effects {
  readonly checks: readonly Check[];
  /** Host loops that hold checks of their own, or that print or save, in the program's order. */
  readonly loops: readonly Loop[];
}

export interface LoopFields extends Effects {
  /** A host loop runs dispatches. Any other runs inside a cell, carries only scalars, and has no effects. */
  readonly host: boolean;
  /** Counts iterations from 0. */
  readonly counter: Variable;
  /** The first iteration to take, in a run that resumes. */
  readonly first?: Scalar;
  readonly count?: Scalar;
  /** Tested before each iteration, along with the count. */
  readonly condition: Scalar;
  readonly carried: readonly (Variable | Slot)[];
  readonly init: readonly (Scalar | ArrayNode)[];
  readonly next: readonly (Scalar | ArrayNode)[];
  /** Counters of the loops around it, which keep a loop that may not end from being moved out of them. */
  readonly anchors: readonly Scalar[];
  /**
   * Those of `carried` that belong to another loop, with its own counter, and have no results. In iteration k of n, they
   * hold what they would before iteration n − 1 − k of that loop. Later passes choose how to recompute them.
   */
  readonly replay?: { readonly counter: Variable; readonly carried: readonly (Variable | Slot)[] };
  /** Set for a loop of one iteration that only holds a value beside its own derivatives. See derivatives/rules/own.ts. */
  readonly rule?: { readonly outputs: number; readonly inputs: number };
  /** Set for a loop of one iteration that only hands `init` to the host, if its condition holds. See ir/watches.ts. */
  readonly watch?: Watch;
  /** Until the pass `joinWatched`: the same loop without printing and saving, whose results the program uses. */
  readonly silent?: Loop;
}

export interface Loop extends Derived, LoopFields {
  readonly kind: "loop";
}

/** `count` elements, each a tuple of scalars, and an operator that makes `combined` of `left` and `right`. */
export interface Sequence {
  readonly count: Scalar;
  readonly counter: Variable;
  readonly element: readonly Scalar[];
  readonly left: readonly Variable[];
  readonly right: readonly Variable[];
  readonly combined: readonly Scalar[];
}

/** The tree of numerics.md. With no elements its results are unspecified. */
export interface Reduce extends Derived, Sequence {
  readonly kind: "reduce";
}

export interface TallyFields {
  readonly count: Scalar;
  readonly counter: Variable;
  readonly element: Scalar;
  /** The two words that the bin at the counter starts from, or none. */
  readonly seed: readonly Scalar[];
}

/**
 * An exact sum of floats. Its first result is that sum, rounded once. The others are the words of its
 * fixed-point bins, by which partial sums can be added up.
 */
export interface Tally extends Derived, TallyFields {
  readonly kind: "tally";
}

export interface ScanFields extends Sequence {
  readonly order: "tree" | "left";
  readonly shape: Shape;
  /** Each point of this domain scans on its own. */
  readonly lanes: Shape;
  /** Where the prefix that ends at the counter is written. */
  readonly position: readonly Scalar[];
  /** Where it holds, the prefix before the first element. */
  readonly seed?: { readonly when: Scalar; readonly values: readonly Scalar[] };
  /** Where it holds, what is written instead of the prefix. */
  readonly instead?: { readonly when: Scalar; readonly values: readonly Scalar[] };
}

export interface Scan extends Derived, ScanFields {
  readonly kind: "scan";
}

/** Chooses between whole arrays. What only one arm needs is computed only when that arm is taken. */
export interface Branch extends Derived {
  readonly kind: "branch";
  readonly condition: Scalar;
  readonly yes: readonly ArrayNode[];
  readonly no: readonly ArrayNode[];
}

export type Scalar = Constant | Parameter | Index | Variable | Operation | Read | Result;
export type ArrayNode = Input | Slot | MapNode | Update | ArrayResult;
export type CellLoop = Loop | Reduce | Tally;
export type Compound = CellLoop | Scan | Branch;
export type Node = Scalar | ArrayNode | Compound;
export type Binder = Index | Variable | Slot;

/** A place where a call can fail. The scalars in its message are known at the call. */
export interface Site {
  readonly span: Span;
  readonly message: readonly (string | Scalar)[];
  /** The same with what is known only where it fails, such as an index, the cell and the step. */
  readonly detailed?: readonly (string | Scalar | Detail)[];
  /** Set for a check that `verify` adds, which the derivative at `span` fails. */
  readonly isDerivativeTest?: boolean;
  /** For such a check: whether that derivative uses a rule from `@adjoint`. */
  readonly usesOwnRule?: boolean;
}

export type KernelParameter =
  { readonly node: Input; readonly declared: string } | { readonly node: Parameter; readonly fallback?: Scalar };

/** `node` is the size of `array` along `axis`, less `offset`. */
export interface SizeName {
  readonly node: Parameter;
  readonly array: Input;
  readonly axis: number;
  readonly offset: number;
}

export interface Output {
  readonly name: string;
  /** A scalar output is an array of rank 0. */
  readonly array: ArrayNode;
  /** Set where `array` is the words of a Float16 array of this shape. */
  readonly halves?: Shape;
}

export interface Kernel extends Effects {
  readonly name: string;
  readonly span: Span;
  readonly documentation?: string;
  readonly parameters: readonly KernelParameter[];
  readonly sizes: readonly SizeName[];
  readonly outputs: readonly Output[];
  /** Failure number n is `sites[n - 1]`. */
  readonly sites: readonly Site[];
  /** For the counter of each loop that the program wrote, how many such loops are around it. */
  readonly loopDepths: ReadonlyMap<Node, number>;
}

export function isArray(node: Node): node is ArrayNode {
  const { kind } = node;
  return kind === "map" || kind === "slot" || kind === "input" || kind === "update" || kind === "arrayResult";
}

export function isScalar(node: Node): node is Scalar {
  const { kind } = node;
  if (kind === "operation" || kind === "read" || kind === "constant") return true;
  return kind === "index" || kind === "parameter" || kind === "variable" || kind === "result";
}

export function isOp<Name extends Op>(node: Scalar, op: Name): node is Operation & { op: Name } {
  return node.kind === "operation" && node.op === op;
}

export function isCellLoop(node: Node): node is CellLoop {
  return node.kind === "reduce" || node.kind === "tally" || (node.kind === "loop" && !node.host);
}

/** Whether a node is evaluated within one cell, as opposed to being a whole array or a step of the host. */
export function isInCell(node: Node): boolean {
  if (node.kind === "result") return isInCell(node.of);
  return isScalar(node) || isCellLoop(node);
}

/** Whether a node has one value for all cells. */
export function isUniform(node: Node): boolean {
  return node.free.every((binder) => binder.kind === "slot" || binder.known === "host");
}

export function isInside(graph: Graph, shape: Shape, indices: readonly Scalar[]): Scalar {
  return graph.all(
    indices.flatMap((index, axis) => [graph.apply("le", graph.int(0), index), graph.apply("lt", index, shape[axis])]),
  );
}

export type LoopState = Pick<Loop, "carried" | "init" | "next">;

/** A loop's own state, and that of the loop which it replays. */
export function replayedParts({ carried, init, next, replay }: Loop): LoopState[] {
  return [false, true].map((wanted) => {
    const only = <T>(parts: readonly T[]): T[] =>
      parts.filter((_, k) => (replay?.carried.includes(carried[k]) ?? false) === wanted);
    return { carried: only(carried), init: only(init), next: only(next) };
  });
}

export function constantOf(node: Scalar): number | undefined {
  return node.kind === "constant" ? Number(node.value) : undefined;
}

/** The number of elements, where every size is a constant. */
export function constantCount(shape: Shape): number | undefined {
  return shape.every((size) => size.kind === "constant")
    ? shape.reduce((product, size) => product * Number(size.value), 1)
    : undefined;
}

/** The most finished runs that a tree holds at once, with room for one more: one for each binary digit of its count. */
export function stackLength({ count }: Sequence): number {
  return 33 - Math.clz32(Math.max(1, count.range[1]));
}

export function sameNodes(a: readonly Node[], b: readonly Node[]): boolean {
  return a.length === b.length && a.every((node, k) => node === b[k]);
}

export function effectRoots({ checks, loops }: Effects): Node[] {
  return [...checks.map((check) => check.failure), ...loops];
}

export function rootsOf(kernel: Kernel): Node[] {
  return [...effectRoots(kernel), ...kernel.outputs.map((output) => output.array)];
}

/** For each node id, the number of the last walk that saw it. A walk inside another takes a second array. */
const spareMarks: { marks: Uint16Array; walk: number }[] = [];

/** The nodes that `roots` reach, each after its children. It looks inside those for which `enter` holds. */
export function reachable(roots: Iterable<Node>, enter: (node: Node) => boolean = () => true): Node[] {
  let { marks, walk } = spareMarks.pop() ?? { marks: new Uint16Array(1024), walk: 0 };
  if (++walk > 0xffff) [marks, walk] = [marks.fill(0), 1];
  const order: Node[] = [];
  const path: Node[] = [];
  const nextChild: number[] = [];
  const visit = (node: Node): void => {
    marks[node.id] = walk;
    if (node.children.length === 0 || !enter(node)) return void order.push(node);
    path.push(node);
    nextChild.push(0);
  };
  for (const root of roots) {
    // Children have lower ids than their parents, so the root decides the size.
    if (root.id >= marks.length) {
      const longer = new Uint16Array(Math.ceil(1.5 * root.id));
      longer.set(marks);
      marks = longer;
    }
    if (marks[root.id] !== walk) visit(root);
    while (path.length > 0) {
      const top = path.length - 1;
      const { children } = path[top];
      let k = nextChild[top];
      while (k < children.length && marks[children[k].id] === walk) k++;
      if (k < children.length) {
        nextChild[top] = k + 1;
        visit(children[k]);
      } else {
        order.push(path.pop() as Node);
        nextChild.pop();
      }
    }
  }
  spareMarks.push({ marks, walk });
  return order;
}

export function isFallback(node: Node): node is Operation & { readonly fallback: FallbackKind } {
  return node.kind === "operation" && node.fallback !== undefined;
}

/** What one cell evaluates for `roots`, down to and including the arrays and host results that it uses. */
export function cellNodes(roots: Iterable<Node>): Node[] {
  return reachable(roots, isInCell);
}
