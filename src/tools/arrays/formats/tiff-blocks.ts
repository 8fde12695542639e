/**
 * The pixels of one TIFF image. geotiff's own `readRasters` is not used, since it misreads big-endian predictors and
 * missing tiles, and has no 64-bit integers.
 */
import { inflateSync } from "node:zlib";
import { Decompress } from "fzstd";
import { getDecoder, type GeoTIFFImage } from "geotiff";
import { MAX_ELEMENTS } from "../../../runtime/host/arguments.js";
import { FileError } from "../file-array.js";
import { bytesIn, DECODED, decodeElements, dtypeOf, STORED, swapBytes, widthOf } from "../numbers.js";
import type { Dtype, Numbers, Slots } from "../numbers.js";
import { bytesAt, requireLength, type Source } from "../source.js";
import { unpackLzw } from "./lzw.js";

/** A block is a tile or a strip. */
export interface Blocks {
  readonly dtype: Dtype;
  /** Of a block, in pixels. */
  readonly height: number;
  /** The rows of one band that the blocks from row `top` on hold, for each band. */
  readonly rowsFrom: (top: number, absent: number | bigint) => Promise<Numbers[]>;
}

type Unpacker = (packed: Buffer<ArrayBuffer>, length: number) => Uint8Array | Promise<Uint8Array>;

const KINDS: Readonly<Record<number, string>> = { 1: "uint", 2: "int", 3: "float" };

/** Lossy formats give other values in each decoder, and geotiff loses LERC's missing values. */
const REFUSED: Readonly<Record<number, string>> = {
  2: "CCITT",
  3: "CCITT",
  4: "CCITT",
  6: "JPEG",
  7: "JPEG",
  34887: "LERC",
  34925: "LZMA",
  50001: "WebP",
  50002: "JPEG XL",
};

const PACKBITS = 32773;

const CONVERT = "convert it with `gdal_translate -co COMPRESS=DEFLATE`";

/** The decoder in geotiff has no bound on its output, and never returns from some damaged data. */
function unpackZstd(packed: Uint8Array, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  let written = 0;
  const stream = new Decompress((part) => {
    if (written + part.length > length) throw new FileError("it is damaged: it has more pixels than its header says");
    bytes.set(part, written);
    written += part.length;
  });
  stream.push(packed, true);
  return bytes.subarray(0, written);
}

async function unpackerFor(compression: number): Promise<Unpacker> {
  if (compression === 1) return (packed) => packed;
  if (compression === 5) return unpackLzw;
  if (compression === 8 || compression === 32946)
    return (packed, length) => inflateSync(packed, { maxOutputLength: length });
  if (compression === 50000) return unpackZstd;
  if (compression !== PACKBITS)
    throw new FileError(
      `it is compressed with ${REFUSED[compression] ?? `method ${compression}`}, which is not read`,
      CONVERT,
    );
  const unused = { tileWidth: 0, tileHeight: 0, planarConfiguration: 1, bitsPerSample: 8, predictor: 1 };
  const decoder = await getDecoder(compression, unused);
  return async (packed) => new Uint8Array(await decoder.decodeBlock(packed.buffer));
}

function dtypeIn(image: GeoTIFFImage): Dtype {
  const bits = image.getBitsPerSample();
  const format = image.getSampleFormat();
  for (let band = 1; band < image.getSamplesPerPixel(); band++)
    if ((image.getBitsPerSample(band) ?? bits) !== bits || (image.getSampleFormat(band) ?? format) !== format)
      throw new FileError("its bands have different types");
  const dtype = dtypeOf(KINDS[format], format === 1 && bits < 16 ? 8 * Math.ceil(bits / 8) : bits);
  if (dtype) return dtype;
  throw new FileError(`its pixels are ${bits}-bit ${format > 4 ? "complex numbers" : "numbers"}, which are not read`);
}

/** For samples that are not whole bytes. The highest bit comes first. */
function unpackBits(bytes: Uint8Array, bits: number, row: Slots & ArrayLike<unknown>): void {
  for (let k = 0; k < row.length; k++) {
    const at = Math.floor((k * bits) / 8);
    const window = (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2];
    row[k] = (window >> (24 - bits - ((k * bits) % 8))) & ((1 << bits) - 1);
  }
}

/** Predictor 2 stores each sample's bits as a difference from those of the pixel to its left. */
function addUp(row: Numbers, samples: number): void {
  const { buffer, byteOffset, length } = row;
  const Words = STORED[dtypeOf("uint", 8 * row.BYTES_PER_ELEMENT)!] as typeof Uint32Array;
  const words = new Words(buffer, byteOffset, length);
  for (let k = samples; k < length; k++) words[k] += words[k - samples];
}

/** Predictor 3 stores the highest bytes of a row's floats, then the next, and so on, each as a difference. */
function regroupBytes(bytes: Uint8Array, samples: number, row: Numbers): void {
  const width = row.BYTES_PER_ELEMENT;
  const target = bytesIn(row);
  addUp(bytes, samples);
  for (let k = 0; k < row.length; k++)
    for (let b = 0; b < width; b++) target[k * width + b] = bytes[(width - 1 - b) * row.length + k];
}

/** Copies every `step`th element from `first` on. */
function copyBand(from: Slots, first: number, step: number, to: Slots, start: number, count: number): void {
  for (let k = 0; k < count; k++) to[start + k] = from[first + k * step];
}

export async function blocksOf(source: Source, image: GeoTIFFImage): Promise<Blocks> {
  const { fileDirectory: tags, isTiled, littleEndian } = image;
  const dtype = dtypeIn(image);
  const bits = image.getBitsPerSample();
  const bands = image.getSamplesPerPixel();
  const samples = image.planarConfiguration === 1 ? bands : 1;
  const [imageWidth, imageHeight] = [image.getWidth(), image.getHeight()];
  const [width, height] = [image.getTileWidth(), image.getTileHeight()];
  const predictor = (await tags.loadValue("Predictor")) ?? 1;
  const unpacker = await unpackerFor(tags.getValue("Compression") ?? 1);
  const offsets = await tags.loadValue(isTiled ? "TileOffsets" : "StripOffsets");
  const lengths = await tags.loadValue(isTiled ? "TileByteCounts" : "StripByteCounts");
  const [across, down] = [Math.ceil(imageWidth / width), Math.ceil(imageHeight / height)];
  const rowBytes = Math.ceil((width * samples * bits) / 8);

  /** Undefined for a block that a sparse file leaves out. */
  async function bytesOfBlock(index: number, rows: number): Promise<Uint8Array | undefined> {
    if (width * height * samples > MAX_ELEMENTS)
      throw new FileError(`its tiles are ${width} by ${height} pixels, and the limit is 2^30 elements`);
    const [offset, length] = [Number(offsets?.[index]), Number(lengths?.[index])];
    if (!(offset + length >= 0)) throw new FileError("it is damaged: it does not say where all its pixels are");
    if (length === 0) return undefined;
    requireLength(source, offset + length);
    // The last strip may be stored at the full height.
    const storedRows = isTiled ? height : Math.max(height, Math.min(tags.getValue("RowsPerStrip") ?? 0, 2 ** 13));
    const bytes = await unpacker(bytesAt(source, offset, length), storedRows * rowBytes);
    if (bytes.length < rows * rowBytes) throw new FileError("it is damaged: it has fewer pixels than its header says");
    return bytes;
  }

  function decodeRow(bytes: Uint8Array, row: Numbers): Numbers {
    if (bits !== 8 * widthOf(dtype)) unpackBits(bytes, bits, row);
    else if (predictor === 3) regroupBytes(bytes, samples, row);
    else {
      bytesIn(row).set(bytes);
      if (!littleEndian) swapBytes(row);
      if (predictor === 2) addUp(row, samples);
    }
    return decodeElements(dtype, row, false);
  }

  async function rowsFrom(top: number, absent: number | bigint): Promise<Numbers[]> {
    const rows = Math.min(height, imageHeight - top);
    const result = Array.from({ length: bands }, () => new DECODED[dtype](rows * imageWidth));
    for (let plane = 0; plane < bands / samples; plane++) {
      for (let left = 0; left < imageWidth; left += width) {
        const bytes = await bytesOfBlock((plane * down + top / height) * across + left / width, rows);
        const room = new STORED[dtype](width * samples);
        const blank = bytes ? undefined : new DECODED[dtype](room.length).fill(absent as never);
        for (let y = 0; y < rows; y++) {
          const row = blank ?? decodeRow(bytes!.subarray(y * rowBytes, (y + 1) * rowBytes), room);
          for (let k = 0; k < samples; k++)
            copyBand(row, k, samples, result[plane + k], y * imageWidth + left, Math.min(width, imageWidth - left));
        }
      }
    }
    return result;
  }

  if (!(width > 0 && height > 0 && bands > 0 && predictor <= 3))
    throw new FileError("it is damaged: it has no valid header");
  return { dtype, height, rowsFrom };
}
