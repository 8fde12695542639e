/**
 * TIFF's LZW compression. The decoder in geotiff puts no bound on its output, so a large strip or a damaged one ends
 * the process.
 */
import { FileError } from "../file-array.js";

const CLEAR = 256;
const END = 257;
const CODES = 4096;

/** Unpacks up to `length` bytes. */
export function unpackLzw(packed: Uint8Array, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  // Each code stands for bytes that were written before: those of an earlier code, and the one after them.
  const starts = new Uint32Array(CODES);
  const lengths = new Uint32Array(CODES);
  let next = END + 1;
  let written = 0;
  let read = 0;
  let pending = 0;
  let pendingBits = 0;
  while (written < length) {
    const width = Math.min(12, 32 - Math.clz32(next));
    for (; pendingBits < width && read < packed.length; pendingBits += 8) pending = (pending << 8) | packed[read++];
    if (pendingBits < width) break;
    pendingBits -= width;
    const code = (pending >> pendingBits) & ((1 << width) - 1);
    if (code === END) break;
    if (code === CLEAR) {
      next = END + 1;
      continue;
    }
    if (code >= next) throw new FileError("it is damaged: its LZW data has an unknown code");
    const count = code < CLEAR ? 1 : lengths[code];
    if (code < CLEAR) bytes[written] = code;
    else for (let k = 0, from = starts[code]; k < count; k++) bytes[written + k] = bytes[from + k];
    if (next < CODES) {
      starts[next] = written;
      lengths[next++] = count + 1;
    }
    written += count;
  }
  return bytes.subarray(0, written);
}
