/** Writes to elements that an array of indices chooses, where several values may land on one. */
import type { ArrayNode, Collisions, Scalar, Shape } from "../../ir/nodes.js";
import type { Context } from "../context.js";
import { elementForm, freshIndices, isClosed, nodesOf, renumbered, storedArray } from "./arrays.js";
import { leavesOf, type ArrayValue } from "./values.js";

/** Whether the arrays depend on no cell around them, so that they can be whole arrays of the IR. */
export function areWhole(ctx: Context, arrays: readonly ArrayValue[]): boolean {
  return arrays.every(({ shape, at }) => {
    const own = freshIndices(ctx, shape.length);
    return shape.every(({ known }) => known === "call") && isClosed(leavesOf(at(own)), own);
  });
}

/** An element's numbers, as functions of the first indices. */
export function bodiesOf(ctx: Context, { shape, at }: ArrayValue): Scalar[] {
  const own = freshIndices(ctx, shape.length);
  return renumbered(ctx, leavesOf(at(own)), own);
}

/** `positions` holds tuples of indices from 0, and `values` has its shape. All three must be whole. */
export function scattered(
  ctx: Context,
  array: ArrayValue,
  positions: ArrayValue,
  values: ArrayValue,
  collisions: (base: ArrayNode) => Collisions,
): ArrayValue {
  const domain: Shape = positions.shape;
  const [indices, bodies] = [positions, values].map((it) => bodiesOf(ctx, it));
  const nodes = nodesOf(ctx, array).map((base, leaf) =>
    ctx.graph.update(base, domain, indices, bodies[leaf], collisions(base)),
  );
  return storedArray(ctx, array.shape, elementForm(ctx, array), nodes);
}

/** `A[K] = v`. Where an index repeats, the last value stays. */
export function assignedAt(ctx: Context, array: ArrayValue, positions: ArrayValue, values: ArrayValue): ArrayValue {
  if (!areWhole(ctx, [array, positions, values]))
    return ctx.invoke("_assigned_at", array, positions, values) as ArrayValue;
  return scattered(ctx, array, positions, values, ({ type }) => ({
    previous: ctx.graph.variable(type, "device", "previous"),
  }));
}
