/** Puts the pieces of a file's array into one typed array, first index fastest. */
import type { FileArray, Piece } from "./file-array.js";
import { DECODED, type Dtype, type Numbers, type Slots } from "./numbers.js";

export interface WholeArray {
  readonly dtype: Dtype;
  readonly shape: readonly number[];
  /** First index fastest. A float16 is held as the Float32 that equals it. */
  readonly data: Numbers;
}

type Layout = Pick<FileArray, "shape" | "lastIndexFastest">;

/** How many columns are transposed together. */
const BLOCK = 64;

/** An axis of length 1 has no effect on the order of the elements. */
const longAxes = (shape: readonly number[]): number[] => shape.filter((size) => size !== 1);

const isTransposed = ({ shape, lastIndexFastest = false }: Layout): boolean =>
  lastIndexFastest && longAxes(shape).length > 1;

/** In elements. A small piece stays in the cache, but a transpose needs many rows at once to write long runs. */
function pieceSizeFor(layout: Layout, count: number): number {
  if (!isTransposed(layout)) return 2 ** 18;
  const width = count / longAxes(layout.shape)[0];
  return Math.min(2 ** 24, Math.max(2 ** 18, 256 * width));
}

/**
 * Returns a function that fills its argument with the places in the result of a row's next elements, from column
 * `first` on. A column is an index into all the later axes.
 */
function targetsFrom(shape: readonly number[], row: number, first: number): (targets: Int32Array) => void {
  const last = shape.length - 1;
  const strides = shape.map((_, axis) => shape.slice(0, axis).reduce((a, b) => a * b, 1));
  const index = shape.map(() => 0);
  let reached = row;
  for (let axis = last, rest = first; axis > 0; rest = Math.floor(rest / shape[axis--])) {
    index[axis] = rest % shape[axis];
    reached += index[axis] * strides[axis];
  }
  return (targets) => {
    let target = reached;
    for (let k = 0; k < targets.length; k++) {
      targets[k] = target;
      for (let axis = last; axis > 0; axis--) {
        target += strides[axis];
        if (++index[axis] < shape[axis]) break;
        target -= strides[axis] * shape[axis];
        index[axis] = 0;
      }
    }
    reached = target;
  };
}

/** Copies `rows` rows of `width` elements, from `from[start]` on, to the columns that start at `targets`. */
function copyBlock(from: Slots, start: number, width: number, rows: number, to: Slots, targets: Int32Array): void {
  let row = 0;
  // Taking eight rows at once makes each write to the result a run of eight elements.
  for (; row + 8 <= rows; row += 8) {
    for (let k = 0, at = start + row * width; k < targets.length; k++, at++) {
      const target = targets[k] + row;
      to[target] = from[at];
      to[target + 1] = from[at + width];
      to[target + 2] = from[at + 2 * width];
      to[target + 3] = from[at + 3 * width];
      to[target + 4] = from[at + 4 * width];
      to[target + 5] = from[at + 5 * width];
      to[target + 6] = from[at + 6 * width];
      to[target + 7] = from[at + 7 * width];
    }
  }
  for (; row < rows; row++)
    for (let k = 0, at = start + row * width; k < targets.length; k++) to[targets[k] + row] = from[at + k];
}

/** Sees the file as rows, one for each first index. A piece is part of a row, whole rows, and part of another. */
function transpose(shape: readonly number[], { start, data }: Piece, whole: Numbers): void {
  const width = whole.length / shape[0];
  const room = new Int32Array(BLOCK);
  for (let done = 0; done < data.length;) {
    const row = Math.floor((start + done) / width);
    const column = (start + done) % width;
    const columns = Math.min(width - column, data.length - done);
    const rows = columns < width ? 1 : Math.floor((data.length - done) / width);
    const next = targetsFrom(shape, row, column);
    for (let k = 0; k < columns; k += BLOCK) {
      const targets = columns - k < BLOCK ? room.subarray(0, columns - k) : room;
      next(targets);
      copyBlock(data, done + k, width, rows, whole, targets);
    }
    done += rows * columns;
  }
}

export function place(layout: Layout, piece: Piece, whole: Numbers): void {
  if (isTransposed(layout)) transpose(longAxes(layout.shape), piece, whole);
  else if (piece.data.buffer !== whole.buffer) whole.set(piece.data as never, piece.start);
}

/** Fills `whole` with the array's elements. `convert` may change a piece in place, or return another. */
export async function gather(
  array: FileArray,
  whole: Numbers,
  convert: (data: Numbers) => Numbers,
  size: number = pieceSizeFor(array, whole.length),
): Promise<void> {
  if (whole.length === 0) return;
  const isDirect = !isTransposed(array) && whole instanceof DECODED[array.dtype];
  for await (const { start, data } of array.pieces(size, isDirect ? whole : undefined))
    place(array, { start, data: convert(data) }, whole);
}

/** Reads an array in its own type. Integers of which some are missing become float64. */
export async function readWhole(array: FileArray, size?: number): Promise<WholeArray> {
  const { dtype, shape } = array;
  const data = new DECODED[dtype](shape.reduce((a, b) => a * b, 1));
  let hasMissing = false;
  const convert = (piece: Numbers): Numbers => {
    hasMissing ||= !(piece instanceof DECODED[dtype]);
    return hasMissing ? new DECODED[dtype](0) : piece;
  };
  await gather(array, data, convert, size);
  if (!hasMissing) return { dtype, shape, data };
  const floats = new Float64Array(data.length);
  await gather(array, floats, (piece) => Float64Array.from<number | bigint>(piece, Number), size);
  return { dtype: "float64", shape, data: floats };
}
