/** PNG images, with x to the right and y upward. */
import { inflateSync } from "node:zlib";
import { PNG } from "pngjs";
import { FileError, type FileArray, type Piece, type Wanted } from "../file-array.js";
import { STORED } from "../numbers.js";
import { bytesAt, requireLength, type OpenFile } from "../source.js";
import { rasterShape } from "./raster.js";

/** By colour type: where pngjs puts each stored channel among red, green, blue and alpha. */
const CHANNELS: Readonly<Record<number, readonly number[] | undefined>> = {
  0: [0],
  2: [0, 1, 2],
  3: [0],
  4: [0, 3],
  6: [0, 1, 2, 3],
};

const PALETTE = 3;

/** The data of each kind of chunk, and the file up to its last chunk. */
function chunksOf(file: OpenFile): [chunks: Map<string, Buffer[]>, image: Buffer] {
  const bytes = bytesAt(file, 0, file.size);
  const chunks = new Map<string, Buffer[]>();
  let position = 8;
  while (!chunks.has("IEND")) {
    requireLength(file, position + 12);
    const kind = bytes.toString("latin1", position + 4, position + 8);
    const end = position + 8 + bytes.readUInt32BE(position);
    requireLength(file, end + 4);
    if (!chunks.has(kind)) chunks.set(kind, []);
    chunks.get(kind)!.push(bytes.subarray(position + 8, end));
    position = end + 4;
  }
  return [chunks, bytes.subarray(0, position)];
}

/** pngjs makes up the pixels that a file lacks, and unpacks an interlaced file without bound. So this looks first. */
function checkPixels(packed: Buffer, height: number, rowBytes: number, isInterlaced: boolean): void {
  const plain = height * (1 + rowBytes);
  // Interlacing makes under two rows of each, and each has a filter byte and up to a byte of padding.
  const { length } = inflateSync(packed, { maxOutputLength: isInterlaced ? plain + 4 * height + 16 : plain });
  if (length < plain) throw new FileError("it is damaged: it has fewer pixels than its header says");
}

/** A palette stands for its colours, so an image reads the same with one and without. */
function paletteChannels(colours: Buffer, alphas?: Buffer): number[] {
  const isGrey = colours.every((value, k) => value === colours[k - (k % 3)]);
  return [...(isGrey ? [0] : [0, 1, 2]), ...(alphas?.some((alpha) => alpha < 255) ? [3] : [])];
}

export function openPng(file: OpenFile, wanted: Wanted): FileArray {
  const [chunks, image] = chunksOf(file);
  const [header, colours, alphas] = ["IHDR", "PLTE", "tRNS"].map((kind) => chunks.get(kind)?.[0]);
  const stored = header?.length === 13 ? CHANNELS[header[9]] : undefined;
  if (!header || !stored) throw new FileError("it is damaged: it has no valid header");
  if (chunks.has("acTL")) throw new FileError("it is an animation", "save one frame as a PNG file");
  const width = header.readUInt32BE(0);
  const height = header.readUInt32BE(4);
  const [depth, colourType, , , interlace] = header.subarray(8);
  if (width * height === 0) throw new FileError("it is damaged: it has no pixels");
  const channels = colourType === PALETTE && colours ? paletteChannels(colours, alphas) : stored;
  // One transparent colour is how a PNG file marks no-data.
  const hasNoData = alphas !== undefined && colourType !== PALETTE && !channels.includes(3);
  const dtype = depth === 16 ? "uint16" : "uint8";
  function* pieces(): Generator<Piece> {
    const rowBytes = Math.ceil((width * stored!.length * depth) / 8);
    checkPixels(Buffer.concat(chunks.get("IDAT") ?? []), height, rowBytes, interlace !== 0);
    const { data: pixels } = PNG.sync.read(image, { skipRescale: true });
    for (let y = 0; y < height; y++) {
      const row = pixels.subarray(4 * width * y, 4 * width * (y + 1));
      const lacksSome = hasNoData && row.some((value, k) => k % 4 === 3 && value === 0);
      for (const [band, channel] of channels.entries()) {
        const data = lacksSome ? new Float64Array(width) : new STORED[dtype](width);
        for (let x = 0; x < width; x++) data[x] = lacksSome && row[4 * x + 3] === 0 ? NaN : row[4 * x + channel];
        yield { start: width * (height - 1 - y + height * band), data };
      }
    }
  }
  return { dtype, shape: rasterShape(width, height, channels.length, wanted), pieces };
}
