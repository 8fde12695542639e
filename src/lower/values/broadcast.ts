/** Applies a function element by element, stretching scalars and axes of constant size 1. */
import type { Scalar, Shape } from "../../ir/nodes.js";
import { tabulate, toArray } from "./arrays.js";
import type { Context } from "../context.js";
import { withFixedExtents } from "./extents.js";
import { agree } from "./sizes.js";
import { requireSameMask, underMask } from "./masks.js";
import { isConstant, isMasked, isSequence, tuple, type ArrayValue, type Value } from "./values.js";

/** Gives an operand's element at the indices that are being evaluated. */
export type Pick = (operand: Value) => Value;

/** A dotted expression that has not run yet. As in Julia, nested dots make one loop. */
export interface Lazy {
  readonly operands: readonly Value[];
  readonly at: (pick: Pick) => Value;
  /** Set if it is a plain value. */
  readonly value?: Value;
  /** Set if it was written as a product that a sum may fuse with. */
  readonly factors?: readonly [Lazy, Lazy];
}

export function plain(value: Value): Lazy {
  return { operands: [value], at: (pick) => pick(value), value };
}

/** Evaluates `apply` at the current source position, whenever the loop gets to it. */
export function dotted(ctx: Context, args: readonly Lazy[], apply: (pick: Pick) => Value): Lazy {
  const { span } = ctx;
  const at = (pick: Pick): Value => {
    const outer = ctx.span;
    ctx.span = span;
    const value = apply(pick);
    ctx.span = outer;
    return value;
  };
  return { operands: [...new Set(args.flatMap((arg) => arg.operands))], at };
}

export function dottedCall(ctx: Context, args: readonly Lazy[], apply: (elements: Value[]) => Value): Lazy {
  return dotted(ctx, args, (pick) => apply(args.map((arg) => arg.at(pick))));
}

function commonShape(ctx: Context, shapes: readonly Shape[]): Shape {
  const one = ctx.graph.int(1);
  return Array.from({ length: Math.max(...shapes.map((shape) => shape.length)) }, (_, axis) => {
    const [first, ...others] = shapes.filter((shape) => (shape[axis] ?? one) !== one);
    for (const other of others) agree(ctx, first[axis], other[axis], [first, other]);
    return [first, ...others].find((shape) => shape?.[axis].kind === "constant")?.[axis] ?? first?.[axis] ?? one;
  });
}

function arraysAmong(ctx: Context, operands: readonly Value[]): Map<Value, ArrayValue> {
  const collections = operands.filter(
    (value) => value.kind === "array" || value.kind === "generator" || isSequence(value),
  );
  return new Map(collections.map((value) => [value, toArray(ctx, value, "a broadcast")]));
}

function picker(ctx: Context, arrays: ReadonlyMap<Value, ArrayValue>, indices: readonly Scalar[]): Pick {
  const zero = ctx.graph.int(0);
  const one = ctx.graph.int(1);
  return (operand) => {
    const array = arrays.get(operand);
    return array ? array.at(array.shape.map((size, axis) => (size === one ? zero : indices[axis]))) : operand;
  };
}

export function force(ctx: Context, { operands, at, value }: Lazy): Value {
  if (value) return value;
  const selection = operands.find(isMasked);
  if (selection) {
    requireSameMask(ctx, [
      selection,
      ...operands.filter((it) => it.kind === "array" || it.kind === "generator" || isSequence(it)),
    ]);
    return underMask(ctx, selection, (indices) =>
      at((operand) => (isMasked(operand) ? operand.term(indices).value : operand)),
    );
  }
  if (operands.some(({ kind }) => kind === "array" || kind === "generator")) {
    const arrays = arraysAmong(ctx, operands);
    const shape = commonShape(
      ctx,
      [...arrays.values()].map((array) => array.shape),
    );
    return tabulate(ctx, withFixedExtents(ctx.graph, shape), (indices) => at(picker(ctx, arrays, indices)), {
      constant: operands.every(isConstant),
    });
  }
  const lengths = [...new Set(operands.filter(isSequence).map(({ items }) => items.length))];
  if (lengths.length === 0) return at((operand) => operand);
  const [length = 1, other] = lengths.filter((count) => count !== 1);
  if (other !== undefined) ctx.refuse("shape", `tuples of lengths ${length} and ${other} do not agree`);
  const item = (k: number): Value =>
    at((operand) => (isSequence(operand) ? (operand.items[k] ?? operand.items[0]) : operand));
  return tuple(Array.from({ length }, (_, k) => item(k)));
}

export function broadcast(ctx: Context, args: readonly Value[], apply: (elements: Value[]) => Value): Value {
  return force(ctx, dottedCall(ctx, args.map(plain), apply));
}

/** The right side of `.=`, stretched to the shape of the left. */
export function broadcastInto(
  ctx: Context,
  shape: Shape,
  { operands, at }: Lazy,
  convert: (element: Value) => Value,
): ArrayValue {
  const one = ctx.graph.int(1);
  const arrays = arraysAmong(ctx, operands);
  for (const { shape: given } of arrays.values()) {
    given.forEach((size, axis) => size === one || agree(ctx, shape[axis] ?? one, size, [shape, given]));
  }
  const element = (indices: readonly Scalar[]): Value =>
    convert(at(picker(ctx, arrays, [...indices, ...Array<Scalar>(4).fill(ctx.graph.int(0))])));
  return tabulate(ctx, shape, element, { constant: operands.every(isConstant) });
}
