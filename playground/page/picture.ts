/** Draws an array with its colour bar: x to the right and y upward, in the colours of `stencilc run --png`. */
import { interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import { byId } from "./dom.js";

export interface Drawable {
  readonly values: ArrayLike<number>;
  readonly shape: readonly number[];
}

/** Larger fields are sampled down to this many pixels along an axis. */
const PIXELS = 1024;

const CURVE = { width: 880, height: 600, floor: 3 } as const;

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

/** A vector is the area under its curve, whose height matches the colour bar's. */
function drawCurve(values: ArrayLike<number>, { colours, level }: Scale): void {
  const { width, height, floor } = CURVE;
  const levelAt = (x: number): number => level(values[Math.floor((x * values.length) / width)]);
  paint(context, width, height, (x, y) => {
    if (Number.isNaN(values[Math.floor((x * values.length) / width)])) return NAN_PIXEL;
    return y <= floor + levelAt(x) * (height - floor) ? colours[Math.round((255 * y) / height)] : 0;
  });
}

/** How many pictures an array holds: one for each position along the axes after the second. */
export function sliceCount(shape: readonly number[]): number {
  return shape.slice(2).reduce((count, size) => count * size, 1);
}

export function drawPicture({ values, shape }: Drawable, slice: number, centred: boolean): void {
  const [nx, ny = 1] = shape;
  const scale = scaleOf(values, centred);
  drawColourBar(scale);
  // Far from square, cells are stretched so that there is something to see.
  const ratio = shape.length === 1 ? CURVE.width / CURVE.height : Math.min(4, Math.max(0.5, nx / ny));
  byId("figure").style.setProperty("--ratio", String(ratio));
  context.canvas.classList.toggle("curve", shape.length === 1);
  if (shape.length === 1) return drawCurve(values, scale);
  const [width, height] = [Math.min(nx, PIXELS), Math.min(ny, PIXELS)];
  paint(context, width, height, (x, y) => {
    const value = values[Math.floor((x * nx) / width) + nx * (Math.floor((y * ny) / height) + ny * slice)];
    return Number.isNaN(value) ? NAN_PIXEL : scale.colours[Math.round(255 * scale.level(value))];
  });
}

/** The position in the array of the cell under a pointer. */
export function offsetAt({ clientX, clientY }: PointerEvent, [nx, ny = 1]: readonly number[], slice: number): number {
  const { left, bottom, width, height } = context.canvas.getBoundingClientRect();
  const cell = (part: number, size: number): number => Math.max(0, Math.min(size - 1, Math.floor(part * size)));
  return cell((clientX - left) / width, nx) + nx * (cell((bottom - clientY) / height, ny) + ny * slice);
}
