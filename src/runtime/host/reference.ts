/** Memory for the CPU reference. */
import { argument, bestFit, elementCount, hostArray, type HostArray } from "./arguments.js";
import { valuesOf, VALUES, type Elements, type ScalarType } from "../numerics/formats.js";
import { f32 } from "../numerics/scalar.js";

/** An array argument as the program sees it: a copy if it is Float16, or Float32 with subnormals to flush. */
export function inputArray<Type extends ScalarType>(
  args: object,
  name: string,
  type: Type,
  rank: number,
): HostArray<(typeof VALUES)[Type]["prototype"]> {
  const given = hostArray(name, argument(args, name), type, rank);
  const data = valuesOf(given.data) as (typeof VALUES)[Type]["prototype"];
  const shape = given.shape;
  const words = type === "Float32" ? new Int32Array(data.buffer, data.byteOffset, data.length) : [];
  for (let k = 0; k < words.length; k++) {
    if (((words[k] & 0x7fffffff) - 1) >>> 0 < 0x7fffff) return { data: data.map(f32) as typeof data, shape };
  }
  return { data, shape };
}

/** Hands out one call's arrays and takes dead ones back, so that a time loop allocates nothing after its first step. */
export class ArrayPool {
  private readonly spare: Elements[] = [];

  /** The elements are not cleared. `exact` is for loops, where an oversized array may be the one that a later request needs. */
  take<Type extends ScalarType>(
    name: string,
    type: Type,
    shape: readonly number[],
    exact: boolean = false,
  ): (typeof VALUES)[Type]["prototype"] {
    const count = elementCount(name, shape);
    const sizes = this.spare.map((data) => (data instanceof VALUES[type] ? data.length : -1));
    const found = bestFit(sizes, count, exact ? 0 : count);
    if (found < 0) return new VALUES[type](count);
    const [data] = this.spare.splice(found, 1) as (typeof VALUES)[Type]["prototype"][];
    return data.length === count ? data : data.subarray(0, count);
  }

  copy<Data extends Elements>(data: Data): Data {
    const found = this.spare.findIndex((it) => it.constructor === data.constructor && it.length === data.length);
    if (found < 0) return data.slice() as Data;
    this.spare[found].set(data);
    return this.spare.splice(found, 1)[0] as Data;
  }

  give(data: Elements): void {
    this.spare.push(data);
  }
}

/** Makes an array fit to return: it owns all of its memory, and each NaN in it is the language's one NaN. */
export function finished<Data extends Elements>(computed: Data): Data {
  const data = computed.byteLength === computed.buffer.byteLength ? computed : (computed.slice() as Data);
  if (data instanceof Float32Array) {
    const words = new Int32Array(data.buffer);
    for (let k = 0; k < words.length; k++) if ((words[k] & 0x7fffffff) > 0x7f800000) words[k] = 0x7fc00000;
  } else if (data instanceof Float64Array) {
    const words = new BigUint64Array(data.buffer);
    for (let k = 0; k < words.length; k++) if (Number.isNaN(data[k])) words[k] = 0x7ff8000000000000n;
  }
  return data;
}
