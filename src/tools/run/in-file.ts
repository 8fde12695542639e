/** A large .npy argument that stays in its file until it is wanted, since a native program reads such a file itself. */
import { statSync } from "node:fs";
import { elementCount, shapeOf, type HostArray } from "../../runtime/host/arguments.js";
import { ELEMENTS, type Elements } from "../../runtime/numerics/formats.js";
import { place } from "../arrays/gather.js";
import { dtypeFor, readNpyHeader, type NpyHeader } from "../arrays/npy.js";
import { openFile, piecesOfRun } from "../arrays/source.js";
import { reasonOf, ToolError } from "../errors.js";
import type { ParameterSignature } from "./signature.js";

/** A smaller file goes through a pipe just as quickly. */
const LEAST_BYTES = 2 ** 20;

const PIECE = 2 ** 22;

export class ArrayInFile implements HostArray {
  readonly path: string;
  readonly header: NpyHeader;
  readonly shape: readonly number[];
  private readonly parameter: ParameterSignature;
  private elements?: Elements;

  constructor(path: string, header: NpyHeader, parameter: ParameterSignature) {
    this.path = path;
    this.header = header;
    this.parameter = parameter;
    this.shape = shapeOf(parameter.name, header, parameter.rank);
    elementCount(parameter.name, this.shape);
  }

  get data(): Elements {
    return (this.elements ??= this.read());
  }

  private read(): Elements {
    const { header, shape, path } = this;
    const data = new ELEMENTS[this.parameter.type](header.count);
    let file: ReturnType<typeof openFile> | undefined;
    try {
      file = openFile(path);
      for (const piece of piecesOfRun(file, header, PIECE, header.fortranOrder ? data : undefined))
        place({ shape, lastIndexFastest: !header.fortranOrder }, piece, data);
      return data;
    } catch (error) {
      throw new ToolError("fault", `cannot read ${path} for \`${this.parameter.name}\`: ${reasonOf(error)}`);
    } finally {
      file?.close();
    }
  }
}

/** Undefined unless the file's elements need no conversion. Any fault in a file is left to the ordinary reader to report. */
export function arrayInFile(parameter: ParameterSignature, path: string): ArrayInFile | undefined {
  const { type, rank } = parameter;
  if (rank === 0 || type === "Bool" || type === "Float16") return undefined;
  let header: NpyHeader;
  try {
    if (statSync(path).size < LEAST_BYTES) return undefined;
    header = readNpyHeader(path);
  } catch {
    return undefined;
  }
  return header.dtype === dtypeFor(type) && !header.bigEndian ? new ArrayInFile(path, header, parameter) : undefined;
}
