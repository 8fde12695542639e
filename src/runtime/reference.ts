/** Memory for the CPU reference. */
import { argument, bestFit, elementCount, ELEMENTS, hostArray } from "./arguments.js";
import type { Elements, HostArray, ScalarType } from "./arguments.js";
import { f32 } from "./scalar.js";

/** An array argument as the program sees it. If it holds subnormals, that is a copy with zeros in their place. */
export function inputArray<Type extends ScalarType>(
  args: object,
  name: string,
  type: Type,
  rank: number,
): HostArray<(typeof ELEMENTS)[Type]["prototype"]> {
  const { data, shape } = hostArray(name, argument(args, name), type, rank);
  const words = type === "Float32" ? new Int32Array(data.buffer, data.byteOffset, data.length) : [];
  for (let k = 0; k < words.length; k++) {
    if (((words[k] & 0x7fffffff) - 1) >>> 0 < 0x7fffff) return { data: data.map(f32) as typeof data, shape };
  }
  return { data, shape };
}

/** Hands out one call's arrays and takes dead ones back, so that a time loop allocates nothing after its first step. */
export class ArrayPool {
  private readonly spare: Elements[] = [];

  /** The elements are not cleared. `exact` is for loops, where a loose fit could starve a later request. */
  take<Type extends ScalarType>(
    name: string,
    type: Type,
    shape: readonly number[],
    exact: boolean = false,
  ): (typeof ELEMENTS)[Type]["prototype"] {
    const count = elementCount(name, shape);
    const sizes = this.spare.map((data) => (data instanceof ELEMENTS[type] ? data.length : -1));
    const found = bestFit(sizes, count, exact ? 0 : count);
    if (found < 0) return new ELEMENTS[type](count);
    const [data] = this.spare.splice(found, 1);
    return data.length === count ? data : data.subarray(0, count);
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
  }
  return data;
}
