/** Writing files so that a kill, or a loss of power, leaves each whole or absent. */
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ELEMENTS, type ScalarType } from "../../runtime/numerics/formats.js";
import type { TypedValue } from "../../runtime/host/watcher.js";
import { dtypeFor, readNpyHeader } from "../arrays/npy.js";
import { openFile, readInto } from "../arrays/source.js";

function using(path: string, flags: string, use: (descriptor: number) => void): void {
  const descriptor = openSync(path, flags);
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Waits until a file's contents, or a folder's names, are on the disk. */
export function flushToDisk(path: string): void {
  using(path, "r", fsyncSync);
}

/** The file gets its name once it is whole. With `flushes`, that is once it is on the disk. */
export function replaceFile(path: string, pieces: readonly Uint8Array[], flushes: boolean): void {
  const partial = join(dirname(path), ".stencilc-partial");
  try {
    using(partial, "w", (descriptor) => {
      for (const piece of pieces) writeFileSync(descriptor, piece);
      if (flushes) fsyncSync(descriptor);
    });
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Reads a .npy file that a run wrote, bit for bit. */
export function readOwnNpy(path: string): TypedValue {
  const { dtype, shape, count, offset } = readNpyHeader(path);
  const type = (Object.keys(ELEMENTS) as ScalarType[]).find((it) => dtypeFor(it) === dtype);
  if (!type) throw new Error(`it holds ${dtype}`);
  const data = new ELEMENTS[type](count);
  const file = openFile(path);
  try {
    readInto(file, data, offset);
  } finally {
    file.close();
  }
  return { type, shape, data };
}
