/** Draws an array with its colour bar: x to the right and y upward, in the colours of `stencilc run --png`. */
import { interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import { byId } from "./dom.js";
import { cellsUnder, outstandingCell } from "./sampling.js";

export interface Drawable {
  readonly values: ArrayLike<number>;
  readonly shape: readonly number[];
}

/** A place in the picture, from 0 to 1 along each axis, with y upward. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** The picture of a vector: its width over its height, and the thickness of its line in pixels. */
const CURVE = { ratio: 1.5, line: 2 } as const;

/** Orange, which shows against both colour maps and both themes. */
const LINE_PIXEL = 0xff0a71e8;

/** Magenta, which neither colour map has, as a pixel's four bytes. */
const NAN_PIXEL = 0xffff00ff;

const context = byId<"canvas">("picture").getContext("2d") as CanvasRenderingContext2D;

function palette(interpolate: (t: number) => string): Uint32Array {
  const strip = new OffscreenCanvas(256, 1).getContext("2d", { willReadFrequently: true });
  for (let k = 0; strip && k < 256; k++) {
    strip.fillStyle = interpolate(k / 255);
    strip.fillRect(k, 0, 1, 1);
  }
  return new Uint32Array(strip?.getImageData(0, 0, 256, 1).data.buffer ?? new ArrayBuffer(1024));
}

const SEQUENTIAL = palette(interpolateViridis);
const DIVERGING = palette((t) => interpolateRdBu(1 - t));

interface Scale {
  readonly low: number;
  readonly high: number;
  readonly colours: Uint32Array;
  /** From 0 to 1. */
  level(value: number): number;
}

/** Values of both signs get a scale that is white at zero. */
function scaleOf(values: ArrayLike<number>, centred: boolean): Scale {
  let [low, high] = [Infinity, -Infinity];
  for (let k = 0; k < values.length; k++) {
    if (Number.isFinite(values[k])) [low, high] = [Math.min(low, values[k]), Math.max(high, values[k])];
  }
  if (low > high) low = high = 0;
  const signed = centred || (low < 0 && high > 0);
  if (signed) [low, high] = [Math.min(low, -high), Math.max(high, -low)];
  const level = (value: number): number =>
    !Number.isFinite(value) ? Number(value > 0) : high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
  return { low, high, colours: signed ? DIVERGING : SEQUENTIAL, level };
}

function paint(
  target: CanvasRenderingContext2D,
  width: number,
  height: number,
  pixel: (x: number, y: number) => number,
): void {
  Object.assign(target.canvas, { width, height });
  const image = target.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) pixels[x + width * (height - 1 - y)] = pixel(x, y);
  target.putImageData(image, 0, 0);
}

function tick(value: number): string {
  const size = Math.abs(value);
  const text =
    size !== 0 && (size < 1e-3 || size >= 1e5) ? value.toExponential(1) : String(Number(value.toPrecision(3)));
  return text.replaceAll("-", "−").replace("+", "");
}

function drawColourBar({ low, high, colours }: Scale): void {
  paint(byId<"canvas">("colours").getContext("2d") as CanvasRenderingContext2D, 1, 256, (_, y) => colours[y]);
  [...byId("ticks").children].forEach((label, k, { length }) => {
    const part = k / (length - 1);
    label.textContent = tick(high * (1 - part) + low * part);
  });
}

/** A vector is the area under its curve. In each column the line runs from the least value there to the greatest. */
function drawCurve(values: ArrayLike<number>, { colours, level }: Scale, width: number, height: number): void {
  const columns = Array.from({ length: width }, (_, x) => {
    const [first, end] = cellsUnder(x, width, values.length);
    let [low, high] = [Infinity, -Infinity];
    for (let k = first; k < end; k++) [low, high] = [Math.min(low, values[k]), Math.max(high, values[k])];
    const rowOf = (value: number): number => Math.round(level(value) * (height - CURVE.line));
    return { hasNaN: Number.isNaN(low), bottom: rowOf(low), top: rowOf(high) + CURVE.line };
  });
  paint(context, width, height, (x, y) => {
    const { hasNaN, bottom, top } = columns[x];
    if (hasNaN) return NAN_PIXEL;
    return y < bottom ? colours[Math.round((255 * y) / height)] : y < top ? LINE_PIXEL : 0;
  });
}

/** How many pictures an array holds: one for each position along the axes after the second. */
export function sliceCount(shape: readonly number[]): number {
  return shape.slice(2).reduce((count, size) => count * size, 1);
}

/** The canvas never has more pixels than the screen gives it, since the browser would drop some in shrinking it. */
export function drawPicture(array: Drawable, slice: number, centred: boolean): void {
  const { values, shape } = array;
  const [nx, ny = 1] = shape;
  const scale = scaleOf(values, centred);
  drawColourBar(scale);
  // Far from square, cells are stretched so that there is something to see.
  const ratio = shape.length === 1 ? CURVE.ratio : Math.min(4, Math.max(0.5, nx / ny));
  byId("figure").style.setProperty("--ratio", String(ratio));
  const box = context.canvas.getBoundingClientRect();
  const density = shape.length === 1 ? Math.min(1, devicePixelRatio) : devicePixelRatio;
  const [across, up] = [box.width, box.height].map((size) => Math.max(1, Math.floor(size * density)));
  if (shape.length === 1) return drawCurve(values, scale, across, up);
  const [width, height] = [Math.min(nx, across), Math.min(ny, up)];
  paint(context, width, height, (x, y) => {
    const value = values[outstandingCell(array, slice, cellsUnder(x, width, nx), cellsUnder(y, height, ny))];
    return Number.isNaN(value) ? NAN_PIXEL : scale.colours[Math.round(255 * scale.level(value))];
  });
}

export function pointOf({ clientX, clientY }: PointerEvent): Point {
  const { left, bottom, width, height } = context.canvas.getBoundingClientRect();
  const within = (part: number): number => Math.max(0, Math.min(1, part));
  return { x: within((clientX - left) / width), y: within((bottom - clientY) / height) };
}

/** The position in the array of the cell that the pixel at a point stands for. */
export function offsetAt({ x, y }: Point, array: Drawable, slice: number): number {
  const [nx, ny = 1] = array.shape;
  const { width, height } = context.canvas;
  const under = (part: number, pixels: number, size: number): readonly [number, number] =>
    cellsUnder(Math.min(pixels - 1, Math.floor(part * pixels)), pixels, size);
  return outstandingCell(array, slice, under(x, width, nx), under(y, height, ny));
}
