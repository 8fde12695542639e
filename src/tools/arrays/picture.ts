/** Draws an output as a PNG, with x to the right and y upward. */
import { interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import { encode } from "fast-png";
import type { HostArray } from "../../runtime/host/arguments.js";
import { valuesOf, type Elements } from "../../runtime/numerics/formats.js";

/** In pixels. Small fields are enlarged to about `SMALLEST`, and large ones sampled down to `LARGEST`. */
const [SMALLEST, LARGEST] = [384, 4096];

/** Magenta, which neither colour map has. */
const NAN_COLOUR = [255, 0, 255];

function palette(interpolate: (t: number) => string): number[][] {
  return Array.from({ length: 256 }, (_, k) => {
    const text = interpolate(k / 255);
    return text.startsWith("#") ? [...Buffer.from(text.slice(1), "hex")] : (text.match(/\d+/g) ?? []).map(Number);
  });
}

type Range = readonly [low: number, high: number];

/** Of more than two axes, the middle slice is drawn. */
function drawnSlice({ data, shape: [nx, ny = 1, ...rest] }: HostArray): Elements {
  const start = nx * ny * rest.reduceRight((outer, size) => (size >> 1) + size * outer, 0);
  return valuesOf(data.subarray(start, start + nx * ny));
}

/** The least range that holds `range` and the finite values that are drawn. */
export function drawnRange(array: HostArray, [low, high]: Range = [Infinity, -Infinity]): Range {
  for (const value of drawnSlice(array))
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

/** A vector is a strip. The colours span `range` at least. */
export function drawPng(array: HostArray, range?: Range): Uint8Array {
  const { shape } = array;
  const [nx, ny = 1] = shape;
  const slice = drawnSlice(array);
  let [low, high] = drawnRange(array, range);
  const signed = low < 0 && high > 0;
  if (signed) [low, high] = [Math.min(low, -high), Math.max(high, -low)];
  const colours = palette(signed ? (t) => interpolateRdBu(1 - t) : interpolateViridis);

  const zoom = Math.max(1, Math.floor(SMALLEST / Math.max(nx, ny)));
  const [width, height] = [Math.min(nx * zoom, LARGEST), shape.length === 1 ? 32 : Math.min(ny * zoom, LARGEST)];
  const pixels = new Uint8Array(3 * width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const value = slice[Math.floor((x * nx) / width) + nx * Math.floor(((height - 1 - y) * ny) / height)];
      const level = Number.isFinite(value) ? (value - low) / (high - low || 1) : Number(value > 0);
      pixels.set(Number.isNaN(value) ? NAN_COLOUR : colours[Math.round(255 * level)], 3 * (x + width * y));
    }
  }
  return encode({ width, height, data: pixels, channels: 3 });
}
