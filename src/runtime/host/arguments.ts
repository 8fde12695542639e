/** What a call takes and how it can fail: the part of the generated API that both back ends share. */
import { ELEMENTS, isFloatType, roundTo, type Elements, type ScalarType } from "../numerics/formats.js";

/** An array in host memory. The first index is the fastest. */
export interface HostArray<Data extends Elements = Elements> {
  readonly data: Data;
  readonly shape: readonly number[];
}

/** How far the outermost loop over whole arrays has come. A `while` has no `steps`. */
export interface Progress {
  readonly step: number;
  readonly steps?: number;
}

export interface CallOptions {
  readonly onProgress?: (progress: Progress) => void;
  /** Takes the text of each `println`, `print`, `@printf` or `@show`, with its line ends. By default it goes to the console. */
  readonly onPrint?: (text: string) => unknown;
  /** Takes the values of each `@save`, which it may keep, and their element types. A call on a GPU waits for a promise that it returns. */
  readonly onSave?: (
    values: Record<string, HostArray | number | boolean>,
    types: Record<string, ScalarType>,
  ) => unknown;
  /** Ends the call between steps, with the signal's reason. */
  readonly signal?: { readonly aborted: boolean; readonly reason?: unknown };
}

/** The longest axis of an argument. It leaves room for index arithmetic in 32 bits. */
export const MAX_SIZE = 2 ** 28;

/** The most elements in any array. */
export const MAX_ELEMENTS = 2 ** 30;

/** The arguments do not fit the kernel, or an array does not fit the machine. */
export class ArgumentError extends Error {
  override readonly name = "ArgumentError";
}

/** The program failed: a bad index, a division by zero, sizes that differ, an assertion. */
export class KernelError extends Error {
  override readonly name = "KernelError";
  /** `file.stc:line:column`. */
  readonly place: string;
  readonly reason: string;
  /** Which of the kernel's checks failed: its position, from 1, among the manifest's `failures`. */
  readonly site?: number;

  constructor(place: string, reason: string, site?: number) {
    super(`${place}: ${reason}`);
    this.place = place;
    this.reason = reason;
    this.site = site;
  }
}

export function showShape(shape: readonly number[]): string {
  return `[${shape.join(", ")}]`;
}

export function expectNames(args: object, names: readonly string[]): void {
  const unknown = Object.keys(args ?? {}).find((name) => !names.includes(name));
  if (unknown === undefined) return;
  throw new ArgumentError(`there is no parameter \`${unknown}\`; the kernel takes ${names.join(", ") || "none"}`);
}

export function argument(args: object, name: string, fallback?: unknown): unknown {
  const given = Object.prototype.hasOwnProperty.call(args ?? {}, name) ? Reflect.get(args, name) : undefined;
  if ((given ?? fallback) === undefined) throw new ArgumentError(`the argument \`${name}\` is missing`);
  return given ?? fallback;
}

export function boolArgument(args: object, name: string, fallback?: boolean): boolean {
  const value = argument(args, name, fallback);
  if (typeof value !== "boolean") throw new ArgumentError(`\`${name}\` must be true or false`);
  return value;
}

export function numberArgument(args: object, name: string, type: ScalarType, fallback?: number): number {
  const value = argument(args, name, fallback);
  if (typeof value !== "number") throw new ArgumentError(`\`${name}\` must be a number`);
  if (isFloatType(type)) return roundTo(type, value);
  const whole = type === "Int32" ? value | 0 : value >>> 0;
  if (whole !== value) throw new ArgumentError(`\`${name}\` is ${value}, which no ${type} holds`);
  return whole;
}

export function elementCount(name: string, shape: readonly number[]): number {
  const count = shape.reduce((product, size) => product * size, 1);
  if (count <= MAX_ELEMENTS) return count;
  throw new ArgumentError(`\`${name}\` would have shape ${showShape(shape)}, and the limit is 2^30 elements`);
}

export function shapeOf(name: string, value: unknown, rank: number): readonly number[] {
  const shape: unknown = Object(value).shape;
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0)) {
    throw new ArgumentError(`\`${name}\` must be an array with a \`shape\` of whole numbers, as in { data, shape }`);
  }
  if (shape.length !== rank) {
    throw new ArgumentError(`\`${name}\` has shape ${showShape(shape)}, and the kernel takes an array of rank ${rank}`);
  }
  if (shape.some((size) => size > MAX_SIZE)) {
    throw new ArgumentError(`\`${name}\` has shape ${showShape(shape)}, and the limit is 2^28 along an axis`);
  }
  return shape;
}

export function hostArray<Type extends ScalarType>(
  name: string,
  value: unknown,
  type: Type,
  rank: number,
): HostArray<(typeof ELEMENTS)[Type]["prototype"]> {
  const shape = shapeOf(name, value, rank);
  const data: (typeof ELEMENTS)[Type]["prototype"] = Object(value).data;
  if (data?.[Symbol.toStringTag] !== ELEMENTS[type].name) {
    throw new ArgumentError(`\`${name}\` holds ${type}, so its \`data\` must be of type ${ELEMENTS[type].name}`);
  }
  if (data.length !== elementCount(name, shape)) {
    throw new ArgumentError(
      `\`${name}\` has ${data.length} elements, which does not fit its shape ${showShape(shape)}`,
    );
  }
  return { data, shape };
}

/** The value of a size name, from an axis that is declared as that name plus `offset`. */
export function sizeFrom(name: string, shape: readonly number[], axis: number, offset: number): number {
  if (shape[axis] >= offset) return shape[axis] - offset;
  throw new ArgumentError(
    `\`${name}\` has shape ${showShape(shape)}, and needs at least ${offset} along axis ${axis + 1}`,
  );
}

export function expectShape(name: string, shape: readonly number[], wanted: readonly number[], declared: string): void {
  if (shape.every((size, axis) => size === wanted[axis])) return;
  throw new ArgumentError(`\`${name}\` has shape ${showShape(shape)}, but ${declared} is ${showShape(wanted)} here`);
}

export function reportProgress(options: CallOptions, progress?: Progress): void {
  if (progress) options.onProgress?.(progress);
  if (options.signal?.aborted) throw options.signal.reason;
}

/** The position of the smallest spare block that holds `size` and wastes at most `slack`, or -1. */
export function bestFit(sizes: readonly number[], size: number, slack: number): number {
  let best = -1;
  sizes.forEach((spare, k) => {
    if (spare >= size && spare <= size + slack && (best < 0 || spare < sizes[best])) best = k;
  });
  return best;
}
