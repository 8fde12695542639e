/** What the readers of images share. */
import { FileError, type Wanted } from "../file-array.js";

/** Bands are a third axis. A single band has that axis only for a parameter of rank 3. */
export function rasterShape(width: number, height: number, bands: number, { rank }: Wanted): number[] {
  if (bands > 1 && rank === 2) {
    throw new FileError(
      `it has ${bands} bands, which are a third axis, and the kernel takes an array of rank 2`,
      "save it with one band, or take an array of rank 3 and use a slice such as `A[:, :, 1]`",
    );
  }
  return bands > 1 || rank === 3 ? [width, height, bands] : [width, height];
}
