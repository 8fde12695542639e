/** Bytes that can be read at any position, from a file or from memory. */
import { closeSync, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { FileError, type Piece } from "./file-array.js";
import { bytePieces, bytesIn, decodeElements, STORED, widthOf, type Dtype, type Numbers } from "./numbers.js";

export interface Source {
  readonly size: number;
  /** Copies bytes from a position, and returns how many. */
  readonly read: (into: Uint8Array, position: number) => number;
}

export interface OpenFile extends Source {
  readonly path: string;
  /** A pipe is read into memory, and cannot be opened a second time. */
  readonly isPipe: boolean;
  /** Adds something to do when the file is closed. */
  readonly onClose: (action: () => void) => void;
  readonly close: () => void;
}

export function memorySource(bytes: Buffer): Source {
  return { size: bytes.length, read: (into, position) => bytes.copy(into, 0, position) };
}

export function openFile(path: string): OpenFile {
  const descriptor = openSync(path, "r");
  const actions = [() => closeSync(descriptor)];
  const close = (): void => actions.toReversed().forEach((action) => action());
  try {
    const status = fstatSync(descriptor);
    const source: Source = status.isFile()
      ? { size: status.size, read: (into, position) => readSync(descriptor, into, 0, into.length, position) }
      : memorySource(readFileSync(descriptor));
    return { ...source, path, isPipe: !status.isFile(), onClose: (action) => actions.push(action), close };
  } catch (error) {
    close();
    throw error;
  }
}

export function requireLength(source: Source, needed: number): void {
  if (needed > source.size) throw new FileError(`it is cut off: it needs ${needed} bytes, and has ${source.size}`);
}

/** Fills `data` with the bytes from a position on. */
export function readInto(source: Source, data: Numbers, position: number): void {
  requireLength(source, position + data.byteLength);
  let next = position;
  for (const bytes of bytePieces(data)) {
    for (let done = 0; done < bytes.length;) {
      const count = source.read(bytes.subarray(done), next + done);
      if (count === 0) throw new FileError("it became shorter while it was read");
      done += count;
    }
    next += bytes.length;
  }
}

/** Up to `length` bytes from a position: fewer where the source ends. */
export function bytesAt(source: Source, position: number, length: number): Buffer<ArrayBuffer> {
  const bytes = Buffer.alloc(Math.max(0, Math.min(length, source.size - position)));
  if (bytes.length > 0) readInto(source, bytesIn(bytes), position);
  return bytes;
}

/** Elements that lie side by side in a file. */
export interface Run {
  readonly dtype: Dtype;
  readonly bigEndian: boolean;
  /** In bytes. */
  readonly offset: number;
  readonly count: number;
}

/** The pieces of a run, as `FileArray.pieces` gives them. */
export function* piecesOfRun(source: Source, run: Run, size: number, whole?: Numbers): Generator<Piece> {
  const { dtype, bigEndian, offset, count } = run;
  const isDirect = whole !== undefined && dtype !== "float16";
  const room = isDirect ? whole : new STORED[dtype](Math.min(size, count));
  for (let start = 0; start < count; start += size) {
    const from = isDirect ? start : 0;
    const stored = room.subarray(from, from + Math.min(size, count - start));
    readInto(source, stored, offset + start * widthOf(dtype));
    yield { start, data: decodeElements(dtype, stored, bigEndian) };
  }
}
