/** NetCDF's classic and 64-bit offset formats. netcdfjs reads the header, and the elements are read in bulk. */
import { NetCDFReader } from "netcdfjs";
import { FileError, type FileArray, type Piece, type Wanted } from "../file-array.js";
import { STORED, widthOf, type Dtype } from "../numbers.js";
import { bytesAt, piecesOfRun, requireLength, type OpenFile } from "../source.js";
import { openVariable, type Attribute, type Variable } from "./variables.js";

type Declared = NetCDFReader["variables"][number];

interface DeclaredAttribute {
  readonly name: string;
  readonly type: string;
  readonly value: string | number | number[];
}

const DTYPES: Readonly<Record<string, "int8" | "int16" | "int32" | "float32" | "float64" | undefined>> = {
  byte: "int8",
  short: "int16",
  int: "int32",
  float: "float32",
  double: "float64",
};

const LONGEST_HEADER = 2 ** 24;

const CONVERT = "convert it with `nccopy -k nc4`";

/** netcdfjs takes each byte for a character, and the format has UTF-8. */
const decoded = (text: string): string => Buffer.from(text, "latin1").toString().replace(/\0+$/, "");

function attributeOf(attributes: readonly DeclaredAttribute[], name: string): Attribute | undefined {
  const { type = "", value } = attributes.find((it) => it.name === name) ?? {};
  const dtype = DTYPES[type];
  if (typeof value === "string") return decoded(value);
  return dtype && value !== undefined ? new STORED[dtype]([value].flat()) : undefined;
}

function headerOf(file: OpenFile): NetCDFReader {
  const head = bytesAt(file, 0, LONGEST_HEADER);
  if (head[3] === 5) throw new FileError("it has NetCDF's CDF-5 format, which is not read", CONVERT);
  try {
    return new NetCDFReader(head);
  } catch (error) {
    if (!/larger than 4GB/.test(String(error))) throw error;
    throw new FileError("it is a classic NetCDF file with a variable that starts beyond 4 GiB", CONVERT);
  }
}

function variableOf(file: OpenFile, header: NetCDFReader, declared: Declared): Variable {
  const { record, offset } = declared;
  const name = decoded(declared.name);
  const dimensions = declared.dimensions.map((id) => header.dimensions[id]);
  const dimensionNames = dimensions.map((it) => decoded(it.name));
  const records = record ? header.recordDimension.length : 1;
  const inner = dimensions.slice(record ? 1 : 0).map(({ size }) => size);
  const count = inner.reduce((a, b) => a * b, 1);
  // The records of all variables alternate. Where there is only one such variable, its records are not padded.
  const isContiguous = !record || header.variables.filter((it) => it.record).length === 1;
  const step = header.recordDimension.recordStep ?? 0;
  function* pieces(dtype: Dtype, size: number): Generator<Piece> {
    const run = { dtype, bigEndian: true, offset, count: isContiguous ? records * count : count };
    const runs = isContiguous ? 1 : records;
    requireLength(file, offset + (runs - 1) * step + run.count * widthOf(dtype));
    for (let k = 0; k < runs; k++) {
      for (const { start, data } of piecesOfRun(file, { ...run, offset: offset + k * step }, size))
        yield { start: k * count + start, data };
    }
  }
  return {
    name,
    dtype: DTYPES[declared.type],
    sizes: record ? [records, ...inner] : inner,
    dimensions: () => dimensionNames,
    isCoordinate: dimensionNames.length === 1 && dimensionNames[0] === name,
    isNetCdf: true,
    attribute: (wanted) => attributeOf(declared.attributes as DeclaredAttribute[], wanted),
    pieces,
  };
}

export function openClassic(file: OpenFile, wanted: Wanted): FileArray {
  const header = headerOf(file);
  const variables = (header.variables ?? []).map((declared) => variableOf(file, header, declared));
  return openVariable(file.path, wanted.name, variables);
}
