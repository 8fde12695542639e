/** HDF5 files, and so NetCDF-4 files. */
import { realpathSync } from "node:fs";
import { Dataset, File, type Metadata } from "h5wasm/node";
import { FileError, type FileArray, type Piece, type Wanted } from "../file-array.js";
import { bytesIn, decodeElements, dtypeOf, STORED, widthOf, type Dtype, type Numbers } from "../numbers.js";
import type { OpenFile } from "../source.js";
import { BARE_DIMENSION, causeOf, loadHdf5, slabsOf, type Library, type Slab } from "./hdf5-library.js";
import { openVariable, type Attribute, type Variable } from "./variables.js";

/** HDF5's classes of types. */
const INTEGER = 0;
const FLOAT = 1;
const ENUM = 8;

/** The most elements that are read at once so that no chunk is unpacked twice. */
const LARGEST_SLAB = 2 ** 26;

/** Only the NetCDF library writes these. */
const NETCDF_ATTRIBUTES = ["_NCProperties", "_nc3_strict", "_Netcdf4Coordinates", "_Netcdf4Dimid"];

/** Runs calls of the library, and gives its errors in one line. */
function reading<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof FileError) throw error;
    throw new FileError(`it is damaged or cut off (${causeOf(error)})`);
  }
}

function dtypeIn({ type, size, signed, shape, enum_type }: Metadata): Dtype | undefined {
  if (shape === null) return undefined;
  if (
    type === ENUM &&
    Object.keys(enum_type?.members ?? {})
      .sort()
      .join() === "FALSE,TRUE"
  )
    return dtypeOf("bool", 8 * size);
  if (type === INTEGER || type === ENUM) return dtypeOf(signed ? "int" : "uint", 8 * size);
  return type === FLOAT ? dtypeOf("float", 8 * size) : undefined;
}

/** Has the library write little-endian elements into its own memory, and copies them out. */
function fetched(library: Library, dtype: Dtype, length: number, write: (address: bigint) => void): Numbers {
  const stored = new STORED[dtype](length);
  const address = library._malloc(Math.max(1, stored.byteLength));
  if (address === 0) throw new FileError("there is not enough memory");
  try {
    write(BigInt(address));
    bytesIn(stored).set(library.HEAPU8.subarray(address, address + stored.byteLength));
  } finally {
    library._free(address);
  }
  return decodeElements(dtype, stored, false);
}

function attributeOf(library: Library, dataset: Dataset, name: string): Attribute | undefined {
  const { file_id, path } = dataset;
  const attribute = dataset.attrs[name];
  const dtype = attribute && dtypeIn(attribute.metadata);
  if (!dtype) return [attribute?.value].flat().find((it) => typeof it === "string");
  const { total_size } = attribute.metadata;
  return fetched(library, dtype, total_size, (address) => library.get_attribute_data(file_id, path, name, address));
}

function checkFilters(library: Library, dataset: Dataset): void {
  const unknown = dataset.filters.find(({ id }) => id > library.H5Z_FILTER_SCALEOFFSET);
  if (!unknown) return;
  throw new FileError(
    `\`${dataset.path}\` is compressed with ${unknown.name.split(";")[0] || `filter ${unknown.id}`}, which is not read`,
    "save it with gzip compression, as `h5repack -f GZIP=4` and `nccopy -d 4` do",
  );
}

function* piecesOf(library: Library, dataset: Dataset, dtype: Dtype, size: number): Generator<Piece> {
  const { file_id, path, metadata } = dataset;
  const sizes = metadata.shape ?? [];
  reading(() => checkFilters(library, dataset));
  const chunk = metadata.chunks ?? undefined;
  const deep = chunk?.findIndex((length) => length > 1) ?? -1;
  const layer = chunk && deep >= 0 ? sizes.slice(deep + 1).reduce((a, b) => a * b, chunk[deep]) : 1;
  const read = ({ counts, offsets }: Slab, address: bigint): void => {
    if (sizes.length === 0) library.get_dataset_data(file_id, path, null, null, null, address);
    else {
      const strides = sizes.map(() => 1n);
      library.get_dataset_data(file_id, path, counts.map(BigInt), offsets.map(BigInt), strides, address);
    }
  };
  for (const slab of slabsOf(sizes, Math.max(size, Math.min(layer, (4 * LARGEST_SLAB) / widthOf(dtype))), chunk)) {
    const data = reading(() => fetched(library, dtype, slab.length, (address) => read(slab, address)));
    yield { start: slab.start, data };
  }
}

/** NetCDF-4 puts a prefix on a variable that has the name of a dimension and is not its coordinate. */
const nameOf = (path: string): string => path.replace(/^\/+/, "").replace("_nc4_non_coord_", "");

function variableOf(library: Library, dataset: Dataset, isNetCdf: boolean): Variable {
  const sizes = dataset.shape ?? [];
  const attribute = (name: string): Attribute | undefined => reading(() => attributeOf(library, dataset, name));
  const isCoordinate = attribute("CLASS") === "DIMENSION_SCALE";
  const scaleOf = (axis: number): string | undefined =>
    isCoordinate ? dataset.path : reading(() => dataset.get_attached_scales(axis)[0]);
  return {
    name: nameOf(dataset.path),
    dtype: dtypeIn(dataset.metadata),
    sizes,
    dimensions: () => sizes.map((_, axis) => nameOf(scaleOf(axis) ?? "")),
    isCoordinate,
    isNetCdf: isNetCdf || NETCDF_ATTRIBUTES.some((name) => name in dataset.attrs),
    attribute,
    pieces: (dtype, size) => piecesOf(library, dataset, dtype, size),
  };
}

export async function openHdf5(file: OpenFile, wanted: Wanted): Promise<FileArray> {
  if (file.isPipe) throw new FileError("an HDF5 or NetCDF-4 file cannot be read from a pipe");
  const library = await loadHdf5();
  const variables = reading(() => {
    const root = new File(realpathSync(file.path), "r");
    file.onClose(() => root.close());
    const isNetCdf = NETCDF_ATTRIBUTES.some((name) => name in root.attrs);
    return root
      .paths()
      .map((path) => root.get(`/${path}`))
      .filter((it) => it instanceof Dataset)
      .map((dataset) => variableOf(library, dataset, isNetCdf))
      .filter((it) => !String(it.attribute("NAME")).startsWith(BARE_DIMENSION));
  });
  return openVariable(file.path, wanted.name, variables);
}
