/** Memory for the CPU reference. */
import { bestFit, elementCount, ELEMENTS, type Elements, type ScalarType } from "./arguments.js";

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
