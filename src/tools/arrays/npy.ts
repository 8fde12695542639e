/** NumPy's .npy format, in any memory order and byte order. */
import type { HostArray } from "../../runtime/host/arguments.js";
import type { ScalarType } from "../../runtime/numerics/formats.js";
import { FileError, type FileArray } from "./file-array.js";
import { place, type WholeArray } from "./gather.js";
import { bytePieces, bytesIn, DECODED, dtypeOf, widthOf, type Dtype } from "./numbers.js";
import { bytesAt, memorySource, openFile, piecesOfRun, type Run, type Source } from "./source.js";

/** The data is `count` elements, and starts `offset` bytes into the file. */
export interface NpyHeader extends Run {
  readonly shape: readonly number[];
  readonly fortranOrder: boolean;
}

export const NPY_MAGIC = "\x93NUMPY";

/** How much of a file `parseNpyHeader` looks at. */
export const NPY_HEADER_BYTES = 12 + 2 ** 16;

const KINDS: Readonly<Record<string, string>> = { b: "bool", i: "int", u: "uint", f: "float" };

function headerText(head: Buffer, size: number): [text: string, dataStart: number] {
  if (size === 0) throw new FileError("it is empty");
  if (!NPY_MAGIC.startsWith(head.toString("latin1", 0, 6)))
    throw new FileError("it is not a .npy file; write one with numpy.save");
  if (head.length < 12) throw new FileError("it is cut off in its header");
  if (head[6] < 1 || head[6] > 3) throw new FileError(`it has .npy version ${head[6]}, and versions 1 to 3 are known`);
  const [start, length] = head[6] === 1 ? [10, head.readUInt16LE(8)] : [12, head.readUInt32LE(8)];
  if (start + length > size) throw new FileError("it is cut off in its header");
  return [head.toString("latin1", start, start + Math.min(length, 2 ** 16)), start + length];
}

/** `head` is the start of a file of `size` bytes. The size must be what the header says. */
export function parseNpyHeader(head: Buffer, size: number): NpyHeader {
  const [header, offset] = headerText(head, size);
  const field = (name: string, value: string): string => {
    const found = new RegExp(`['"]${name}['"]\\s*:\\s*(${value})`).exec(header)?.[1];
    if (found === undefined) throw new FileError(`its header has no valid \`${name}\``);
    return found;
  };
  const descr = field("descr", `['"][^'"]*|\\[`).slice(1);
  const [, kind, width] = /^[<>|=]?([biuf])(\d)$/.exec(descr) ?? [];
  const dtype = dtypeOf(KINDS[kind], 8 * Number(width));
  if (!dtype) throw new FileError(`its dtype, ${descr || "a record"}, is not a real number or bool`);
  const shape = (field("shape", String.raw`\([\d\s,L]*\)`).match(/\d+/g) ?? []).map(Number);
  const count = shape.reduce((a, b) => a * b, 1);
  const needed = count * widthOf(dtype);
  const held = size - offset;
  if (held !== needed) {
    throw new FileError(
      `${held < needed ? "it is cut off: " : ""}its shape [${shape.join(", ")}] needs ${needed} bytes of data, and it has ${held}`,
    );
  }
  const fortranOrder = field("fortran_order", "True|False") === "True";
  return { dtype, bigEndian: descr[0] === ">", fortranOrder, shape, offset, count };
}

const headerIn = (source: Source): NpyHeader => parseNpyHeader(bytesAt(source, 0, NPY_HEADER_BYTES), source.size);

/** Reads a file's header alone. Throws a `FileError` if it is not a whole .npy file. */
export function readNpyHeader(path: string): NpyHeader {
  const file = openFile(path);
  try {
    return headerIn(file);
  } finally {
    file.close();
  }
}

export function openNpy(source: Source): FileArray {
  const header = headerIn(source);
  const { dtype, shape, fortranOrder } = header;
  const pieces: FileArray["pieces"] = (size, whole) => piecesOfRun(source, header, size, whole);
  return { dtype, shape, lastIndexFastest: !fortranOrder, pieces };
}

/** For a file that is already in memory. */
export function decodeNpy(file: Buffer): WholeArray {
  const header = parseNpyHeader(file, file.length);
  const { dtype, shape, fortranOrder, count } = header;
  const data = new DECODED[dtype](count);
  for (const piece of piecesOfRun(memorySource(file), header, 2 ** 22))
    place({ shape, lastIndexFastest: !fortranOrder }, piece, data);
  return { dtype, shape, data };
}

const DESCRS: Readonly<Record<ScalarType, string>> = {
  Float16: "<f2",
  Float32: "<f4",
  Float64: "<f8",
  Int32: "<i4",
  UInt32: "<u4",
  Bool: "|b1",
};

export const dtypeFor = (type: ScalarType): Dtype => type.toLowerCase() as Dtype;

/** For an array of up to 4 GiB. `bytePieces` takes any. */
export function bytesOf({ data }: HostArray): Uint8Array {
  return bytesIn(data);
}

/** The bytes of an array's .npy file, in pieces that share the array's memory. */
export function npyPieces(type: ScalarType, { shape, data }: HostArray): Uint8Array[] {
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const text = `{'descr': '${DESCRS[type]}', 'fortran_order': ${shape.length > 1 ? "True" : "False"}, 'shape': (${sizes}), }`;
  const header = `${text.padEnd(64 * Math.ceil((text.length + 11) / 64) - 11)}\n`;
  const length = String.fromCharCode(header.length & 255, header.length >> 8);
  return [Buffer.from(`${NPY_MAGIC}\x01\x00${length}${header}`, "latin1"), ...bytePieces(data)];
}

/** For an array of under 4 GiB. */
export function encodeNpy(type: ScalarType, array: HostArray): Buffer {
  return Buffer.concat(npyPieces(type, array));
}
