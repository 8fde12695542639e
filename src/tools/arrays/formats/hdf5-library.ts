/** What the reader of HDF5 files and the writer of NetCDF-4 files both need of h5wasm. */
import h5wasm from "h5wasm/node";

export type Library = Awaited<typeof h5wasm.ready>;

/** NetCDF-4 stores a dimension that has no coordinates as a dataset whose scale name starts so. */
export const BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable.";

export async function loadHdf5(): Promise<Library> {
  const library = await h5wasm.ready;
  // Otherwise the library prints its errors and goes on.
  library.activate_throwing_error_handler();
  return library;
}

/** The library's errors are a stack of calls, and the innermost has the cause. */
export function causeOf(error: unknown): string {
  const message = String((error as Error).message ?? error);
  const system = /error message = '([^']+)'/.exec(message)?.[1];
  return system ?? [...message.matchAll(/ in \w+\(\): (.*)/g)].at(-1)?.[1] ?? message;
}

/** A box of a dataset whose elements are consecutive, from `start` on. */
export interface Slab {
  readonly start: number;
  readonly length: number;
  readonly offsets: readonly number[];
  readonly counts: readonly number[];
}

/**
 * Cuts a dataset into slabs of about `size` elements, since the library's memory is small. Where it can, a slab ends
 * with a chunk. `sizes` has the fastest axis last.
 */
export function* slabsOf(sizes: readonly number[], size: number, chunk?: readonly number[]): Generator<Slab> {
  const after = (axis: number): number => sizes.slice(axis + 1).reduce((a, b) => a * b, 1);
  if (sizes.length === 0) return yield { start: 0, length: 1, offsets: [], counts: [] };
  const cut = sizes.findIndex((_, axis) => after(axis) <= size);
  const fitting = Math.floor(size / after(cut));
  const step = chunk && chunk[cut] <= fitting ? fitting - (fitting % chunk[cut]) : fitting;
  for (let start = 0; start < after(-1);) {
    const offsets = sizes.map((length, axis) => Math.floor(start / after(axis)) % length);
    const counts = sizes.map((length, axis) => (axis < cut ? 1 : length));
    counts[cut] = Math.min(step, sizes[cut] - offsets[cut]);
    const length = counts[cut] * after(cut);
    yield { start, length, offsets, counts };
    start += length;
  }
}
