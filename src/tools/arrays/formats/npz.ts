/** NumPy's .npz format: a zip archive of .npy files. */
import type { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import { fromBufferPromise, openPromise, type Entry } from "yauzl";
import { chooseName, FileError, type FileArray, type Piece, type Wanted } from "../file-array.js";
import { NPY_HEADER_BYTES, parseNpyHeader } from "../npy.js";
import { bytesIn, decodeElements, STORED } from "../numbers.js";
import { bytesAt, type OpenFile, type Run } from "../source.js";

async function headOf(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= NPY_HEADER_BYTES) break;
  }
  return Buffer.concat(chunks);
}

/** Cuts the unpacked bytes of a .npy file into pieces, and tests their checksum. */
async function* piecesOf(stream: Readable, run: Run, expected: number, size: number): AsyncGenerator<Piece> {
  const room = new STORED[run.dtype](Math.min(size, run.count));
  let checksum = 0;
  let header = run.offset;
  let start = 0;
  let filled = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    checksum = crc32(chunk, checksum);
    let used = Math.min(header, chunk.length);
    header -= used;
    while (used < chunk.length && start < run.count) {
      const stored = room.subarray(0, Math.min(size, run.count - start));
      const copied = chunk.copy(bytesIn(stored), filled, used);
      used += copied;
      filled += copied;
      if (filled < stored.byteLength) break;
      yield { start, data: decodeElements(run.dtype, stored, run.bigEndian) };
      start += stored.length;
      filled = 0;
    }
  }
  if (checksum !== expected) throw new FileError("it is damaged: the array fails its checksum");
}

export async function openNpz(file: OpenFile, wanted: Wanted): Promise<FileArray> {
  const options = { autoClose: false };
  const zip = await (file.isPipe
    ? fromBufferPromise(bytesAt(file, 0, file.size), options)
    : openPromise(file.path, options));
  file.onClose(() => zip.close());
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry())
    if (/^(?!__MACOSX\/).*\.npy$/s.test(entry.fileName)) entries.set(entry.fileName.slice(0, -4), entry);
  if (entries.size === 0)
    throw new FileError("it is a zip archive with no .npy file in it", "if it is a spreadsheet, save it as CSV");
  const name = chooseName(file.path, wanted.name, [...entries.keys()]);
  const entry = entries.get(name)!;
  const header = parseNpyHeader(await headOf(await zip.openReadStreamPromise(entry)), entry.uncompressedSize);
  return {
    name,
    dtype: header.dtype,
    shape: header.shape,
    lastIndexFastest: !header.fortranOrder,
    async *pieces(size) {
      yield* piecesOf(await zip.openReadStreamPromise(entry), header, entry.crc32, size);
    },
  };
}
