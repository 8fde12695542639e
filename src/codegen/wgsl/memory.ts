/** How WGSL writes the loads and stores of a shader, at the addresses that its schedule gives. */
import type { ArrayNode, Scalar } from "../../ir/nodes.js";
import { addressOf, type Shader } from "../../schedule/gpu/form.js";
import { bare, type Access } from "../shared/syntax.js";
import { isPacked } from "./syntax.js";

export class ShaderMemory {
  private readonly shader: Shader;
  /** The variable of each array, and of each stand-in for an array's vectors. */
  private readonly names: ReadonlyMap<ArrayNode, string>;

  constructor(shader: Shader, names: ReadonlyMap<ArrayNode, string>) {
    this.shader = shader;
    this.names = names;
  }

  element(array: ArrayNode, indices: readonly Scalar[]): Access {
    const bindings = [...this.shader.bindings, ...this.shader.blocks];
    if (bindings.some(({ vectors }) => vectors === array)) return this.vector(array, indices);
    const { offset, isInRange, vector } = addressOf(this.shader, array, indices);
    if (vector) return { operands: [vector.load], text: ([loaded]) => `${loaded}.${"xyzw"[vector.lane]}` };
    const word = (at: string): string => this.word(array, at, isInRange);
    // An offset that is listed twice gets a name.
    if (isPacked(array))
      return { operands: [offset, offset], text: ([at]) => `half_in(${word(`${at} >> 1u`)}, ${bare(at)})` };
    if (bindings.some((binding) => binding.array === array && binding.vectors))
      return { operands: [offset, offset], text: ([at]) => `${word(`${at} >> 2u`)}[${at} & 3i]` };
    return { operands: [offset], text: ([at]) => word(bare(at)) };
  }

  /** The vector that starts at an element. */
  vector(array: ArrayNode, indices: readonly Scalar[]): Access {
    const { offset, isInRange } = addressOf(this.shader, array, indices);
    return { operands: [offset], text: ([at]) => this.word(array, `${at} >> 2u`, isInRange) };
  }

  private word(array: ArrayNode, at: string, isInRange: boolean): string {
    const name = this.names.get(array) as string;
    return `${name}[${isInRange ? at : `min(bitcast<u32>(${at}), arrayLength(&${name}) - 1u)`}]`;
  }
}
