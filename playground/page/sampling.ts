/** Which cell a pixel shows when it covers several, so that a spike or a NaN is never lost between pixels. */
import type { Drawable } from "./picture.js";

type Cells = readonly [first: number, end: number];

/** The cells along an axis that belong to a pixel. Each cell belongs to one at least. */
export function cellsUnder(pixel: number, pixels: number, size: number): Cells {
  const first = Math.floor((pixel * size) / pixels);
  return [first, Math.max(first + 1, Math.floor(((pixel + 1) * size) / pixels))];
}

/**
 * The position of a NaN in the block, or else of the value that is furthest from the mean of the block and its
 * border.
 */
export function outstandingCell({ values, shape }: Drawable, slice: number, xs: Cells, ys: Cells): number {
  const [nx, ny = 1] = shape;
  const start = nx * ny * slice;
  let chosen = start + xs[0] + nx * ys[0];
  if (xs[1] - xs[0] === 1 && ys[1] - ys[0] === 1) return chosen;
  let sum = 0;
  let count = 0;
  for (let j = Math.max(0, ys[0] - 1); j < Math.min(ny, ys[1] + 1); j++) {
    for (let i = Math.max(0, xs[0] - 1); i < Math.min(nx, xs[1] + 1); i++) {
      const value = values[start + i + nx * j];
      if (!Number.isFinite(value)) continue;
      sum += value;
      count++;
    }
  }
  const mean = count > 0 ? sum / count : 0;
  let furthest = -1;
  for (let j = ys[0]; j < ys[1]; j++) {
    for (let at = start + xs[0] + nx * j; at < start + xs[1] + nx * j; at++) {
      if (Number.isNaN(values[at])) return at;
      const distance = Math.abs(values[at] - mean);
      if (distance <= furthest) continue;
      furthest = distance;
      chosen = at;
    }
  }
  return chosen;
}
