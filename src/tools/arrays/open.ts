/** Opens the array that `FILE` or `FILE:name` stands for. A format's library is loaded only for a file of that format. */
import { existsSync } from "node:fs";
import { ArgumentError, MAX_ELEMENTS, MAX_SIZE, showShape } from "../../runtime/host/arguments.js";
import { reasonOf, ToolError } from "../errors.js";
import { FileError, type FileArray, type Wanted } from "./file-array.js";
import { NPY_MAGIC, openNpy } from "./npy.js";
import { bytesAt, openFile, type OpenFile } from "./source.js";

interface Format {
  readonly title: string;
  readonly extension: RegExp;
  /** How such a file may start. Text has no mark of its own. */
  readonly marks: readonly string[];
  readonly hasNames: boolean;
  readonly open: (file: OpenFile, wanted: Wanted) => Promise<FileArray>;
}

const HDF5_MARK = "\x89HDF\r\n\x1a\n";

const NPY: Format = {
  title: ".npy",
  extension: /\.npy$/i,
  marks: [NPY_MAGIC],
  hasNames: false,
  open: async (file) => openNpy(file),
};

const HDF5: Format = {
  title: "HDF5",
  extension: /\.(h5|hdf5?|he5)$/i,
  marks: [HDF5_MARK],
  hasNames: true,
  open: async (file, wanted) => (await import("./formats/hdf5.js")).openHdf5(file, wanted),
};

const CSV: Format = {
  title: "CSV",
  extension: /\.(csv|tsv|txt)$/i,
  marks: [],
  hasNames: false,
  open: async (file, wanted) => (await import("./formats/csv.js")).openCsv(file, wanted),
};

const FORMATS: readonly Format[] = [
  NPY,
  HDF5,
  CSV,
  {
    title: ".npz",
    extension: /\.npz$/i,
    marks: ["PK\x03\x04", "PK\x05\x06"],
    hasNames: true,
    open: async (file, wanted) => (await import("./formats/npz.js")).openNpz(file, wanted),
  },
  {
    title: "NetCDF",
    extension: /\.(nc[34]?|cdf)$/i,
    marks: ["CDF\x01", "CDF\x02", "CDF\x05"],
    hasNames: true,
    open: async (file, wanted) => (await import("./formats/netcdf-classic.js")).openClassic(file, wanted),
  },
  {
    title: "TIFF",
    extension: /\.(geo|g)?tiff?$/i,
    marks: ["II*\0", "MM\0*", "II+\0", "MM\0+"],
    hasNames: true,
    open: async (file, wanted) => (await import("./formats/tiff.js")).openTiff(file, wanted),
  },
  {
    title: "PNG",
    extension: /\.png$/i,
    marks: ["\x89PNG\r\n\x1a\n"],
    hasNames: false,
    open: async (file, wanted) => (await import("./formats/png.js")).openPng(file, wanted),
  },
];

/** An HDF5 file may start with 512, 1024, … bytes of the writer's own, as MATLAB's does. */
function hasLateHdf5Mark(file: OpenFile): boolean {
  for (let position = 512; position < file.size; position *= 2)
    if (bytesAt(file, position, 8).toString("latin1") === HDF5_MARK) return true;
  return false;
}

/** The first bytes decide, so a file is read whatever its extension. Only CSV needs one. */
function formatOf(file: OpenFile): Format {
  if (file.size === 0) throw new FileError("it is empty");
  const start = bytesAt(file, 0, 8).toString("latin1");
  const marked = FORMATS.find(({ marks }) => marks.some((mark) => start.startsWith(mark)));
  if (marked) return marked;
  if (hasLateHdf5Mark(file)) return HDF5;
  const named = FORMATS.find(({ extension }) => extension.test(file.path));
  if (named === CSV || named === NPY) return named;
  if (named) throw new FileError(`it does not start as ${named.title} files do`);
  if (NPY_MAGIC.startsWith(start)) return NPY;
  throw new FileError(
    "it is not a .npy file; write one with numpy.save",
    ".npz, NetCDF, HDF5, TIFF and PNG files are read too, and CSV from a file that ends in .csv, .tsv or .txt",
  );
}

/** Both a path and a name may have colons, so the path is the longest start of the text that exists. */
export function splitName(text: string): { readonly path: string; readonly name?: string } {
  for (let end = text.length; end > 0; end = text.lastIndexOf(":", end - 1))
    if (existsSync(text.slice(0, end))) return { path: text.slice(0, end), name: text.slice(end + 1) || undefined };
  return { path: text };
}

/** A file's name without the extension of a known format. */
export function withoutExtension(name: string): string {
  return name.replace(FORMATS.find(({ extension }) => extension.test(name))?.extension ?? "", "") || name;
}

/** Whether the file's numbers are text, which has no type of its own. */
export const isText = (text: string): boolean => CSV.extension.test(splitName(text).path);

function checkLimits({ shape }: FileArray): void {
  const refuse = (limit: string): never => {
    throw new FileError(`its array has shape ${showShape(shape)}, and the limit is ${limit}`);
  };
  if (shape.some((size) => size > MAX_SIZE)) refuse("2^28 along an axis");
  if (shape.reduce((a, b) => a * b, 1) > MAX_ELEMENTS) refuse("2^30 elements");
}

/** Says in the tools' words what went wrong. A library's own error means that the file is not what it should be. */
function explained(error: unknown, subject: string): unknown {
  if (error instanceof ToolError || error instanceof ArgumentError) return error;
  const cannot = `cannot read ${subject}`;
  if (error instanceof FileError) return new ToolError(error.kind, `${cannot}: ${error.message}`, error.help);
  const { syscall, code, message = String(error) } = error as NodeJS.ErrnoException;
  if (syscall !== undefined || code === "ERR_INVALID_ARG_VALUE")
    return new ToolError("usage", `${cannot}: ${reasonOf(error)}`);
  if (error instanceof RangeError && /allocation failed/.test(message))
    return new ToolError("fault", `${cannot}: there is not enough memory`);
  return new ToolError("fault", `${cannot}: it is damaged or cut off (${message})`);
}

/** Opens the array, and closes its file when `use` is done. `subject` follows "cannot read" in an error. */
export async function withArray<Result>(
  text: string,
  wanted: Omit<Wanted, "name">,
  use: (array: FileArray) => Promise<Result>,
  subject: string = text,
): Promise<Result> {
  const { path, name } = splitName(text);
  let file: OpenFile | undefined;
  try {
    file = openFile(path);
    const format = formatOf(file);
    if (name !== undefined && !format.hasNames)
      throw new FileError(`a ${format.title} file holds one array`, `leave out \`:${name}\``, "usage");
    const array = await format.open(file, { ...wanted, name });
    // A .npy file is never compressed, so it is as large as it says.
    if (format !== NPY) checkLimits(array);
    return await use(array);
  } catch (error) {
    throw explained(error, subject);
  } finally {
    file?.close();
  }
}
