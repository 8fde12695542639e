/** The meaning of the IR, as plainly as it can be run. It folds constants, and both back ends are tested against it. */
import { ExactSum } from "../runtime/numerics/exact-sum.js";
import type { FloatType } from "../runtime/numerics/formats.js";
import { f32 } from "../runtime/numerics/scalar.js";
import {
  isArray,
  replayedParts,
  type ArrayNode,
  type Effects,
  type Loop,
  type Node,
  type Reduce,
  type Scan,
} from "./nodes.js";
import type { Branch, Scalar, ScalarValue, Sequence, Shape, Update } from "./nodes.js";
import { primitive } from "./operations.js";
import { tree, treePrefixes } from "./rewrite.js";

/** An array, as a function from a position in memory to its element. */
export type Cells = (offset: number) => ScalarValue;
export type Item = ScalarValue[];
type Meaning = ScalarValue | Cells | (ScalarValue | Cells)[];

/** Binds some nodes, and remembers the value of every node that depends on them and on nothing further in. */
interface Frame {
  readonly bound: ReadonlySet<Node>;
  readonly values: Map<Node, Meaning>;
  readonly outer?: Frame;
}

/** A check failed. */
export class Failed extends Error {
  readonly site: number;

  constructor(site: number) {
    super(`failure ${site}`);
    this.site = site;
  }
}

export class OutOfSteps extends Error {}

function extend(outer: Frame, binders: readonly Node[], values: readonly Meaning[]): Frame {
  return { outer, bound: new Set(binders), values: new Map(binders.map((binder, k) => [binder, values[k]])) };
}

export class Interpreter {
  /** Sees the elements and the operator of each tree that is evaluated. */
  onTree?: (node: Reduce | Scan, items: readonly Item[], join: (left: Item, right: Item) => Item) => void;
  /** The steps that are left before it throws `OutOfSteps`. */
  steps: number;
  private readonly top: Frame;

  /** `given` has a value for each parameter and input. */
  constructor(given: ReadonlyMap<Node, ScalarValue | Cells> = new Map(), steps: number = Infinity) {
    this.top = { bound: new Set(), values: new Map(given) };
    this.steps = steps;
  }

  scalar(node: Scalar, frame: Frame = this.top): ScalarValue {
    return this.value(node, frame) as ScalarValue;
  }

  sizes(shape: Shape): number[] {
    return shape.map((size) => Number(this.scalar(size)));
  }

  elements(node: ArrayNode, frame: Frame = this.top): ScalarValue[] {
    const cells = this.value(node, frame) as Cells;
    return this.tabulate(this.count(node.shape), cells);
  }

  /** Throws `Failed` if a check fails. */
  perform({ checks, loops }: Effects, frame: Frame = this.top): void {
    for (const { domain, failure } of checks) {
      for (let point = 0, count = this.count(domain); point < count; point++) {
        const site = this.scalar(failure, this.at(frame, [failure], domain, point));
        if (site !== 0) throw new Failed(Number(site));
      }
    }
    for (const loop of loops) this.value(loop, frame);
  }

  private count(shape: Shape): number {
    return this.sizes(shape).reduce((a, b) => a * b, 1);
  }

  private spend(steps: number): void {
    if ((this.steps -= steps) < 0) throw new OutOfSteps();
  }

  private tabulate<T>(length: number, make: (k: number) => T): T[] {
    this.spend(Math.max(length, 0));
    return Array.from({ length }, (_, k) => make(k));
  }

  /** Binds the indices that `users` need to one point of a domain. */
  private at(frame: Frame, users: readonly Node[], domain: Shape, point: number): Frame {
    this.spend(1);
    const sizes = this.sizes(domain);
    const indices = users.flatMap((user) => user.free.filter((binder) => binder.kind === "index"));
    const position = (axis: number): number =>
      Math.floor(point / sizes.slice(0, axis).reduce((a, b) => a * b, 1)) % sizes[axis];
    return extend(
      frame,
      indices,
      indices.map(({ axis }) => position(axis)),
    );
  }

  /** The position in memory, or -1 outside the array. */
  private offset(shape: Shape, indices: readonly Scalar[], frame: Frame): number {
    const sizes = this.sizes(shape);
    const at = this.scalars(indices, frame).map(Number);
    if (at.some((index, axis) => index < 0 || index >= sizes[axis])) return -1;
    return at.reduceRight((outer, index, axis) => index + sizes[axis] * outer, 0);
  }

  private scalars(nodes: readonly Scalar[], frame: Frame): Item {
    return nodes.map((node) => this.scalar(node, frame));
  }

  private value(node: Node, from: Frame): Meaning {
    if (node.kind === "constant") return node.value;
    let frame = from;
    while (frame.outer && !node.free.some((binder) => frame.bound.has(binder))) frame = frame.outer;
    const known = frame.values.get(node);
    if (known !== undefined) return known;
    this.spend(1);
    const value = this.compute(node, frame);
    frame.values.set(node, value);
    return value;
  }

  private compute(node: Node, frame: Frame): Meaning {
    switch (node.kind) {
      case "operation": {
        const { op, args } = node;
        if (node.fallback) return this.withFallback(args, frame);
        if (op === "select") return this.scalar(args[this.scalar(args[0], frame) ? 1 : 2], frame);
        const fused = node.contract && op !== "mul" ? this.contracted(op === "sub", args, frame) : undefined;
        return fused ?? node.definition.evaluate(...this.scalars(args, frame));
      }
      case "read": {
        const offset = this.offset(node.array.shape, node.indices, frame);
        if (offset < 0) return node.type === "Bool" ? false : 0;
        const element = (this.value(node.array, frame) as Cells)(offset);
        return node.type === "Float32" ? f32(Number(element)) : element;
      }
      case "result":
      case "arrayResult":
        return (this.value(node.of, frame) as Item)[node.position];
      case "map": {
        const memo = new Map<number, ScalarValue>();
        return (offset) => {
          if (!memo.has(offset))
            memo.set(offset, this.scalar(node.body, this.at(frame, [node.body], node.shape, offset)));
          return memo.get(offset) as ScalarValue;
        };
      }
      case "update":
        return this.update(node, frame);
      case "branch":
        return this.branch(node, frame);
      case "loop":
        return this.loop(node, frame);
      case "reduce": {
        const [items, join] = this.sequence(node, frame);
        this.onTree?.(node, items, join);
        return tree(items, join) ?? node.left.map(({ type }) => (type === "Bool" ? false : 0));
      }
      case "tally": {
        const sum = new ExactSum();
        const term = (k: number): number => Number(this.scalar(node.element, extend(frame, [node.counter], [k])));
        for (const x of this.tabulate(Number(this.scalar(node.count, frame)), term)) sum.add(x);
        return [sum.total(node.element.type as FloatType)];
      }
      case "scan":
        return this.scan(node, frame);
      default:
        throw new Error(`no value for the ${node.kind} ${node.name ?? node.id}`);
    }
  }

  /** Only the plain formula uses up steps, so a fallback cannot change which values are folded to constants. */
  private withFallback([holds, plain, safe]: readonly Scalar[], frame: Frame): ScalarValue {
    this.steps++;
    const value = this.scalar(plain, frame);
    const { steps } = this;
    this.steps = Infinity;
    const result = this.scalar(holds, frame) ? value : this.scalar(safe, frame);
    this.steps = steps;
    return result;
  }

  private contracted(subtract: boolean, [left, right]: readonly Scalar[], frame: Frame): ScalarValue | undefined {
    const fusible = [right, left].find((term) => term.kind === "operation" && term.contract && term.op === "mul");
    if (fusible?.kind !== "operation") return undefined;
    const [a, b] = this.scalars(fusible.args, frame).map(Number);
    const sign = subtract ? -1 : 1;
    const c = Number(this.scalar(fusible === right ? left : right, frame));
    const fma = primitive("fma", [left, left, left]).evaluate;
    return fusible === right ? fma(sign * a, b, c) : fma(a, b, sign * c);
  }

  private update(node: Update, frame: Frame): Cells {
    const elements = this.elements(node.base, frame);
    const landed = new Map<number, ScalarValue[]>();
    for (let point = 0, count = this.count(node.domain); point < count; point++) {
      const cell = this.at(frame, node.children, node.domain, point);
      const offset = this.offset(node.shape, node.indices, cell);
      if (offset < 0) continue;
      if (node.previous) {
        if (node.history) elements[this.offset(node.shape, node.history, cell)] = elements[offset];
        elements[offset] = this.scalar(node.value, extend(cell, [node.previous], [elements[offset]]));
        continue;
      }
      if (!landed.has(offset)) landed.set(offset, []);
      landed.get(offset)?.push(this.scalar(node.value, cell));
    }
    const add = (a: ScalarValue, b: ScalarValue): ScalarValue => primitive("add", [node, node]).evaluate(a, b);
    for (const [offset, values] of landed)
      elements[offset] = node.adds ? add(elements[offset], tree(values, add)) : values[0];
    return (offset) => elements[offset];
  }

  private branch({ condition, yes, no }: Branch, frame: Frame): Cells[] {
    return (this.scalar(condition, frame) ? yes : no).map((array) => this.value(array, frame) as Cells);
  }

  private loop(node: Loop, frame: Frame): (ScalarValue | Cells)[] {
    const settle = (part: Scalar | ArrayNode, within: Frame): ScalarValue | Cells => {
      if (!isArray(part)) return this.scalar(part, within);
      const elements = this.elements(part, within);
      return (offset) => elements[offset];
    };
    const count = node.count ? Number(this.scalar(node.count, frame)) : Infinity;
    const [own, other] = replayedParts(node);
    const tape = [other.init.map((part) => settle(part, frame))];
    for (let iteration = 0; node.replay && iteration + 1 < count; iteration++) {
      const inside = extend(frame, [node.replay.counter, ...other.carried], [iteration, ...tape[iteration]]);
      tape.push(other.next.map((part) => settle(part, inside)));
    }
    let state = own.init.map((part) => settle(part, frame));
    for (let iteration = node.first ? Number(this.scalar(node.first, frame)) : 0; iteration < count; iteration++) {
      this.spend(1);
      const inside = extend(
        frame,
        [node.counter, ...own.carried, ...other.carried],
        [iteration, ...state, ...(tape.pop() ?? [])],
      );
      if (!this.scalar(node.condition, inside)) break;
      this.perform(node, inside);
      state = own.next.map((part) => settle(part, inside));
    }
    return node.carried.map((binder) => state[own.carried.indexOf(binder)]);
  }

  private sequence(node: Sequence, frame: Frame): [Item[], (left: Item, right: Item) => Item] {
    const count = Number(this.scalar(node.count, frame));
    return [
      this.tabulate(count, (k) => this.scalars(node.element, extend(frame, [node.counter], [k]))),
      (left, right) => this.scalars(node.combined, extend(frame, [...node.left, ...node.right], [...left, ...right])),
    ];
  }

  private scan(node: Scan, frame: Frame): Cells[] {
    const outputs = node.left.map((): ScalarValue[] => []);
    const given = (extra: Scan["seed"], within: Frame): Item | undefined =>
      extra && this.scalar(extra.when, within) ? this.scalars(extra.values, within) : undefined;
    for (let point = 0, lanes = this.count(node.lanes); point < lanes; point++) {
      const lane = this.at(frame, node.children, node.lanes, point);
      const [items, join] = this.sequence(node, lane);
      let state = given(node.seed, lane);
      if (node.order === "tree") this.onTree?.(node, items, join);
      const prefixes =
        node.order === "tree"
          ? treePrefixes(items, join, state)
          : items.map((item) => (state = state ? join(state, item) : item));
      prefixes.forEach((prefix, k) => {
        const step = extend(lane, [node.counter], [k]);
        const offset = this.offset(node.shape, node.position, step);
        (given(node.instead, step) ?? prefix).forEach((value, part) => (outputs[part][offset] = value));
      });
    }
    return outputs.map((elements) => (offset) => elements[offset]);
  }
}
