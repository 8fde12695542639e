/** `A[mask]` and generators with `if`. Their length depends on data, so they keep the whole shape, and a mask beside it. */
import type { Scalar } from "../../ir/nodes.js";
import type { Context } from "../context.js";
import { freshIndices } from "./arrays.js";
import { isMasked, leavesOf, type ArrayValue, type GeneratorValue, type Value } from "./values.js";

export type Masked = GeneratorValue & { readonly mask: ArrayValue };

export function keptAt(mask: ArrayValue, indices: readonly Scalar[]): Scalar {
  return leavesOf(mask.at(indices))[0];
}

/** Elements of two selections pair up only if both have the same mask. The first must be a selection. */
export function requireSameMask(ctx: Context, collections: readonly Value[]): void {
  const { mask, shape } = collections[0] as Masked;
  const own = freshIndices(ctx, shape.length);
  const isAlike = (other: Value): boolean =>
    isMasked(other) && other.shape.length === shape.length && keptAt(other.mask, own) === keptAt(mask, own);
  if (collections.every(isAlike)) return;
  const help = "select the other array with the same mask, or write `ifelse.(mask, a, b)`";
  ctx.refuse("shape", "a selection by a mask goes only with numbers, and with selections by the same mask", help);
}

/** A selection with the same mask, whose elements are evaluated only where that holds. */
export function underMask(ctx: Context, source: Masked, element: (indices: readonly Scalar[]) => Value): Masked {
  return { ...source, term: (indices) => ({ value: ctx.under(keptAt(source.mask, indices), () => element(indices)) }) };
}
