/** TIFF and GeoTIFF images, with x to the right and y upward. */
import { GeoTIFF, type GeoTIFFImage } from "geotiff";
import { chooseName, FileError, type FileArray, type Piece, type Wanted } from "../file-array.js";
import { isFloat, type Dtype, type Numbers } from "../numbers.js";
import { bytesAt, requireLength, type OpenFile } from "../source.js";
import { asFloat64, isPacked, unpack, type Packing } from "./packing.js";
import { rasterShape } from "./raster.js";
import { blocksOf } from "./tiff-blocks.js";
import { gridOf } from "./tiff-grid.js";

/** The bits of the tag NewSubfileType. */
const OVERVIEW = 1;
const MASK = 4;

const YCBCR = 6;

const LARGEST_FLOAT32 = 3.4028234663852886e38;

/** geotiff guesses these lengths for a header, and so may ask for more than the file has. */
const GUESSES = [1024, 4048];

async function imagesIn(file: OpenFile): Promise<GeoTIFFImage[]> {
  const slice = ({ offset, length }: { offset: number; length: number }): ArrayBuffer => {
    requireLength(file, offset + (GUESSES.includes(length) ? 1 : length));
    return bytesAt(file, offset, length).buffer;
  };
  const source = { fetch: async (slices: Parameters<typeof slice>[0][]) => slices.map(slice) };
  const tiff = await GeoTIFF.fromSource(source as Parameters<typeof GeoTIFF.fromSource>[0]);
  const images: GeoTIFFImage[] = [];
  const seen = new Set<number>();
  for (let offset = tiff.firstIFDOffset; offset !== 0; offset = images.at(-1)!.fileDirectory.nextIFDByteOffset) {
    if (seen.has(offset)) throw new FileError("it is damaged: its list of images has no end");
    seen.add(offset);
    images.push(await tiff.getImage(images.length));
  }
  return images;
}

const roleOf = (image: GeoTIFFImage): number =>
  (image.fileDirectory.getValue("NewSubfileType") ?? 0) & (OVERVIEW | MASK);

async function noDataOf(image: GeoTIFFImage, dtype: Dtype): Promise<(number | bigint)[]> {
  const text = (await image.fileDirectory.loadValue("GDAL_NODATA"))?.replaceAll("\0", "").trim();
  if (!text) return [];
  if (dtype.endsWith("int64") && /^-?\d+$/.test(text)) return [BigInt(text)];
  const value = Number(text.replace(/inf(inity)?/i, "Infinity"));
  if (Number.isNaN(value) && !/nan/i.test(text)) throw new FileError(`its no-data value, "${text}", is not a number`);
  // Programs write the largest float32 with too few digits.
  const isLargest = dtype === "float32" && Math.abs(Math.abs(value) / LARGEST_FLOAT32 - 1) < 1e-5;
  return isLargest ? [value, Math.sign(value) * LARGEST_FLOAT32] : [value];
}

async function packingsOf(image: GeoTIFFImage, dtype: Dtype): Promise<Packing[]> {
  const missing = await noDataOf(image, dtype);
  const packings: Packing[] = [];
  for (let band = 0; band < image.getSamplesPerPixel(); band++) {
    const { SCALE = 1, OFFSET = 0 } = (await image.getGDALMetadata(band)) ?? {};
    const [scale, offset] = [Number(SCALE), Number(OFFSET)];
    if (!Number.isFinite(scale + offset))
      throw new FileError(`the scale or offset of band ${band + 1} is not a number`);
    packings.push({ missing, scale, offset });
  }
  return packings;
}

/** GDAL's other way to mark no-data: an image of its own, which is 0 there. Gives its rows from the top. */
async function* maskRows(file: OpenFile, mask: GeoTIFFImage): AsyncGenerator<Numbers, undefined> {
  const { height, rowsFrom } = await blocksOf(file, mask);
  const width = mask.getWidth();
  for (let top = 0; top < mask.getHeight(); top += height) {
    const [rows] = await rowsFrom(top, 0);
    for (let start = 0; start < rows.length; start += width) yield rows.subarray(start, start + width);
  }
}

function masked(row: Numbers, dtype: Dtype, mask?: Numbers): Numbers {
  if (!mask?.includes(0 as never)) return row;
  const values = isFloat(dtype) ? row : asFloat64(row);
  for (let x = 0; x < row.length; x++) if (mask[x] === 0) values[x] = NaN;
  return values;
}

/** The pages of a file with several are named 1, 2, and so on. Overviews and masks are not pages. */
export async function openTiff(file: OpenFile, wanted: Wanted): Promise<FileArray> {
  const images = await imagesIn(file);
  const pages = images.filter((it) => roleOf(it) === 0);
  const numbers = pages.map((_, k) => String(k + 1));
  const image = pages[Number(chooseName(file.path, wanted.name, numbers)) - 1];
  const [width, height, bands] = [image.getWidth(), image.getHeight(), image.getSamplesPerPixel()];
  const next = images.slice(images.indexOf(image) + 1).find((it) => (roleOf(it) & OVERVIEW) === 0);
  const mask = next && roleOf(next) === MASK ? next : undefined;
  if (mask && (mask.getWidth() !== width || mask.getHeight() !== height))
    throw new FileError("it is damaged: its mask has another size than its image");
  const blocks = await blocksOf(file, image);
  if (image.fileDirectory.getValue("PhotometricInterpretation") === YCBCR)
    throw new FileError("its colours are YCbCr, which is not read", "save it as RGB");
  const packings = await packingsOf(image, blocks.dtype);
  const { reversed, coordinates } = await gridOf(image);
  const dtype = packings.some(isPacked) ? "float64" : blocks.dtype;

  async function* pieces(): AsyncGenerator<Piece> {
    const masks = mask && maskRows(file, mask);
    const absent = packings[0].missing[0] ?? (blocks.dtype.endsWith("int64") ? 0n : 0);
    for (let top = 0; top < height; top += blocks.height) {
      const rows = await blocks.rowsFrom(top, absent);
      for (let y = top; y < Math.min(height, top + blocks.height); y++) {
        const valid = (await masks?.next())?.value;
        for (let band = 0; band < bands; band++) {
          const stored = rows[band].subarray((y - top) * width, (y - top + 1) * width);
          const values = unpack(blocks.dtype, stored, packings[band]);
          const data = masked(dtype === "float64" ? asFloat64(values) : values, dtype, valid);
          const start = width * ((reversed[1] ? height - 1 - y : y) + height * band);
          yield { start, data: reversed[0] ? data.reverse() : data };
        }
      }
    }
  }
  return { dtype, shape: rasterShape(width, height, bands, wanted), pieces, coordinates: async () => coordinates() };
}
