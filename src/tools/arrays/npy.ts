/** NumPy's .npy format, in any memory order and byte order. */
import type { HostArray } from "../../runtime/host/arguments.js";
import { fromhalfbits_u32 } from "../../runtime/numerics/floats.js";
import type { ScalarType } from "../../runtime/numerics/formats.js";

export class NpyError extends Error {}

export interface Npy {
  /** As NumPy names it: `float64`, `int32`, `bool`. */
  readonly dtype: string;
  readonly shape: readonly number[];
  /** Calls `take` with each element and its position, first index fastest. */
  readonly forEach: (take: (value: number | bigint, position: number) => void) => void;
}

const MAGIC = "\x93NUMPY";

type Reader = (view: DataView, offset: number, little: boolean) => number | bigint;

const READERS: ReadonlyMap<string, Reader> = new Map<string, Reader>([
  ["b1", (view, at) => Number(view.getUint8(at) !== 0)],
  ["i1", (view, at) => view.getInt8(at)],
  ["u1", (view, at) => view.getUint8(at)],
  ["i2", (view, at, little) => view.getInt16(at, little)],
  ["u2", (view, at, little) => view.getUint16(at, little)],
  ["i4", (view, at, little) => view.getInt32(at, little)],
  ["u4", (view, at, little) => view.getUint32(at, little)],
  ["i8", (view, at, little) => view.getBigInt64(at, little)],
  ["u8", (view, at, little) => view.getBigUint64(at, little)],
  ["f2", (view, at, little) => fromhalfbits_u32(view.getUint16(at, little))],
  ["f4", (view, at, little) => view.getFloat32(at, little)],
  ["f8", (view, at, little) => view.getFloat64(at, little)],
]);

function headerOf(file: Buffer): [text: string, dataStart: number] {
  if (file.toString("latin1", 0, 2) === "PK")
    throw new NpyError("it is a .npz archive; save one array with numpy.save");
  if (file.length === 0) throw new NpyError("it is empty");
  if (!MAGIC.startsWith(file.toString("latin1", 0, 6)))
    throw new NpyError("it is not a .npy file; write one with numpy.save");
  if (file.length < 12) throw new NpyError("it is cut off in its header");
  if (file[6] < 1 || file[6] > 3) throw new NpyError(`it has .npy version ${file[6]}, and versions 1 to 3 are known`);
  const [start, length] = file[6] === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  if (start + length > file.length) throw new NpyError("it is cut off in its header");
  return [file.toString("latin1", start, start + Math.min(length, 65536)), start + length];
}

export function decodeNpy(file: Buffer): Npy {
  const [header, start] = headerOf(file);
  const field = (name: string, value: string): string => {
    const found = new RegExp(`['"]${name}['"]\\s*:\\s*(${value})`).exec(header)?.[1];
    if (found === undefined) throw new NpyError(`its header has no valid \`${name}\``);
    return found;
  };
  const descr = field("descr", `['"][^'"]*|\\[`).slice(1);
  const code = descr.replace(/^[<>|=]/, "");
  const read = READERS.get(code);
  if (!read) throw new NpyError(`its dtype, ${descr || "a record"}, is not a real number or bool`);
  const shape = (field("shape", String.raw`\([\d\s,L]*\)`).match(/\d+/g) ?? []).map(Number);
  const width = Number(code[1]);
  const count = shape.reduce((a, b) => a * b, 1);
  const held = file.length - start;
  if (held !== count * width) {
    throw new NpyError(
      `${held < count * width ? "it is cut off: " : ""}its shape [${shape.join(", ")}] needs ${count * width} bytes of data, and it has ${held}`,
    );
  }
  const fortran = field("fortran_order", "True|False") === "True";
  const strides = shape.map((_, axis) =>
    (fortran ? shape.slice(0, axis) : shape.slice(axis + 1)).reduce((a, b) => a * b, width),
  );
  const view = new DataView(file.buffer, file.byteOffset + start, held);
  const little = descr[0] !== ">";
  const forEach: Npy["forEach"] = (take) => {
    const index = shape.map(() => 0);
    for (let position = 0, offset = 0; position < count; position++) {
      take(read(view, offset, little), position);
      for (let axis = 0; axis < shape.length; axis++) {
        offset += strides[axis];
        if (++index[axis] < shape[axis]) break;
        offset -= strides[axis] * shape[axis];
        index[axis] = 0;
      }
    }
  };
  const kind = { b: "bool", i: "int", u: "uint", f: "float" }[code[0]];
  return { dtype: kind === "bool" ? kind : `${kind}${8 * width}`, shape, forEach };
}

const DESCRS: Readonly<Record<ScalarType, string>> = {
  Float16: "<f2",
  Float32: "<f4",
  Float64: "<f8",
  Int32: "<i4",
  UInt32: "<u4",
  Bool: "|b1",
};

export function bytesOf({ data }: HostArray): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

export function encodeNpy(type: ScalarType, array: HostArray): Buffer {
  const { shape } = array;
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const text = `{'descr': '${DESCRS[type]}', 'fortran_order': ${shape.length > 1 ? "True" : "False"}, 'shape': (${sizes}), }`;
  const header = `${text.padEnd(64 * Math.ceil((text.length + 11) / 64) - 11)}\n`;
  return Buffer.concat([
    Buffer.from(`${MAGIC}\x01\x00${String.fromCharCode(header.length & 255, header.length >> 8)}${header}`, "latin1"),
    bytesOf(array),
  ]);
}
