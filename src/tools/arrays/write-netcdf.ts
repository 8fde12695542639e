/** Writes outputs and snapshots as one NetCDF-4 file. Import it only when it is needed, since it loads the HDF5 library. */
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { File, type Dataset } from "h5wasm/node";
import { showShape } from "../../runtime/host/arguments.js";
import { ELEMENTS, type Elements, type ScalarType } from "../../runtime/numerics/formats.js";
import { countOf } from "../show.js";
import { writeFiles, type Writer } from "../write-files.js";
import { BARE_DIMENSION, causeOf, loadHdf5, slabsOf, type Slab } from "./formats/hdf5-library.js";
import { TYPE_ATTRIBUTE } from "./formats/variables.js";
import { layOut, type Dimension, type NetCdfContents, type PlannedVariable, type Series } from "./netcdf-layout.js";
import { numbersIn } from "./numbers.js";

/** In h5wasm's notation. NetCDF has neither booleans nor 16-bit floats, and a float32 holds any of the latter exactly. */
const STORED_AS: Readonly<Record<ScalarType, string>> = {
  Float16: "<f",
  Float32: "<f",
  Float64: "<d",
  Int32: "<i",
  UInt32: "<I",
  Bool: "<b",
};

/** The most elements in a chunk of the file, which is also how many are written at a time. */
const CHUNK = 2 ** 18;

/** A string of fixed length is what NetCDF calls text. ParaView reads no other kind. */
function setText(holder: File | Dataset, attributes: Readonly<Record<string, string>>): void {
  for (const [name, text] of Object.entries(attributes))
    holder.create_attribute(name, text, [], `S${Math.max(1, Buffer.byteLength(text))}`);
}

/** Chunks of equal size that cover the dataset with little to spare. */
function chunkOf(sizes: readonly number[], most: number): number[] {
  const [{ counts }] = slabsOf(sizes, most);
  return counts.map((count, axis) => Math.ceil(sizes[axis] / Math.ceil(sizes[axis] / count)));
}

/** h5wasm makes a dataset only from all its data, so this one starts with none and grows. */
function createDataset(file: File, name: string, dtype: string, sizes: number[], most: number): Dataset {
  const common = { name, dtype, track_order: true };
  if (sizes.includes(0)) return file.create_dataset({ ...common, data: [], shape: sizes });
  const empty = sizes.map(() => 0);
  const dataset = file.create_dataset({
    ...common,
    data: [],
    shape: empty,
    maxshape: sizes,
    chunks: chunkOf(sizes, most),
  });
  dataset.resize(sizes);
  return dataset;
}

const storable = (data: Elements): Elements | Int8Array =>
  data instanceof Uint8Array ? new Int8Array(data) : numbersIn(data);

function writeSlab(dataset: Dataset, { offsets, counts }: Slab, data: Elements): void {
  const ranges = offsets.map((offset, axis): [number, number] => [offset, offset + counts[axis]]);
  dataset.write_slice(ranges, storable(data));
}

function writeDimension(file: File, { name, size, values, attributes }: Dimension): void {
  const dataset = createDataset(file, name, values ? "<d" : "<f", [size], CHUNK);
  dataset.make_scale(values ? name : BARE_DIMENSION + String(size).padStart(10));
  if (!values) return;
  for (const slab of slabsOf([size], CHUNK))
    writeSlab(dataset, slab, values.slice(slab.start, slab.start + slab.length));
  setText(dataset, attributes);
}

/** Hands out the elements of all the snapshots in order, and holds one snapshot at a time. */
function readerOf({ name, type, shape, read }: Series): (length: number) => Elements {
  let current: Elements = new ELEMENTS[type](0);
  let next = 0;
  return (length) => {
    const data = new ELEMENTS[type](length);
    for (let filled = 0; filled < length;) {
      if (current.length === 0) {
        const snapshot = read(next++);
        if (snapshot.shape.join() !== shape.join() || snapshot.data.length !== countOf(shape))
          throw new Error(
            `snapshot ${next} of \`${name}\` has shape ${showShape(snapshot.shape)}, not ${showShape(shape)}`,
          );
        current = snapshot.data;
      }
      const part = current.subarray(0, length - filled);
      data.set(part, filled);
      filled += part.length;
      current = current.subarray(part.length);
    }
    return data;
  };
}

async function writeVariable(file: File, variable: PlannedVariable, most: number, signal: AbortSignal): Promise<void> {
  const { name, dimensions, series } = variable;
  const sizes = dimensions.map(({ size }) => size);
  const dtype = STORED_AS[series.type];
  const take = readerOf(series);
  const dataset =
    sizes.length === 0
      ? file.create_dataset({ name, dtype, track_order: true, shape: [], data: storable(take(1)) })
      : createDataset(file, name, dtype, sizes, most);
  dimensions.forEach((dimension, axis) => dataset.attach_scale(axis, `/${dimension.name}`));
  // By `dtype`, xarray knows a byte for a boolean.
  setText(dataset, { [TYPE_ATTRIBUTE]: series.type, ...(series.type === "Bool" && { dtype: "bool" }) });
  if (sizes.length === 0 || sizes.includes(0)) return;
  for (const slab of slabsOf(sizes, countOf(chunkOf(sizes, most)))) {
    writeSlab(dataset, slab, take(slab.length));
    await nextTurn();
    signal.throwIfAborted();
  }
}

async function writeFile(path: string, contents: NetCdfContents, most: number, signal: AbortSignal): Promise<void> {
  const { dimensions, variables } = layOut(contents);
  const file = new File(path, "x", { track_order: true });
  try {
    setText(file, contents.attributes);
    for (const dimension of dimensions) writeDimension(file, dimension);
    for (const variable of variables) await writeVariable(file, variable, most, signal);
    // Closing alone writes nothing while h5wasm still holds a handle to a dataset.
    file.flush();
  } finally {
    file.close();
  }
}

/** The file as `writeFiles` takes it, for writing it together with others. */
export function netCdfWriter(contents: NetCdfContents, chunkSize: number = CHUNK): Writer {
  return async (path, signal) => {
    await loadHdf5();
    try {
      await writeFile(join(realpathSync(dirname(path)), basename(path)), contents, chunkSize, signal);
    } catch (error) {
      throw /^HDF5-DIAG/.test((error as Error).message) ? new Error(causeOf(error)) : error;
    }
  };
}

/** The file appears whole or not at all. Its folder is made if it is missing. */
export function writeNetCdf(path: string, contents: NetCdfContents): Promise<void> {
  return writeFiles(dirname(path), new Map([[basename(path), netCdfWriter(contents)]]));
}
